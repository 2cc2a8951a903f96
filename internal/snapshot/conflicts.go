package snapshot

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
)

// Conflicts returns the changes that Revert would leave alone unless forced. It
// touches no file of the workspace.
func (s *Store) Conflicts(ctx context.Context, changes []Change) (conflicts []Change, err error) {
	byPath, err := group(changes)
	if err != nil {
		return nil, err
	}
	err = s.work(ctx, func(root *os.Root) error {
		for _, ofFile := range byPath {
			if _, err := s.plan(ctx, root, ofFile, false); errors.Is(err, errConflict) {
				conflicts = slices.Concat(conflicts, ofFile)
			} else if err != nil {
				return err
			}
		}
		return nil
	})
	return conflicts, err
}

func group(changes []Change) (map[string][]Change, error) {
	byPath := map[string][]Change{}
	for _, change := range changes {
		if !fs.ValidPath(change.Path) || change.Path == "." {
			return nil, fmt.Errorf("%q is not a file of the workspace.", change.Path)
		}
		byPath[change.Path] = append(byPath[change.Path], change)
	}
	return byPath, nil
}
