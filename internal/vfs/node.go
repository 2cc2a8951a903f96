package vfs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
)

// Area is a part of the file system with its own storage and rules.
type Area int

// The areas.
const (
	Disk Area = iota // the workspace
	Mount
	Memories
	Scratch
)

// ErrChanged says that a file is no longer what its caller saw.
var ErrChanged = errors.New("changed in the meantime")

var (
	errFolder    = errors.New("is a folder, not a file")
	errNotFolder = errors.New("is not a folder, or lies under a file")
	errSpecial   = errors.New("is a pipe, socket or device, not a file")
	errReadOnly  = errors.New("is read-only")
	errOutside   = errors.New("is a link to somewhere outside, which cannot be reached")
)

// Node is a resolved path. Its errors name virtual paths only.
type Node struct {
	Path string // absolute and clean
	Real string // Path with links followed
	Area Area

	volume volume
}

// Info describes a file or folder.
type Info struct {
	Name string
	Size int64
	Mode fs.FileMode
}

// volume is where an area keeps its files. It is given virtual paths with
// links followed.
type volume interface {
	stat(ctx context.Context, name string) (Info, error)
	open(ctx context.Context, name string) (io.ReadCloser, error)
	list(ctx context.Context, name string) ([]Info, error)
	walk(ctx context.Context, name string, visit func(Found)) error
	// write gives a new file the mode, or the usual one if that is 0.
	write(ctx context.Context, name string, data []byte, mode fs.FileMode) error
	// remove takes away a file or an empty folder.
	remove(ctx context.Context, name string) error
}

// Stat describes what is at the path.
func (n Node) Stat(ctx context.Context) (Info, error) {
	info, err := n.volume.stat(ctx, n.Real)
	return info, n.explain(err)
}

// Open opens the file. It refuses folders, pipes and devices.
func (n Node) Open(ctx context.Context) (io.ReadCloser, error) {
	file, err := n.volume.open(ctx, n.Real)
	return file, n.explain(err)
}

// ReadAll returns the file's content.
func (n Node) ReadAll(ctx context.Context) ([]byte, error) {
	file, err := n.Open(ctx)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(file)
	return data, n.explain(err)
}

// List returns the folder's entries, in no order.
func (n Node) List(ctx context.Context) ([]Info, error) {
	entries, err := n.volume.list(ctx, n.Real)
	return entries, n.explain(err)
}

// Walk visits every file under the folder, from several goroutines at once. It
// follows no links, and leaves out .git and what git ignores.
func (n Node) Walk(ctx context.Context, visit func(Found)) error {
	return n.explain(n.volume.walk(ctx, n.Real, visit))
}

// Writable says why the path cannot be written, if it cannot.
func (n Node) Writable(ctx context.Context) error {
	info, err := n.Stat(ctx)
	switch {
	case n.Area == Mount:
		return n.explain(errReadOnly)
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case !info.Mode.IsRegular():
		return n.explain(notRegular(info.Mode))
	case info.Mode&0o200 == 0:
		return n.explain(errReadOnly)
	}
	return nil
}

func notRegular(mode fs.FileMode) error {
	if mode.IsDir() {
		return errFolder
	}
	return errSpecial
}

// explain words an error with the virtual path in place of the host's.
func (n Node) explain(err error) error {
	if err == nil {
		return nil
	}
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	//nolint:errorlint // our own errors arrive unwrapped
	switch err {
	case ErrChanged, errFolder, errNotFolder, errSpecial, errReadOnly, errOutside:
		return fmt.Errorf("%s %w.", n.Path, err)
	}
	return fmt.Errorf("%s: %w.", n.Path, err)
}
