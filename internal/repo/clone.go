package repo

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// Clone is a clone that is under way, or has ended and not been dismissed.
type Clone struct {
	ID, Source string
	Phase      string // git's own words, such as "Receiving objects"
	Percent    int    // of the whole clone
	Repo       string // the repository's id, once it has succeeded
	Error      string // why it failed

	dest    string
	cancel  context.CancelFunc
	done    chan struct{}
	outcome *outcome // may be read once done is closed
}

type outcome struct {
	repo Repo
	err  error
}

func (c *Clone) running() bool { return c.Repo == "" && c.Error == "" }

// StartClone checks a request and clones in the background.
func (s *Service) StartClone(ctx context.Context, request Request) (Clone, error) {
	from, err := parseRemote(strings.TrimSpace(request.GitURL))
	if err != nil {
		return Clone{}, err
	}
	clone := &Clone{ID: rand.Text(), Source: from.url, Phase: "Connecting", done: make(chan struct{}), outcome: &outcome{}}
	repos, err := s.List(ctx)
	if err != nil {
		return Clone{}, err
	}
	work, err := s.plan(ctx, request, from, clone, repos)
	if err != nil {
		return Clone{}, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.reserve(clone, from.name(), repos); err != nil {
		return Clone{}, err
	}
	ctx, clone.cancel = context.WithCancel(s.ctx)
	s.clones = append(s.clones, clone)
	return *clone, s.spawn(func() {
		repo, err := work(ctx)
		s.mu.Lock()
		defer s.mu.Unlock()
		if *clone.outcome, clone.Repo = (outcome{repo, err}), repo.ID; err != nil {
			clone.Error = err.Error()
		}
		close(clone.done)
	})
}

// plan returns the work that a request needs, which is none for a URL that is already open.
func (s *Service) plan(ctx context.Context, request Request, from remote, clone *Clone, repos []Repo) (work func(context.Context) (Repo, error), err error) {
	known := slices.IndexFunc(repos, func(repo Repo) bool {
		return repo.Source == from.url && (request.ID == "" || request.ID == repo.ID) && occupied(repo.Dir)
	})
	if strings.TrimSpace(request.Dest) != "" {
		clone.dest, err = s.place(request.Dest)
	} else if known >= 0 {
		return func(context.Context) (Repo, error) { return repos[known], nil }, nil
	}
	if err == nil {
		err = s.checkID(ctx, request.ID)
	}
	return func(ctx context.Context) (Repo, error) {
		if err := s.fetch(ctx, from, clone); err != nil {
			return Repo{}, err
		}
		return s.add(context.WithoutCancel(ctx), Repo{ID: request.ID, Name: filepath.Base(clone.dest), Dir: clone.dest, Source: from.url})
	}, err
}

// reserve checks a clone's folder, or picks a free one. The caller holds the lock.
func (s *Service) reserve(clone *Clone, name string, repos []Repo) error {
	taken := func(dir string) bool {
		return occupied(dir) ||
			slices.ContainsFunc(s.clones, func(other *Clone) bool { return other.running() && other.dest == dir }) ||
			// A listed folder may have been emptied, and other code must not take over its chats.
			slices.ContainsFunc(repos, func(repo Repo) bool { return repo.Dir == dir && repo.Source != clone.Source })
	}
	if clone.dest != "" {
		if taken(clone.dest) {
			return notEmpty(clone.dest)
		}
		return nil
	}
	if err := os.MkdirAll(s.CloneDir(), 0o700); err != nil {
		return refuse(http.StatusUnprocessableEntity, "The folder for clones cannot be made (%v). Name another one to clone into.", err)
	}
	first := filepath.Join(s.CloneDir(), name)
	clone.dest = first
	for n := 2; taken(clone.dest); n++ {
		clone.dest = fmt.Sprint(first, "-", n)
	}
	return nil
}

func notEmpty(dir string) error {
	return refuse(http.StatusConflict, "%s is already in use, and nothing in it was touched. Choose a new or empty folder.", dir)
}

// occupied reports whether anything but an empty folder is at a path.
func occupied(path string) bool {
	if info, err := os.Lstat(path); err != nil || !info.IsDir() {
		return err == nil
	}
	dir, err := os.Open(path)
	if err != nil {
		return true
	}
	defer dir.Close()
	_, err = dir.Readdirnames(1)
	return !errors.Is(err, io.EOF)
}

// fetch clones into a folder of its own and then moves that into place, so
// that cleaning up after a failure can delete nothing of the user's.
func (s *Service) fetch(ctx context.Context, from remote, clone *Clone) error {
	near := filepath.Dir(clone.dest)
	for _, err := os.Stat(near); errors.Is(err, fs.ErrNotExist) && near != filepath.Dir(near); _, err = os.Stat(near) {
		near = filepath.Dir(near)
	}
	stage, err := os.MkdirTemp(near, ".deepagent-clone-")
	if err != nil {
		return refuse(http.StatusUnprocessableEntity, "Nothing can be written in %s: %v.", near, errors.Unwrap(err))
	}
	defer os.RemoveAll(stage)
	git := command(ctx, from.environment(), "git", append(from.options(), "clone", "--progress", "--", from.url, "clone")...)
	git.Dir = stage
	said, err := run(git, func(line string) bool { return s.advance(clone, line) })
	if errors.Is(err, exec.ErrNotFound) {
		return refuse(http.StatusUnprocessableEntity, "Cloning needs git, which is not on the server's PATH. Install it, or open a folder instead.")
	} else if err != nil {
		return refuse(http.StatusUnprocessableEntity, "The clone failed. %s", explainClone(from.mask(said)))
	}
	if occupied(clone.dest) {
		return notEmpty(clone.dest)
	}
	_ = os.Remove(clone.dest) // an empty folder, if there is one
	if err = os.MkdirAll(filepath.Dir(clone.dest), 0o777); err == nil {
		err = os.Rename(filepath.Join(stage, "clone"), clone.dest)
	}
	if err != nil {
		return refuse(http.StatusUnprocessableEntity, "The clone cannot be moved to %s: %v.", clone.dest, errors.Unwrap(err))
	}
	return nil
}

func explainClone(said string) string {
	if strings.Contains(said, "terminal prompts disabled") {
		return "The repository is private or does not exist. Check the URL. If it is private, use SSH or a git credential helper, or put a token in the URL."
	}
	return said
}

// phases gives each of git's phases its share of the whole.
var phases = []struct {
	name     string
	from, to int
}{{"Counting objects", 0, 3}, {"Compressing objects", 3, 8}, {"Receiving objects", 8, 80}, {"Resolving deltas", 80, 92}, {"Updating files", 92, 100}}

// advance reads a line from git, and reports whether it only told of progress.
func (s *Service) advance(clone *Clone, line string) bool {
	name, rest, _ := strings.Cut(strings.TrimPrefix(line, "remote: "), ":")
	for _, phase := range phases {
		var percent int
		if _, err := fmt.Sscanf(rest, "%d%%", &percent); err == nil && phase.name == name {
			s.mu.Lock()
			clone.Phase, clone.Percent = name, max(clone.Percent, phase.from+(phase.to-phase.from)*min(percent, 100)/100)
			s.mu.Unlock()
			return true
		}
	}
	return strings.HasPrefix(name, "Cloning into") || name == "Enumerating objects"
}

// Clones returns the clones that have not been dismissed, oldest first.
func (s *Service) Clones() (clones []Clone) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, clone := range s.clones {
		clones = append(clones, *clone)
	}
	return clones
}

// Dismiss takes a clone off that list, and cancels it if it is still under way.
func (s *Service) Dismiss(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.clones = slices.DeleteFunc(s.clones, func(clone *Clone) bool {
		if clone.ID == id {
			clone.cancel()
		}
		return clone.ID == id
	})
}
