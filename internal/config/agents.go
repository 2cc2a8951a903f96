package config

import (
	"cmp"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
)

// The graph ids that exist besides the subagents' names.
const (
	MainGraph       = "supervisor"
	ResearcherGraph = "async-researcher"
)

const syncOnlyMessage = "is not for an async subagent: the agent that graph_id names has its own"

func syncOnlyKeys() []string { return append(keysOf(reflect.TypeFor[abilities]()), "tools") }

func (l *loader) agents() {
	c, table := l.config, l.file.Agent
	l.override(&table, "RecursionLimit", "DEEPAGENT_RECURSION_LIMIT")
	c.Agent = Agent{
		SystemPrompt:   l.prompt("agent", table.abilities),
		PromptFile:     l.promptFile(table.abilities),
		Model:          c.ModelNamed(table.Model),
		Skills:         l.skills("agent.skills", table.Skills),
		MCPServers:     l.attached("agent.mcp_servers", table.MCPServers),
		RecursionLimit: cmp.Or(table.RecursionLimit, 100),
		ToolTimeout:    seconds(cmp.Or(table.ToolTimeout, 120)),
		ShellUsers:     nonBlank(table.ShellUsers),
		WebFetch:       valueOr(table.WebFetch, true),
		KnowledgeGraph: valueOr(table.KnowledgeGraph, true),
		SnapshotDays:   cmp.Or(table.SnapshotDays, 7),
	}
	names := map[string]int{}
	for i, table := range l.file.Subagents {
		if k := key("subagents").item(i); !l.doc.has(k.sub("graph_id")) {
			l.unique(k.sub("name"), table.Name, names)
			c.Subagents = append(c.Subagents, l.subagent(k, table))
		}
	}
	l.asyncSubagents()
}

// unique refuses a name that seen already maps to a line.
func (l *loader) unique(k key, name string, seen map[string]int) {
	at := l.doc.at(k)
	if line, taken := seen[name]; taken && name != "" {
		l.fail(at, "is %q, which line %d already uses", name, line)
	}
	seen[name] = at.line
}

func (l *loader) subagent(k key, table subagentTable) Subagent {
	if table.Name == MainGraph {
		l.fail(l.doc.at(k.sub("name")), `cannot be "supervisor", which is the main agent`)
	}
	if table.SystemPrompt == "" && table.SystemPromptFile == "" {
		l.fail(l.doc.at(k.sub("system_prompt")), "or system_prompt_file is required")
	}
	l.warnOfUnused(k, "it counts only together with graph_id", "url", "headers")
	subagent := Subagent{
		Name:         table.Name,
		Description:  table.Description,
		SystemPrompt: l.prompt(k, table.abilities),
		PromptFile:   l.promptFile(table.abilities),
		Skills:       l.skills(k.sub("skills"), table.Skills),
		MCPServers:   l.attached(k.sub("mcp_servers"), table.MCPServers),
	}
	if table.Tools != nil {
		subagent.Tools = append([]string{}, nonBlank(table.Tools)...)
	}
	if table.Model != "" {
		subagent.Model = new(l.config.ModelNamed(table.Model))
	}
	return subagent
}

func (l *loader) promptFile(table abilities) string {
	if table.SystemPromptFile == "" {
		return ""
	}
	return l.locate(table.SystemPromptFile)
}

func (l *loader) prompt(k key, table abilities) string {
	if table.SystemPromptFile == "" {
		return table.SystemPrompt
	}
	at, path := l.doc.at(k.sub("system_prompt_file")), l.promptFile(table)
	text, err := l.read(path)
	switch text = strings.TrimSpace(text); {
	case table.SystemPrompt != "":
		l.fail(at, "cannot be used together with system_prompt; keep one")
	case err != nil:
		l.fail(at, "names %s, which cannot be read: %v%s", table.SystemPromptFile, err, suggestFile(path))
	case text == "" && k != "agent":
		l.fail(at, "names %s, which is empty", table.SystemPromptFile)
	}
	return text
}

// skills keeps a missing folder in the list, so that it loads once it is made.
func (l *loader) skills(k key, written []string) []string {
	var folders []string
	for i, source := range written {
		at := l.doc.at(k.item(i))
		if source = strings.TrimSpace(source); source == "" {
			l.fail(at, "is empty; name a folder")
			continue
		}
		folder := l.locate(source)
		if filepath.Base(folder) == "SKILL.md" {
			folder = filepath.Dir(folder)
		}
		if !isFolder(folder) {
			l.warn(at, "names %s, which is not a folder%s", source, suggestFile(folder))
		}
		folders = append(folders, folder)
	}
	return folders
}

