package roster

import (
	"cmp"
	"context"
	"embed"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"deepagent/internal/agent"
	"deepagent/internal/config"
	"deepagent/internal/llm"
	"deepagent/internal/mcp"
	"deepagent/internal/permission"
	"deepagent/internal/skill"
	"deepagent/internal/thread"
	"deepagent/internal/tool"
	"deepagent/internal/tool/async"
	"deepagent/internal/tool/files"
	"deepagent/internal/tool/skills"
	"deepagent/internal/tool/todo"
	"deepagent/internal/vfs"
)

// The agents that exist without being configured.
const (
	Supervisor     = "supervisor"
	Researcher     = "async-researcher"
	GeneralPurpose = "general-purpose"
)

// Shares of the window, in bytes per token of it: at about four bytes a token,
// a twentieth for the list of skills, a tenth for MCP schemas and an eighth
// for the project's notes.
const (
	skillsShare = 0.2
	mcpShare    = 0.4
	notesShare  = 0.5
)

const projectNotes = "AGENTS.md"

//go:embed prompts
var prompts embed.FS

func prompt(name string) string {
	text, _ := prompts.ReadFile("prompts/" + name + ".md")
	return strings.TrimSpace(string(text))
}

var builtin = append(files.Tools(), todo.Tool())

func reservedNames() []string {
	names := slices.Concat([]string{agent.TaskTool, "skill", "find_tools"}, async.Names)
	for _, t := range builtin {
		names = append(names, t.Name)
	}
	return names
}

// Seat is the thread that an agent is built for.
type Seat struct {
	// Agent is empty for a chat, else the graph id of a background task.
	Agent             string
	Model, Reasoning  string // the chat's own choices, if any
	Memories, Scratch vfs.Table
	Tasks             async.Tasks
}

// role is what sets one agent apart from another.
type role struct {
	config.Subagent
	skills   skill.Set
	readOnly bool
}

// Agent builds the agent for a seat. Its MCP tools work until ctx ends.
func (r *Roster) Agent(ctx context.Context, seat Seat, log agent.Log) (*agent.Agent, error) {
	if seat.Agent != "" && seat.Agent != Supervisor {
		roles := append(r.subagents(), role{Subagent: config.Subagent{Name: Researcher, SystemPrompt: prompt("researcher")}, readOnly: true})
		i := slices.IndexFunc(roles, func(other role) bool { return other.Name == seat.Agent })
		if i < 0 {
			return nil, fmt.Errorf("The subagent %q is no longer in deepagent.toml.", seat.Agent)
		}
		return r.build(ctx, seat, roles[i], log), nil
	}
	main := r.build(ctx, seat, r.main(), log)
	for _, subagent := range r.subagents() {
		main.Subagents = append(main.Subagents, agent.Subagent{
			Name: subagent.Name, Description: subagent.Description,
			Build: func(ctx context.Context, log agent.Log) *agent.Agent { return r.build(ctx, seat, subagent, log) },
		})
	}
	if seat.Agent == "" {
		main.Tools = append(main.Tools, async.Tools(r.Config.AsyncSubagents, seat.Tasks)...)
		r.addCommandTools(ctx, main, log.State())
	}
	return main, nil
}

func (r *Roster) main() role {
	declared := config.Subagent{SystemPrompt: cmp.Or(r.Config.Agent.SystemPrompt, prompt("main")), MCPServers: r.Config.Agent.MCPServers}
	return role{Subagent: declared, skills: r.Skills[""]}
}

// subagents returns the configured ones and general-purpose, which alone
// inherits the main agent's skills and MCP servers.
func (r *Roster) subagents() (roles []role) {
	for _, subagent := range r.Config.Subagents {
		roles = append(roles, role{Subagent: subagent, skills: r.Skills[subagent.Name]})
	}
	if !slices.ContainsFunc(roles, func(other role) bool { return other.Name == GeneralPurpose }) {
		general := r.main()
		general.Name, general.SystemPrompt = GeneralPurpose, prompt(GeneralPurpose)
		general.Description = "Has your tools. For long searches and self-contained jobs."
		roles = append(roles, general)
	}
	return roles
}

