package config

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/fsnotify/fsnotify"
)

// settle is how long the disk must be quiet, since editors save in several steps.
const settle = 75 * time.Millisecond

// Watch calls changed, one call at a time, after a change to one of the paths
// or to a direct entry of one that is a folder. Paths need not exist, and are
// asked for again after each call. A call may find that nothing differs.
//
// Watch returns as soon as it is watching, and goes on until ctx ends.
func Watch(ctx context.Context, paths func() []string, changed func()) error {
	notifier, err := fsnotify.NewWatcher()
	if err != nil {
		return fmt.Errorf("Files cannot be watched, so edits need a restart: %w", err)
	}
	w := &watcher{notifier: notifier}
	w.follow(paths())
	go w.run(ctx, paths, changed)
	return nil
}

type watcher struct {
	notifier *fsnotify.Watcher
	targets  map[string]bool // the paths, with links resolved
	above    map[string]bool // the folders that lead to them
	folders  map[string]bool // what the system is asked to watch
}

func (w *watcher) run(ctx context.Context, paths func() []string, changed func()) {
	defer w.notifier.Close()
	var quiet <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case event := <-w.notifier.Events:
			name := filepath.Clean(event.Name)
			if event.Op != fsnotify.Chmod && (w.targets[name] || w.above[name] || w.targets[filepath.Dir(name)]) {
				quiet = time.After(settle)
			}
		case <-w.notifier.Errors: //nolint:errcheck // whichever it is, events may have been lost
			quiet = time.After(settle)
		case <-quiet:
			changed()
			// What is new may have changed between being read and being watched.
			if w.follow(paths()) {
				quiet = time.After(settle)
			}
		}
	}
}

// follow watches folders rather than files, which editors replace by renaming.
// It goes by real paths, because the system reports a folder with two names
// under only one of them. It reports whether it took on anything new.
func (w *watcher) follow(paths []string) (grew bool) {
	before := *w
	w.targets, w.above, w.folders = map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, path := range paths {
		// A link changes when either it or the file behind it does.
		w.add(filepath.Join(RealPath(filepath.Dir(path)), filepath.Base(path)))
		w.add(RealPath(path))
	}
	for _, folder := range w.notifier.WatchList() {
		if !w.folders[folder] {
			_ = w.notifier.Remove(folder) // it may be gone already
		}
	}
	for folder := range w.folders {
		_ = w.notifier.Add(folder) // one that we may not read holds nothing that we loaded
		grew = grew || !before.folders[folder]
	}
	for path := range w.targets {
		grew = grew || !before.targets[path]
	}
	return grew
}

func (w *watcher) add(path string) {
	w.targets[path] = true
	if info, err := os.Lstat(path); err == nil && info.IsDir() {
		w.folders[path] = true
	}
	for found := false; path != filepath.Dir(path); {
		path = filepath.Dir(path)
		w.above[path] = true
		if !found && isFolder(path) {
			w.folders[path], found = true, true
		}
	}
}
