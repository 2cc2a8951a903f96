package vfs

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"
)

// Change takes a file from one content to another. Nil content means no file.
type Change struct {
	Node          Node
	Before, After []byte
	// Mode is for a file that has to be made. With 0 it gets the usual one.
	Mode fs.FileMode
}

// locks holds a lock for every path. Sharing them out by hash bounds the memory.
var locks [64]sync.Mutex

// Replace writes the file in one step, making any missing folders. It fails
// with ErrChanged unless the file holds before, or before is nil and there is no file.
func (n Node) Replace(ctx context.Context, before, after []byte) error {
	if after == nil {
		after = []byte{}
	}
	return Change{Node: n, Before: before, After: after}.apply(ctx)
}

// Apply makes all the changes, or none: if one fails, those before it are taken back.
func Apply(ctx context.Context, changes []Change) error {
	for _, change := range changes {
		if err := change.check(ctx); err != nil {
			return err
		}
	}
	ctx = context.WithoutCancel(ctx) // stopping half way is the one thing to avoid
	var folders []Node
	for i, change := range changes {
		folders = append(folders, change.Node.missingFolders(ctx)...)
		if err := change.apply(ctx); err != nil {
			return errors.Join(err, takeBack(ctx, changes[:i], folders))
		}
	}
	return nil
}

func takeBack(ctx context.Context, made []Change, folders []Node) (failures error) {
	for _, change := range slices.Backward(made) {
		change.Before, change.After = change.After, change.Before
		if err := change.apply(ctx); err != nil {
			failures = errors.Join(failures, fmt.Errorf("The change to %s was made, and could not be taken back: %v", change.Node.Path, err)) //nolint:errorlint // callers ask about the first failure
		}
	}
	for _, folder := range slices.Backward(folders) {
		_ = folder.volume.remove(ctx, folder.Real) // one that somebody has put a file in stays
	}
	return failures
}

// missingFolders returns the folders on disk that writing the file would make, outermost first.
func (n Node) missingFolders(ctx context.Context) []Node {
	if n.Area != Disk || n.Real == WorkspaceDir {
		return nil
	}
	n.Real = path.Dir(n.Real)
	if _, err := n.Stat(ctx); !errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return append(n.missingFolders(ctx), n)
}

func (c Change) apply(ctx context.Context) error {
	n := c.Node
	lock := &locks[crc32.ChecksumIEEE([]byte(strings.ToLower(n.Real)))%uint32(len(locks))]
	lock.Lock()
	defer lock.Unlock()
	if err := c.check(ctx); err != nil {
		return err
	}
	if c.After == nil {
		return n.explain(n.volume.remove(ctx, n.Real))
	}
	return n.explain(n.volume.write(ctx, n.Real, c.After, c.Mode))
}

func (c Change) check(ctx context.Context) error {
	if err := c.Node.Writable(ctx); err != nil {
		return err
	}
	now, err := c.Node.ReadAll(ctx)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if (err == nil) != (c.Before != nil) || !bytes.Equal(now, c.Before) {
		return c.Node.explain(ErrChanged)
	}
	return nil
}