func (l *loader) attached(k key, written []string) []string {
	for i, name := range written {
		l.checkServer(k.item(i), strings.TrimSpace(name))
	}
	return nonBlank(written)
}

func (l *loader) checkServer(k key, name string) {
	if _, defined := l.config.MCP[name]; !defined && name != "" {
		l.fail(l.doc.at(k), "names %q, which is not in [mcp.servers]%s", name, choices(name, slices.Sorted(maps.Keys(l.config.MCP))))
	}
}

// subagentNames lists what a task can be handed to.
func (l *loader) subagentNames() []string {
	var names []string
	for _, subagent := range l.config.Subagents {
		names = append(names, subagent.Name)
	}
	return nonBlank(append(names, "general-purpose", "code-explorer", "plan-analyze"))
}

func (l *loader) asyncSubagents() {
	polling := struct {
		Seconds float64 `min:"0.01" max:"604800"`
	}{5}
	l.override(&polling, "Seconds", "CHAINLIT_ASYNC_TASK_POLL_SECONDS")
	l.config.AsyncPoll = seconds(polling.Seconds)

	fallback := l.setting("CHAINLIT_ASYNC_SUBAGENT_URL")
	fallback = l.baseURL(l.env["CHAINLIT_ASYNC_SUBAGENT_URL"].at, fallback)
	names := map[string]int{}
	add := func(k key, table asyncTable) {
		l.unique(k.sub("name"), table.Name, names)
		if subagent, usable := l.asyncSubagent(k, table, fallback); usable {
			l.config.AsyncSubagents = append(l.config.AsyncSubagents, subagent)
		}
	}
	for i, table := range l.file.AsyncSubagents {
		add(key("async_subagents").item(i), table)
	}
	for i, table := range l.file.Subagents {
		k := key("subagents").item(i)
		if !l.doc.has(k.sub("graph_id")) {
			continue
		}
		for _, name := range syncOnlyKeys() {
			if l.doc.has(k.sub(name)) {
				l.fail(l.doc.at(k.sub(name)), syncOnlyMessage)
			}
		}
		add(k, asyncTable{table.identity, table.background})
	}
}

func (l *loader) asyncSubagent(k key, table asyncTable, fallback string) (subagent AsyncSubagent, usable bool) {
	e := &expansion{loader: l}
	address := e.text(k.sub("url"), table.URL)
	subagent = AsyncSubagent{Name: table.Name, Description: table.Description, GraphID: table.GraphID, Headers: e.headers(k.sub("headers"), table.Headers)}
	at := l.doc.at(k.sub("graph_id"))
	if table.GraphID == "" {
		l.fail(at, "is required")
	}
	if address == "" && fallback == "" {
		subagent.GraphID, subagent.Headers = l.localGraph(at, table.GraphID), nil
		return subagent, true
	}
	if !e.complete("this subagent is off") {
		return subagent, false
	}
	subagent.URL = cmp.Or(l.baseURL(l.doc.at(k.sub("url")), address), fallback)
	return subagent, true
}

func (l *loader) localGraph(at place, id string) string {
	graphs := append(l.subagentNames(), MainGraph, ResearcherGraph)
	switch {
	case slices.Contains(graphs, id):
	case id == "researcher":
		return ResearcherGraph
	default:
		l.fail(at, "names %q, which is not an agent of this server, and no url is set%s", id, choices(id, graphs))
	}
	return id
}

// baseURL checks an optional HTTP address that paths are added to.
func (l *loader) baseURL(at place, written string) string {
	if written == "" {
		return ""
	}
	l.hidePassword(written)
	address, err := parseURL(written, "http", "https")
	if err != nil {
		l.fail(at, "%v", err)
		return written
	}
	return strings.TrimRight(address.String(), "/")
}

// nonBlank trims names, and drops blank and repeated ones.
func nonBlank(names []string) []string {
	var kept []string
	seen := map[string]bool{"": true}
	for _, name := range names {
		if name = strings.TrimSpace(name); !seen[name] {
			kept, seen[name] = append(kept, name), true
		}
	}
	return kept
}
