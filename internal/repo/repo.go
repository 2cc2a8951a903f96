// Package repo keeps the repositories that have been opened: it clones them,
// reads and watches their files, and builds their knowledge graphs.
package repo

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"deepagent/internal/config"
)

// Default is the id of the server's own workspace.
const Default = "default"

// Repo is a folder that chats can work in.
type Repo struct {
	ID, Name string
	Dir      string // absolute, with links followed
	Source   string // the URL that it was cloned from, without credentials, or ""
}

// Store keeps the list of repositories.
type Store interface {
	// Repos returns them all, newest first.
	Repos(ctx context.Context) ([]Repo, error)
	// AddRepo reports false if the id or the folder is already listed.
	AddRepo(ctx context.Context, repo Repo) (bool, error)
	RemoveRepo(ctx context.Context, id string) error
}

// Refusal is an error that is worded for the user.
type Refusal struct {
	Status  int // its HTTP status
	Message string
}

func (r Refusal) Error() string { return r.Message }

func refuse(status int, format string, args ...any) error {
	return Refusal{status, fmt.Sprintf(format, args...)}
}

// Service opens repositories. It is safe for concurrent use.
type Service struct {
	// ClonesDir and NoGraphs may be set before first use.
	ClonesDir string
	NoGraphs  bool

	store   Store
	own     Repo
	dataDir string

	ctx      context.Context
	cancel   context.CancelFunc
	working  sync.WaitGroup
	oneBuild chan struct{}

	mu       sync.Mutex
	folders  map[string]*Folder // by Dir
	building map[string]bool    // by Dir
	clones   []*Clone
}

// New returns a service, which must be closed.
func New(store Store, workspace, dataDir string) *Service {
	s := &Service{
		store: store, own: Repo{ID: Default, Name: filepath.Base(workspace), Dir: config.RealPath(workspace)}, dataDir: config.RealPath(dataDir),
		oneBuild: make(chan struct{}, 1), folders: map[string]*Folder{}, building: map[string]bool{},
	}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	return s
}

// Close ends the clones and builds that are under way.
func (s *Service) Close() {
	s.mu.Lock()
	s.cancel()
	s.mu.Unlock()
	s.working.Wait()
}

// spawn runs work that Close waits for. The caller holds the lock.
func (s *Service) spawn(work func()) error {
	if s.ctx.Err() != nil {
		return refuse(http.StatusServiceUnavailable, "The server is shutting down.")
	}
	s.working.Go(work)
	return nil
}

// CloneDir is where clones go unless they are given a place. It lies beside the
// data folder, which no agent may reach.
func (s *Service) CloneDir() string { return cmp.Or(s.ClonesDir, s.dataDir+"-clones") }

// List returns the server's own workspace, and then the others, newest first.
func (s *Service) List(ctx context.Context) ([]Repo, error) {
	repos, err := s.store.Repos(ctx)
	return append([]Repo{s.own}, repos...), err
}

// Get finds a repository. Its error for an unknown one is a Refusal.
func (s *Service) Get(ctx context.Context, id string) (Repo, error) {
	if id == Default {
		return s.own, nil
	}
	repo, found, err := s.find(ctx, func(repo Repo) bool { return repo.ID == id })
	if err == nil && !found {
		err = refuse(http.StatusNotFound, "The repository %.64q is not open. Open it on the Repositories page.", id)
	}
	return repo, err
}

func (s *Service) find(ctx context.Context, matches func(Repo) bool) (Repo, bool, error) {
	repos, err := s.List(ctx)
	if i := slices.IndexFunc(repos, matches); err == nil && i >= 0 {
		return repos[i], true, nil
	}
	return Repo{}, false, err
}

// Forget takes a repository off the list. It deletes nothing on disk.
func (s *Service) Forget(ctx context.Context, id string) error {
	if id == Default {
		return refuse(http.StatusBadRequest, "The server's own workspace cannot be forgotten.")
	}
	repo, err := s.Get(ctx, id)
	if err != nil {
		return err
	}
	s.mu.Lock()
	delete(s.folders, repo.Dir) // not closed, since a run may still be using it
	s.mu.Unlock()
	return s.store.RemoveRepo(ctx, id)
}

// Request says what to open: a URL to clone, or a folder to use in place.
type Request struct {
	GitURL    string `json:"git_url"`
	LocalPath string `json:"local_path"`
	ID        string `json:"repo_id"` // optional
	Dest      string `json:"dest"`    // optional: the folder to clone into
}

