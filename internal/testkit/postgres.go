package testkit

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

// supervisor runs a cluster until its standard input closes. That happens
// however the test process ends, so neither a server nor a folder is left behind.
// Until then it takes the orders crash and start.
const supervisor = `
trap 'kill -QUIT $server; wait; cd /; rm -rf "$dir"' EXIT
trap exit INT TERM HUP
bin=$1 dir=$2 port=$3
echo "$PASSWORD" >password
"$bin/initdb" -D data -U test --pwfile=password -A password -E UTF8 --locale=C --no-sync || { read -r _; exit; }
start() { "$bin/postgres" -D data -h 127.0.0.1 -p "$port" -k '' -F -N 300 & server=$!; }
crash() { kill -QUIT $server; wait $server; }
start
while read -r order; do $order; done`

var cluster struct {
	sync.Once
	url      string // without a database
	lifeline io.Writer
	log      string
	err      error
}

// Postgres returns the address of an empty database, in a throwaway cluster
// that the tests of one process share.
func Postgres(t testing.TB) string {
	t.Helper()
	installed, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	slices.Reverse(installed)
	initdb, err := filepath.EvalSymlinks(Need(t, append([]string{"initdb"}, installed...)...))
	if err != nil {
		t.Fatal(err)
	}
	shell := Need(t, "sh")
	if cluster.Do(func() { cluster.err = startCluster(shell, filepath.Dir(initdb)) }); cluster.err != nil {
		t.Fatal(cluster.err)
	}
	name := "test_" + strings.ToLower(rand.Text())
	if err := administer("CREATE DATABASE " + name); err != nil {
		t.Fatal(err)
	}
	return cluster.url + name + "?sslmode=disable"
}

func startCluster(shell, bin string) error {
	dir, err := os.MkdirTemp("", "deepagent-postgres-")
	if err != nil {
		return err
	}
	log, err := os.Create(filepath.Join(dir, "log"))
	if err != nil {
		return err
	}
	defer log.Close()
	port, err := FreePort()
	if err != nil {
		return err
	}
	password := rand.Text()
	command := exec.Command(shell, "-c", supervisor, "sh", bin, dir, port)
	command.Dir, command.Stdout, command.Stderr, command.Env = dir, log, log, append(os.Environ(), "PASSWORD="+password)
	if err := dropRoot(command); err != nil {
		return err
	}
	if cluster.lifeline, err = command.StdinPipe(); err != nil {
		return err
	}
	if err := command.Start(); err != nil {
		return err
	}
	cluster.url = fmt.Sprintf("postgresql://test:%s@127.0.0.1:%s/", password, port)
	cluster.log = log.Name()
	return awaitCluster(true)
}

// CrashPostgres ends the cluster without a checkpoint, and returns the function
// that starts it again. Every test of the process feels it.
func CrashPostgres() (restart func() error, err error) {
	order := func(word string, ready bool) error {
		_, err := io.WriteString(cluster.lifeline, word+"\n")
		return cmp.Or(err, awaitCluster(ready))
	}
	return func() error { return order("start", true) }, order("crash", false)
}

// awaitCluster reads the server's status file, so that nothing is dialled until the port is ours.
func awaitCluster(ready bool) error {
	log := cluster.log
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		said, _ := os.ReadFile(filepath.Join(log, "..", "data", "postmaster.pid"))
		if strings.Contains(string(said), "\nready") == ready {
			return nil
		}
		if time.Now().After(deadline) {
			said, _ = os.ReadFile(log)
			return fmt.Errorf("PostgreSQL did not start:\n%s", said)
		}
	}
}

func administer(statement string) error {
	ctx := context.Background()
	connection, err := pgx.Connect(ctx, cluster.url+"postgres?sslmode=disable")
	if err != nil {
		return err
	}
	defer connection.Close(ctx)
	_, err = connection.Exec(ctx, statement)
	return err
}

// FreePort returns a loopback port that nothing listens on.
func FreePort() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	defer listener.Close()
	_, port, err := net.SplitHostPort(listener.Addr().String())
	return port, err
}
