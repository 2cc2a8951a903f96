package roster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"deepagent/internal/agent"
	"deepagent/internal/llm"
	"deepagent/internal/thread"
	"deepagent/internal/tool"
)

const compactCommand = "compact"

// builtinCommands are the program's own. All but compact are asides: tool calls
// that the user makes, so they run under the thread's lease and work from the
// page, the API and the command line alike.
var builtinCommands = []Command{
	{compactCommand, "Summarise the conversation to free the model's context"},
	{"help", "List the commands"},
	{"mode", "Switch to build, plan or ask"},
	{"undo", "Take back the last turn's changes to files"},
	{"redo", "Restore what /undo took back"},
	{"snapshots", "Show what each turn changed"},
}

type modeArgs struct {
	Name string `json:"name,omitempty"`
}

// IsBuiltin reports whether a text is one of those commands.
func IsBuiltin(text string) bool {
	word, _, _ := strings.Cut(text, " ")
	return slices.ContainsFunc(builtinCommands, func(c Command) bool { return "/"+c.Name == word })
}

// setAside makes a message the call of a built-in command.
func setAside(said *thread.Said, name, input string) error {
	said.Call, said.Aside, said.Direct = &llm.Call{ID: llm.NewID("call"), Name: name, Args: []byte("{}")}, true, true
	switch input = strings.ToLower(input); {
	case input == "":
	case name != "mode":
		return fmt.Errorf("/%s takes nothing after it.", name)
	case !slices.Contains(thread.Modes, thread.Mode(input)):
		return errors.New("The modes are build, plan and ask, as in: /mode plan")
	default:
		said.Call.Args = tool.MustJSON(modeArgs{input})
	}
	return nil
}

// ModeNamed returns the mode that a message switches to, if it is such a command.
func ModeNamed(said *thread.Said) thread.Mode {
	var args modeArgs
	if said != nil && said.Aside {
		_ = json.Unmarshal(said.Call.Args, &args) // setAside wrote them
	}
	return thread.Mode(args.Name)
}

// aside returns the agent that serves those commands. It never calls its model.
func (b *builder) aside() *agent.Agent {
	a := b.bare(b.ChatModel(b.seat.Model, b.seat.Reasoning))
	a.Tools = []tool.Tool{
		tool.New("help", "", true, b.help), tool.New("mode", "", true, b.switchMode),
		b.watched(b.history.Undo()), b.watched(b.history.Redo()), b.history.List(),
	}
	return a
}

func (b *builder) help(context.Context, *tool.Env, struct{}) (tool.Action, error) {
	var lines []string
	for _, command := range b.Commands() {
		lines = append(lines, fmt.Sprintf("/%-14s %s", command.Name, thread.Title(command.Description)))
	}
	return tool.Answer(thread.Result{Text: strings.Join(lines, "\n")}), nil
}

func (b *builder) switchMode(_ context.Context, _ *tool.Env, args modeArgs) (tool.Action, error) {
	if args.Name == "" {
		return tool.Answer(thread.Result{Text: fmt.Sprintf("The chat is in %s mode: %s. Switch with /mode build, /mode plan or /mode ask.", b.mode, b.mode.Meaning())}), nil
	}
	return tool.Action{Run: func(ctx context.Context) (thread.Result, error) {
		settings := b.seat.Settings
		settings.Mode = thread.Mode(args.Name)
		return thread.Result{Text: settings.Mode.Notice()}, b.live.Store.Configure(ctx, b.seat.Key, settings)
	}}, nil
}
