// Package child runs servers that talk on their standard input and output, so
// that they see none of our secrets and nothing they start outlives us.
package child

import (
	"io"
	"os"
	"os/exec"
	"time"
)

// Grace is how long a process gets at each stage of being stopped.
const Grace = 500 * time.Millisecond

// Process is a server, and whatever it has started.
type Process struct {
	Stdin  io.WriteCloser
	Stdout *os.File
	Exited <-chan struct{}

	cmd    *exec.Cmd
	group  *group
	stderr *Tail
}

// Start starts a command in a process group of its own.
func Start(cmd *exec.Cmd, stderr *Tail) (*Process, error) {
	cmd.Stderr, cmd.WaitDelay = stderr, Grace
	// Wait would close a pipe from StdoutPipe before its last lines were read.
	stdout, theirs, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	cmd.Stdout = theirs
	stderr.newProcess()
	exited := make(chan struct{})
	p := &Process{cmd: cmd, Stdout: stdout, stderr: stderr, Exited: exited}
	if p.Stdin, err = cmd.StdinPipe(); err == nil {
		p.group, err = startGroup(cmd)
	}
	if err != nil {
		stdout.Close()
		return nil, err
	}
	go func() {
		_ = cmd.Wait() // the outcome is in ProcessState
		close(exited)
	}()
	return p, nil
}

// Outcome waits a moment for a process that has stopped talking to exit. It
// returns how it did, or nil if it has not, and the line that best says why.
func (p *Process) Outcome() (state *os.ProcessState, lastWords string) {
	if !p.exitsWithin(2 * Grace) {
		return nil, ""
	}
	return p.cmd.ProcessState, p.stderr.lastWords()
}

// Stop follows the closing of stdin, which is enough for a well-made server.
func (p *Process) Stop() {
	exited := p.exitsWithin(Grace)
	if p.group.terminate(); !exited {
		p.exitsWithin(Grace)
	}
	p.group.kill()
	p.exitsWithin(4 * Grace)
	p.Stdout.Close()
}

func (p *Process) exitsWithin(limit time.Duration) bool {
	select {
	case <-p.Exited:
		return true
	case <-time.After(limit):
		return false
	}
}
