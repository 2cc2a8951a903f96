//go:build !unix

package snapshot

import (
	"os"
	"path/filepath"
)

type directory string

func openDirectory(path string) (directory, error) { return directory(path), nil }

func (d directory) close() {}

func (d directory) lstat(name string) (stamp, error) { return lstat(filepath.Join(string(d), name)) }

// lstat makes do with the time of the last write.
func lstat(path string) (stamp, error) {
	info, err := os.Lstat(path)
	if err != nil {
		return stamp{}, err
	}
	written := info.ModTime().UnixNano()
	return stamp{Mode: modeOf(info.Mode()), Size: info.Size(), Modified: written, Changed: written}, nil
}
