package snapshot

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// Prune forgets the snapshots last taken longer ago than this, and frees what only they held.
func (s *Store) Prune(ctx context.Context, olderThan time.Duration) error {
	if _, err := os.Stat(s.path(refsDir)); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return s.locked(ctx, func() error {
		old, recent, err := s.refs(time.Now().Add(-olderThan))
		if err != nil || len(old) == 0 {
			return err
		}
		live := map[hash]bool{}
		for _, tree := range recent {
			if err := s.mark(ctx, tree, live); err != nil {
				return err
			}
		}
		if err := s.sweep(ctx, live); err != nil {
			return err
		}
		// The refs go last, so that a sweep that was cut short is taken up again.
		for _, name := range old {
			err = errors.Join(err, os.Remove(s.path(refsDir+"/"+name)))
		}
		return err
	})
}

func (s *Store) refs(cutoff time.Time) (old []string, recent []hash, err error) {
	refs, err := os.ReadDir(s.path(refsDir))
	for _, ref := range refs {
		info, err := ref.Info()
		if err != nil {
			return nil, nil, err
		}
		if tree, err := parseHash(ref.Name()); err == nil && info.ModTime().After(cutoff) {
			recent = append(recent, tree)
		} else {
			old = append(old, ref.Name())
		}
	}
	return old, recent, err
}

func (s *Store) mark(ctx context.Context, tree hash, live map[hash]bool) error {
	if live[tree] {
		return ctx.Err()
	}
	live[tree] = true
	items, err := s.tree(tree)
	if err != nil && !errors.Is(err, ErrPruned) {
		return err
	}
	for _, it := range items {
		if it.mode != modeDir {
			live[it.hash] = true
		} else if err := s.mark(ctx, it.hash, live); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) sweep(ctx context.Context, live map[hash]bool) error {
	if err := s.newEpoch(); err != nil {
		return err
	}
	return filepath.WalkDir(s.path("objects"), func(file string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return errors.Join(err, ctx.Err())
		}
		if h, _ := parseHash(filepath.Base(filepath.Dir(file)) + entry.Name()); live[h] {
			return nil
		}
		return os.Remove(file)
	})
}
