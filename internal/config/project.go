package config

import (
	"maps"
	"path/filepath"
	"slices"
)

// ProjectFile is the name of a workspace's own settings.
const ProjectFile = ".opencode.json"

// Project is what a workspace's .opencode.json says.
type Project struct {
	Path         string
	SystemPrompt string
	Permissions  map[string]string
	MCP          map[string]MCPServer
	Problems     []Problem
	Secrets      []string
}

// Err is not nil when some of the rules could not be read. Permissions then
// denies everything, because a deny may be among those that were lost.
func (p Project) Err() error { return errorsAmong(p.Problems) }

type projectFile struct {
	Schema       string                    `toml:"$schema"`
	SystemPrompt string                    `toml:"system_prompt"`
	Permissions  any                       `toml:"permissions"`
	Permission   any                       `toml:"permission"` // as OpenCode spells it
	Servers      map[string]mcpServerTable `toml:"mcpServers"`
}

// LoadProject reads the .opencode.json of dir from its bytes, which are empty
// if there is no such file. The file may be a stranger's, so of all variables
// it can use only ${WORKSPACE}.
func LoadProject(dir string, raw []byte) Project {
	path := filepath.Join(dir, ProjectFile)
	text, err := Text(raw)
	if err != nil {
		return UnreadableProject(dir, err)
	}
	doc, line, err := parseJSON(path, text)
	if err != nil {
		return closedProject(Problem{File: path, Line: line, Message: "invalid JSON: " + err.Error()})
	}
	l := &loader{config: &Config{Path: path, Workspace: dir}, doc: doc, home: homeFolder(nil), sealed: true}
	var file projectFile
	binder{doc, &l.report}.into(&file)
	project := Project{Path: path, SystemPrompt: file.SystemPrompt, MCP: l.projectServers(file.Servers)}
	for i := range l.problems {
		l.problems[i].Warning = true // only lost rules are worth stopping for
	}
	project.Permissions = l.projectRules(file)
	project.Problems, project.Secrets = l.problems, l.config.Secrets
	slices.SortStableFunc(project.Problems, func(a, b Problem) int { return a.Line - b.Line })
	if project.Err() != nil {
		return closedProject(project.Problems...)
	}
	return project
}

// UnreadableProject stands for an .opencode.json that exists but cannot be read.
func UnreadableProject(dir string, err error) Project {
	return closedProject(Problem{File: filepath.Join(dir, ProjectFile), Message: "cannot be read: " + err.Error()})
}

func closedProject(problems ...Problem) Project {
	return Project{Path: problems[0].File, Permissions: map[string]string{"*/*": "deny"}, Problems: problems}
}

func (l *loader) projectRules(file projectFile) map[string]string {
	k, written := key("permissions"), file.Permissions
	if written == nil {
		k, written = "permission", file.Permission
	} else if file.Permission != nil {
		l.fail(l.doc.at("permission"), "cannot be used together with permissions; keep one")
	}
	for _, name := range slices.Sorted(maps.Keys(l.doc.values)) {
		if misspelt := Nearest(name, []string{"permissions"}) != ""; misspelt && name != "permissions" && name != "permission" {
			l.fail(l.doc.at(key("").sub(name)), `must be spelt "permissions"`)
		}
	}
	switch written := written.(type) {
	case nil:
	case string:
		return l.rules(k, map[string]any{"*": written})
	case map[string]any:
		return l.rules(k, written)
	default:
		l.fail(l.doc.at(k), `must be an object such as {"execute/rm *": "deny"}, not %s`, kindOf(written))
	}
	return nil
}

func (l *loader) projectServers(tables map[string]mcpServerTable) map[string]MCPServer {
	servers := map[string]MCPServer{}
	for _, name := range slices.Sorted(maps.Keys(tables)) {
		servers[name] = l.mcpServer(key("mcpServers").sub(name), name, tables[name])
	}
	faults := map[key]string{}
	for _, problem := range l.problems {
		for k := key(problem.Key); k != "" && !problem.Warning; k = k.parent() {
			faults[k] = problem.Message
		}
	}
	for name, server := range servers {
		if fault := faults[key("mcpServers").sub(name)]; fault != "" {
			server.Off = fault
			servers[name] = server
		}
	}
	return servers
}
