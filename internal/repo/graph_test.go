package repo_test

import (
	"encoding/json"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"

	"deepagent/internal/config"
	"deepagent/internal/mcp"
	"deepagent/internal/repo"
	"deepagent/internal/testkit"
	"deepagent/internal/testkit/expect"
	"deepagent/internal/tool"
	"deepagent/internal/vfs"
)

func (f *fixture) built(t *testing.T, opened repo.Repo) repo.Graph {
	until(t, "the graph", func() bool { return !f.Graph(opened).Building })
	return f.Graph(opened)
}

func TestTheGraphIsBuiltElsewhereAndAnswers(t *testing.T) {
	testkit.Need(t, "graphify")
	f, dir := start(t), write(t, tempDir(t), "tea.py", "def boil():\n    pass\n\ndef brew():\n    boil()\n", "README.md", "# Tea\n")
	opened := expect.Must(f.open(repo.Request{LocalPath: dir}))
	if graph := f.built(t, opened); !graph.Ready() {
		t.Fatalf("graph: %+v", graph)
	}
	f.restart()
	server, ready := f.GraphServer(opened.ID)
	if !ready {
		t.Fatal("the graph did not outlast a restart")
	}
	pool := mcp.NewPool(dir, nil)
	defer pool.Close()
	pool.Configure(map[string]config.MCPServer{server.Name: server}, []string{server.Name})
	expect.Eventually(t, "the graph's server to start", func() bool { return pool.Status()[0].State != mcp.Connecting })
	ask := func(name, args string) string {
		found := expect.Must(pool.Lookup(t.Context(), server.Name, name))
		env := &tool.Env{Files: &vfs.FS{Workspace: expect.Must(f.Folder(t.Context(), opened.ID)).Workspace}}
		return expect.Must(expect.Must(found.Plan(t.Context(), env, json.RawMessage(args))).Run(t.Context())).Text
	}
	for _, name := range repo.GraphTools {
		expect.Must(pool.Lookup(t.Context(), server.Name, name))
	}
	if answer := ask("get_neighbors", `{"label":"brew"}`); !strings.Contains(answer, "boil") {
		t.Errorf("brew's neighbours: %s", answer)
	}

	write(t, dir, "cup.py", "from tea import brew\n\ndef pour():\n    brew()\n")
	expect.NoError(t, f.BuildGraph(opened))
	f.built(t, opened)
	if answer := ask("query_graph", `{"question":"pour"}`); !strings.Contains(answer, "cup.py") {
		t.Errorf("after a rebuild: %s", answer)
	}
	if files := expect.Must(fs.Glob(os.DirFS(dir), "*")); !slices.Equal(files, []string{"README.md", "cup.py", "tea.py"}) {
		t.Errorf("the folder now holds %v", files)
	}
}

func TestAFailedGraphSaysWhy(t *testing.T) {
	testkit.Need(t, "graphify")
	f := start(t)
	opened := expect.Must(f.open(repo.Request{LocalPath: write(t, tempDir(t), "notes.txt", "words")}))
	f.built(t, opened)
	f.restart()
	if _, ready := f.GraphServer(opened.ID); ready || !strings.Contains(f.Graph(opened).Error, "no source code") {
		t.Errorf("graph: %+v", f.Graph(opened))
	}
}
