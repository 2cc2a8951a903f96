// Package shell is the tool that runs commands.
package shell

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"strings"
	"time"

	"deepagent/internal/sandbox"
	"deepagent/internal/thread"
	"deepagent/internal/tool"
	"deepagent/internal/vfs"
)

//go:embed execute.md
var description string

const (
	maxSeconds = 3600
	// maxLine is under Linux's limit on one argument.
	maxLine = 100_000
)

type args struct {
	Command string `json:"command"`
	Timeout int    `json:"timeout,omitempty" doc:"seconds"`
}

// Tool returns execute, which runs its commands in the box and applies its own timeout.
func Tool(box *sandbox.Box) tool.Tool {
	return tool.New("execute", description, false, func(_ context.Context, env *tool.Env, args args) (tool.Action, error) {
		if err := args.check(); err != nil {
			return tool.Action{}, err
		}
		needs, err := needsOf(args.Command, box.Workspace(), box.Home())
		if err != nil {
			return tool.Action{}, err
		}
		return tool.Action{
			Needs:   needs,
			Preview: thread.View{Caution: box.Caution()},
			Run:     func(ctx context.Context) (thread.Result, error) { return run(ctx, box, args, env.Output) },
		}, nil
	})
}

func (a args) check() error {
	switch {
	case strings.TrimSpace(a.Command) == "":
		return errors.New("The command is empty.")
	case len(a.Command) > maxLine:
		return fmt.Errorf("The command is longer than %d bytes. Put long text in a file with write_file.", maxLine)
	case strings.ContainsRune(a.Command, 0):
		return errors.New("The command holds a NUL character, which a shell cannot take.")
	case a.Timeout < 0 || a.Timeout > maxSeconds:
		return fmt.Errorf(`"timeout" is in seconds, from 1 to %d.`, maxSeconds)
	}
	return nil
}

func run(ctx context.Context, box *sandbox.Box, args args, live func(string)) (thread.Result, error) {
	timeout := box.Timeout()
	if args.Timeout > 0 {
		timeout = time.Duration(args.Timeout) * time.Second
	}
	output := newOutput(live)
	code, err := box.Run(ctx, args.Command, timeout, output)
	text := output.finish()
	summary, ending := fmt.Sprintf("exit %d", code), fmt.Sprintf("[exit code %d]", code)
	switch {
	case errors.Is(err, sandbox.ErrTimeout):
		summary = "timed out"
		ending = fmt.Sprintf(`[killed after %g s. If it needs longer, pass a larger "timeout".]`, timeout.Seconds())
	case err != nil:
		return thread.Result{Text: text}, err
	}
	failed := code != 0 || err != nil
	if failed {
		ending += hints(box, args.Command, text)
	}
	return thread.Result{Text: text + ending, Failed: failed, View: thread.View{Summary: summary}}, nil
}

// hints explain the failures that come from where commands run.
func hints(box *sandbox.Box, command, output string) (text string) {
	if box.Workspace() != vfs.WorkspaceDir && strings.Contains(strings.ReplaceAll(command, box.Workspace(), ""), vfs.WorkspaceDir) {
		text += "\nOnly the file tools know /workspace/. Commands start in that folder, so use relative paths: x for /workspace/x."
	}
	if box.Confined() && strings.Contains(strings.ToLower(output), "permission denied") {
		text += "\nCommands run in a sandbox: they can write only to the workspace and $TMPDIR, and read little else. The user can widen it under [sandbox] in deepagent.toml."
	}
	return text
}
