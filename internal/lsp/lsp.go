// Package lsp runs the language servers of one folder and asks them about its
// code. Files are named from the top of the folder, with slashes.
package lsp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"deepagent/internal/config"
)

// ErrBusy says that a server has not finished its work in the time given.
var ErrBusy = errors.New("is still reading the project")

// Manager starts each server when it is first needed, and stops it when idle.
type Manager struct {
	dir     string
	servers []*server
	stop    context.CancelFunc

	mu      sync.Mutex
	usable  bool
	checked time.Time
}

// NewManager starts nothing.
func NewManager(dir string, configured map[string]config.LanguageServer) *Manager {
	if absolute, err := filepath.Abs(dir); err == nil {
		dir = realPath(absolute)
	}
	life, stop := context.WithCancel(context.Background())
	m := &Manager{dir: dir, stop: stop}
	for _, l := range languages(configured) {
		m.servers = append(m.servers, &server{language: l, dir: dir, life: life, idleAfter: 10 * time.Minute, turn: make(chan struct{}, 1)})
	}
	return m
}

// Close stops the servers for good.
func (m *Manager) Close() {
	m.stop()
	var all sync.WaitGroup
	for _, s := range m.servers {
		all.Go(s.rest)
	}
	all.Wait()
}

// Usable reports whether the folder has code that an installed server knows.
// A yes stands, so that tools do not come and go, and a no is checked again after a while.
func (m *Manager) Usable() bool {
	const recheck, limit = 30 * time.Second, 5000
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.usable || time.Since(m.checked) < recheck {
		return m.usable
	}
	m.checked = time.Now()
	tried := map[string]bool{}
	walk(m.dir, limit, func(file string, _ fs.DirEntry) bool {
		if extension := path.Ext(file); !tried[extension] {
			tried[extension], m.usable = true, m.Serves(file)
		}
		return !m.usable
	})
	return m.usable
}

// Serves reports whether a server for the file is installed.
func (m *Manager) Serves(file string) bool {
	_, err := m.serverFor(file)
	return err == nil
}

func (m *Manager) serverFor(file string) (*server, error) {
	var first error
	for _, s := range m.servers {
		if s.serves(file) {
			_, _, err := s.prepare(m.dir)
			if err == nil {
				return s, nil
			}
			first = cmp.Or(first, err)
		}
	}
	return nil, fmt.Errorf("There is no language server for %s: %w.", path.Base(file), cmp.Or(first, errors.New("none is configured for such files")))
}

// Definition returns where the symbol at a position is defined.
func (m *Manager) Definition(ctx context.Context, file string, at Position) ([]Location, error) {
	links, err := ask[several[link]](ctx, m, "textDocument/definition", file, at, object{})
	return m.locations(links), err
}

// References returns where the symbol at a position is defined and used.
func (m *Manager) References(ctx context.Context, file string, at Position) ([]Location, error) {
	links, err := ask[several[link]](ctx, m, "textDocument/references", file, at, object{"context": object{"includeDeclaration": true}})
	return m.locations(links), err
}

// Hover returns the type and documentation of the symbol at a position.
func (m *Manager) Hover(ctx context.Context, file string, at Position) (string, error) {
	hover, err := ask[struct{ Contents several[markup] }](ctx, m, "textDocument/hover", file, at, object{})
	var text strings.Builder
	for _, part := range hover.Contents {
		text.WriteString(string(part) + "\n\n")
	}
	return strings.TrimSpace(text.String()), err
}

// Diagnostics returns all that the servers of some files find wrong in the
// folder as it is on disk, in those files and in others. A file need not exist.
func (m *Manager) Diagnostics(ctx context.Context, files ...string) ([]Diagnostic, error) {
	groups := map[*server][]string{}
	for _, file := range files {
		s, err := m.serverFor(file)
		if err != nil {
			return nil, err
		}
		groups[s] = append(groups[s], file)
	}
	var all []Diagnostic
	for s, files := range groups {
		found, err := use(ctx, s, files, func(c *session) ([]Diagnostic, error) {
			err := c.settle(ctx)
			return c.news.diagnostics(), err
		})
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	slices.SortStableFunc(all, func(a, b Diagnostic) int { return a.compare(b.Location) })
	return all, nil
}

func ask[Answer any](ctx context.Context, m *Manager, method, file string, at Position, params object) (none Answer, _ error) {
	s, err := m.serverFor(file)
	if err != nil {
		return none, err
	}
	params["textDocument"], params["position"] = object{"uri": uriOf(m.dir, file)}, at
	return use(ctx, s, []string{file}, func(c *session) (answer Answer, err error) {
		if !c.settled { // a server that is still loading may answer with nothing
			err = c.settle(ctx)
		}
		if err == nil {
			err = c.conn.Call(ctx, method, params, &answer)
		}
		return answer, err
	})
}

func (m *Manager) locations(links []link) (all []Location) {
	for _, l := range links {
		if l.TargetURI != "" {
			l.URI, l.Range = l.TargetURI, l.TargetSelectionRange
		}
		all = append(all, Location{pathOf(m.dir, l.URI), l.Range.Start.Line})
	}
	slices.SortFunc(all, Location.compare)
	return slices.Compact(all)
}

// Rebase rewrites the folder's own path in a server's words.
func (m *Manager) Rebase(text, top string) string {
	if m.dir == filepath.Dir(m.dir) {
		return text
	}
	return strings.NewReplacer(uriOf(m.dir, "")+"/", top+"/", m.dir+string(filepath.Separator), top+"/").Replace(text)
}
