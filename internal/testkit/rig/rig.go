// Package rig runs the built program from outside: real processes, and a
// scripted model behind a real socket.
package rig

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"deepagent/internal/testkit"
	"deepagent/internal/testkit/expect"
)

// Token is the API token of every server.
const Token = "rig-token-0123456789"

var built struct {
	sync.Once
	dir string
	err error
}

// Main runs a package's tests, and removes the program that they built.
func Main(m *testing.M) {
	m.Run()
	_ = os.RemoveAll(built.dir)
}

func program(t testing.TB) string {
	compiler := testkit.Need(t, "go")
	built.Do(func() {
		built.dir = expect.Must(os.MkdirTemp("", "deepagent-rig-"))
		build := exec.Command(compiler, "build", "-o", built.dir, "deepagent")
		build.Env = append(os.Environ(), "CGO_ENABLED=0")
		if said, err := build.CombinedOutput(); err != nil {
			built.err = fmt.Errorf("%w: %s", err, said)
		}
	})
	expect.NoError(t, built.err)
	return filepath.Join(built.dir, "deepagent")
}

// Site is a workspace and a data folder, which any number of processes may share.
type Site struct {
	Workspace, Data string
	// Database is the address of a PostgreSQL database, or empty for SQLite.
	Database string

	t   testing.TB
	log *os.File
}

// NewSite makes the folders. A failed test shows the end of what the servers logged.
func NewSite(t testing.TB, settings, database string) *Site {
	s := &Site{Workspace: t.TempDir(), Data: t.TempDir(), Database: database, t: t}
	s.Write("deepagent.toml", settings)
	s.log = expect.Must(os.Create(filepath.Join(t.TempDir(), "log")))
	t.Cleanup(func() {
		if log := s.Log(); t.Failed() {
			t.Logf("the servers' log ends:\n%s", log[max(0, len(log)-6000):])
		}
		_ = s.log.Close()
	})
	return s
}

// Write puts a file in the workspace.
func (s *Site) Write(name, content string) {
	expect.NoError(s.t, os.WriteFile(filepath.Join(s.Workspace, name), []byte(content), 0o600))
}

// Log returns what the servers have logged.
func (s *Site) Log() string { return string(expect.Must(os.ReadFile(s.log.Name()))) }

// Command prepares the program to run here.
func (s *Site) Command(args ...string) *exec.Cmd {
	command := exec.Command(program(s.t), append(args, "--trust", "--data-dir", s.Data)...)
	command.Dir = s.Workspace
	command.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + s.Data, "DEEPAGENT_API_TOKEN=" + Token, "DEEPAGENT_DATABASE_URL=" + s.Database}
	return command
}

// Server is a seat for a server process, which may be started again and again.
type Server struct {
	*Site
	*os.Process
	ended chan error
	url   atomic.Pointer[string] // nil while its port is not ours
}

// Serve starts a server, which is killed when the test ends.
func (s *Site) Serve() *Server {
	server := &Server{Site: s}
	server.Start()
	s.t.Cleanup(func() { _ = server.End(os.Kill) })
	return server
}

// Start returns once the server has said that it is ready.
func (s *Server) Start() {
	command := s.Command("serve", "--no-browser", "--port", "0")
	command.Stderr = s.log
	out := bufio.NewReader(expect.Must(command.StdoutPipe()))
	expect.NoError(s.t, command.Start())
	s.Process, s.ended = command.Process, make(chan error, 1)
	greeting, _ := out.ReadString('\n')
	go func(ended chan error) {
		_, _ = io.Copy(io.Discard, out)
		ended <- command.Wait()
		close(ended)
	}(s.ended)
	url, ready := strings.CutPrefix(greeting, "deepagent is ready: ")
	if !ready {
		s.t.Fatalf("the server did not start: %q", greeting)
	}
	url, _, _ = strings.Cut(url, "/?")
	s.url.Store(&url)
}

// End sends a signal, and returns how the process ended.
func (s *Server) End(signal os.Signal) error {
	s.url.Store(nil)
	_ = s.Signal(signal) // it may have ended already
	return <-s.ended
}

// Address returns the host and port of a server that is running.
func (s *Server) Address() string { return strings.TrimPrefix(*s.url.Load(), "http://") }

var client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 1000, DisableCompression: true}}

// Open sends a request, whose body is JSON, a form, or parts divided by "--part".
// Any status but 2xx is an error.
func (s *Server) Open(ctx context.Context, method, path, body string) (io.ReadCloser, error) {
	url := s.url.Load()
	if url == nil {
		return nil, http.ErrServerClosed
	}
	request := expect.Must(http.NewRequestWithContext(ctx, method, *url+path, strings.NewReader(body)))
	request.Header.Set("x-api-key", Token)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if strings.HasPrefix(body, "{") {
		request.Header.Set("Content-Type", "application/json")
	} else if strings.HasPrefix(body, "--part") {
		request.Header.Set("Content-Type", "multipart/form-data; boundary=part")
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode/100 != 2 {
		defer response.Body.Close()
		said, _ := io.ReadAll(response.Body)
		return nil, &Refusal{response.StatusCode, string(said)}
	}
	return response.Body, nil
}

// Do is Open for a whole answer.
func (s *Server) Do(ctx context.Context, method, path, body string) (string, error) {
	answer, err := s.Open(ctx, method, path, body)
	if err != nil {
		return "", err
	}
	defer answer.Close()
	said, err := io.ReadAll(answer)
	return string(said), err
}

// Refusal is an answer with a status of failure.
type Refusal struct {
	Status int
	Body   string
}

func (r *Refusal) Error() string { return fmt.Sprint(r.Status, " ", r.Body) }
