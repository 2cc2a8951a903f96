package roster

import (
	"context"
	"log/slog"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"deepagent/internal/config"
	"deepagent/internal/lsp"
	"deepagent/internal/mcp"
	"deepagent/internal/repo"
	"deepagent/internal/skill"
	"deepagent/internal/snapshot"
	"deepagent/internal/thread"
	"deepagent/internal/vfs"
)

const pruneEvery = 24 * time.Hour

// place is what outlives the runs in one folder.
type place struct {
	dir       string
	mcp       *mcp.Pool
	graph     *mcp.Pool
	snapshots *snapshot.Store

	mu        sync.Mutex
	languages *lsp.Manager
	settings  map[string]config.LanguageServer // what languages was made with
	pruned    time.Time
}

// site is a place as one run finds it.
type site struct {
	*place
	repo      string // empty outside the workbench
	workspace *vfs.Workspace
	project   config.Project
	skills    skill.Set
	trusted   bool
}

func (l *Live) place(dir, dataDir string) *place {
	l.placing.Lock()
	defer l.placing.Unlock()
	dir = config.RealPath(dir)
	if l.places[dir] == nil {
		l.places[dir] = &place{
			dir: dir, mcp: mcp.NewPool(dir, reservedNames()), graph: mcp.NewPool(dir, reservedNames()),
			snapshots: snapshot.Open(filepath.Join(dataDir, "snapshots", thread.BlobName([]byte(dir))[:16]), dir),
		}
	}
	return l.places[dir]
}

func (p *place) close() {
	p.mcp.Close()
	p.graph.Close()
	if p.languages != nil {
		p.languages.Close()
	}
}

// site returns where a chat works: the server's own workspace, or a repository.
func (r *Roster) site(ctx context.Context, id string) (site, error) {
	at := r.home
	if at.repo = id; id == "" || id == repo.Default {
		return at, nil
	}
	folder, err := r.live.Repos.Folder(ctx, id)
	if err != nil || folder.Dir == at.dir {
		return at, err
	}
	at.place, at.workspace = r.live.place(folder.Dir, r.Config.DataDir), folder.Workspace
	at.project, at.trusted = r.live.Keeper.Project(at.dir), r.live.Keeper.Trusted(at.dir)
	at.skills = mainSkills(r.Config, at.dir, r.personal)
	at.mcp.Configure(at.servers(r.Config), nil)
	return at, nil
}

// servers returns the configured MCP servers and the folder's own. One that was
// given the server's workspace as an argument is given this folder instead.
func (s site) servers(c *config.Config) map[string]config.MCPServer {
	servers := maps.Collect(maps.All(s.project.MCP))
	for name, server := range c.MCP {
		server.Args = slices.Clone(server.Args)
		for i, arg := range server.Args {
			if rest, ok := strings.CutPrefix(arg, c.Workspace); ok && (rest == "" || rest[0] == filepath.Separator) && s.dir != config.RealPath(c.Workspace) {
				server.Args[i] = s.dir + rest
			}
		}
		servers[name] = server
	}
	return servers
}

// ownServers names the servers of the folder's .opencode.json, which its main agent gets.
func (s site) ownServers() []string { return slices.Sorted(maps.Keys(s.project.MCP)) }

// languageServers returns the folder's language servers, or nil if none can be used.
func (s site) languageServers(settings map[string]config.LanguageServer) *lsp.Manager {
	if !s.trusted {
		return nil
	}
	s.mu.Lock()
	if s.languages == nil || !reflect.DeepEqual(settings, s.settings) {
		if s.languages != nil {
			go s.languages.Close()
		}
		s.languages, s.settings = lsp.NewManager(s.dir, settings), settings
	}
	manager := s.languages
	s.mu.Unlock()
	if !manager.Usable() {
		return nil
	}
	return manager
}

// prune drops old snapshots, once a day.
func (l *Live) prune(p *place, keep time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if time.Since(p.pruned) < pruneEvery {
		return
	}
	p.pruned = time.Now()
	l.pruning.Go(func() {
		if err := p.snapshots.Prune(context.Background(), keep); err != nil {
			slog.Warn("cannot prune old snapshots", "error", err)
		}
	})
}
