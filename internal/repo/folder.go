package repo

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"deepagent/internal/permission"
	"deepagent/internal/vfs"
)

const (
	mostFileBytes = 4 << 20
	sniffBytes    = 8000 // how much of a file tells text from binary, as in git
)

// Folder is a repository's files. Paths are relative to it, with forward slashes.
type Folder struct {
	Repo
	// Workspace reaches the files through an os.Root. It is shared, so it must not be closed.
	Workspace *vfs.Workspace
	identity  fs.FileInfo
}

// Folder opens a repository's files.
func (s *Service) Folder(ctx context.Context, id string) (*Folder, error) {
	repo, err := s.Get(ctx, id)
	if err != nil {
		return nil, err
	}
	info, _ := os.Stat(repo.Dir) // a folder that was replaced or removed is not the same file
	s.mu.Lock()
	defer s.mu.Unlock()
	if folder := s.folders[repo.Dir]; folder != nil && folder.Repo == repo && os.SameFile(folder.identity, info) {
		return folder, nil
	}
	folder, err := openFolder(repo)
	if err != nil || contains(repo.Dir, s.dataDir) {
		return nil, refuse(http.StatusNotFound, "The folder %s is gone or can no longer be used. Put it back, or forget the repository.", repo.Dir)
	}
	s.folders[repo.Dir] = folder
	return folder, nil
}

func openFolder(repo Repo) (*Folder, error) {
	info, err := os.Stat(repo.Dir)
	if err != nil || !info.IsDir() {
		return nil, errors.Join(err, fs.ErrInvalid)
	}
	workspace, err := vfs.OpenWorkspace(repo.Dir)
	return &Folder{repo, workspace, info}, err
}

func (f *Folder) resolve(name string) (vfs.Node, error) {
	if name = path.Clean(name); !filepath.IsLocal(name) {
		return vfs.Node{}, refuse(http.StatusBadRequest, "%.200s is not a path inside the repository.", name)
	}
	node, err := (&vfs.FS{Workspace: f.Workspace}).Resolve("./" + name)
	if err != nil {
		return node, explain(name, err)
	}
	if slices.Contains(strings.Split(strings.ToLower(node.Real), "/"), ".git") {
		return node, refuse(http.StatusForbidden, "Git's own files can hold credentials, so they are not shown.")
	}
	return node, nil
}

func explain(name string, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return refuse(http.StatusNotFound, "%s does not exist. It may have been moved or deleted.", name)
	}
	return refuse(http.StatusBadRequest, "%s", strings.TrimPrefix(err.Error(), vfs.WorkspaceDir+"/"))
}

// Read returns a file's text. Every error is a Refusal that says why it cannot be shown.
func (f *Folder) Read(ctx context.Context, name string) (string, error) {
	node, err := f.resolve(name)
	if err != nil {
		return "", err
	}
	if permission.Secret(node.Path) || permission.Secret(node.Real) {
		return "", refuse(http.StatusForbidden, "%s may hold passwords or keys, so it is not shown.", name)
	}
	file, err := node.Open(ctx)
	if err != nil {
		return "", explain(name, err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, mostFileBytes+1))
	if err != nil {
		return "", explain(name, err)
	}
	text, _, _ := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data) // it replaces what it cannot read
	switch {
	case slices.Contains(text[:min(len(text), sniffBytes)], 0):
		return "", refuse(http.StatusUnsupportedMediaType, "%s is a binary file, which cannot be shown as text.", name)
	case len(data) > mostFileBytes:
		return "", refuse(http.StatusRequestEntityTooLarge, "%s is over the limit of %d MB for showing a file.", name, mostFileBytes>>20)
	}
	return string(text), nil
}
