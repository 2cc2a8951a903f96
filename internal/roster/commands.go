package roster

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"deepagent/internal/agent"
	"deepagent/internal/config"
	"deepagent/internal/llm"
	"deepagent/internal/thread"
	"deepagent/internal/tool"
	"deepagent/internal/tool/async"
	"deepagent/internal/tool/skills"
)

// MostMessageBytes is the longest message that a user may send.
const MostMessageBytes = 1 << 20

// ErrMessageTooLong refuses a message past MostMessageBytes.
var ErrMessageTooLong = errors.New("The message is over the limit of 1 MB. Attach it as a file instead.")

const placeholder = "{input}"

// Command is an entry of the composer's slash menu.
type Command struct{ Name, Description string }

// Commands lists the built-in commands, then the configured ones, then skills.
// Of two with one name, the first counts.
func (r *Roster) Commands() []Command {
	commands := slices.Clone(builtinCommands)
	add := func(name, description string) {
		if !slices.ContainsFunc(commands, func(other Command) bool { return other.Name == name }) {
			commands = append(commands, Command{name, description})
		}
	}
	for _, command := range r.Config.Commands {
		add(command.Name, command.Description)
	}
	for _, skill := range r.Skills[""].Skills {
		add(skill.Name, skill.Description)
	}
	return commands
}

// Interpret turns what a user typed into mail. Text that only looks like a
// command, such as a path, is an ordinary message.
func (r *Roster) Interpret(said *thread.Said) (thread.Mail, error) {
	mail := said.Mail()
	if len(said.Text) > MostMessageBytes {
		return mail, ErrMessageTooLong
	}
	line, slashed := strings.CutPrefix(strings.TrimSpace(said.Text), "/")
	if !slashed {
		return mail, nil
	}
	name, input := line, ""
	if end := strings.IndexFunc(line, unicode.IsSpace); end >= 0 {
		name, input = line[:end], strings.TrimSpace(line[end:])
	}
	var err error
	name = strings.ToLower(name)
	configured := slices.IndexFunc(r.Config.Commands, func(c config.Command) bool { return c.Name == name })
	switch skill, isSkill := r.Skills[""].Find(name); {
	case name == compactCommand:
		mail.Body = &thread.Resume{Compact: true}
	case IsBuiltin("/" + name):
		err = setAside(said, name, input)
	case configured >= 0:
		err = r.expand(r.Config.Commands[configured], input, said)
	case isSkill:
		said.Prompt = said.Text + "\n\nFollow the skill " + skill.Name + ":\n" + skills.Instructions(skill)
	}
	if said.Call != nil {
		mail.Run = llm.NewID("run") // its call cannot join calls that are open
	}
	return mail, err
}

func (r *Roster) expand(command config.Command, input string, said *thread.Said) error {
	call := func(name string, args json.RawMessage) *llm.Call {
		return &llm.Call{ID: llm.NewID("call"), Name: name, Args: args}
	}
	switch command.Target {
	case "prompt":
		said.Prompt = fill(cmp.Or(command.Template, command.Value), input)
	case "subagent":
		task := fill(command.Template, strings.TrimSpace(input+"\n\n"+said.Context))
		if task == "" {
			return fmt.Errorf("Say what %s should do: /%s followed by the task.", command.Value, command.Name)
		}
		said.Call = call(agent.TaskTool, tool.MustJSON(agent.TaskArgs{Description: task, SubagentType: command.Value}))
		if slices.ContainsFunc(r.Config.AsyncSubagents, func(a config.AsyncSubagent) bool { return a.Name == command.Value }) {
			said.Call.Name = async.Start
		}
	case "mcp_tool":
		args := toolArguments(command.Template, input)
		if !strings.HasPrefix(args, "{") || !json.Valid([]byte(args)) {
			return fmt.Errorf(`/%s takes its arguments as a JSON object, such as {"path": "README.md"}.`, command.Name)
		}
		said.Call, said.Direct = call(command.Value, json.RawMessage(args)), true
	}
	return nil
}

// fill puts the input into a template, or after one that has no place for it.
func fill(template, input string) string {
	if strings.Contains(template, placeholder) {
		return strings.TrimSpace(strings.ReplaceAll(template, placeholder, input))
	}
	return strings.TrimSpace(template + "\n\n" + input)
}

// toolArguments fills a JSON template, escaping the input so that it stays one
// string. Where the template has no place for it, the input is the JSON itself.
func toolArguments(template, input string) string {
	if template = strings.TrimSpace(template); template == placeholder {
		template = ""
	}
	if !strings.Contains(template, placeholder) {
		return cmp.Or(input, template, "{}")
	}
	quoted := tool.MustJSON(input)
	return strings.ReplaceAll(template, placeholder, string(quoted[1:len(quoted)-1]))
}

// addCommandTools lets a slash command reach an MCP tool that the main agent lacks.
func (b *builder) addCommandTools(ctx context.Context, main *agent.Agent, state *thread.State) {
	for _, command := range b.Config.Commands {
		if command.Target != "mcp_tool" || !slices.ContainsFunc(state.Calls, func(call *thread.Call) bool { return call.Name == command.Value }) {
			continue
		}
		found, err := b.site.mcp.Lookup(ctx, command.MCPServer, command.Value)
		if err != nil {
			main.Notices = append(main.Notices, err.Error())
			continue
		}
		found.Name = command.Value
		main.Deferred = append(main.Deferred, b.history.Record(found))
	}
}
