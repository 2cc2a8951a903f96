package vfs

import (
	"bytes"
	"context"
	"io"
	"io/fs"
	"path"
	"strings"
)

// Table keeps files in a database, by their full virtual paths.
type Table interface {
	// Read fails with fs.ErrNotExist if there is no such file.
	Read(ctx context.Context, path string) ([]byte, error)
	Write(ctx context.Context, path string, data []byte) error
	Delete(ctx context.Context, path string) error
	List(ctx context.Context) ([]Entry, error)
}

// Entry is a file in a Table.
type Entry struct {
	Path string
	Size int64
}

// tableVolume gives a Table folders: one exists while a file is under it.
type tableVolume struct {
	table Table
	top   string
}

func tableNode(area Area, table Table, top, name string) Node {
	return Node{Path: name, Real: name, Area: area, volume: tableVolume{table, top}}
}

func (t tableVolume) stat(ctx context.Context, name string) (Info, error) {
	folder := Info{Name: path.Base(name), Mode: fs.ModeDir | 0o755}
	if name == t.top {
		return folder, nil
	}
	entries, err := t.table.List(ctx)
	if err != nil {
		return Info{}, err
	}
	for _, entry := range entries {
		switch {
		case entry.Path == name:
			return Info{Name: path.Base(name), Size: entry.Size, Mode: 0o644}, nil
		case within(name, entry.Path):
			return folder, nil
		case within(entry.Path, name):
			return Info{}, errNotFolder
		}
	}
	return Info{}, fs.ErrNotExist
}

func (t tableVolume) open(ctx context.Context, name string) (io.ReadCloser, error) {
	data, err := t.table.Read(ctx, name)
	if err != nil {
		return nil, err
	}
	return io.NopCloser(bytes.NewReader(data)), nil
}

func (t tableVolume) list(ctx context.Context, name string) ([]Info, error) {
	entries, err := t.table.List(ctx)
	var infos []Info
	folders := map[string]bool{}
	for _, entry := range entries {
		if !within(name, entry.Path) {
			continue
		}
		switch child, _, nested := strings.Cut(Rel(name, entry.Path), "/"); {
		case !nested:
			infos = append(infos, Info{Name: child, Size: entry.Size, Mode: 0o644})
		case !folders[child]:
			folders[child] = true
			infos = append(infos, Info{Name: child, Mode: fs.ModeDir | 0o755})
		}
	}
	return infos, err
}

func (t tableVolume) walk(ctx context.Context, name string, visit func(Found)) error {
	entries, err := t.table.List(ctx)
	for _, entry := range entries {
		if within(name, entry.Path) {
			visit(Found{Path: entry.Path, Open: func() (io.ReadCloser, error) { return t.open(ctx, entry.Path) }})
		}
	}
	return err
}

func (t tableVolume) write(ctx context.Context, name string, data []byte, _ fs.FileMode) error {
	return t.table.Write(ctx, name, data)
}

func (t tableVolume) remove(ctx context.Context, name string) error { return t.table.Delete(ctx, name) }
