// Package vfs is the agent's file system. /workspace/ is a folder on disk,
// /memories/ lasts across a user's threads, mounts are host folders that can
// only be read, and any other absolute path is the thread's scratch.
package vfs

import (
	"context"
	"fmt"
	"io"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"
)

// The folders that every file system has.
const (
	WorkspaceDir = "/workspace"
	MemoriesDir  = "/memories"
)

// MainMemory is the memory that every run is shown.
const MainMemory = MemoriesDir + "/AGENTS.md"

const maxPath = 1024

// FS is the files that one run can reach.
type FS struct {
	Workspace         *Workspace
	Memories, Scratch Table
	// Mounts maps a virtual folder, such as /skills/pdf, to a host folder.
	Mounts map[string]string
}

// Resolve says where a path leads. Nothing need be there yet. A relative path,
// or a host path inside the workspace, means /workspace/.
func (f *FS) Resolve(name string) (Node, error) {
	if len(name) > maxPath || strings.ContainsRune(name, 0) || !utf8.ValidString(name) {
		return Node{}, fmt.Errorf("That is not a path: a path is text of at most %d bytes, such as /workspace/notes.txt.", maxPath)
	}
	slashed := filepath.ToSlash(name)
	clean := path.Clean(slashed)
	if within(MemoriesDir, clean) {
		return tableNode(Memories, f.Memories, MemoriesDir, clean), nil
	}
	if dir := f.mountOf(clean); dir != "" {
		return mountNode(dir, f.Mounts[dir], clean)
	}
	if rel, ok := f.Workspace.fromHost(name); ok {
		return f.Workspace.node(path.Join(WorkspaceDir, rel))
	}
	if path.IsAbs(slashed) && !within(WorkspaceDir, slashed) && !within(WorkspaceDir, clean) {
		return tableNode(Scratch, f.Scratch, "/", clean), nil
	}
	if !path.IsAbs(clean) {
		clean = path.Join(WorkspaceDir, clean)
	}
	if !within(WorkspaceDir, clean) || within("~", slashed) || filepath.VolumeName(name) != "" {
		return Node{}, fmt.Errorf("%s is outside the workspace. Use a path under /workspace/.", name)
	}
	return f.Workspace.node(clean)
}

// mountOf returns the innermost mount that holds a path, or "".
func (f *FS) mountOf(name string) (found string) {
	for dir := range f.Mounts {
		if within(dir, name) && len(dir) > len(found) {
			found = dir
		}
	}
	return found
}

// Below returns the tops of the other areas that lie under a folder: all of
// them for /, and the mounted skills for /skills.
func (f *FS) Below(folder Node) []Node {
	var tops []Node
	for _, dir := range append([]string{WorkspaceDir, MemoriesDir}, slices.Sorted(maps.Keys(f.Mounts))...) {
		if dir == folder.Path || !within(folder.Path, dir) {
			continue
		}
		if top, err := f.Resolve(dir); err == nil {
			tops = append(tops, top)
		}
	}
	return tops
}

// Open opens a file. It refuses folders, pipes and devices.
func (f *FS) Open(ctx context.Context, path string) (io.ReadCloser, error) {
	node, err := f.Resolve(path)
	if err != nil {
		return nil, err
	}
	return node.Open(ctx)
}

// ReadFile returns a file's content. The error for a missing file matches fs.ErrNotExist.
func (f *FS) ReadFile(ctx context.Context, path string) ([]byte, error) {
	node, err := f.Resolve(path)
	if err != nil {
		return nil, err
	}
	return node.ReadAll(ctx)
}

// within reports whether name is dir or lies under it.
func within(dir, name string) bool {
	rest, ok := strings.CutPrefix(name, dir)
	return ok && (rest == "" || rest[0] == '/' || dir == "/")
}

// Rel returns the path from dir to name, which is within it: "." for dir itself.
func Rel(dir, name string) string {
	if name == dir {
		return "."
	}
	return strings.TrimPrefix(name[len(dir):], "/")
}
