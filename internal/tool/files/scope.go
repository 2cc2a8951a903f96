package files

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"deepagent/internal/tool"
	"deepagent/internal/vfs"
)

const searchPatience = 30 * time.Second

// scope is the files that glob or grep looks at.
type scope struct {
	files   *vfs.FS
	nodes   []vfs.Node // the path asked for, then the other areas under it
	pattern string     // from the first node; "" for every file
}

func newScope(files *vfs.FS, dir, pattern string) (scope, error) {
	if !doublestar.ValidatePattern(pattern) {
		return scope{}, fmt.Errorf("%q is not a valid glob. Close each [ and {, or put \\ before it.", pattern)
	}
	if strings.HasSuffix(pattern, "/") {
		pattern += "**"
	}
	if strings.Contains(pattern, "/") {
		// Starting at the pattern's fixed folders is quicker, and reaches an ignored folder that is named.
		var fixed string
		if fixed, pattern = doublestar.SplitPattern(pattern); path.IsAbs(fixed) {
			dir = fixed
		} else {
			dir = path.Join(dir, fixed)
		}
	} else if pattern != "" {
		pattern = "**/" + pattern
	}
	node, err := files.Resolve(dir)
	if err != nil {
		return scope{}, err
	}
	return scope{files, append([]vfs.Node{node}, files.Below(node)...), pattern}, nil
}

// each visits the files, from several goroutines, with the path to show for
// each. If time runs out, it returns a note to add to the result.
func (s scope) each(ctx context.Context, visit func(node vfs.Node, name string, file vfs.Found)) (note string, err error) {
	top := s.nodes[0]
	if len(s.nodes) == 1 {
		info, err := stat(ctx, s.files, top)
		if err != nil {
			return "", err
		}
		if !info.Mode.IsDir() {
			visit(top, top.Path, vfs.Found{Path: top.Real, Open: func() (io.ReadCloser, error) { return top.Open(ctx) }})
			return "", nil
		}
	}
	limited, cancel := context.WithTimeout(ctx, searchPatience)
	defer cancel()
	for _, node := range s.nodes {
		err = errors.Join(err, node.Walk(limited, func(file vfs.Found) {
			name := givenPath(node, file.Path)
			if s.matches(vfs.Rel(top.Path, name)) {
				visit(node, name, file)
			}
		}))
	}
	if ctx.Err() == nil && limited.Err() != nil {
		return fmt.Sprintf("\n[Stopped after %s. Give a narrower path.]", searchPatience), nil
	}
	return "", err
}

// closed reports whether a rule keeps a file from searches, by the name it is shown under or by its own.
func closed(env *tool.Env, node vfs.Node, name string, file vfs.Found) bool {
	return node.Area == vfs.Disk &&
		(env.Hides(vfs.Rel(vfs.WorkspaceDir, name)) || name != file.Path && env.Hides(vfs.Rel(vfs.WorkspaceDir, file.Path)))
}

func (s scope) matches(rel string) bool {
	if name, ok := strings.CutPrefix(s.pattern, "**/"); ok && !strings.Contains(name, "/") {
		return doublestar.MatchUnvalidated(name, path.Base(rel))
	}
	return s.pattern == "" || doublestar.MatchUnvalidated(s.pattern, rel)
}
