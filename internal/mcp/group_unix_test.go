//go:build !windows

package mcp

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"deepagent/internal/testkit/expect"
)

// wrapped is a server behind a wrapper whose other child ignores both the end
// of its input and TERM. That child holds a pipe open for as long as it lives.
func wrapped(t *testing.T) (args []string, awaitStart, awaitEnd func()) {
	pipe := filepath.Join(t.TempDir(), "alive")
	expect.NoError(t, syscall.Mkfifo(pipe, 0o600))
	var alive *os.File
	script := `(trap '' TERM; exec sleep 100 >"$1") & MCP_TEST_ROLE=server "$2"`
	return []string{"-c", script, "sh", pipe, stdioPeer().Command}, func() {
			var err error
			alive, err = os.Open(pipe)
			expect.NoError(t, err)
		}, func() {
			defer alive.Close()
			ended := make(chan struct{})
			go func() { _, _ = io.Copy(io.Discard, alive); close(ended) }()
			expect.Eventually(t, "the grandchild's end", func() bool {
				select {
				case <-ended:
					return true
				default:
					return false
				}
			})
		}
}

func TestWholeGroupEnds(t *testing.T) {
	for name, end := range map[string]func(*Pool){"close": (*Pool).Close, "reconnect": func(p *Pool) { p.Reconnect("s"); p.Configure(nil, nil) }} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			settings := stdioPeer()
			args, awaitStart, awaitEnd := wrapped(t)
			settings.Command, settings.Args = "sh", args
			pool := poolOf(t, settings)
			pool.Reconnect("s")
			awaitStart()
			expect.Eventually(t, "a session", func() bool { return pool.Status()[0].State == Ready })
			end(pool)
			awaitEnd()
		})
	}
}

func TestServersDoNotOutliveAKilledHost(t *testing.T) {
	t.Parallel()
	args, awaitStart, awaitEnd := wrapped(t)
	host := exec.Command(stdioPeer().Command, append([]string{"sh"}, args...)...)
	host.Env = append(os.Environ(), "MCP_TEST_ROLE=host")
	_, err := host.StdinPipe()
	expect.NoError(t, err)
	out, err := host.StdoutPipe()
	expect.NoError(t, err)
	expect.NoError(t, host.Start())
	awaitStart()
	expect.Same(t, firstLine(out), "ready")
	expect.NoError(t, host.Process.Kill())
	_ = host.Wait()
	awaitEnd()
}

func TestServerThatExitsAtOnceSaysWhy(t *testing.T) {
	settings := stdioPeer()
	settings.Command, settings.Args = "sh", []string{"-c", "echo 'Usage: give me a folder.' >&2; exit 2"}
	pool := poolOf(t, settings)
	_, notices := pool.Tools(t.Context(), []string{"s"})
	expect.Same(t, notices, []string{`The MCP server "s" is unavailable: it stopped (exit status 2) after printing: Usage: give me a folder.`})
}

func TestEndlessLineEndsTheSession(t *testing.T) {
	t.Parallel()
	settings := stdioPeer()
	settings.Command, settings.Args = "cat", []string{"/dev/zero"}
	_, notices := poolOf(t, settings).Tools(t.Context(), []string{"s"})
	mentions(t, notices, "limit of 32 MB")
}
