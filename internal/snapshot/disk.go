package snapshot

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path"
)

// onDisk reads a file as a snapshot would: a folder is no file, and there is
// none behind a link. One that cannot be read is a conflict.
func (s *Store) onDisk(root *os.Root, name string) ([]byte, Version, error) {
	if blocked(root, name) {
		return nil, Version{}, nil
	}
	data, mode, err := readFile(root, name, s.limits.file)
	switch {
	case mode == modeDir, errors.Is(err, fs.ErrNotExist):
		return nil, Version{}, nil
	case err != nil:
		return nil, Version{}, errConflict
	}
	return data, Version{Hash: hashOf("blob", data).String(), Mode: mode}, nil
}

// blocked reports whether a file or link stands where a folder above name should be.
func blocked(root *os.Root, name string) bool {
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if info, err := root.Lstat(dir); err == nil && !info.IsDir() {
			return true
		}
	}
	return false
}

// apply takes a file from Before, where it must still be, to After.
func (s *Store) apply(root *os.Root, step Change) error {
	data, err := s.content(step.After)
	if err != nil {
		return err
	}
	if _, now, err := s.onDisk(root, step.Path); err != nil || now != step.Before || blocked(root, step.Path) {
		return errConflict
	}
	if step.After == (Version{}) {
		return remove(root, step.Path)
	}
	if info, err := root.Lstat(step.Path); err == nil && info.IsDir() && !removeEmpty(root, step.Path) {
		return errConflict
	}
	return replace(root, step.Path, data, step.After.Mode)
}

// remove deletes a file, and the folders that this empties.
func remove(root *os.Root, name string) error {
	if err := root.Remove(name); err != nil {
		return err
	}
	for dir := path.Dir(name); dir != "." && root.Remove(dir) == nil; {
		dir = path.Dir(dir)
	}
	return nil
}

// removeEmpty deletes a folder if there is nothing but folders in it.
func removeEmpty(root *os.Root, dir string) bool {
	var dirs []string
	err := fs.WalkDir(root.FS(), dir, func(name string, entry fs.DirEntry, err error) error {
		if dirs = append(dirs, name); err == nil && !entry.IsDir() {
			return errConflict
		}
		return err
	})
	for i := len(dirs) - 1; i >= 0 && err == nil; i-- {
		err = root.Remove(dirs[i])
	}
	return err == nil
}

func replace(root *os.Root, name string, data []byte, mode uint32) (err error) {
	if err := root.MkdirAll(path.Dir(name), 0o777); err != nil {
		return err
	}
	temp := path.Join(path.Dir(name), ".deepagent-"+rand.Text())
	if mode == modeLink {
		err = root.Symlink(string(data), temp)
	} else {
		err = create(root, temp, data, fs.FileMode(mode).Perm())
	}
	if err == nil {
		inheritOwner(root, temp, name)
		err = root.Rename(temp, name)
	}
	if err != nil {
		_ = root.Remove(temp) // it may never have been made
	}
	return err
}

func create(root *os.Root, name string, data []byte, perm fs.FileMode) error {
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Chmod(perm), file.Sync(), file.Close())
}
