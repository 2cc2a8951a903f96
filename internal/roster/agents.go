package roster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"deepagent/internal/agent"
	"deepagent/internal/auth"
	"deepagent/internal/config"
	"deepagent/internal/permission"
	"deepagent/internal/repo"
	"deepagent/internal/skill"
	"deepagent/internal/store"
	"deepagent/internal/thread"
	"deepagent/internal/tool/async"
	"deepagent/internal/tool/skills"
	"deepagent/internal/tool/undo"
	"deepagent/internal/vfs"
)

// builtinSubagents exist unless the settings declare one of the same name.
var builtinSubagents = []config.Subagent{
	{Name: "general-purpose", Description: "Has your tools. For self-contained jobs."},
	{Name: "code-explorer", Description: "Finds where things are. Read-only."},
	{Name: "plan-analyze", Description: "Designs a change. Read-only."},
}

// Seat is the thread that an agent is built for.
type Seat struct {
	// Thread is a chat, or a background task's thread, whose Agent is its graph id.
	store.Thread
	User     auth.User
	Tasks    async.Tasks
	ModelKey string // the caller's own, if they brought one
}

func (s Seat) chat() string { return cmp.Or(s.Parent, s.Key) }

// role is what sets one agent apart from another.
type role struct {
	config.Subagent
	skills              skill.Set
	readOnly, seesGraph bool
}

// builder makes the agents of one run.
type builder struct {
	*Roster
	seat    Seat
	site    site
	mode    thread.Mode
	history undo.History
}

// Agent builds the agent for a seat. Its MCP tools work until ctx ends.
func (r *Roster) Agent(ctx context.Context, seat Seat, log agent.Log) (*agent.Agent, error) {
	b := &builder{Roster: r, seat: seat, mode: r.Mode(seat.Settings)}
	if seat.Repo != "" && !seat.User.Admin {
		return nil, errors.New("Only an administrator can work in a repository.")
	}
	var err error
	if b.site, err = r.site(ctx, seat.Repo); err != nil {
		return nil, err
	}
	b.history = b.historyOf(log.State())
	if log.State().Run.Aside {
		return b.aside(), nil
	}
	a, err := b.graph(ctx, cmp.Or(seat.Agent, log.State().Client.Agent, config.MainGraph), log)
	if err == nil && b.mode != thread.Ask {
		addClientTools(a, log.State())
	}
	return a, err
}

func (b *builder) graph(ctx context.Context, id string, log agent.Log) (*agent.Agent, error) {
	if id == config.MainGraph {
		return b.lead(ctx, log), nil
	}
	for _, role := range append(b.subagents(), role{Name: config.ResearcherGraph, SystemPrompt: prompt("researcher"), readOnly: true}) {
		if role.Name == id {
			return b.build(ctx, role, log), nil
		}
	}
	return nil, fmt.Errorf("The subagent %q is no longer in deepagent.toml.", id)
}

// Graphs returns the agents that a run can be given to, the main one first.
func (r *Roster) Graphs() []config.Subagent {
	main := config.Subagent{Name: config.MainGraph, Description: "The main agent."}
	return slices.Concat([]config.Subagent{main}, r.Subagents(), []config.Subagent{{Name: config.ResearcherGraph, Description: "Researches a question. Read-only."}})
}

func (b *builder) lead(ctx context.Context, log agent.Log) *agent.Agent {
	main := b.build(ctx, b.main(), log)
	if b.mode == thread.Ask {
		return main
	}
	for _, subagent := range b.subagents() {
		main.Subagents = append(main.Subagents, agent.Subagent{
			Name: subagent.Name, Description: subagent.Description,
			Build: func(ctx context.Context, log agent.Log) *agent.Agent { return b.build(ctx, subagent, log) },
		})
	}
	b.addCommandTools(ctx, main, log.State())
	return main
}

// historyOf files this run's changes, and its subagents', under the user's latest message.
func (b *builder) historyOf(state *thread.State) undo.History {
	keep := time.Duration(b.Config.Agent.SnapshotDays) * 24 * time.Hour
	b.live.prune(b.site.place, keep)
	history := undo.History{Snapshots: b.site.snapshots, Ledger: b.live.Store.Edits(b.seat.chat()), Keep: keep}
	if turn := state.Turn; turn != nil {
		history.Turn, history.Title = turn.ID, thread.Title(turn.Text)
	}
	return history
}

func (b *builder) main() role {
	servers := slices.Concat(b.Config.Agent.MCPServers, b.site.ownServers())
	slices.Sort(servers)
	declared := config.Subagent{SystemPrompt: cmp.Or(b.Config.Agent.SystemPrompt, prompt("main")), MCPServers: slices.Compact(servers)}
	return role{Subagent: declared, skills: b.site.skills, seesGraph: true}
}

