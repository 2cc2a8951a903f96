package testkit

import (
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
const supervisor = `
trap 'kill -QUIT $server; wait; cd /; rm -rf "$dir"' EXIT
trap exit INT TERM HUP
bin=$1 dir=$2 port=$3
echo "$PASSWORD" >password
"$bin/initdb" -D data -U test --pwfile=password -A password -E UTF8 --locale=C --no-sync || { read -r _; exit; }
"$bin/postgres" -D data -h 127.0.0.1 -p "$port" -k '' -F -N 300 &
server=$!
read -r _`

var cluster struct {
	sync.Once
	url      string // without a database
	lifeline io.Closer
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
	return awaitCluster(log.Name())
}

// awaitCluster reads the server's status file, so that nothing is dialled until the port is ours.
func awaitCluster(log string) error {
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		said, _ := os.ReadFile(filepath.Join(log, "..", "data", "postmaster.pid"))
		if strings.Contains(string(said), "\nready") {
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
