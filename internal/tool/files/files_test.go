package files

import (
	"context"
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"deepagent/internal/permission"
	"deepagent/internal/thread"
	"deepagent/internal/tool"
	"deepagent/internal/vfs"
)

type args = map[string]any

type mapTable map[string][]byte

func (m mapTable) Read(_ context.Context, path string) ([]byte, error) {
	if data, ok := m[path]; ok {
		return data, nil
	}
	return nil, fs.ErrNotExist
}

func (m mapTable) Write(_ context.Context, path string, data []byte) error {
	m[path] = data
	return nil
}

func (m mapTable) Delete(_ context.Context, path string) error {
	delete(m, path)
	return nil
}

func (m mapTable) List(context.Context) (entries []vfs.Entry, _ error) {
	for path, data := range m {
		entries = append(entries, vfs.Entry{Path: path, Size: int64(len(data))})
	}
	return entries, nil
}

// desk is a thread with a workspace, which calls tools as the agent does.
type desk struct {
	testing.TB
	dir   string
	env   *tool.Env
	seen  map[string]string
	tools []tool.Tool
}

func openDesk(t testing.TB, dir string) *desk {
	workspace, err := vfs.OpenWorkspace(dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { workspace.Close() })
	d := &desk{TB: t, dir: dir, seen: map[string]string{}, tools: Tools()}
	files := &vfs.FS{Workspace: workspace, Memories: mapTable{}, Scratch: mapTable{}}
	d.env = &tool.Env{Files: files, Budget: 16000, Seen: func(path string) string { return d.seen[path] }}
	return d
}

func newDesk(t testing.TB, files map[string]string) *desk {
	d := openDesk(t, t.TempDir())
	for name, content := range files {
		d.put(name, content)
	}
	return d
}

func (d *desk) check(err error) {
	d.Helper()
	if err != nil {
		d.Fatal(err)
	}
}

func (d *desk) put(name, content string) {
	d.check(os.MkdirAll(filepath.Dir(filepath.Join(d.dir, name)), 0o755))
	d.check(os.WriteFile(filepath.Join(d.dir, name), []byte(content), 0o644))
}

func (d *desk) link(name, target string) {
	if err := os.Symlink(target, filepath.Join(d.dir, name)); err != nil {
		d.Skip("links cannot be made here:", err)
	}
}

func (d *desk) get(name string) string {
	data, err := d.env.Files.ReadFile(d.Context(), name)
	d.check(err)
	return string(data)
}

func (d *desk) plan(name string, arguments args) (tool.Action, error) {
	encoded, err := json.Marshal(arguments)
	d.check(err)
	at := slices.IndexFunc(d.tools, func(t tool.Tool) bool { return t.Name == name })
	return d.tools[at].Plan(d.Context(), d.env, encoded)
}

func (d *desk) try(name string, arguments args) (thread.Result, error) {
	action, err := d.plan(name, arguments)
	if err != nil {
		return thread.Result{}, err
	}
	result, err := action.Run(d.Context())
	maps.Copy(d.seen, result.Seen)
	return result, err
}

func (d *desk) call(name string, arguments args) thread.Result {
	d.Helper()
	result, err := d.try(name, arguments)
	d.check(err)
	if len(result.Text) > d.env.Budget {
		d.Fatalf("%s gave %d bytes, over its budget", name, len(result.Text))
	}
	return result
}

func (d *desk) prints(name string, arguments args, want ...string) {
	d.Helper()
	if got := d.call(name, arguments).Text; got != strings.Join(want, "\n") {
		d.Errorf("%s %v printed\n%s\nwant\n%s", name, arguments, got, strings.Join(want, "\n"))
	}
}

func (d *desk) refuses(name string, arguments args, want string) string {
	d.Helper()
	_, err := d.try(name, arguments)
	if err == nil || !strings.Contains(err.Error(), want) {
		d.Fatalf("%s %v: got error %v, want one with %q", name, arguments, err, want)
	}
	return err.Error()
}

