// Package sandbox runs shell commands with a clean environment, ends all that
// they start, and on Linux confines them with Landlock.
package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"deepagent/internal/config"
)

const (
	defaultTimeout = 120 * time.Second
	// drainTime bounds the wait for output from a process that could not be ended.
	drainTime = time.Second
)

// ErrTimeout says that a command was ended because its time was up.
var ErrTimeout = errors.New("the command timed out")

// Options say where commands run and what they may reach. Paths are absolute.
type Options struct {
	Workspace, DataDir, Home string
	Settings                 config.Sandbox
	// Env is the server's environment. Commands see only the harmless part.
	Env map[string]string
	// Timeout is for commands that bring none of their own.
	Timeout time.Duration
	// Hidden are more paths to keep unreadable. Those in the workspace cannot be.
	Hidden []string
}

// Box runs commands in one workspace. It is safe for concurrent use.
type Box struct {
	options Options
	level   int // the version of Landlock in force; zero for none
}

// New makes a box. It is cheap, and the box needs no closing.
func New(options Options) *Box {
	options.Workspace = resolved(options.Workspace)
	options.Timeout = cmp.Or(options.Timeout, defaultTimeout)
	box := &Box{options: options}
	if !options.Settings.Off {
		box.level = landlockLevel()
	}
	return box
}

// Confined reports whether commands run in a sandbox.
func (b *Box) Confined() bool { return b.level > 0 }

// Workspace returns the folder in which commands start, with links resolved.
func (b *Box) Workspace() string { return b.options.Workspace }

// Home returns what ~ means to a command.
func (b *Box) Home() string { return b.options.Home }

// Timeout returns the time limit of a command that has none of its own.
func (b *Box) Timeout() time.Duration { return b.options.Timeout }

// The first versions of Landlock that govern each thing.
const (
	levelRefer    = 2
	levelTruncate = 3
	levelTCP      = 4
	levelDevices  = 5
	levelSignals  = 6
	levelSockets  = 9
	levelUDP      = 10
)

// Caution says what the sandbox fails to prevent here, or "" if it is whole.
func (b *Box) Caution() string {
	const unconfined = "the command can read and change anything that the server's user can."
	if b.options.Settings.Off {
		return "The sandbox is turned off: " + unconfined
	}
	if !b.Confined() {
		return "There is no sandbox on this system: " + unconfined
	}
	var gaps []string
	gap := func(open bool, what string) {
		if open {
			gaps = append(gaps, what)
		}
	}
	offline := b.options.Settings.NoNetwork
	gap(b.level < levelTruncate, "empty files outside the workspace")
	gap(offline && b.level < levelTCP, "use the network")
	gap(offline && b.level >= levelTCP && b.level < levelUDP, "send UDP packets")
	gap(b.level < levelSignals, "signal other programs")
	gap(b.level < levelSockets, "talk to local services such as Docker")
	if gaps == nil {
		return ""
	}
	return "This kernel's sandbox is weaker: the command can still " + strings.Join(gaps, ", and ") + "."
}

// Run runs a shell line, copies what it prints to output, and returns its exit
// code. When the shell exits, the time is up (ErrTimeout) or ctx is done, every
// process that it started is killed.
func (b *Box) Run(ctx context.Context, line string, timeout time.Duration, output io.Writer) (int, error) {
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	shell, err := findShell()
	if err != nil {
		return 0, err
	}
	temp, err := os.MkdirTemp("", "deepagent-")
	if err != nil {
		return 0, fmt.Errorf("The command's temp folder could not be made: %w", err)
	}
	defer os.RemoveAll(temp)
	reader, writer, err := os.Pipe()
	if err != nil {
		return 0, err
	}
	defer reader.Close()

	cmd := exec.Command(shell, "-c", line)
	cmd.Dir, cmd.Env = b.options.Workspace, b.environment(temp)
	cmd.Stdout, cmd.Stderr = writer, writer // one pipe keeps the two in order
	kill, err := b.start(cmd, temp)
	writer.Close()
	if err != nil {
		return 0, fmt.Errorf("The command could not be started: %w", err)
	}
	copied := inBackground(func() { _, _ = io.Copy(output, reader) })
	exited := inBackground(func() { _ = cmd.Wait() }) // the exit code tells all
	select {
	case <-exited:
	case <-time.After(timeout):
		err = ErrTimeout
	case <-ctx.Done():
		err = ctx.Err()
	}
	kill()
	<-exited
	defer time.AfterFunc(drainTime, func() { reader.Close() }).Stop()
	<-copied
	return exitCode(cmd.ProcessState), err
}

func inBackground(work func()) <-chan struct{} {
	done := make(chan struct{})
	go func() {
		defer close(done)
		work()
	}()
	return done
}

// findShell insists on bash, because lines are judged by its grammar.
func findShell() (string, error) {
	for _, name := range []string{"/bin/bash", "bash"} {
		if shell, err := exec.LookPath(name); err == nil {
			return shell, nil
		}
	}
	return "", errors.New("Commands need bash, which is not installed. Tell the user.")
}

// resolved follows the links in a path that exists.
func resolved(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}
