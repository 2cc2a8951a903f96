package vfs

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

// indexPatience bounds the walk of a workspace as large as a home folder.
const indexPatience = 3 * time.Second

// index holds the workspace's paths for as long as someone might still be typing.
type index struct {
	mu    sync.Mutex
	paths []indexed
}

type indexed struct{ path, lower string }

// Complete returns up to limit files whose paths match what was typed, relative
// to the workspace and best first.
func (w *Workspace) Complete(query string, limit int) []string {
	type match struct {
		rank int
		path string
	}
	better := func(a, b match) int {
		return cmp.Or(a.rank-b.rank, len(a.path)-len(b.path), strings.Compare(a.path, b.path))
	}
	query = strings.ToLower(filepath.ToSlash(query))
	query = strings.TrimPrefix(strings.TrimPrefix(query, WorkspaceDir+"/"), "./")
	var best []match
	for _, file := range w.paths() {
		rank, ok := rank(file.lower, query)
		if !ok {
			continue
		}
		found := match{rank, file.path}
		if at, _ := slices.BinarySearchFunc(best, found, better); at < limit {
			best = slices.Insert(best, at, found)
			best = best[:min(len(best), limit)]
		}
	}
	paths := make([]string, len(best))
	for i, found := range best {
		paths[i] = found.path
	}
	return paths
}

// rank says how well a path matches: the lower, the better.
func rank(path, query string) (int, bool) {
	name := path[strings.LastIndexByte(path, '/')+1:]
	switch {
	case query == "" && path[0] == '.':
		return 1000, true
	case query == "":
		return strings.Count(path, "/"), true
	case !scattered(path, query):
		return 0, false
	case name == query || path == query:
		return 0, true
	case strings.HasPrefix(name, query):
		return 1, true
	case strings.HasPrefix(path, query):
		return 2, true
	case strings.Contains(name, query):
		return 3, true
	case strings.Contains(path, query):
		return 4, true
	case scattered(name, query):
		return 5, true
	}
	return 6, true
}

// scattered reports whether text holds the characters of query in order.
func scattered(text, query string) bool {
	for _, r := range query {
		at := strings.IndexRune(text, r)
		if at < 0 {
			return false
		}
		text = text[at+1:]
	}
	return true
}

func (w *Workspace) paths() []indexed {
	w.index.mu.Lock()
	defer w.index.mu.Unlock()
	if w.index.paths != nil {
		return w.index.paths
	}
	ctx, cancel := context.WithTimeout(context.Background(), indexPatience)
	defer cancel()
	began := time.Now()
	var adding sync.Mutex
	// A walk that fails or runs out of time still offers what it found.
	_ = w.disk.walk(ctx, WorkspaceDir, func(file Found) {
		rel := Rel(WorkspaceDir, file.Path)
		adding.Lock()
		defer adding.Unlock()
		w.index.paths = append(w.index.paths, indexed{rel, strings.ToLower(rel)})
	})
	// A small workspace is cheap to walk, so its index is always fresh.
	time.AfterFunc(min(100*time.Since(began), time.Minute), func() {
		w.index.mu.Lock()
		defer w.index.mu.Unlock()
		w.index.paths = nil
	})
	return w.index.paths
}