func TestDefinitionsStaySmall(t *testing.T) {
	var all []args
	for _, tool := range Tools() {
		all = append(all, args{"type": "function", "function": args{"name": tool.Name, "description": tool.Description, "parameters": tool.Schema}})
	}
	encoded, err := json.Marshal(all)
	t.Log(len(encoded), "bytes")
	if err != nil || len(encoded) >= 2780 {
		t.Errorf("the definitions take %d bytes (%v)", len(encoded), err)
	}
}

func TestNeedsNameBothEndsOfALink(t *testing.T) {
	d := newDesk(t, map[string]string{".env": "KEY=1\n"})
	d.link("plain.txt", ".env")
	d.link("dangling", "deepagent.toml")
	for _, c := range []struct {
		tool string
		args args
		want []permission.Need
	}{
		{"read_file", args{"file_path": "plain.txt"}, []permission.Need{{Kind: permission.Read, Target: "plain.txt"}, {Kind: permission.Read, Target: ".env"}}},
		{"write_file", args{"file_path": "dangling", "content": ""}, []permission.Need{{Kind: permission.Write, Target: "dangling"}, {Kind: permission.Write, Target: "deepagent.toml"}}},
		{"ls", args{"path": "/"}, nil},
		{"grep", args{"pattern": "x", "path": "/"}, []permission.Need{{Kind: permission.Read, Target: "."}}},
		{"write_file", args{"file_path": "/memories/a.md", "content": ""}, nil},
	} {
		action, err := d.plan(c.tool, c.args)
		if err != nil || !slices.Equal(action.Needs, c.want) {
			t.Errorf("%s %v needs %v (%v), want %v", c.tool, c.args, action.Needs, err, c.want)
		}
	}
}

func TestSecretsDoNotLeak(t *testing.T) {
	d := newDesk(t, map[string]string{".env": "KEY=hunter2\n", ".env.example": "KEY=\n", "skill/.env": "KEY=hunter2\n"})
	d.link("plain.txt", ".env")
	d.env.Files.Mounts = map[string]string{"/skills/pdf": filepath.Join(d.dir, "skill")}
	for _, path := range []string{"/", "/workspace", ".env", "plain.txt", "/skills"} {
		if text := d.call("grep", args{"pattern": "KEY", "path": path}).Text; strings.Contains(text, "hunter2") {
			t.Errorf("grep in %s printed %s", path, text)
		}
	}
	d.prints("grep", args{"pattern": "KEY"}, "/workspace/.env.example:1: KEY=", "[Skipped 2 secret or unreadable files.]")
	d.refuses("read_file", args{"file_path": "/skills/pdf/.env"}, "holds secrets")
	d.refuses("edit_file", args{"file_path": ".env", "old_string": "KEY=h", "new_string": "x"}, "not read it")
	d.call("read_file", args{"file_path": ".env"})
	if text := d.refuses("edit_file", args{"file_path": "plain.txt", "old_string": "KEY=hunter3", "new_string": "x"}, "not found"); strings.Contains(text, "hunter2") {
		t.Error(text)
	}
}

func TestAMissingPathSuggestsTheNearest(t *testing.T) {
	d := newDesk(t, map[string]string{"src/server.go": "", "README.md": ""})
	d.call("write_file", args{"file_path": "/memories/tastes.md", "content": "tea"})
	for given, want := range map[string]string{
		"server.go": "mean /workspace/src/server.go?", "/src/sever.go": "mean /workspace/src/server.go?", "readme": "mean /workspace/README.md?",
		"/memories/taste.md": "mean /memories/tastes.md?", "src/a/b/other.txt": "ls on /workspace/src/", "/opt/other.txt": "under /workspace/",
	} {
		d.refuses("read_file", args{"file_path": given}, want)
	}
	d.refuses("ls", args{"path": "/src"}, "mean /workspace/src?")
}
