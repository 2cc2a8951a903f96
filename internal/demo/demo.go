// Package demo shows deepagent without a model: a script makes the calls, and
// the real tools carry them out on a small project in a temporary folder.
package demo

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"deepagent/internal/config"
	"deepagent/internal/llm"
	"deepagent/internal/llm/scripted"
	"deepagent/internal/thread"
)

var (
	//go:embed workspace
	project embed.FS
	//go:embed steeping.md
	steeping string
)

const pace = 22 * time.Millisecond

// Prepare fills an empty folder with the demo's project, and returns the
// options that load it. Of the environment it keeps only the token and PATH, so that the
// demo cannot reach a real model or database.
func Prepare(dir string, starter fs.FS, env map[string]string) (config.Options, error) {
	workspace := filepath.Join(dir, "tea-timer")
	files, _ := fs.Sub(project, "workspace") // both names are valid
	skills, _ := fs.Sub(starter, "skills")
	options := config.Options{
		Path: filepath.Join(workspace, "deepagent.toml"), DataDir: filepath.Join(dir, "data"),
		Env: map[string]string{"DEEPAGENT_API_TOKEN": env["DEEPAGENT_API_TOKEN"], "PATH": env["PATH"]},
	}
	return options, errors.Join(os.CopyFS(workspace, files), os.CopyFS(filepath.Join(workspace, "skills"), skills))
}

// Model returns the demo's model.
func Model() *scripted.Model {
	return &scripted.Model{Script: func(_ context.Context, request scripted.Request) scripted.Reply {
		reply := scripted.Steps(request, scene(request)...)
		reply.Pace = pace
		return reply
	}}
}

func scene(request scripted.Request) []scripted.Reply {
	mentions := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(strings.ToLower(request.User), word) })
	}
	switch {
	case request.NoCalls:
		return []scripted.Reply{{Text: "The user looked around the tea timer project."}}
	case strings.HasPrefix(request.System, "You research"):
		return research()
	case mentions("bug", "fix", "bitter", "review"):
		return fix(request.Results)
	case mentions("formula", "diagram", "table"):
		return []scripted.Reply{{Reasoning: "This needs no files. A formula, a diagram and a table will cover it.", Text: steeping}}
	}
	return tour(mentions("tour", "researcher", "subagent"))
}

func calls(list ...llm.Call) []llm.Call { return list }

func todos(done int) llm.Call {
	list := []thread.Todo{{Content: "Read the timer and its README"}, {Content: "Fix the steeping time"}, {Content: "Explain the change"}}
	for i := range list {
		list[i].Status = []string{"completed", "in_progress", "pending"}[1+cmp.Compare(i, done)]
	}
	return scripted.Call("write_todos", "todos", list)
}

func fix(results []string) []scripted.Reply {
	looking := []scripted.Reply{
		{
			Reasoning: "Bitter green tea means water that is too hot or a steep that is too long. The code-review skill fits, so I will load it and then compare the code with the README.",
			Calls:     calls(scripted.Call("skill", "name", "code-review"), todos(0)),
		},
		{Calls: calls(scripted.Call("read_file", "file_path", "/workspace/timer.py"), scripted.Call("grep", "pattern", "green", "output_mode", "content"))},
	}
	if len(results) > 2 && !strings.Contains(results[2], "* 100") {
		return append(looking, scripted.Reply{Calls: calls(todos(3))}, scripted.Reply{Text: "`timer.py` already counts 60 seconds to the minute, so there is nothing left to fix."})
	}
	fixing := append(looking, scripted.Reply{
		Text:  "The README says two minutes, but `steep_seconds` counts 100 seconds to the minute.",
		Calls: calls(todos(1), scripted.Call("edit_file", "file_path", "/workspace/timer.py", "old_string", "minutes * 100", "new_string", "minutes * 60")),
	})
	if len(results) > 5 && strings.HasPrefix(results[5], "Error") {
		return append(fixing, scripted.Reply{Text: "I left `timer.py` as it is. When you want the fix, change `100` to `60` on line 9."})
	}
	return append(fixing, scripted.Reply{Calls: calls(todos(3))}, scripted.Reply{Text: "Fixed. Every tea was steeping **two thirds too long**, and green tea shows it most.\n\n" +
		"```python\ndef steep_seconds(tea: str) -> int:\n    _, minutes = TEAS[tea]\n    return minutes * 60\n```\n\n" +
		"Green tea now gets 120 seconds instead of 200. The project has no tests; one for `steep_seconds` would have caught this."})
}

func tour(asked bool) []scripted.Reply {
	opening := ""
	if !asked {
		opening = "This is the demo's script, which cannot really read your message. Here is a tour of the project instead."
	}
	return []scripted.Reply{
		{
			Reasoning: "The researcher can read the project in a context of its own, which keeps mine small.", Text: opening,
			Calls: calls(scripted.Call("skill", "name", "project-tour"), scripted.Call("task", "subagent_type", "researcher", "description", "Find out what this project does and how it is laid out.")),
		},
		{Text: "**Tea timer** prints how hot and how long to steep a tea.\n\n| File | What it holds |\n|---|---|\n| `timer.py` | The table of teas, and the command |\n" +
			"| `README.md` | The same table, for people |\n\nRun it with `python3 timer.py green`. To see an edit and its approval, ask me to *find the bug*."},
	}
}

func research() []scripted.Reply {
	return []scripted.Reply{
		{Reasoning: "First the layout, then whatever looks like the entry point.", Calls: calls(scripted.Call("ls", "path", "/workspace"))},
		{Calls: calls(scripted.Call("read_file", "file_path", "README.md"), scripted.Call("read_file", "file_path", "timer.py"))},
		{Text: "One script, `timer.py`, looks a tea up in `TEAS` (line 4) and prints its temperature and time. There are no tests."},
	}
}
