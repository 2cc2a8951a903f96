package files

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/agnivade/levenshtein"

	"deepagent/internal/vfs"
)

const suggestPatience = 200 * time.Millisecond

// stat describes a path, or says what the model may have meant by it.
func stat(ctx context.Context, files *vfs.FS, node vfs.Node) (vfs.Info, error) {
	info, err := node.Stat(ctx)
	if errors.Is(err, fs.ErrNotExist) {
		err = missing(ctx, files, node)
	}
	return info, err
}

func missing(ctx context.Context, files *vfs.FS, node vfs.Node) error {
	folder, entries := nearestFolder(ctx, files, node)
	guess := guess{wanted: strings.ToLower(node.Path)}
	for _, entry := range entries {
		guess.consider(path.Join(folder, entry.Name))
	}
	if workspace, err := files.Resolve(vfs.WorkspaceDir); err == nil {
		ctx, cancel := context.WithTimeout(ctx, suggestPatience)
		defer cancel()
		guess.consider(vfs.WorkspaceDir)
		_ = workspace.Walk(ctx, func(file vfs.Found) { // a guess from part of the workspace will do
			guess.consider(file.Path)
			guess.consider(path.Dir(file.Path))
		})
	}
	switch {
	case guess.best != "":
		return fmt.Errorf("%s does not exist. Did you mean %s?", node.Path, oneLine(guess.best))
	case node.Area == vfs.Scratch:
		return fmt.Errorf("%s does not exist. The user's files are under /workspace/, and the rest of the disk cannot be reached.", node.Path)
	}
	return fmt.Errorf("%s does not exist. Use ls on %s/ to see what is there.", node.Path, folder)
}

// nearestFolder lists the closest folder above a node that exists.
func nearestFolder(ctx context.Context, files *vfs.FS, node vfs.Node) (string, []vfs.Info) {
	for dir := path.Dir(node.Path); ; dir = path.Dir(dir) {
		folder, err := files.Resolve(dir)
		if err != nil {
			return vfs.WorkspaceDir, nil
		}
		if _, err := folder.Stat(ctx); err == nil || dir == "/" {
			entries, _ := folder.List(ctx)
			return dir, entries
		}
	}
}

// guess keeps the path most like a wanted one, among those with much the same last name.
type guess struct {
	wanted string

	mu       sync.Mutex
	best     string
	distance int
}

func (g *guess) consider(candidate string) {
	lower := strings.ToLower(candidate)
	name, wanted := path.Base(lower), path.Base(g.wanted)
	slips := min(len(wanted)/4, 2)
	apart := slips + 1
	if max(len(name)-len(wanted), len(wanted)-len(name)) <= slips {
		apart = levenshtein.ComputeDistance(name, wanted)
	}
	if apart > slips && stem(name) != stem(wanted) {
		return
	}
	distance := apart*1000 + levenshtein.ComputeDistance(lower, g.wanted)
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.best == "" || distance < g.distance || distance == g.distance && candidate < g.best {
		g.best, g.distance = candidate, distance
	}
}

func stem(name string) string {
	if dot := strings.LastIndexByte(name, '.'); dot > 0 {
		return name[:dot]
	}
	return name
}
