// Package cli is the command line: flags in, an exit code out.
package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"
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
	Config    string `help:"The settings file. Default: deepagent.toml, or DEEPAGENT_CONFIG." placeholder:"FILE"`
	Workspace string `help:"The folder that the agent works in. Default: the settings file's." placeholder:"DIR"`
	DataDir   string `help:"Where chats and keys are kept. Default: under XDG_DATA_HOME." placeholder:"DIR"`
	Mode      string `help:"The mode of new chats, and of the thread that run continues: build, plan or ask." placeholder:"MODE"`
	Trust     bool   `help:"Trust the commands, addresses and allow rules of settings that came with a repository."`
}

type commands struct {
	Places
	Version versionFlag `help:"Print the version."`

	Serve serveCommand  `cmd:"" default:"withargs" help:"Serve the chat page and the APIs (the default)."`
	Run   runCommand    `cmd:"" help:"Run one turn without a page."`
	Check checkCommand  `cmd:"" help:"Check the settings, then try the database, model and MCP servers."`
	Init  initCommand   `cmd:"" help:"Write starter files into the current folder."`
	User  userCommands  `cmd:"" help:"Manage accounts."`
	Token tokenCommands `cmd:"" help:"Manage API tokens."`
}

// errReported ends a command that has already said what went wrong.
var errReported = errors.New("failed")

// Main runs a command and returns the exit code.
func Main(args []string, host *Host) int {
	var parsed commands
	helped := false
	parser := kong.Must(&parsed, kong.Name("deepagent"), kong.Description("A tool-using agent behind a chat page."),
		kong.Writers(host.Out, host.Err), kong.Exit(func(int) { helped = true }), kong.ConfigureHelp(kong.HelpOptions{Compact: true}))
	command, err := parser.Parse(args)
	if helped {
		return 0
	}
	if err != nil {
		fmt.Fprintf(host.Err, "deepagent: %v. See deepagent --help.\n", err)
		return 2
	}
	if err := command.Run(host, parsed.Places); err != nil {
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
	h.logWithout(settings.Mask)
	return settings, nil
}

func (h *Host) logWithout(mask func(string) string) {
	slog.SetDefault(slog.New(slog.NewTextHandler(masked{h.Err, mask}, nil)))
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
