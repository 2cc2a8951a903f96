package mcp

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"

	"deepagent/internal/child"
	"deepagent/internal/config"
)

// process is a stdio server.
type process struct{ *child.Process }

func (s *session) dialProcess() (transport.Interface, func(), error) {
	p, err := startProcess(s.server.settings, &s.server.stderr)
	if err != nil {
		return nil, nil, err
	}
	go func() {
		<-p.Exited
		// A child that it left behind may keep the output open.
		select {
		case <-s.ctx.Done():
		case <-time.After(child.Grace):
			s.end(p.obituary(io.EOF))
		}
	}()
	link := s.overLines(p.Stdout, stdin{p, s}, p.obituary)
	return link, func() { link.Close(); p.Stop() }, nil
}

// stdin ends the session when a write fails, so that the reason given is the
// process's own and not a broken pipe.
type stdin struct {
	process *process
	session *session
}

func (in stdin) Write(message []byte) (int, error) {
	n, err := in.process.Stdin.Write(message)
	if err != nil {
		in.session.end(in.process.obituary(err))
	}
	return n, err
}

func (in stdin) Close() error { return in.process.Stdin.Close() }

func startProcess(settings config.MCPServer, stderr *child.Tail) (*process, error) {
	if _, err := os.Stat(settings.Dir); err != nil && settings.Dir != "" {
		return nil, fmt.Errorf("its folder %s does not exist", settings.Dir)
	}
	cmd := exec.Command(program(settings), settings.Args...)
	cmd.Dir, cmd.Env = settings.Dir, child.Environment(os.Environ(), settings.Env)
	started, err := child.Start(cmd, stderr)
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("the program %s was not found; install it, or give its full path as the command", settings.Command)
	}
	if err != nil {
		return nil, err
	}
	return &process{started}, nil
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
	state, words := p.Outcome()
	if state == nil {
		return errors.New("it closed the connection")
	}
	if words != "" {
		return fmt.Errorf("it stopped (%s) after printing: %s", state, clause(words))
	}
	return fmt.Errorf("it stopped (%s)", state)
}