// Subagents returns the configured subagents, and then the built-in ones.
func (r *Roster) Subagents() []config.Subagent {
	all := slices.Clone(r.Config.Subagents)
	for _, builtin := range builtinSubagents {
		if !slices.ContainsFunc(all, func(other config.Subagent) bool { return other.Name == builtin.Name }) {
			builtin.SystemPrompt = prompt(builtin.Name)
			all = append(all, builtin)
		}
	}
	return all
}

// subagents returns their roles. Only general-purpose inherits the main agent's
// skills and MCP servers.
func (b *builder) subagents() (roles []role) {
	for i, subagent := range b.Subagents() {
		switch {
		case i < len(b.Config.Subagents):
			roles = append(roles, role{Subagent: subagent, skills: b.Skills[subagent.Name]})
		case subagent.Name == builtinSubagents[0].Name:
			general := b.main()
			subagent.MCPServers = general.MCPServers
			general.Subagent = subagent
			roles = append(roles, general)
		default:
			roles = append(roles, role{Subagent: subagent, readOnly: true, seesGraph: true})
		}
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

// Mode returns the mode of a chat with these settings.
func (r *Roster) Mode(settings store.Settings) thread.Mode {
	return cmp.Or(settings.Mode, thread.Mode(r.Config.Agent.Mode), thread.Build)
}

// bare returns an agent without instructions or tools.
func (b *builder) bare(settings config.Model) *agent.Agent {
	files := &vfs.FS{Workspace: b.site.workspace, Memories: b.live.Store.Memories(b.seat.Owner), Scratch: b.live.Store.Scratch(b.seat.chat())}
	return &agent.Agent{
		Model: b.model(settings), Settings: settings, Files: files, Mask: b.mask,
		MaxSteps: b.Config.Agent.RecursionLimit, MaxCalls: b.Config.MaxCalls, ToolTimeout: b.Config.Agent.ToolTimeout,
	}
}

func (b *builder) build(ctx context.Context, role role, log agent.Log) *agent.Agent {
	settings := b.ChatModel(b.seat.Model, b.seat.Reasoning)
	if role.Model != nil {
		settings = *role.Model
	}
	a := b.bare(settings)
	a.Mode, a.Policy, a.Consent, a.Files.Mounts = b.mode, b.policy(), b.consent, skills.Mounts(role.skills)
	if err := b.site.project.Err(); err != nil {
		a.Notices = append(a.Notices, "Every tool is refused until this is mended: "+err.Error())
	}
	info, _ := a.Model.Describe(ctx) // usable even when the server is down, which the first call reports
	if a.Instructions = b.instructions(role, settings, info.Window); b.mode != thread.Ask {
		b.equip(ctx, a, role, log, info.Window)
	}
	return a
}

func (b *builder) mask(text string) string {
	return (&config.Config{Secrets: append([]string{b.seat.ModelKey}, b.site.project.Secrets...)}).MaskLong(b.Config.MaskLong(text))
}

func (b *builder) policy() permission.Policy {
	file, _ := vfs.Within(b.site.dir, config.RealPath(b.Config.Path))
	policy := permission.Policy{ConfigFile: file, Rules: permission.RulesOf(b.Config.Permissions)}
	// Any rule outranks the bare "*", so a folder's ask would loosen the user's deny.
	closed := b.Config.Permissions["*"] == string(permission.Deny)
	for _, rule := range permission.RulesOf(b.site.project.Permissions) {
		if !closed || rule.Action != permission.Ask {
			policy.Rules = append(policy.Rules, rule)
		}
	}
	return policy
}

// GrantScope returns the folder that a chat's remembered rules are for.
func GrantScope(chat store.Thread) string {
	if chat.Repo == repo.Default {
		return ""
	}
	return chat.Repo
}

func (b *builder) consent(ctx context.Context) (agent.Consent, error) {
	chat, err := b.live.Store.ThreadByKey(ctx, b.seat.chat())
	if err != nil {
		return agent.Consent{}, err
	}
	consent := agent.Consent{Mode: b.Mode(chat.Settings), Auto: chat.Auto}
	grants, err := b.live.Store.Grants(ctx, chat.Owner)
	for _, grant := range grants {
		if grant.Repo == GrantScope(chat) {
			consent.Rules = append(consent.Rules, permission.Rule{Pattern: grant.Pattern, Action: permission.Allow})
		}
	}
	return consent, err
}
