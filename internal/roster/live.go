// Package roster turns the settings into agents: each one's model, prompt,
// skills and tools. It also keeps them current as the files change.
package roster

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"deepagent/internal/config"
	"deepagent/internal/mcp"
	"deepagent/internal/skill"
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
	personal bool // Skills include the home folder's
}

// Live is the current roster, and what outlasts any one of them.
type Live struct {
	Workspace *vfs.Workspace
	MCP       *mcp.Pool
	Models    *Models

	load func() *config.Config
	// personal reports whether the server's home folder is its only user's.
	personal  func() bool
	current   atomic.Pointer[Roster]
	reloading sync.Mutex
}

// Open builds the first roster. load reads the settings again.
func Open(first *config.Config, load func() *config.Config, personal func() bool, models *Models) (*Live, error) {
	workspace, err := vfs.OpenWorkspace(first.Workspace)
	if err != nil {
		return nil, fmt.Errorf("cannot open the workspace: %w", err)
	}
	l := &Live{Workspace: workspace, MCP: mcp.NewPool(first.Workspace, reservedNames()), Models: models, load: load, personal: personal}
	l.adopt(first)
	return l, nil
}

// Close stops the MCP servers.
func (l *Live) Close() {
	l.MCP.Close()
	_ = l.Workspace.Close()
}

// Current returns the roster that a new run should use.
func (l *Live) Current() *Roster { return l.current.Load() }

// Reload reads the files again. A broken edit leaves the last good settings in force.
func (l *Live) Reload() {
	l.reloading.Lock()
	defer l.reloading.Unlock()
	next := l.load()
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
	l.MCP.Configure(c.MCP, c.Agent.MCPServers)
	personal := l.personal()
	l.current.Store(&Roster{Config: c, Skills: LoadSkills(c, personal), live: l, personal: personal})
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
	l.current.Store(&shared)
	return &shared
}

// LoadSkills loads each agent's skills, as Roster.Skills holds them.
func LoadSkills(c *config.Config, personal bool) map[string]skill.Set {
	home := ""
	if personal {
		home, _ = os.UserHomeDir() // without one there are no skills in it
	}
	sets := map[string]skill.Set{"": skill.Load(slices.Concat(c.Agent.Skills, config.SkillFolders(c.Workspace, home)))}
	for _, subagent := range c.Subagents {
		sets[subagent.Name] = skill.Load(subagent.Skills)
	}
	return sets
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
	paths := slices.Clone(current.Config.Files)
	if current.Rejected != nil {
		paths = append(paths, l.load().Files...) // creating a missing prompt file mends the edit
	}
	for set := range maps.Values(current.Skills) {
		paths = append(paths, set.Watched()...)
	}
	return paths
}
