package vfs

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"syscall"
)

// readFlags keeps a pipe from blocking the open.
const readFlags = os.O_RDONLY | syscall.O_NONBLOCK

// disk is a host folder. Files are reached only through an os.Root, so even a
// link that appears at the last moment cannot lead out of it.
type disk struct {
	top      string // virtual path
	host     string // absolute, with links followed
	openRoot func() (*os.Root, error)
}

func mountNode(top, host, name string) (Node, error) {
	host, err := realPath(host)
	if err != nil {
		return Node{}, Node{Path: name}.explain(err)
	}
	mount := disk{top, host, func() (*os.Root, error) { return os.OpenRoot(host) }}
	return mount.resolve(Mount, name)
}

func realPath(host string) (string, error) {
	host, err := filepath.Abs(host)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(host)
}

func (d disk) resolve(area Area, name string) (Node, error) {
	node := Node{Path: name, Area: area, volume: d}
	var err error
	node.Real, err = d.follow(name)
	return node, node.explain(err)
}

// follow resolves the links in a path whose end need not exist. os.Root follows
// links too, but does not say where to, and refuses absolute ones that stay inside.
func (d disk) follow(name string) (string, error) {
	host, missing := filepath.Join(d.host, Rel(d.top, name)), ""
	for range maxPath {
		found, err := filepath.EvalSymlinks(host)
		if err == nil {
			rel, inside := Within(d.host, filepath.Join(found, missing))
			if !inside {
				return "", errOutside
			}
			return path.Join(d.top, filepath.ToSlash(rel)), nil
		}
		if errors.Is(err, syscall.ENOTDIR) {
			return "", errNotFolder
		}
		if !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
		if target, ok := linkTarget(host); ok {
			host = target
		} else {
			host, missing = filepath.Dir(host), filepath.Join(filepath.Base(host), missing)
		}
	}
	return "", syscall.ELOOP
}

// linkTarget returns where a link points, even if nothing is there.
func linkTarget(link string) (string, bool) {
	target, err := os.Readlink(link)
	if err != nil || filepath.IsAbs(target) {
		return target, err == nil
	}
	dir, err := filepath.EvalSymlinks(filepath.Dir(link))
	return filepath.Join(dir, target), err == nil
}

// enter returns the root and the name in it of a resolved path. Permission was
// given for that path, so it fails if a link has been put in its way since.
func (d disk) enter(name string) (*os.Root, string, error) {
	now, err := d.follow(name)
	if err != nil {
		return nil, "", err
	}
	if now != name {
		return nil, "", ErrChanged
	}
	root, err := d.openRoot()
	return root, Rel(d.top, name), err
}

func (d disk) stat(_ context.Context, name string) (Info, error) {
	root, rel, err := d.enter(name)
	if err != nil {
		return Info{}, err
	}
	defer root.Close()
	info, err := root.Stat(rel)
	if err != nil {
		return Info{}, err
	}
	return Info{Name: path.Base(name), Size: info.Size(), Mode: info.Mode()}, nil
}

func (d disk) open(_ context.Context, name string) (io.ReadCloser, error) {
	root, rel, err := d.enter(name)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return openRegular(root, rel)
}

func openRegular(root *os.Root, name string) (io.ReadCloser, error) {
	info, err := root.Stat(name)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, notRegular(info.Mode())
	}
	return root.OpenFile(name, readFlags, 0)
}

func (d disk) list(_ context.Context, name string) ([]Info, error) {
	root, rel, err := d.enter(name)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	dir, err := root.OpenFile(rel, readFlags, 0)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	found, err := dir.Readdir(-1)
	infos := make([]Info, len(found))
	for i, info := range found {
		infos[i] = Info{Name: info.Name(), Size: info.Size(), Mode: info.Mode()}
	}
	return infos, err
}

// write fills a file beside the target and renames it, so that a crash or a
// full disk leaves the old content whole.
func (d disk) write(_ context.Context, name string, data []byte, mode fs.FileMode) error {
	root, rel, err := d.enter(name)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := root.MkdirAll(path.Dir(rel), 0o777); err != nil {
		return err
	}
	mode = cmp.Or(mode.Perm(), 0o666)
	old, err := root.Stat(rel)
	if err == nil {
		mode = old.Mode().Perm()
	}
	temp := path.Join(path.Dir(rel), ".deepagent-"+rand.Text()[:10]+".tmp")
	file, err := root.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	if err = errors.Join(fill(file, data, old), file.Close()); err == nil {
		err = root.Rename(temp, rel)
	}
	if err != nil {
		_ = root.Remove(temp)
	}
	return err
}

func (d disk) remove(_ context.Context, name string) error {
	root, rel, err := d.enter(name)
	if err != nil {
		return err
	}
	defer root.Close()
	return root.Remove(rel)
}

func fill(file *os.File, data []byte, old fs.FileInfo) error {
	if _, err := file.Write(data); err != nil {
		return err
	}
	if old != nil {
		keepOwner(file, old)
		_ = file.Chmod(old.Mode()) // undoes the umask; some file systems have no modes
	}
	return file.Sync()
}
