//go:build unix

package snapshot

import (
	"os"
	"path"
	"syscall"
)

// inheritOwner gives a new file the owner of the one that it will replace, or
// of their folder, so that a server running as root takes no file from its user.
func inheritOwner(root *os.Root, temp, name string) {
	info, err := root.Lstat(name)
	if err != nil {
		info, err = root.Lstat(path.Dir(name))
	}
	if err == nil {
		stat := info.Sys().(*syscall.Stat_t)
		_ = root.Lchown(temp, int(stat.Uid), int(stat.Gid)) // only root may give files away
	}
}
