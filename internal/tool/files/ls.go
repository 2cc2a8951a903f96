package files

import (
	"cmp"
	"context"
	_ "embed"
	"io/fs"
	"path"
	"strings"

	"deepagent/internal/thread"
	"deepagent/internal/tool"
	"deepagent/internal/vfs"
)

//go:embed ls.md
var lsText string

type lsArgs struct {
	Path string `json:"path,omitempty"`
}

func planLs(_ context.Context, env *tool.Env, args lsArgs) (tool.Action, error) {
	node, err := env.Files.Resolve(args.Path)
	if err != nil {
		return tool.Action{}, err
	}
	return reading(func(ctx context.Context) (thread.Result, error) {
		folder, entries, err := entriesOf(ctx, env.Files, node)
		if err != nil {
			return thread.Result{}, err
		}
		list := listing{room: room(env)}
		for _, entry := range entries {
			line := oneLine(path.Join(folder, entry.Name))
			if entry.Mode.IsDir() {
				line += "/"
			}
			list.add(entry.Name, 1, line)
		}
		text := cmp.Or(list.text("entry", "Use glob to find the others."), node.Path+" is empty.")
		return thread.Result{Text: text, View: thread.View{Summary: count(list.total, "entry")}}, nil
	}, node), nil
}

// entriesOf lists a folder, counting the other areas under it. A file lists itself.
func entriesOf(ctx context.Context, files *vfs.FS, node vfs.Node) (folder string, entries []vfs.Info, err error) {
	tops := files.Below(node)
	if len(tops) == 0 {
		info, err := stat(ctx, files, node)
		if err != nil || !info.Mode.IsDir() {
			return path.Dir(node.Path), []vfs.Info{{Name: path.Base(node.Path)}}, err
		}
	}
	entries, err = node.List(ctx)
	listed := map[string]bool{}
	for _, entry := range entries {
		listed[entry.Name] = true
	}
	for _, top := range tops {
		if name, _, _ := strings.Cut(vfs.Rel(node.Path, top.Path), "/"); !listed[name] {
			listed[name] = true
			entries = append(entries, vfs.Info{Name: name, Mode: fs.ModeDir})
		}
	}
	return node.Path, entries, err
}
