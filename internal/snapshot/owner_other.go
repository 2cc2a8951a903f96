//go:build !unix

package snapshot

import "os"

func inheritOwner(*os.Root, string, string) {}
