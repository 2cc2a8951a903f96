package vfs

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"deepagent/internal/testkit"
	"deepagent/internal/testkit/expect"
)

// setUp makes a workspace beside a file named outside. Content that starts with "->" makes a link.
func setUp(t testing.TB, files map[string]string) (*FS, string) {
	dir := filepath.Join(t.TempDir(), "project")
	expect.NoError(t, os.Mkdir(dir, 0o755))
	expect.NoError(t, os.WriteFile(filepath.Join(dir, "../outside"), []byte("outside"), 0o644))
	for name, content := range files {
		name = filepath.Join(dir, name)
		expect.NoError(t, os.MkdirAll(filepath.Dir(name), 0o755))
		if target, ok := strings.CutPrefix(content, "->"); !ok {
			expect.NoError(t, os.WriteFile(name, []byte(content), 0o644))
		} else if err := os.Symlink(strings.Replace(target, "$DIR", dir, 1), name); err != nil {
			t.Skip("links cannot be made here:", err)
		}
	}
	workspace, err := OpenWorkspace(dir)
	expect.NoError(t, err)
	t.Cleanup(func() { workspace.Close() })
	return &FS{Workspace: workspace, Mounts: map[string]string{"/skills/pdf": filepath.Join(dir, "src")}}, dir
}

func resolve(t *testing.T, files *FS, path string) Node {
	t.Helper()
	node, err := files.Resolve(path)
	expect.NoError(t, err)
	return node
}

func TestResolve(t *testing.T) {
	files, dir := setUp(t, map[string]string{
		"src/a": "a", "near": "->src/a", "absolute": "->$DIR/src", "dangling": "->src/new/b",
		"out": "->..", "lost": "->../nothing", "loop": "->loop", "src/up": "->../near/../..",
	})
	for path, want := range map[string]Node{
		"":                          {Real: "/workspace"},
		"./src//a":                  {Real: "/workspace/src/a"},
		filepath.Join(dir, "src/a"): {Real: "/workspace/src/a"},
		"near":                      {Real: "/workspace/src/a"},
		"absolute/x/y":              {Real: "/workspace/src/x/y"},
		"dangling":                  {Real: "/workspace/src/new/b"},
		"/memories/a/../b":          {Real: "/memories/b", Area: Memories},
		"/workspaces/a":             {Real: "/workspaces/a", Area: Scratch},
		"/skills/pdf/a":             {Real: "/skills/pdf/a", Area: Mount},
	} {
		if got := resolve(t, files, path); got.Real != want.Real || got.Area != want.Area {
			t.Errorf("%q leads to %s in area %d", path, got.Real, got.Area)
		}
	}
	for _, path := range []string{"../outside", "/workspace/../outside", "out/outside", "lost", "loop", "~/a", "a\x00", "/skills/pdf/up", strings.Repeat("a/", 600)} {
		if node, err := files.Resolve(path); err == nil || strings.Contains(err.Error(), dir) {
			t.Errorf("%q leads to %q (%v)", path, node.Real, err)
		}
	}
	if _, err := files.ReadFile(t.Context(), "src/none"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file gave %v", err)
	}
}

func TestALinkMadeAfterResolvingIsNotFollowed(t *testing.T) {
	files, dir := setUp(t, map[string]string{".env": "secret", "ready": "->.env"})
	node := resolve(t, files, "later")
	expect.NoError(t, os.Rename(filepath.Join(dir, "ready"), filepath.Join(dir, "later")))
	if data, err := node.ReadAll(t.Context()); !errors.Is(err, ErrChanged) {
		t.Errorf("read %q (%v)", data, err)
	}
}

func TestPipesAreRefused(t *testing.T) {
	files, dir := setUp(t, nil)
	expect.NoError(t, exec.Command(testkit.Need(t, "mkfifo"), filepath.Join(dir, ".gitignore")).Run())
	if _, err := files.Open(t.Context(), ".gitignore"); !errors.Is(err, errSpecial) {
		t.Errorf("got %v", err)
	}
	if got := files.Workspace.Complete("", 5); len(got) > 0 {
		t.Errorf("a walk found %v", got)
	}
}