// Open adds a repository, or returns the one that is already open. It waits for a clone.
func (s *Service) Open(ctx context.Context, request Request) (Repo, error) {
	request.GitURL, request.LocalPath = strings.TrimSpace(request.GitURL), strings.TrimSpace(request.LocalPath)
	switch {
	case (request.GitURL == "") == (request.LocalPath == ""):
		return Repo{}, refuse(http.StatusBadRequest, "Give either a git URL (git_url) or a folder (local_path).")
	case request.LocalPath != "" && request.Dest != "":
		return Repo{}, refuse(http.StatusBadRequest, "A folder is used where it is, so dest goes only with git_url.")
	case request.LocalPath != "":
		return s.openFolder(ctx, request)
	}
	started, err := s.StartClone(ctx, request)
	if err != nil {
		return Repo{}, err
	}
	defer s.Dismiss(started.ID)
	select {
	case <-started.done:
		return started.outcome.repo, started.outcome.err
	case <-ctx.Done():
		return Repo{}, ctx.Err()
	}
}

func (s *Service) openFolder(ctx context.Context, request Request) (Repo, error) {
	dir, err := s.place(request.LocalPath)
	if err != nil {
		return Repo{}, err
	}
	if _, err := openFolder(Repo{Dir: dir}); err != nil {
		return Repo{}, refuse(http.StatusBadRequest, "%s is not a folder that the server can read.", dir)
	}
	known, found, err := s.find(ctx, func(repo Repo) bool { return repo.Dir == dir })
	switch {
	case err != nil:
		return Repo{}, err
	case found && cmp.Or(request.ID, known.ID) == known.ID:
		return known, nil
	case found:
		return Repo{}, refuse(http.StatusConflict, "%s is already open, as %s.", dir, known.ID)
	}
	if err := s.checkID(ctx, request.ID); err != nil {
		return Repo{}, err
	}
	return s.add(ctx, Repo{ID: request.ID, Name: filepath.Base(dir), Dir: dir})
}

func (s *Service) add(ctx context.Context, repo Repo) (Repo, error) {
	// The id follows from the folder, so one that is opened again has its chats back.
	repo.ID = cmp.Or(repo.ID, fmt.Sprintf("%.40s-%s", slug(repo.Name), digest(repo.Dir)))
	added, err := s.store.AddRepo(ctx, repo)
	if err != nil {
		return Repo{}, err
	}
	if !added {
		known, found, err := s.find(ctx, func(known Repo) bool { return known.Dir == repo.Dir })
		if err == nil && !found {
			err = idTaken(repo.ID)
		}
		return known, err
	}
	_ = s.BuildGraph(repo) // without graphify there is simply no graph
	return repo, nil
}

func digest(dir string) string { return fmt.Sprintf("%.5x", sha256.Sum256([]byte(dir))) }

// slug keeps what is safe in an address and in a file's name.
func slug(name string) string {
	return cmp.Or(strings.Trim(strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' || r == '_' || r == '.' {
			return r
		}
		return '-'
	}, name), "-."), "repo")
}

func (s *Service) checkID(ctx context.Context, id string) error {
	const longest = 64
	if id != "" && (id != slug(id) || len(id) > longest) {
		return refuse(http.StatusBadRequest, "repo_id must be up to %d letters, digits or underscores, with dots or dashes only between them.", longest)
	}
	_, taken, err := s.find(ctx, func(repo Repo) bool { return repo.ID == id })
	if taken || id == "clones" { // the page has addresses under that name
		return idTaken(id)
	}
	return err
}

func idTaken(id string) error {
	return refuse(http.StatusConflict, "Another repository already has the id %s.", id)
}

// place resolves a folder as it was typed, and keeps it apart from the data folder.
func (s *Service) place(typed string) (string, error) {
	dir, err := hostPath(typed)
	if err == nil && (contains(dir, s.dataDir) || contains(s.dataDir, dir)) {
		err = refuse(http.StatusBadRequest, "%s contains or lies in the data folder %s, which the agent must not reach. Choose a project's own folder.", dir, s.dataDir)
	}
	return dir, err
}

func hostPath(typed string) (string, error) {
	path := strings.Trim(strings.TrimSpace(typed), `"`) // Windows copies a path with quotes
	if rest, ok := strings.CutPrefix(path, "~"); ok && (rest == "" || os.IsPathSeparator(rest[0])) {
		if home, err := os.UserHomeDir(); err == nil {
			path = home + rest
		}
	}
	if !filepath.IsAbs(path) || strings.ContainsRune(path, 0) {
		return "", refuse(http.StatusBadRequest, "%.200q is not a full path. Write the whole of it, or start it with ~/.", typed)
	}
	return config.RealPath(path), nil
}

// contains compares files rather than names, which some disks match without case.
func contains(folder, path string) bool {
	outer, err := os.Stat(folder)
	for last := ""; err == nil && path != last; last, path = path, filepath.Dir(path) {
		if info, err := os.Stat(path); err == nil && os.SameFile(outer, info) {
			return true
		}
	}
	return false
}
