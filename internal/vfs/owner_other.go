//go:build !unix

package vfs

import (
	"io/fs"
	"os"
)

// keepOwner has nothing to do where a new file takes its folder's access rules.
func keepOwner(*os.File, fs.FileInfo) {}
