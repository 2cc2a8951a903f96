package repo

import (
	"cmp"
	"context"
	"io/fs"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// The types of node.
const (
	File = "file"
	Dir  = "dir"
)

// mostNodes bounds a whole tree, so that a huge repository costs no more than a large one.
const mostNodes = 20_000

// Node is a file or a folder.
type Node struct {
	Name     string  `json:"name"`
	Path     string  `json:"path"`
	Type     string  `json:"type"`
	Children []*Node `json:"children,omitzero"`
	// Truncated marks a folder whose children must be asked for separately.
	Truncated bool `json:"truncated,omitempty"`
	link      bool
}

// hidden reports whether a name is git's, or that of a write or clone in progress.
func hidden(name string) bool { return name == ".git" || strings.HasPrefix(name, ".deepagent-") }

// bulky reports whether a folder holds what a tool installed or generated.
func bulky(name string) bool {
	return name == "node_modules" || name == ".venv" || name == "__pycache__"
}

// List returns one folder's entries: folders first, then by name.
func (f *Folder) List(ctx context.Context, dir string) ([]*Node, error) {
	node, err := f.resolve(dir)
	if err != nil {
		return nil, err
	}
	infos, err := node.List(ctx)
	if err != nil {
		return nil, explain(dir, err)
	}
	nodes := make([]*Node, 0, len(infos))
	for _, info := range infos {
		entry := &Node{Name: info.Name, Path: path.Join(dir, info.Name), Type: File, link: info.Mode&fs.ModeSymlink != 0}
		if info.Mode.IsDir() || entry.link && f.leadsToFolder(ctx, entry.Path) {
			entry.Type = Dir
		}
		if !hidden(info.Name) {
			nodes = append(nodes, entry)
		}
	}
	sortNodes(nodes)
	return nodes, nil
}

func (f *Folder) leadsToFolder(ctx context.Context, link string) bool {
	node, err := f.resolve(link)
	if err != nil {
		return false
	}
	info, err := node.Stat(ctx)
	return err == nil && info.Mode.IsDir()
}

func sortNodes(nodes []*Node) {
	slices.SortFunc(nodes, func(a, b *Node) int {
		return cmp.Or(strings.Compare(a.Type, b.Type), strings.Compare(strings.ToLower(a.Name), strings.ToLower(b.Name)), strings.Compare(a.Name, b.Name))
	})
}

// Tree returns a folder with what lies under it, to a depth (zero for any). It
// goes level by level, so a limit cuts off only the deepest folders.
func (f *Folder) Tree(ctx context.Context, dir string, depth int) (*Node, error) {
	top := &Node{Name: path.Base(path.Join(f.Name, dir)), Path: path.Clean(dir), Type: Dir, Truncated: true}
	level, count := []*Node{top}, 0
	for n := 0; len(level) > 0 && (depth <= 0 || n < depth); n++ {
		var next []*Node
		for _, folder := range level {
			if count >= mostNodes {
				return top, nil
			}
			children, err := f.List(ctx, folder.Path)
			if err != nil && folder == top {
				return nil, err
			}
			next = append(next, folder.adopt(children)...)
			folder.Truncated, count = err != nil, count+len(children)
		}
		level = next
	}
	return top, nil
}

// adopt sets a folder's children, and returns those to go into. A link could lead in a circle.
func (n *Node) adopt(children []*Node) (folders []*Node) {
	n.Children = slices.DeleteFunc(children, func(child *Node) bool { return bulky(child.Name) })
	for _, child := range n.Children {
		if child.Truncated = child.Type == Dir; child.Truncated && !child.link {
			folders = append(folders, child)
		}
	}
	return folders
}

// Listing is one step of a folder picker.
type Listing struct {
	Path    string  `json:"path"`
	Parent  *string `json:"parent"` // nil at the top
	Entries []*Node `json:"entries"`
}

// Browse lists the visible folders in a folder of this machine, or at its top.
func Browse(typed string) (Listing, error) {
	if strings.TrimSpace(typed) == "" {
		typed, _ = filepath.Abs(string(filepath.Separator)) // the current drive's, on Windows
	}
	dir, err := hostPath(typed)
	if err != nil {
		return Listing{}, err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return Listing{}, refuse(http.StatusBadRequest, "%s is not a folder that the server can read.", dir)
	}
	listing := Listing{Path: dir, Entries: []*Node{}}
	if parent := filepath.Dir(dir); parent != dir {
		listing.Parent = &parent
	}
	for _, entry := range entries {
		full := filepath.Join(dir, entry.Name())
		if !strings.HasPrefix(entry.Name(), ".") && (entry.IsDir() || entry.Type()&fs.ModeSymlink != 0 && isFolder(full)) {
			listing.Entries = append(listing.Entries, &Node{Name: entry.Name(), Path: full, Type: Dir})
		}
	}
	sortNodes(listing.Entries)
	return listing, nil
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
