package vfs

import (
	"context"
	"io"
	"io/fs"
	"os"
	"path"
	"runtime"
	"strings"

	"golang.org/x/sync/errgroup"
)

// Found is a file that a walk came upon.
type Found struct {
	Path string
	// Open works until the visit returns. It is nil for a link.
	Open func() (io.ReadCloser, error)
}

// walker gives each folder a root of its own, so that opening a file is one
// system call however deep it lies.
type walker struct {
	disk    disk
	visit   func(Found)
	workers errgroup.Group
}

func (d disk) walk(ctx context.Context, name string, visit func(Found)) error {
	root, rel, err := d.enter(name)
	if err != nil {
		return err
	}
	defer root.Close()
	start, err := root.OpenRoot(rel)
	if err != nil {
		return err
	}
	w := &walker{disk: d, visit: visit}
	w.workers.SetLimit(min(runtime.GOMAXPROCS(0), 8))
	w.folder(ctx, start, name, inheritedRules(root, d.top, name))
	_ = w.workers.Wait() // workers return no errors
	return ctx.Err()
}

// inheritedRules reads the ignore files of the folders above name.
func inheritedRules(root *os.Root, top, name string) ignoreRules {
	if name == top {
		return nil
	}
	parent := path.Dir(name)
	rules := inheritedRules(root, top, parent)
	for _, file := range []string{excludeFile, ignoreFile} {
		rules = rules.read(root, path.Join(Rel(top, parent), file), parent)
	}
	return rules
}

// folder walks and closes a folder. What cannot be read is passed over.
func (w *walker) folder(ctx context.Context, root *os.Root, dir string, rules ignoreRules) {
	defer root.Close()
	entries := w.entries(root, dir)
	for _, file := range []string{excludeFile, ignoreFile} {
		if first, _, _ := strings.Cut(file, "/"); holds(entries, first) {
			rules = rules.read(root, file, dir)
		}
	}
	for _, entry := range entries {
		if ctx.Err() != nil {
			return
		}
		name := entry.Name()
		full := dir + "/" + name
		switch {
		case name == ".git" || rules.ignore(full, name, entry.IsDir()):
		case entry.IsDir():
			w.descend(ctx, root, full, rules)
		case entry.Type().IsRegular():
			w.visit(Found{Path: full, Open: func() (io.ReadCloser, error) { return root.OpenFile(name, readFlags, 0) }})
		case entry.Type() == fs.ModeSymlink:
			w.visit(Found{Path: full})
		}
	}
}

func (w *walker) descend(ctx context.Context, parent *os.Root, dir string, rules ignoreRules) {
	root, err := parent.OpenRoot(path.Base(dir))
	if err != nil {
		return
	}
	walk := func() error {
		w.folder(ctx, root, dir, rules)
		return nil
	}
	if !w.workers.TryGo(walk) {
		w.folder(ctx, root, dir, rules)
	}
}

// entries lists a folder. Listing through the root would stat every entry, at
// three times the cost, so it goes by host path and checks that this is the same folder.
func (w *walker) entries(root *os.Root, dir string) []fs.DirEntry {
	file, err := os.OpenFile(w.disk.host+dir[len(w.disk.top):], readFlags, 0)
	if err != nil {
		return nil
	}
	defer file.Close()
	opened, _ := file.Stat()
	if wanted, _ := root.Stat("."); !os.SameFile(opened, wanted) {
		return nil
	}
	entries, _ := file.ReadDir(-1)
	return entries
}

func holds(entries []fs.DirEntry, name string) bool {
	for _, entry := range entries {
		if entry.Name() == name {
			return true
		}
	}
	return false
}
