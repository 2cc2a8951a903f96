package repo

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"deepagent/internal/config"
)

const (
	graphFile     = "graph.json"
	failureFile   = "failure.txt"
	graphPatience = 30 * time.Minute
)

// Graph is the state of a repository's knowledge graph.
type Graph struct {
	Installed bool // graphify is on PATH
	Building  bool
	Built     time.Time // when the graph in use was built; zero if there is none
	Error     string    // why the last build failed
}

// Ready reports whether the graph can be asked. An older one serves during a rebuild.
func (g Graph) Ready() bool { return g.Installed && !g.Built.IsZero() }

// CanGraph reports whether graphify is installed.
func CanGraph() bool {
	_, err := exec.LookPath("graphify")
	return err == nil
}

func (s *Service) graphDir(repo Repo) string {
	return filepath.Join(s.dataDir, "graphs", digest(repo.Dir))
}

// Graph says how a repository's graph stands.
func (s *Service) Graph(repo Repo) Graph {
	s.mu.Lock()
	graph := Graph{Building: s.building[repo.Dir]}
	s.mu.Unlock()
	graph.Installed = !s.NoGraphs && CanGraph()
	if info, err := os.Stat(filepath.Join(s.graphDir(repo), graphFile)); err == nil {
		graph.Built = info.ModTime()
	}
	if failure, err := os.ReadFile(filepath.Join(s.graphDir(repo), failureFile)); err == nil && !graph.Building {
		graph.Error = string(failure)
	}
	return graph
}

// EnsureGraph starts a build unless one has ended before, well or badly.
func (s *Service) EnsureGraph(repo Repo) {
	if graph := s.Graph(repo); graph.Built.IsZero() && graph.Error == "" {
		_ = s.BuildGraph(repo) // Graph tells of a missing graphify
	}
}

// BuildGraph builds the graph in the background, unless that is already happening.
func (s *Service) BuildGraph(repo Repo) error {
	if s.NoGraphs {
		return refuse(http.StatusUnprocessableEntity, "Knowledge graphs are switched off by [agent].knowledge_graph.")
	}
	if !CanGraph() {
		return refuse(http.StatusUnprocessableEntity, `graphify is not on the server's PATH. Install it with: uv tool install "graphifyy[mcp]"`)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.building[repo.Dir] {
		return nil
	}
	s.building[repo.Dir] = true
	return s.spawn(func() {
		failure := filepath.Join(s.graphDir(repo), failureFile)
		if err := s.build(repo); err == nil {
			_ = os.Remove(failure)
		} else if s.ctx.Err() == nil && os.WriteFile(failure, []byte(err.Error()), 0o600) != nil {
			slog.Warn("cannot build a knowledge graph", "repository", repo.ID, "error", err)
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.building, repo.Dir)
	})
}

// build works in an empty folder and moves only a finished graph into place.
func (s *Service) build(repo Repo) error {
	s.oneBuild <- struct{}{}
	defer func() { <-s.oneBuild }()
	work := filepath.Join(s.graphDir(repo), "work")
	if err := errors.Join(os.RemoveAll(work), os.MkdirAll(work, 0o700)); err != nil {
		return err
	}
	defer os.RemoveAll(work)
	ctx, cancel := context.WithTimeout(s.ctx, graphPatience)
	defer cancel()
	out := filepath.Join(work, "graphify-out")
	graphify := command(ctx, graphEnvironment(out), "graphify", "extract", repo.Dir, "--code-only", "--out", work,
		"--max-workers", fmt.Sprint(max(1, runtime.NumCPU()/2))) // the rest are for the user and the model
	graphify.Dir = work
	empty := false
	said, err := run(graphify, func(line string) bool {
		empty = empty || strings.Contains(line, "found 0 code")
		return false
	})
	switch {
	case empty:
		return errors.New("There is no source code here that graphify can read.")
	case ctx.Err() != nil:
		return fmt.Errorf("The build was stopped after %.0f minutes. List folders to leave out in a .graphifyignore file.", graphPatience.Minutes())
	case err != nil:
		return errors.New(said)
	}
	return os.Rename(filepath.Join(out, graphFile), filepath.Join(s.graphDir(repo), graphFile))
}

// graphEnvironment holds what it takes to start Python, and so no key for any model.
func graphEnvironment(out string) []string {
	env := []string{
		"GRAPHIFY_OUT=" + out, "GRAPHIFY_NO_AUTO_REFRESH=1", "PYTHONUTF8=1",
		// graphify runs git in the folder, whose own settings could name a program to start.
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=core.fsmonitor", "GIT_CONFIG_VALUE_0=false",
	}
	for name := range strings.FieldsSeq("PATH HOME TMPDIR TEMP TMP USERPROFILE APPDATA LOCALAPPDATA SYSTEMROOT PATHEXT") {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// GraphTools are the graph server's tools that only read the graph. It marks
// none as read-only, and its others ask GitHub about pull requests.
var GraphTools = []string{"query_graph", "get_node", "get_neighbors", "get_community", "god_nodes", "graph_stats", "shortest_path"}

// GraphServer returns the MCP server that answers from a repository's graph, if that is ready.
func (s *Service) GraphServer(id string) (config.MCPServer, bool) {
	repo, err := s.Get(s.ctx, id)
	if err != nil || !s.Graph(repo).Ready() {
		return config.MCPServer{}, false
	}
	graphify, err := exec.LookPath("graphify")
	if err != nil {
		return config.MCPServer{}, false
	}
	dir := s.graphDir(repo)
	return config.MCPServer{
		Name: "graphify", Transport: "stdio", Dir: dir,
		// Both programs are installed side by side, though only one may be linked into PATH.
		Command: filepath.Join(filepath.Dir(config.RealPath(graphify)), "graphify-mcp"+filepath.Ext(graphify)),
		Args:    []string{filepath.Join(dir, graphFile)},
		Env:     map[string]string{"GRAPHIFY_OUT": dir, "GRAPHIFY_NO_AUTO_REFRESH": "1", "GRAPHIFY_QUERY_LOG_DISABLE": "1"},
	}, true
}
