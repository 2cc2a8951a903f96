package files

import (
	"context"
	_ "embed"
	"fmt"

	"deepagent/internal/thread"
	"deepagent/internal/tool"
	"deepagent/internal/vfs"
)

//go:embed glob.md
var globText string

type globArgs struct {
	Pattern string `json:"pattern"`
	Path    string `json:"path,omitempty"`
}

func planGlob(_ context.Context, env *tool.Env, args globArgs) (tool.Action, error) {
	scope, err := newScope(env.Files, args.Path, args.Pattern)
	if err != nil {
		return tool.Action{}, err
	}
	return reading(func(ctx context.Context) (thread.Result, error) {
		list := listing{room: room(env)}
		note, err := scope.each(ctx, func(node vfs.Node, name string, file vfs.Found) {
			if !closed(env, node, name, file) {
				list.add(name, 1, oneLine(name))
			}
		})
		if err != nil {
			return thread.Result{}, err
		}
		text := list.text("file", "Narrow the pattern or the path.")
		if list.total == 0 {
			text = fmt.Sprintf("No files match in %s. Folders, and files that git ignores, are left out; ls shows them.", scope.nodes[0].Path)
		}
		return thread.Result{Text: text + note, View: thread.View{Summary: count(list.total, "file")}}, nil
	}, scope.nodes...), nil
}
