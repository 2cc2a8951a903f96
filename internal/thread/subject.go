package thread

import (
	"cmp"
	"encoding/json"
	"strings"

	"deepagent/internal/llm"
)

// ShortPath drops the prefix that nearly every path has.
func ShortPath(path string) string { return strings.TrimPrefix(path, "/workspace/") }

// Subject says in one line what a call acts on.
func Subject(call llm.Call) string {
	var args map[string]any
	_ = json.Unmarshal(call.Args, &args) // always an object
	text := func(name string) string {
		value, _ := args[name].(string)
		return value
	}
	what := cmp.Or(ShortPath(text("file_path")), text("pattern"), text("command"), text("question"), patched(text("patch")), text("query"), text("url"),
		ShortPath(text("path")), text("name"), text("task_id"), text("description"))
	if agent := text("subagent_type"); agent != "" {
		what = agent + ": " + what
	}
	if strings.TrimSpace(what) == "" {
		return ""
	}
	return Title(what)
}

// patched names the files of a patch.
func patched(patch string) string {
	var files []string
	for line := range strings.Lines(patch) {
		if _, file, named := strings.Cut(line, " File: "); named && strings.HasPrefix(line, "***") {
			files = append(files, ShortPath(strings.TrimSpace(file)))
		}
	}
	return strings.Join(files, ", ")
}
