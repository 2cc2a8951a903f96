package snapshot

import (
	"io/fs"
	"syscall"
)

// identity returns the inode and the time of its last change, which no program can set.
func identity(info fs.FileInfo) (inode uint64, changed int64) {
	stat := info.Sys().(*syscall.Stat_t)
	return stat.Ino, stat.Ctimespec.Nano()
}
