package repo

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/fsnotify/fsnotify"

	"deepagent/internal/vfs"
)

const (
	// settle is how long changes are gathered into one batch.
	settle      = 60 * time.Millisecond
	mostWatched = 4096
	mostChanges = 1000
)

// Change is something that happened on disk. The path "." means that too much did to list.
type Change struct {
	Type string `json:"type"` // added, modified or deleted
	Path string `json:"path"`
}

// Watcher reports changes to the entries of some of a repository's folders.
type Watcher struct {
	folder *Folder
	notify *fsnotify.Watcher

	mu    sync.Mutex
	whole bool                // new folders are watched as they appear
	names map[string][]string // a watched host folder to the paths that lead to it
}

// Watch returns a watcher of no folder yet, which must be closed.
func (f *Folder) Watch() (*Watcher, error) {
	notify, err := fsnotify.NewWatcher()
	if err != nil {
		return nil, refuse(http.StatusServiceUnavailable, "The files cannot be watched: %v.", err)
	}
	return &Watcher{folder: f, notify: notify, names: map[string][]string{}}, nil
}

// Close ends the watch.
func (w *Watcher) Close() { _ = w.notify.Close() }

// All watches every folder but the bulky ones, nearest first, up to a limit.
func (w *Watcher) All(ctx context.Context) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.whole = true
	w.descend(ctx, ".")
}

// descend watches a folder and those under it, and returns what is in them.
func (w *Watcher) descend(ctx context.Context, top string) (found []string) {
	for queue := []*Node{{Path: top}}; len(queue) > 0 && len(w.names) < mostWatched; queue = queue[1:] {
		w.add(queue[0].Path)
		children, _ := w.folder.List(ctx, queue[0].Path) // it may be gone already
		queue = append(queue, queue[0].adopt(children)...)
		for _, child := range queue[0].Children {
			found = append(found, child.Path)
		}
	}
	return found
}

// Only watches these folders and no others. One that does not exist is left out.
func (w *Watcher) Only(dirs []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	before := w.names
	w.whole, w.names = false, map[string][]string{}
	for _, dir := range dirs[:min(len(dirs), mostWatched)] {
		w.add(path.Clean(dir))
	}
	for host := range before {
		if w.names[host] == nil {
			_ = w.notify.Remove(host)
		}
	}
}

// drop ends the watches at and under a folder that has gone. Those of a moved
// one would go on reporting under their old names.
func (w *Watcher) drop(gone string) {
	if w.names[gone] == nil {
		return
	}
	for host := range w.names {
		if host == gone || strings.HasPrefix(host, gone+string(filepath.Separator)) {
			delete(w.names, host)
			_ = w.notify.Remove(host) // a deleted folder's watch has ended by itself
		}
	}
}

func (w *Watcher) add(dir string) {
	node, err := w.folder.resolve(dir)
	if err != nil {
		return
	}
	host := filepath.Join(w.folder.Dir, vfs.Rel(vfs.WorkspaceDir, node.Real))
	if w.notify.Add(host) == nil && !slices.Contains(w.names[host], dir) {
		w.names[host] = append(w.names[host], dir)
	}
}

// Next waits for changes, and returns those that came close together.
func (w *Watcher) Next(ctx context.Context) ([]Change, error) {
	everything := []Change{{"modified", "."}}
	batch := map[string]string{}
	var due <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case _, open := <-w.notify.Errors:
			if !open {
				return nil, fsnotify.ErrClosed
			}
			return everything, nil // events were lost
		case event := <-w.notify.Events:
			if w.note(ctx, event, batch); due == nil && len(batch) > 0 {
				due = time.After(settle)
			}
		case <-due:
			if len(batch) > mostChanges {
				return everything, nil
			}
			var changes []Change
			for _, name := range slices.Sorted(maps.Keys(batch)) {
				changes = append(changes, Change{batch[name], name})
			}
			return changes, nil
		}
	}
}

func (w *Watcher) note(ctx context.Context, event fsnotify.Event, batch map[string]string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	base := filepath.Base(event.Name)
	if event.Op == fsnotify.Chmod || hidden(base) || w.whole && bulky(base) {
		return
	}
	info, err := os.Lstat(event.Name)
	for _, dir := range w.names[filepath.Dir(event.Name)] {
		switch name := path.Join(dir, base); {
		case errors.Is(err, fs.ErrNotExist):
			batch[name] = "deleted"
			w.drop(event.Name)
		case event.Has(fsnotify.Create):
			batch[name] = "added"
			if w.whole && err == nil && info.IsDir() {
				for _, inside := range w.descend(ctx, name) { // these came before the watch did
					batch[inside] = "added"
				}
			}
		case batch[name] != "added":
			batch[name] = "modified"
		}
	}
}
