// Package roster turns the settings into agents: each one's model, prompt,
// skills and tools. It also keeps them current as the files change.
package roster

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"deepagent/internal/config"
	"deepagent/internal/mcp"
	"deepagent/internal/repo"
	"deepagent/internal/skill"
	"deepagent/internal/store"
	"deepagent/internal/trust"
	"deepagent/internal/vfs"
)

// Roster is the agents of one valid configuration. It never changes, so a run
// finishes on the roster that it started with.
type Roster struct {
	Config *config.Config
	// Skills holds each agent's skills by its name; "" is the main agent.
	Skills map[string]skill.Set
	// Rejected lists the faults of a newer configuration that could not be used.
	Rejected []config.Problem
	live     *Live
	home     site
	personal bool // Skills include the home folder's
}

// Parts are what rosters are built from and with.
type Parts struct {
	Keeper *trust.Keeper // loads the settings
	Store  *store.Store
	Repos  *repo.Service
	Models *Models
	Env    map[string]string // the server's environment
	// Personal reports whether the server's home folder is its only user's.
	Personal func() bool
}

// Live is the current roster, and what outlasts any one of them.
type Live struct {
	Parts
	// Workspace and MCP are those of the server's own folder.
	Workspace *vfs.Workspace
	MCP       *mcp.Pool

	own       *place
	current   atomic.Pointer[Roster]
	reloading sync.Mutex
	placing   sync.Mutex
	places    map[string]*place // by folder
	pruning   sync.WaitGroup
}

// Open builds the first roster.
func Open(first *config.Config, parts Parts) (*Live, error) {
	workspace, err := vfs.OpenWorkspace(first.Workspace)
	if err != nil {
		return nil, fmt.Errorf("cannot open the workspace: %w", err)
	}
	l := &Live{Parts: parts, Workspace: workspace, places: map[string]*place{}}
	l.own = l.place(first.Workspace, first.DataDir)
	l.MCP = l.own.mcp
	l.adopt(first)
	return l, nil
}

// Close stops the MCP and language servers.
func (l *Live) Close() {
	l.placing.Lock()
	defer l.placing.Unlock()
	for _, p := range l.places {
		l.pruning.Go(p.close)
	}
	l.pruning.Wait()
	_ = l.Workspace.Close()
}

// Current returns the roster that a new run should use.
func (l *Live) Current() *Roster { return l.current.Load() }

// Reload reads the files again. A broken edit leaves the last good settings in force.
func (l *Live) Reload() {
	l.reloading.Lock()
	defer l.reloading.Unlock()
	next := l.Keeper.Load()
	if next.Err() == nil {
		l.adopt(next)
		return
	}
	slog.Warn("keeping the last good configuration", "error", next.Err())
	kept := *l.Current()
	kept.Rejected = slices.DeleteFunc(next.Problems, func(problem config.Problem) bool { return problem.Warning })
	l.current.Store(&kept)
}

func (l *Live) adopt(c *config.Config) {
	r := &Roster{Config: c, live: l, personal: l.Personal()}
	r.Skills = LoadSkills(c, r.personal)
	r.home = site{place: l.own, workspace: l.Workspace, project: l.Keeper.Project(l.own.dir), skills: r.Skills[""], trusted: l.Keeper.Trusted(l.own.dir)}
	l.MCP.Configure(r.home.servers(c), slices.Concat(c.Agent.MCPServers, r.home.ownServers()))
	l.current.Store(r)
}

// Shared returns the roster for someone with an account. The first account may
// be added while the server runs, and then the home folder's skills must go.
func (l *Live) Shared() *Roster {
	if current := l.Current(); !current.personal {
		return current
	}
	l.reloading.Lock()
	defer l.reloading.Unlock()
	shared := *l.Current()
	shared.Skills, shared.personal = LoadSkills(shared.Config, false), false
	shared.home.skills = shared.Skills[""]
	l.current.Store(&shared)
	return &shared
}

// Project returns the part of the workspace's .opencode.json that is in force.
func (r *Roster) Project() config.Project { return r.home.project }

// LoadSkills loads each agent's skills, as Roster.Skills holds them.
func LoadSkills(c *config.Config, personal bool) map[string]skill.Set {
	sets := map[string]skill.Set{"": mainSkills(c, c.Workspace, personal)}
	for _, subagent := range c.Subagents {
		sets[subagent.Name] = skill.Load(subagent.Skills)
	}
	return sets
}

func mainSkills(c *config.Config, dir string, personal bool) skill.Set {
	home := ""
	if personal {
		home, _ = os.UserHomeDir() // without one there are no skills in it
	}
	return skill.Load(slices.Concat(c.Agent.Skills, skill.Discover(dir, home)))
}

// Watch reloads whenever a file changes, and then calls reloaded, until ctx ends.
func (l *Live) Watch(ctx context.Context, reloaded func()) error {
	return config.Watch(ctx, l.watched, func() {
		l.Reload()
		reloaded()
	})
}

func (l *Live) watched() []string {
	current := l.Current()
	paths := append(slices.Clone(current.Config.Files), filepath.Join(l.own.dir, ".opencode.json"))
	if current.Rejected != nil {
		paths = append(paths, l.Keeper.Load().Files...) // creating a missing prompt file mends the edit
	}
	for set := range maps.Values(current.Skills) {
		paths = append(paths, set.Watched()...)
	}
	return paths
}
