package roster

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"deepagent/internal/agent"
	"deepagent/internal/config"
	"deepagent/internal/mcp"
	"deepagent/internal/repo"
	"deepagent/internal/sandbox"
	"deepagent/internal/thread"
	"deepagent/internal/tool"
	"deepagent/internal/tool/async"
	"deepagent/internal/tool/client"
	"deepagent/internal/tool/code"
	"deepagent/internal/tool/files"
	"deepagent/internal/tool/question"
	"deepagent/internal/tool/shell"
	"deepagent/internal/tool/skills"
	"deepagent/internal/tool/todo"
	"deepagent/internal/tool/web"
)

// mcpShare is a tenth of the window, in bytes per token of it.
const mcpShare = 0.4

var (
	fileTools = files.Tools()
	todoTool  = todo.Tool()
	askTool   = question.Tool()
	stateTool = client.UpdateState()
)

func reservedNames() []string {
	names := slices.Concat(async.Names, []string{agent.TaskTool, "skill", "execute", "web_fetch", "web_search", "lsp_definition", "lsp_references", "lsp_hover", "lsp_diagnostics"})
	for _, t := range append(slices.Clone(fileTools), todoTool, askTool, stateTool) {
		names = append(names, t.Name)
	}
	return names
}

// builtinTools returns the built-in tools that can be used here.
func (b *builder) builtinTools() []tool.Tool {
	tools := append(slices.Clone(fileTools), todoTool)
	if languages := b.site.languageServers(b.Config.Languages); languages != nil {
		for i, t := range tools {
			if !t.ReadOnly {
				tools[i] = code.WithDiagnostics(t, languages)
			}
		}
		tools = append(tools, code.Tools(languages)...)
	}
	if box := b.sandbox(); b.seat.User.Admin || box.Confined() && slices.Contains(b.Config.Agent.ShellUsers, b.seat.User.Name) {
		execute := b.watched(shell.Tool(box))
		execute.Untimed = true
		tools = append(tools, execute)
	}
	if b.Config.Agent.WebFetch {
		tools = append(tools, web.Fetch())
	}
	if b.Config.Search.Engine != "" {
		tools = append(tools, web.Search(b.Config.Search))
	}
	return tools
}

func (b *builder) sandbox() *sandbox.Box {
	home, _ := os.UserHomeDir() // without one there is nothing in it to hide
	return sandbox.New(sandbox.Options{
		Workspace: b.site.dir, DataDir: b.Config.DataDir, Home: cmp.Or(b.live.Env["HOME"], home), Settings: b.Config.Sandbox, Env: b.live.Env,
		Timeout: b.Config.Agent.ToolTimeout, Hidden: []string{b.Config.Path, filepath.Join(filepath.Dir(b.Config.Path), ".env")},
	})
}

// watched holds back any change to the settings that happens during a call.
func (b *builder) watched(t tool.Tool) tool.Tool {
	return tool.Around(t, func(ctx context.Context, action tool.Action) (thread.Result, error) {
		done, err := b.live.Keeper.Command(b.site.dir)
		if err != nil {
			return thread.Result{}, err
		}
		defer done()
		return action.Run(ctx)
	})
}

// equip gives an agent its role's tools. Those that the mode rules out are not
// offered, but stay known, so that a call to one is told why.
func (b *builder) equip(ctx context.Context, a *agent.Agent, role role, log agent.Log, window int) {
	tools := role.allowed(b.builtinTools())
	if role.Name == "" && b.seat.Agent == "" {
		tools = slices.Concat(tools, []tool.Tool{askTool}, async.Tools(b.Config.AsyncSubagents, b.seat.Tasks))
	}
	if len(role.skills.Skills) > 0 {
		tools = append(tools, skills.Tool(role.skills))
	}
	a.Tools, a.Deferred = b.byMode(tools)
	offered, withheld := b.byMode(role.allowed(b.mcpTools(ctx, a, role, log)))
	if schemaBytes(offered) > int(mcpShare*float64(window)) {
		offered, withheld = []tool.Tool{mcp.Finder(offered)}, append(withheld, offered...)
	}
	a.Tools, a.Deferred = append(a.Tools, offered...), append(a.Deferred, withheld...)
}

// addClientTools adds what the run's client makes possible. Its tools cannot take
// the place of the server's.
func addClientTools(a *agent.Agent, state *thread.State) {
	if state.Sharing {
		a.Tools = append(a.Tools, stateTool)
	}
	taken := map[string]bool{agent.TaskTool: true}
	for _, t := range slices.Concat(a.Tools, a.Deferred) {
		taken[t.Name] = true
	}
	for _, declared := range state.Client.Tools {
		switch {
		case taken[declared.Name]:
		case state.Run.Client:
			a.Tools = append(a.Tools, client.Frontend(declared))
		case slices.ContainsFunc(state.Calls, func(call *thread.Call) bool { return call.Name == declared.Name }):
			a.Deferred = append(a.Deferred, client.Frontend(declared)) // so that its result can come from elsewhere
		}
		taken[declared.Name] = true
	}
}

func (b *builder) byMode(tools []tool.Tool) (offered, withheld []tool.Tool) {
	for _, t := range tools {
		if t = b.history.Record(t); b.mode == thread.Plan && !t.ReadOnly {
			withheld = append(withheld, t)
		} else {
			offered = append(offered, t)
		}
	}
	return offered, withheld
}

func (b *builder) mcpTools(ctx context.Context, a *agent.Agent, role role, log agent.Log) (tools []tool.Tool) {
	graph, mapped := config.MCPServer{}, false
	if b.site.repo != "" && role.seesGraph {
		graph, mapped = b.live.Repos.GraphServer(b.site.repo)
	}
	if len(role.MCPServers) == 0 && !mapped {
		return nil
	}
	log.Show(thread.Draft{Wait: thread.Wait{For: "Connecting to MCP servers", Since: time.Now().UnixMilli()}})
	tools, notices := b.site.mcp.Tools(ctx, role.MCPServers)
	a.Notices = append(a.Notices, notices...)
	if mapped {
		b.site.graph.Configure(map[string]config.MCPServer{graph.Name: graph}, nil)
		all, notices := b.site.graph.Tools(ctx, []string{graph.Name})
		tools, a.Notices = append(tools, graphReaders(all)...), append(a.Notices, notices...)
	}
	return tools
}

// graphReaders keeps the graph server's tools that only read the graph. It marks
// none as read-only itself, but it is our own choice of program.
func graphReaders(tools []tool.Tool) (readers []tool.Tool) {
	for _, t := range tools {
		if !slices.ContainsFunc(repo.GraphTools, func(name string) bool { return strings.HasSuffix(t.Name, name) }) {
			continue
		}
		plan := t.Plan
		t.ReadOnly, t.Plan = true, func(ctx context.Context, env *tool.Env, args json.RawMessage) (tool.Action, error) {
			var fields map[string]json.RawMessage
			_ = json.Unmarshal(args, &fields) // always an object
			delete(fields, "project_path")    // it could name another folder's graph
			action, err := plan(ctx, env, tool.MustJSON(fields))
			return tool.Action{Run: action.Run}, err
		}
		readers = append(readers, t)
	}
	return readers
}

func (r role) allowed(tools []tool.Tool) []tool.Tool {
	return slices.DeleteFunc(tools, func(t tool.Tool) bool {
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
