package snapshot

import (
	"bytes"
	"os"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/go-git/go-git/v5/plumbing/format/gitignore"
	"github.com/go-git/go-git/v5/plumbing/format/index"
)

const (
	gitDir    = ".git"
	maxIgnore = 1 << 20
	maxIndex  = 64 << 20
)

// rules say what the user's git would leave out of one folder.
type rules struct {
	patterns []gitignore.Pattern
	sum      hash // changes with the patterns
	shut     bool // the folder itself is ignored
	// tracked returns the sorted files of the nearest repository. Few snapshots need them.
	tracked func() []string
}

// enter adds what a folder's own files say.
func (r rules) enter(root *os.Root, dir string, holds func(name string) bool) rules {
	if holds(gitDir) {
		r.tracked = sync.OnceValue(func() []string { return trackedIn(root, dir) })
		r = r.read(root, dir, gitDir+"/info/exclude")
	}
	if holds(".gitignore") {
		r = r.read(root, dir, ".gitignore")
	}
	return r
}

func (r rules) read(root *os.Root, dir, name string) rules {
	data, _, _ := readFile(root, path.Join(dir, name), maxIgnore) // one that cannot be read ignores nothing
	r.sum = hashOf(r.sum.String()+dir, data)
	r.patterns = slices.Clip(r.patterns) // sibling folders share what came before
	for line := range strings.Lines(strings.TrimPrefix(string(data), "\uFEFF")) {
		if line = strings.TrimRight(line, "\r\n"); strings.TrimSpace(line) != "" && line[0] != '#' {
			r.patterns = append(r.patterns, gitignore.ParsePattern(line, steps(dir)))
		}
	}
	return r
}

// shutting returns the rules for an ignored folder, which no pattern opens again.
func (r rules) shutting() rules {
	r.shut, r.sum = true, hashOf("shut", r.sum[:])
	return r
}

func (r rules) ignores(file string, isDir bool) bool {
	return r.shut || path.Base(file) == gitDir || gitignore.NewMatcher(r.patterns).Match(steps(file), isDir)
}

// tracks reports whether git knows the file, or any file in the folder.
func (r rules) tracks(file string) bool {
	if r.tracked == nil || path.Base(file) == gitDir {
		return false
	}
	files := r.tracked()
	_, found := slices.BinarySearch(files, file)
	next, _ := slices.BinarySearch(files, file+"/")
	return found || next < len(files) && strings.HasPrefix(files[next], file+"/")
}

func trackedIn(root *os.Root, dir string) (files []string) {
	data, _, _ := readFile(root, path.Join(dir, gitDir, "index"), maxIndex)
	var staged index.Index
	_ = index.NewDecoder(bytes.NewReader(data)).Decode(&staged) // the entries come before what it may not know
	for _, entry := range staged.Entries {
		files = append(files, path.Join(dir, entry.Name))
	}
	slices.Sort(files)
	return files
}

func steps(file string) []string {
	if file == "" {
		return nil
	}
	return strings.Split(file, "/")
}
