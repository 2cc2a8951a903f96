package code

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"deepagent/internal/config"
	"deepagent/internal/lsp"
	"deepagent/internal/testkit"
	"deepagent/internal/tool"
	"deepagent/internal/tool/files"
	"deepagent/internal/vfs"
)

type args = map[string]any

type desk struct {
	testing.TB
	dir   string
	env   *tool.Env
	seen  map[string]string
	tools map[string]tool.Tool
}

func newDesk(t testing.TB, configured map[string]config.LanguageServer) *desk {
	dir := testkit.GoModule(t, map[string]string{
		"tea/tea.go": "package tea\n\n// Brew steeps the leaves.\nfunc Brew(minutes int) string { return \"tea\" }\n",
		"main.go":    "package main\r\n\r\nimport \"sample/tea\"\r\n\r\nfunc main() { println(\"🍵🍵🍵🍵🍵🍵\", tea.Brew(3)) }\r\n",
		"old/old.go": "package old\n\nvar A = absent\n",
		"notes.txt":  "tea",
	})
	workspace, err := vfs.OpenWorkspace(dir)
	if err != nil {
		t.Fatal(err)
	}
	m := lsp.NewManager(dir, configured)
	t.Cleanup(func() { m.Close(); workspace.Close() })
	d := &desk{TB: t, dir: dir, seen: map[string]string{}, tools: map[string]tool.Tool{}}
	d.env = &tool.Env{Files: &vfs.FS{Workspace: workspace}, Budget: 16000, Seen: func(path string) string { return d.seen[path] }}
	for _, each := range append(files.Tools(), Tools(m)...) {
		d.tools[each.Name] = withDiagnostics(each, m, time.Minute)
	}
	return d
}

// call returns what the model is told.
func (d *desk) call(name string, arguments args) string {
	encoded, _ := json.Marshal(arguments)
	action, err := d.tools[name].Plan(d.Context(), d.env, encoded)
	if err != nil {
		return err.Error()
	}
	result, err := action.Run(d.Context())
	if err != nil {
		return err.Error()
	}
	maps.Copy(d.seen, result.Seen)
	return result.Text
}

// tells checks for parts of a result, and for the lack of those that start with "!".
func (d *desk) tells(name string, arguments args, parts ...string) {
	d.Helper()
	text := d.call(name, arguments)
	for _, part := range append(parts, "!"+d.dir) {
		if unwanted, lacks := strings.CutPrefix(part, "!"); strings.Contains(text, unwanted) == lacks {
			d.Errorf("%s %v: want %q of:\n%s", name, arguments, part, text)
		}
	}
}

func at(file string, line int, symbol string) args {
	return args{"file_path": file, "line": line, "symbol": symbol}
}

func edit(file, old, now string) args {
	return args{"file_path": file, "old_string": old, "new_string": now}
}

func TestDefinitionsStaySmall(t *testing.T) {
	size := 0
	for _, each := range Tools(lsp.NewManager(t.TempDir(), nil)) {
		encoded, _ := json.Marshal(args{"type": "function", "function": args{"name": each.Name, "description": each.Description, "parameters": each.Schema}})
		size += len(encoded)
	}
	if t.Log(size); size >= 900 {
		t.Errorf("the definitions take %d bytes", size)
	}
}

func TestQuestionsAboutASymbol(t *testing.T) {
	d := newDesk(t, nil)
	d.tells("lsp_definition", at("main.go", 5, "tea.Brew()"), "/workspace/tea/tea.go:4: func Brew(minutes int)", "!This is for")
	d.tells("lsp_hover", at("/workspace/main.go", 4, "Brew"), "Brew(minutes int) string", "steeps the leaves", "on line 5")
	d.tells("lsp_references", at("tea/tea.go", 0, "Brew"), "/workspace/main.go:5: func main()", "/workspace/tea/tea.go:4:")
	d.tells("lsp_definition", at("main.go", 5, "println"), "outside the workspace")
	d.tells("lsp_definition", at("main.go", 50, "Brew"), "first on line 5")
	d.tells("lsp_definition", at("main.go", 5, "Bre"), "not in this file")
	d.tells("lsp_hover", at("absent.go", 1, "x"), "does not exist")
	d.tells("lsp_hover", at("notes.txt", 1, "tea"), "no language server for notes.txt")
	d.tells("lsp_hover", args{"file_path": "main.go"}, "Give file_path, symbol")
	d.tells("lsp_diagnostics", args{"file_path": "old/old.go"}, "/workspace/old/old.go:3: error: undefined: absent")
	d.tells("lsp_diagnostics", args{"file_path": "main.go"}, "No problems", "Other files have 1 error")

	if err := os.WriteFile(filepath.Join(d.dir, "old/new.go"), []byte("package old\n\nimport \"sample/tea\"\n\nvar absent = tea.Brew\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	d.tells("lsp_diagnostics", args{"file_path": "old/old.go"}, "No problems", "!Other files")
	d.tells("lsp_references", at("main.go", 5, "Brew"), "/workspace/old/new.go:5:")
	d.env.Readable = func(path string) bool { return path != "old/new.go" }
	if err := os.CopyFS(filepath.Join(d.dir, "copy"), os.DirFS(filepath.Join(d.dir, "old"))); err != nil {
		t.Fatal(err)
	}
	d.tells("lsp_references", at("main.go", 5, "Brew"), "!old/new.go", "copy/new.go", "Showing 3 of 4")
}

func TestAChangeReportsOnlyTheErrorsThatItCaused(t *testing.T) {
	d := newDesk(t, nil)
	d.call("read_file", args{"file_path": "tea/tea.go"})
	d.call("read_file", args{"file_path": "old/old.go"})
	d.tells("edit_file", edit("tea/tea.go", "minutes int", "minutes, cups int"), "caused 1 new error", "/workspace/main.go:5: error: not enough arguments", "!absent")
	d.tells("edit_file", edit("tea/tea.go", "minutes, cups int", "minutes int"), "Replaced", "!error")
	d.tells("edit_file", edit("old/old.go", "var A", "// A is moved down.\nvar A"), "Replaced", "!error")
	d.tells("write_file", args{"file_path": "pot/pot.go", "content": "package pot\n\nvar Size int = \"big\"\n"}, "/workspace/pot/pot.go:3: error:")
	d.tells("apply_patch", args{"patch": "*** Add File: x/x.go\n+package x\n+var _ = x\n*** Add File: y/y.go\n+package y\n+var _ = y\n*** End Patch"}, "undefined: x", "undefined: y")
	d.tells("apply_patch", args{"patch": "*** Begin Patch\n*** Delete File: tea/tea.go\n*** End Patch"}, "Deleted", "/workspace/main.go:3: error:")
}

func TestADeadServerDoesNotFailAChange(t *testing.T) {
	d := newDesk(t, map[string]config.LanguageServer{"gopls": {Args: []string{"-no-such-flag"}}})
	d.tells("write_file", args{"file_path": "b.go", "content": "package main\n"}, "Wrote 1 line", "!server")
	d.tells("lsp_diagnostics", args{"file_path": "b.go"}, "gopls stopped", "grep")
}

func BenchmarkCheckedEdit(b *testing.B) {
	d := newDesk(b, nil)
	d.call("read_file", args{"file_path": "tea/tea.go"})
	d.call("lsp_diagnostics", args{"file_path": "tea/tea.go"})
	for b.Loop() {
		d.tells("edit_file", edit("tea/tea.go", "func Brew(", "func Brew(_ int, "), "Replaced")
	}
}
