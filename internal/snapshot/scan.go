package snapshot

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// ErrTooLarge says that the workspace is past what a full snapshot takes on.
var ErrTooLarge = errors.New("The workspace is too large for a snapshot")

// scan brings a tree of folders up to date with the disk without reading any
// file, so that a workspace that is too large is refused before the work starts.
type scan struct {
	ctx     context.Context
	root    *os.Root
	limits  limits
	top     string          // the workspace, with links resolved and a closing separator
	store   string          // the store's path in the workspace, if it lies there
	named   map[string]bool // the files that were named (true) and the folders above them
	started time.Time

	workers        errgroup.Group
	entries, fresh atomic.Int64
	mu             sync.Mutex
	unread         []unread
}

// unread is a file whose hash is not known.
type unread struct {
	path  string
	entry *entry
	stamp stamp // the entry's, once it has been read
}

func workerCount() int { return min(runtime.GOMAXPROCS(0), 8) }

func (s *Store) newScan(ctx context.Context, root *os.Root, paths []string) *scan {
	const separator = string(filepath.Separator)
	c := &scan{ctx: ctx, root: root, limits: s.limits, named: map[string]bool{}, started: time.Now()}
	c.top = strings.TrimSuffix(followed(s.workspace), separator) + separator
	c.store = filepath.ToSlash(strings.TrimPrefix(followed(s.dir), c.top))
	c.workers.SetLimit(workerCount())
	for _, name := range paths {
		if !filepath.IsAbs(name) {
			name = filepath.Join(c.top, name)
		}
		// A link may be replaced, or written through.
		c.name(filepath.Join(followed(filepath.Dir(name)), filepath.Base(name)))
		c.name(followed(name))
	}
	return c
}

func (c *scan) name(host string) {
	file, inside := strings.CutPrefix(host, c.top)
	if !inside || file == "" {
		return
	}
	file = filepath.ToSlash(file)
	c.named[file] = true
	for dir := path.Dir(file); dir != "." && !c.named[dir]; dir = path.Dir(dir) {
		c.named[dir] = false
	}
}

// followed resolves the links in as much of a path as exists.
func followed(name string) string {
	if target, err := filepath.EvalSymlinks(name); err == nil {
		return target
	}
	if dir := filepath.Dir(name); dir != name {
		return filepath.Join(followed(dir), filepath.Base(name))
	}
	return name
}

func (c *scan) all(top *folder) error {
	now, err := lstat(c.top)
	if err == nil {
		err = c.folder(top, "", now, rules{})
	}
	_ = c.workers.Wait() // workers return no errors
	return errors.Join(err, c.stopped())
}

func (c *scan) stopped() error {
	switch {
	case c.entries.Load() > int64(c.limits.entries):
		return fmt.Errorf("%w: it has more than %d files that no .gitignore leaves out.", ErrTooLarge, c.limits.entries)
	case c.fresh.Load() > c.limits.fresh:
		return fmt.Errorf("%w: it has more than %d MB of new files that no .gitignore leaves out.", ErrTooLarge, c.limits.fresh>>20)
	}
	return c.ctx.Err()
}

func (c *scan) folder(f *folder, dir string, now stamp, outer rules) error {
	opened, err := openDirectory(c.top + dir)
	if err != nil {
		return err
	}
	defer opened.close()
	stale := f.Stamp != now
	if stale {
		if err := c.list(f, dir); err != nil {
			return err
		}
	}
	rules := outer.enter(c.root, dir, func(name string) bool { return f.find(name) != nil })
	stale = stale || f.Rules != rules.sum
	f.Stamp = stamp{} // until every entry has been judged
	c.entries.Add(int64(len(f.Entries)))
	for i := range f.Entries {
		if err := c.stopped(); err != nil {
			return err
		}
		c.entry(opened, &f.Entries[i], child(dir, f.Entries[i].Name), rules, stale)
	}
	f.Stamp, f.Rules = now.trusted(c.started), rules.sum
	return nil
}

func child(dir, name string) string {
	if dir == "" {
		return name
	}
	return dir + "/" + name
}

func (f *folder) find(name string) *entry {
	if i, ok := slices.BinarySearchFunc(f.Entries, name, func(e entry, name string) int { return strings.Compare(e.Name, name) }); ok {
		return &f.Entries[i]
	}
	return nil
}

// list reads a folder's names, and keeps what is known of those that stay.
func (c *scan) list(f *folder, dir string) error {
	file, err := os.OpenFile(c.top+dir, readFlags, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	names, err := file.Readdirnames(-1)
	if err != nil {
		return err
	}
	slices.Sort(names)
	entries := make([]entry, len(names))
	for i, name := range names {
		entries[i].Name = name
		if known := f.find(name); known != nil {
			entries[i] = *known
		}
	}
	f.Entries = entries
	return nil
}

func (c *scan) entry(in directory, e *entry, file string, rules rules, stale bool) {
	_, named := c.named[file]
	if e.mode = modeOmitted; !stale && e.Ignored && !e.Tracked && !named {
		return
	}
	now, err := in.lstat(e.Name)
	if errors.Is(err, fs.ErrNotExist) {
		e.mode = 0
	}
	if stale {
		e.Ignored = rules.ignores(file, now.Mode == modeDir)
		e.Tracked = e.Ignored && rules.tracks(file)
	}
	switch {
	case err != nil, file == c.store, e.Ignored && !e.Tracked && !named:
	case now.Mode == modeDir:
		if e.Ignored {
			rules = rules.shutting()
		}
		c.descend(e, file, now, rules)
	// A file that was recorded while small stays in, or its growing could not be undone.
	case now.Size <= c.limits.untracked || named || e.Hash != (hash{}) || rules.tracks(file):
		c.file(e, file, now)
	}
}

func (c *scan) descend(e *entry, dir string, now stamp, rules rules) {
	if e.Folder == nil {
		e.Folder = &folder{}
	}
	walk := func() error {
		if c.folder(e.Folder, dir, now, rules) == nil { // one that cannot be listed stays omitted
			e.mode = modeDir
		}
		return nil
	}
	if !c.workers.TryGo(walk) {
		_ = walk()
	}
}

func (c *scan) file(e *entry, file string, now stamp) {
	if now.Mode == modeOmitted || now.Size > c.limits.file {
		return
	}
	if e.mode, e.Folder = now.Mode, nil; e.Stamp == now {
		return
	}
	c.fresh.Add(now.Size)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.unread = append(c.unread, unread{file, e, now.trusted(c.started)})
}

// namedOnly fills a folder with the named files alone, and lists no folder.
func (c *scan) namedOnly(top *folder) {
	children := map[string][]string{}
	for file := range c.named {
		children[path.Dir(file)] = append(children[path.Dir(file)], file)
	}
	var fill func(f *folder, dir string)
	fill = func(f *folder, dir string) {
		f.Entries = make([]entry, len(children[dir]))
		for i, file := range children[dir] {
			e := &f.Entries[i]
			e.Name, e.mode = path.Base(file), modeOmitted
			switch now, err := lstat(c.top + file); {
			case errors.Is(err, fs.ErrNotExist):
				e.mode = 0
			case err != nil:
			case now.Mode == modeDir:
				e.mode, e.Folder = modeDir, &folder{}
				fill(e.Folder, file)
			default:
				c.file(e, file, now)
			}
		}
	}
	fill(top, ".")
}
