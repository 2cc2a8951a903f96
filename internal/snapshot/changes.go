package snapshot

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
)

// Changes lists the files that differ between two snapshots, by path. A file
// that either one left out is not among them.
func (s *Store) Changes(ctx context.Context, before, after string) ([]Change, error) {
	before, scope, _ := strings.Cut(before, "-")
	after, other, _ := strings.Cut(after, "-")
	if scope != other {
		return nil, errors.New("The two snapshots are not of the same files.")
	}
	old, oldErr := parseHash(before)
	now, nowErr := parseHash(after)
	if err := errors.Join(oldErr, nowErr); err != nil {
		return nil, err
	}
	changes, err := s.compare(ctx, "", old, now, nil)
	slices.SortFunc(changes, func(a, b Change) int { return strings.Compare(a.Path, b.Path) })
	return changes, err
}

// compare appends the changes between two trees.
func (s *Store) compare(ctx context.Context, dir string, before, after hash, changes []Change) ([]Change, error) {
	if before == after {
		return changes, ctx.Err()
	}
	old, err := s.tree(before)
	if err != nil {
		return nil, err
	}
	now, err := s.tree(after)
	if err != nil {
		return nil, err
	}
	either := maps.Clone(old)
	maps.Copy(either, now)
	for name := range either {
		a, b := old[name], now[name]
		if a == b || a.mode == modeOmitted || b.mode == modeOmitted {
			continue
		}
		if a.version() != b.version() {
			changes = append(changes, Change{Path: child(dir, name), Before: a.version(), After: b.version()})
		}
		if changes, err = s.compare(ctx, child(dir, name), a.subtree(), b.subtree(), changes); err != nil {
			return nil, err
		}
	}
	return changes, nil
}

func (it item) version() Version {
	if it.mode == 0 || it.mode == modeDir {
		return Version{}
	}
	return Version{Hash: it.hash.String(), Mode: it.mode}
}

func (it item) subtree() hash {
	if it.mode != modeDir {
		return hash{}
	}
	return it.hash
}