func TestReplace(t *testing.T) {
	files, dir := setUp(t, map[string]string{"src/run": "old", "link": "->src/run", "locked": "old"})
	expect.NoError(t, os.Chmod(filepath.Join(dir, "src/run"), 0o777))
	expect.NoError(t, os.Chmod(filepath.Join(dir, "locked"), 0o444))
	expect.NoError(t, resolve(t, files, "link").Replace(t.Context(), []byte("old"), []byte("new")))
	expect.NoError(t, resolve(t, files, "a/b/c").Replace(t.Context(), nil, nil))
	entries, err := resolve(t, files, "src").List(t.Context())
	if err != nil || len(entries) != 1 || runtime.GOOS != "windows" && entries[0].Mode != 0o777 {
		t.Errorf("src holds %v (%v)", entries, err)
	}
	if data, _ := files.ReadFile(t.Context(), "/skills/pdf/run"); string(data) != "new" {
		t.Errorf("the link's target holds %q", data)
	}
	for path, want := range map[string]error{"locked": errReadOnly, "/skills/pdf/new": errReadOnly, "src": errFolder, "a/b/c": ErrChanged} {
		if err := resolve(t, files, path).Replace(t.Context(), nil, []byte("x")); !errors.Is(err, want) {
			t.Errorf("writing %s gave %v", path, err)
		}
	}
}

func TestOneOfManyWritersWins(t *testing.T) {
	files, _ := setUp(t, map[string]string{"f": "old"})
	node := resolve(t, files, "f")
	var writers sync.WaitGroup
	var wins atomic.Int32
	for range 16 {
		writers.Go(func() {
			if node.Replace(t.Context(), []byte("old"), []byte("new")) == nil {
				wins.Add(1)
			}
		})
	}
	if writers.Wait(); wins.Load() != 1 {
		t.Errorf("%d writers won", wins.Load())
	}
}

func TestWalkIgnoresWhatGitDoes(t *testing.T) {
	git := testkit.Need(t, "git")
	tree := map[string]string{
		".gitignore":     "\uFEFF*.log\r\n!keep.log\r\n# a\n\\#b\n/top\nout/\nc++/\na?.txt  \nlib/**\n!lib/kept\n**/x/y\nm/**/n\n{p,q}\n[!a-y]z\nsub/gone\n",
		"sub/.gitignore": "!*.log\n/local\n",
	}
	for name := range strings.FieldsSeq(`a.log keep.log #b top sub/top out/f sub/out c++/f a1.txt a12.txt lib/f lib/kept x/x/y x/z m/n m/a/b/n m/o
		p {p,q} zz az sub/gone sub/b.log sub/local sub/in/local private sub/private`) {
		tree[name] = ""
	}
	files, dir := setUp(t, tree)
	expect.NoError(t, exec.Command(git, "init", dir).Run())
	expect.NoError(t, os.MkdirAll(filepath.Join(dir, ".git/info"), 0o755))
	expect.NoError(t, os.WriteFile(filepath.Join(dir, excludeFile), []byte("private\n"), 0o644))
	for _, start := range []string{".", "sub"} {
		listed, err := exec.Command(git, "-C", dir, "-c", "core.excludesFile=", "ls-files", "--others", "--exclude-standard", start).Output()
		expect.NoError(t, err)
		var adding sync.Mutex
		var got []string
		expect.NoError(t, resolve(t, files, start).Walk(t.Context(), func(file Found) {
			adding.Lock()
			defer adding.Unlock()
			got = append(got, Rel(WorkspaceDir, file.Path))
		}))
		if slices.Sort(got); !slices.Equal(got, strings.Fields(string(listed))) {
			t.Errorf("found %v, but git lists %v", got, strings.Fields(string(listed)))
		}
	}
}

func TestComplete(t *testing.T) {
	files, _ := setUp(t, map[string]string{".gitignore": "out", "out/main.go": "", "cmd/Main.go": "", "domain.go": "", "main/x.go": "", "my/api/n.go": "", "z": ""})
	for query, want := range map[string][]string{
		"main":             {"cmd/Main.go", "main/x.go", "domain.go"},
		"/workspace/myapi": {"my/api/n.go"},
		"":                 {"z", "domain.go", "main/x.go"},
		"nothing":          {},
	} {
		if got := files.Workspace.Complete(query, 3); !slices.Equal(got, want) {
			t.Errorf("%q completes to %v", query, got)
		}
	}
}

func BenchmarkComplete(b *testing.B) {
	tree := map[string]string{}
	for i := range 100_000 {
		tree[fmt.Sprintf("package%d/part%d/file%d.go", i/1000, i/20, i)] = ""
	}
	files, _ := setUp(b, tree)
	b.Run("first", func(b *testing.B) {
		for b.Loop() {
			(&Workspace{disk: files.Workspace.disk}).Complete("file77", 10)
		}
	})
	b.Run("next", func(b *testing.B) {
		files.Workspace.Complete("", 1)
		for b.Loop() {
			files.Workspace.Complete("file77", 10)
		}
	})
}
