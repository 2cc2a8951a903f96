package mcp

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"

	"deepagent/internal/config"
)

// grace is how long a process gets at each stage of being stopped.
const grace = 500 * time.Millisecond

// process is a stdio server, and whatever it has started.
type process struct {
	cmd    *exec.Cmd
	group  *group
	stdin  io.WriteCloser
	stdout *os.File
	stderr *tail
	exited chan struct{}
}

func (s *session) dialProcess() (transport.Interface, func(), error) {
	p, err := startProcess(s.server.settings, &s.server.stderr)
	if err != nil {
		return nil, nil, err
	}
	go func() {
		<-p.exited
		// A child that it left behind may keep the output open.
		select {
		case <-s.ctx.Done():
		case <-time.After(grace):
			s.end(p.obituary(io.EOF))
		}
	}()
	link := s.overLines(p.stdout, stdin{p, s}, p.obituary)
	return link, func() { link.Close(); p.stop() }, nil
}

// stdin ends the session when a write fails, so that the reason given is the
// process's own and not a broken pipe.
type stdin struct {
	process *process
	session *session
}

func (in stdin) Write(message []byte) (int, error) {
	n, err := in.process.stdin.Write(message)
	if err != nil {
		in.session.end(in.process.obituary(err))
	}
	return n, err
}

func (in stdin) Close() error { return in.process.stdin.Close() }

func startProcess(settings config.MCPServer, stderr *tail) (*process, error) {
	if _, err := os.Stat(settings.Dir); err != nil && settings.Dir != "" {
		return nil, fmt.Errorf("its folder %s does not exist", settings.Dir)
	}
	cmd := exec.Command(program(settings), settings.Args...)
	cmd.Dir, cmd.Env = settings.Dir, environment(os.Environ(), settings.Env)
	cmd.Stderr, cmd.WaitDelay = stderr, grace
	// Wait would close a pipe from StdoutPipe before its last lines were read.
	stdout, theirs, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	cmd.Stdout = theirs
	stderr.newProcess()
	p := &process{cmd: cmd, stdout: stdout, stderr: stderr, exited: make(chan struct{})}
	if p.stdin, err = cmd.StdinPipe(); err == nil {
		p.group, err = startGroup(cmd)
	}
	if err != nil {
		stdout.Close()
		if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("the program %s was not found; install it, or give its full path as the command", settings.Command)
		}
		return nil, err
	}
	go func() {
		_ = cmd.Wait() // the outcome is in ProcessState
		close(p.exited)
	}()
	return p, nil
}

// program honours a PATH that is set for the server alone.
func program(settings config.MCPServer) string {
	for _, folder := range filepath.SplitList(settings.Env["PATH"]) {
		if filepath.IsAbs(folder) && filepath.Base(settings.Command) == settings.Command {
			if path, err := exec.LookPath(filepath.Join(folder, settings.Command)); err == nil {
				return path
			}
		}
	}
	return settings.Command
}

// obituary says why the process stopped talking.
func (p *process) obituary(err error) error {
	if errors.Is(err, errTooLarge) {
		return err
	}
	if !p.exitsWithin(2 * grace) {
		return errors.New("it closed the connection")
	}
	if words := p.stderr.lastWords(); words != "" {
		return fmt.Errorf("it stopped (%s) after printing: %s", p.cmd.ProcessState, clause(words))
	}
	return fmt.Errorf("it stopped (%s)", p.cmd.ProcessState)
}

// stop follows the closing of stdin, which is enough for a well-made server.
func (p *process) stop() {
	exited := p.exitsWithin(grace)
	if p.group.terminate(); !exited {
		p.exitsWithin(grace)
	}
	p.group.kill()
	p.exitsWithin(4 * grace)
	p.stdout.Close()
}

func (p *process) exitsWithin(limit time.Duration) bool {
	select {
	case <-p.exited:
		return true
	case <-time.After(limit):
		return false
	}
}

// tail keeps the end of what a server's processes wrote to stderr.
type tail struct {
	mu    sync.Mutex
	text  []byte
	fresh int // how much the latest process has written
}

func (t *tail) Write(p []byte) (int, error) {
	const kept = 4096
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text, t.fresh = append(t.text, p[max(len(p)-kept, 0):]...), t.fresh+len(p)
	t.text = t.text[max(len(t.text)-kept, 0):]
	return len(p), nil
}

func (t *tail) newProcess() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.fresh = 0
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.TrimSpace(strings.ToValidUTF8(string(t.text), ""))
}

// lastWords picks the line that best explains the latest process's end. Node
// and npm follow the error with a stack, a version or the path of a log.
func (t *tail) lastWords() (words string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	named := false
	for line := range strings.Lines(strings.ToValidUTF8(string(t.text[max(len(t.text)-t.fresh, 0):]), "")) {
		isError := strings.Contains(line, "Error:") || strings.HasPrefix(line, "npm error code")
		if strings.TrimSpace(line) != "" && (isError || !named) {
			words, named = line, isError
		}
	}
	return words
}