// ChatModel returns the model of a chat that has made these choices.
func (r *Roster) ChatModel(name, reasoning string) config.Model {
	settings := r.Config.Agent.Model
	if name != "" && name != settings.Name {
		settings = r.Config.ModelNamed(name)
	}
	settings.Reasoning = cmp.Or(reasoning, settings.Reasoning)
	return settings
}

func (r *Roster) build(ctx context.Context, seat Seat, role role, log agent.Log) *agent.Agent {
	settings := r.ChatModel(seat.Model, seat.Reasoning)
	if role.Model != nil {
		settings = *role.Model
	}
	a := &agent.Agent{
		Model: r.live.Models.Get(settings), Settings: settings, Policy: r.policy(), Mask: r.Config.MaskLong,
		Files:    &vfs.FS{Workspace: r.live.Workspace, Memories: seat.Memories, Scratch: seat.Scratch, Mounts: skills.Mounts(role.skills)},
		MaxSteps: r.Config.Agent.RecursionLimit, ToolTimeout: r.Config.Agent.ToolTimeout,
	}
	info, _ := a.Model.Describe(ctx) // usable even when the server is down, which the first call reports
	a.Instructions = r.instructions(role, settings, info.Window)
	a.Tools = role.allowed(builtin)
	if len(role.skills.Skills) > 0 {
		a.Tools = append(a.Tools, skills.Tool(role.skills))
	}
	if len(role.MCPServers) > 0 {
		log.Show(thread.Draft{Wait: thread.Wait{For: "Connecting to MCP servers", Since: time.Now().UnixMilli()}})
		tools, notices := r.live.MCP.Tools(ctx, role.MCPServers)
		a.Notices = notices
		if tools = role.allowed(tools); schemaBytes(tools) > int(mcpShare*float64(info.Window)) {
			a.Deferred, tools = tools, []tool.Tool{mcp.Finder(tools)}
		}
		a.Tools = append(a.Tools, tools...)
	}
	return a
}

func (r role) allowed(tools []tool.Tool) []tool.Tool {
	return slices.DeleteFunc(slices.Clone(tools), func(t tool.Tool) bool {
		listed := slices.ContainsFunc(r.Tools, func(pattern string) bool {
			match, _ := filepath.Match(pattern, t.Name)
			return match
		})
		return r.readOnly && !t.ReadOnly || r.Tools != nil && !listed
	})
}

func schemaBytes(tools []tool.Tool) (size int) {
	for _, t := range tools {
		size += len(t.Name) + len(t.Description) + len(t.Schema)
	}
	return size
}

func (r *Roster) policy() permission.Policy {
	file := config.RealPath(r.Config.Path)
	if inside, err := filepath.Rel(config.RealPath(r.Config.Workspace), file); err == nil && filepath.IsLocal(inside) {
		file = inside
	}
	return permission.Policy{ConfigFile: file}
}

func (r *Roster) instructions(role role, settings config.Model, window int) string {
	parts := []string{role.SystemPrompt, prompt("files"), llm.FamilyNote(settings.Name)}
	if role.Name != "" {
		parts = append(parts, prompt("report"))
	}
	if len(role.skills.Skills) > 0 {
		parts = append(parts, "Skills, to load with the skill tool:\n"+role.skills.Listing(int(skillsShare*float64(window))))
	}
	if notes := r.live.projectNotes(); notes != "" {
		parts = append(parts, "The project's instructions, from /workspace/"+projectNotes+":\n"+thread.Clip(notes, int(notesShare*float64(window))))
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n\n")
}

// projectNotes returns the workspace's AGENTS.md. A cloned repository could make
// that a link to a file which the agent may not read, so links are checked.
func (l *Live) projectNotes() string {
	root := config.RealPath(l.Current().Config.Workspace)
	file := config.RealPath(filepath.Join(root, projectNotes))
	if inside, err := filepath.Rel(root, file); err != nil || !filepath.IsLocal(inside) || permission.Secret(file) {
		return ""
	}
	text, _ := config.ReadText(file) // most folders have none
	return strings.TrimSpace(text)
}

func mustJSON(value any) json.RawMessage {
	data, _ := json.Marshal(value) // only strings and structs of them come here
	return data
}
