package snapshot

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
)

// errConflict says that a file cannot go back without a loss.
var errConflict = errors.New("conflict")

// Revert takes each file from After back to Before. Several changes to one
// file come oldest first. Edits made since are kept where they touch other
// lines; else the file's changes are returned as conflicts and the file is left
// alone, unless force is set. What could not be saved first, such as a folder
// in a file's place, is a conflict even then.
//
// done says what was on disk and what was written, so reverting it is a redo.
// It is filled in even with an error, which only a failed write leaves half-way.
func (s *Store) Revert(ctx context.Context, changes []Change, force bool) (done, conflicts []Change, err error) {
	byPath, err := group(changes)
	if err != nil {
		return nil, nil, err
	}
	err = s.work(ctx, func(root *os.Root) error {
		var plan []Change
		for _, path := range slices.Sorted(maps.Keys(byPath)) {
			switch step, err := s.plan(ctx, root, byPath[path], force); {
			case errors.Is(err, errConflict):
				conflicts = append(conflicts, byPath[path]...)
			case err != nil:
				conflicts = nil
				return fmt.Errorf("Nothing was changed, because %s cannot be restored. %w", path, err)
			case step.Before != step.After:
				plan = append(plan, step)
			}
		}
		if err := s.keepVersions(plan); err != nil {
			return err
		}
		// Removals go first, since a folder and a file may have swapped places.
		slices.SortStableFunc(plan, func(a, b Change) int { return min(len(a.After.Hash), 1) - min(len(b.After.Hash), 1) })
		for _, step := range plan {
			switch err := s.apply(root, step); {
			case errors.Is(err, errConflict):
				conflicts = append(conflicts, byPath[step.Path]...)
			case err != nil:
				return fmt.Errorf("%s cannot be restored: %w", step.Path, err)
			default:
				done = append(done, step)
			}
		}
		return nil
	})
	return done, conflicts, err
}

// plan saves a file as it is, and works out what its changes take it back to.
func (s *Store) plan(ctx context.Context, root *os.Root, changes []Change, force bool) (Change, error) {
	for _, change := range changes {
		_, beforeErr := s.content(change.Before)
		_, afterErr := s.content(change.After)
		for _, err := range []error{beforeErr, afterErr, ctx.Err()} {
			if err != nil {
				return Change{}, err
			}
		}
	}
	step := Change{Path: changes[0].Path}
	data, now, err := s.onDisk(root, step.Path)
	if err == nil && now != (Version{}) {
		_, err = s.put("blob", data)
	}
	step.Before, step.After = now, now
	for _, change := range slices.Backward(changes) {
		if err != nil {
			break
		}
		if step.After, err = s.back(step.After, change); force && errors.Is(err, errConflict) {
			step.After, err = change.Before, nil
		}
	}
	return step, err
}

// back returns what a file that is now in this version becomes without the change.
func (s *Store) back(now Version, change Change) (Version, error) {
	before, after := change.Before, change.After
	if now == after || now == before || now.Hash == after.Hash && before == (Version{}) {
		return before, nil
	}
	if now.Mode&modeKind != modeFile || before.Mode&modeKind != modeFile || after.Mode&modeKind != modeFile {
		return Version{}, errConflict
	}
	if now.Mode == after.Mode {
		now.Mode = before.Mode
	}
	switch {
	case now.Hash == after.Hash:
		return Version{Hash: before.Hash, Mode: now.Mode}, nil
	case now.Hash == before.Hash, before.Hash == after.Hash:
		return now, nil
	}
	base, baseErr := s.content(after)
	ours, oursErr := s.content(before)
	theirs, theirsErr := s.content(now)
	if err := errors.Join(baseErr, oursErr, theirsErr); err != nil {
		return Version{}, err
	}
	merged, ok := merge(base, ours, theirs)
	if !ok {
		return Version{}, errConflict
	}
	h, err := s.put("blob", merged)
	return Version{Hash: h.String(), Mode: now.Mode}, err
}

// keepVersions protects what a redo will need from pruning.
func (s *Store) keepVersions(plan []Change) error {
	var items []item
	for _, step := range plan {
		for _, version := range []Version{step.Before, step.After} {
			if h, err := parseHash(version.Hash); err == nil {
				items = append(items, item{strconv.Itoa(len(items)), version.Mode, h})
			}
		}
	}
	tree, err := s.put("tree", encodeTree(items))
	if err != nil {
		return err
	}
	return s.keep(tree.String())
}
