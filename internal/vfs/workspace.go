package vfs

import (
	"os"
	"path/filepath"
	"strings"
)

// Workspace is the folder on disk that the agent works in.
type Workspace struct {
	disk  disk
	root  *os.Root
	given string // its host path as the user knows it, links and all
	index index
}

// OpenWorkspace opens a folder, and holds it until Close.
func OpenWorkspace(dir string) (*Workspace, error) {
	given, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	host, err := realPath(given)
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(host)
	if err != nil {
		return nil, err
	}
	reopen := func() (*os.Root, error) { return root.OpenRoot(".") }
	return &Workspace{disk: disk{WorkspaceDir, host, reopen}, root: root, given: given}, nil
}

// Close lets go of the folder.
func (w *Workspace) Close() error { return w.root.Close() }

func (w *Workspace) node(name string) (Node, error) { return w.disk.resolve(Disk, name) }

// fromHost turns a host path inside the workspace into a relative one.
func (w *Workspace) fromHost(name string) (string, bool) {
	// When the host folder is itself /workspace/app, /workspace/app/x can be
	// read both ways. It is virtual if the workspace has an entry named app.
	if rest, ok := strings.CutPrefix(name, WorkspaceDir+"/"); ok {
		first, _, _ := strings.Cut(rest, "/")
		if _, err := w.root.Lstat(first); err == nil || w.given == "/" {
			return "", false
		}
	}
	for _, dir := range []string{w.given, w.disk.host} {
		if rel, inside := Within(dir, name); inside {
			return filepath.ToSlash(rel), true
		}
	}
	return "", false
}
