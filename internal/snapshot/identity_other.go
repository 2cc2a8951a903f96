//go:build !linux && !darwin

package snapshot

import "io/fs"

// identity makes do with the time of the last write.
func identity(info fs.FileInfo) (inode uint64, changed int64) { return 0, info.ModTime().UnixNano() }
