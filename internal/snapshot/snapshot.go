// Package snapshot records a folder's files so that changes can be shown and
// taken back. The store is a bare git repository of its own, written without
// git, so no hook, filter or setting of the user's has any part in it.
package snapshot

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

const (
	refsDir   = "refs/snapshots"
	gitConfig = "[core]\n\trepositoryformatversion = 1\n\tbare = true\n[extensions]\n\tobjectformat = sha256\n"
	lockPoll  = 5 * time.Millisecond
	// sulk is how long a workspace that proved too large is not looked at again.
	sulk = time.Minute
)

// Version is a state of one file. The zero Version means that there is none.
type Version struct {
	Hash string `json:"hash"`
	Mode uint32 `json:"mode"` // as in stat(2): a file with its permissions, or a link
}

// Change is what became of one file. Path is relative to the workspace, with slashes.
type Change struct {
	Path   string  `json:"path"`
	Before Version `json:"before,omitzero"`
	After  Version `json:"after,omitzero"`
}

// Store holds the snapshots of one workspace. Goroutines and processes may
// share it. It remembers what it has read, so keep one for each workspace.
type Store struct {
	dir, workspace string
	limits         limits

	turn    chan struct{} // guards the rest
	cache   cache
	refused time.Time // when the workspace last proved too large
	refusal error
}

// limits keep a snapshot quick and the store small.
type limits struct {
	entries   int   // files and folders in a workspace
	fresh     int64 // bytes that one snapshot may add
	untracked int64 // size of a file that is neither named nor in the user's git
	file      int64 // size of any file
}

// Open returns the store in storeDir, which is made when it is first needed.
func Open(storeDir, workspace string) *Store {
	return &Store{
		dir: storeDir, workspace: workspace, turn: make(chan struct{}, 1),
		limits: limits{entries: 100_000, fresh: 1 << 30, untracked: 10 << 20, file: 128 << 20},
	}
}

// Take records the workspace, and returns an id for Changes. It leaves out
// ignored and huge files that git does not track, unless also names them.
func (s *Store) Take(ctx context.Context, also ...string) (id string, err error) {
	err = s.work(ctx, func(root *os.Root) error {
		if time.Since(s.refused) < sulk {
			return s.refusal
		}
		s.loadCache()
		scan := s.newScan(ctx, root, also)
		if err := scan.all(s.cache.Top); err != nil {
			if ctx.Err() == nil {
				s.cache, s.refused, s.refusal = cache{}, time.Now(), err
			}
			return err
		}
		id, err = s.record(ctx, root, s.cache.Top, scan.unread)
		if err != nil {
			return err
		}
		s.saveCache(len(scan.unread))
		return s.keep(id)
	})
	return id, err
}

// TakeFiles records only these files, which need not exist, at a cost that
// does not depend on the workspace. Its id compares with another of the same paths.
func (s *Store) TakeFiles(ctx context.Context, paths ...string) (id string, err error) {
	err = s.work(ctx, func(root *os.Root) error {
		scan, top := s.newScan(ctx, root, paths), &folder{}
		scan.namedOnly(top)
		tree, err := s.record(ctx, root, top, scan.unread)
		if err != nil {
			return err
		}
		scope := sha256.Sum256([]byte(strings.Join(slices.Compact(slices.Sorted(slices.Values(paths))), "\x00")))
		id = fmt.Sprintf("%s-%x", tree, scope[:8])
		return s.keep(id)
	})
	return id, err
}

// work does a job on the workspace while it holds the store.
func (s *Store) work(ctx context.Context, job func(*os.Root) error) error {
	root, err := os.OpenRoot(s.workspace)
	if err != nil {
		return fmt.Errorf("The workspace cannot be opened: %w", err)
	}
	defer root.Close()
	return s.locked(ctx, func() error { return job(root) })
}

func (s *Store) locked(ctx context.Context, job func() error) error {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return fmt.Errorf("The snapshot store cannot be made: %w", err)
	}
	lock := flock.New(s.path("lock"))
	if _, err := lock.TryLockContext(ctx, lockPoll); err != nil {
		return err
	}
	defer lock.Close()
	if err := s.prepare(); err != nil {
		return fmt.Errorf("The snapshot store cannot be made: %w", err)
	}
	return job()
}

func (s *Store) prepare() error {
	if _, err := os.Stat(s.path("HEAD")); err == nil {
		return nil
	}
	if err := os.Chmod(s.dir, 0o700); err != nil {
		return err
	}
	if err := s.write("config", []byte(gitConfig)); err != nil {
		return err
	}
	if err := s.newEpoch(); err != nil {
		return err
	}
	return s.write("HEAD", []byte("ref: refs/heads/main\n"))
}

// keep protects a snapshot from pruning, as of now.
func (s *Store) keep(id string) error {
	tree, _, _ := strings.Cut(id, "-")
	return s.write(refsDir+"/"+tree, []byte(tree+"\n"))
}

func (s *Store) path(name string) string { return filepath.Join(s.dir, filepath.FromSlash(name)) }

// write replaces a file of the store in one step.
func (s *Store) write(name string, data []byte) error {
	dir := filepath.Dir(s.path(name))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(dir, "tmp_")
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if closed := file.Close(); err == nil {
		err = closed
	}
	if err == nil {
		err = os.Rename(file.Name(), s.path(name))
	}
	if err != nil {
		_ = os.Remove(file.Name()) // Prune sweeps up what stays
	}
	return err
}
