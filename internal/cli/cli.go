// Package cli is the command line: flags in, an exit code out.
package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"golang.org/x/term"

	"deepagent/internal/app"
	"deepagent/internal/config"
)

// Host is the process's surroundings.
type Host struct {
	Context  context.Context // ends on an interrupt
	In       io.Reader
	Out, Err io.Writer
	Env      map[string]string
	// Terminal reports whether a person is typing at In.
	Terminal bool
	// Spawned means that In is a socket, which a program that starts this one
	// often leaves open with nothing to send.
	Spawned bool
	Starter fs.FS

	lines *bufio.Reader
}

// System returns the real surroundings.
func System(starter fs.FS) *Host {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second interrupt ends the process at once
	h := &Host{Context: ctx, In: os.Stdin, Out: os.Stdout, Err: os.Stderr, Env: map[string]string{}, Terminal: term.IsTerminal(int(os.Stdin.Fd())), Starter: starter}
	if info, err := os.Stdin.Stat(); err == nil {
		h.Spawned = info.Mode()&fs.ModeSocket != 0
	}
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		h.Env[name] = value
	}
	return h
}

// Places are the flags that every command takes.
type Places struct {
	Config, Workspace, DataDir, Mode string
	Trust                            bool
}

// errReported ends a command that has already said what went wrong.
var errReported = errors.New("failed")

// Main runs a command and returns the exit code.
func Main(args []string, host *Host) int {
	chosen, err := parse(args, host.Out)
	if err != nil {
		fmt.Fprintf(host.Err, "deepagent: %v. See deepagent --help.\n", err)
		return 2
	}
	if chosen.command == nil { // the help or the version was printed
		return 0
	}
	if err := chosen.command.Run(host, chosen.places); err != nil {
		if !errors.Is(err, errReported) {
			fmt.Fprintln(host.Err, "deepagent:", err)
		}
		return 1
	}
	return 0
}

func (h *Host) options(places Places) config.Options {
	return config.Options{Path: places.Config, Workspace: places.Workspace, DataDir: places.DataDir, Mode: places.Mode, Env: h.Env}
}

// load reads the settings, says what is wrong with them, and keeps their
// secrets out of the log from then on.
func (h *Host) load(options config.Options, trusted bool) (app.Settings, error) {
	settings, err := h.read(options, trusted)
	printProblems(h.Err, settings.Problems)
	if err != nil {
		return settings, errReported
	}
	h.logWith(func() *config.Config { return settings.Config })
	return settings, nil
}

func (h *Host) read(options config.Options, trusted bool) (app.Settings, error) {
	starter, _ := fs.ReadFile(h.Starter, "deepagent.toml") // without it, nothing is trusted for being ours
	return app.Load(options, starter, trusted)
}

func printProblems(out io.Writer, problems []config.Problem) {
	for _, problem := range problems {
		if problem.Warning {
			problem.Message = "warning: " + problem.Message
		}
		fmt.Fprintln(out, problem)
	}
}

type masked struct {
	io.Writer
	mask func(string) string
}

func (m masked) Write(line []byte) (int, error) {
	_, err := io.WriteString(m.Writer, m.mask(string(line)))
	return len(line), err
}

// readLine returns the next line of input, unless an interrupt comes first.
func (h *Host) readLine() (string, error) {
	if h.lines == nil {
		h.lines = bufio.NewReader(h.In)
	}
	var line string
	read := make(chan error, 1)
	go func() {
		var err error
		line, err = h.lines.ReadString('\n')
		read <- err
	}()
	select {
	case <-h.Context.Done():
		return "", h.Context.Err()
	case err := <-read:
		if line != "" {
			err = nil // the last line need not end
		}
		return strings.TrimRight(line, "\r\n"), err
	}
}
