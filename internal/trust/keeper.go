// Package trust keeps settings out of force until an administrator has seen
// them: a change made while a command was running, and the risky parts of
// files that came with a repository.
package trust

import (
	"io/fs"
	"path/filepath"
	"slices"
	"sync"

	"deepagent/internal/config"
)

// Keeper loads settings in place of the config package. Any number of
// goroutines and processes may use the same data folder.
type Keeper struct {
	options config.Options
	starter []byte
	dataDir string
	root    string // the workspace, as the flags and the environment alone give it

	mu        sync.Mutex
	unsaved   []byte   // the state, until there is a data folder
	workspace string   // as last loaded
	own       []string // the server's files that commands are watched for
	projects  []string // the .opencode.json files that were asked for
}

// Open writes nothing. starter is the deepagent.toml that `deepagent init` writes.
func Open(options config.Options, starter []byte) *Keeper {
	// No file has a say in where the state is, or a command could point us away from it.
	blind := options
	blind.Read = func(string) ([]byte, error) { return nil, fs.ErrNotExist }
	c := config.Load(blind)
	return &Keeper{options: options, starter: starter, dataDir: c.DataDir, root: c.Workspace}
}

// Load is config.Load with everything that is held switched off, and a warning
// for each such thing.
func (k *Keeper) Load() *config.Config {
	var c *config.Config
	err := k.view(func(s *state) {
		c = k.review(s).config
		for _, path := range k.own {
			if filepath.Base(path) != config.ProjectFile {
				c.Problems = append(c.Problems, s.warnOfChange(path)...)
			}
		}
	})
	if err != nil {
		c = config.Load(k.options)
		c.Problems = append(c.Problems, config.Problem{File: k.stateFile(), Message: err.Error()})
	}
	return c
}

// Project returns the part of dir's .opencode.json that is in force.
func (k *Keeper) Project(dir string) config.Project {
	dir = realDir(dir)
	var project config.Project
	err := k.view(func(s *state) {
		project, _ = k.project(s, dir)
		project.Problems = append(project.Problems, s.warnOfChange(project.Path)...)
	})
	if err != nil {
		return config.UnreadableProject(dir, err)
	}
	return project
}

// Trusted reports whether programs that obey dir's files, such as language
// servers, may start there unasked.
func (k *Keeper) Trusted(dir string) (trusted bool) {
	dir = realDir(dir)
	err := k.view(func(s *state) {
		if trusted = s.Trusted[dir]; !trusted && k.isOwn(s, dir) {
			_, hold := k.project(s, dir)
			trusted = hold == nil && k.review(s).hold == nil
		}
	})
	return trusted && err == nil
}

func (k *Keeper) isOwn(s *state, dir string) bool {
	k.locate(s)
	return dir == k.workspace
}

// locate finds the server's own files, if no Load has yet.
func (k *Keeper) locate(s *state) {
	if k.own == nil {
		k.review(s)
	}
}

// name gives a file one spelling. Links are resolved only above the workspace,
// because a command can change those inside it.
func (k *Keeper) name(path string) string {
	name := filepath.Join(config.RealPath(filepath.Dir(path)), filepath.Base(path))
	for dir := filepath.Dir(path); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if rest, err := filepath.Rel(dir, path); err == nil && config.RealPath(dir) == k.root {
			name = filepath.Join(k.root, rest)
		}
	}
	return name
}

func realDir(dir string) string {
	if full, err := filepath.Abs(dir); err == nil {
		dir = full
	}
	return config.RealPath(dir)
}

func including(list []string, more ...string) []string {
	for _, item := range more {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}
