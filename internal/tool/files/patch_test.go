package files

import (
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"deepagent/internal/permission"
)

func patchOf(body string) args { return args{"patch": "*** Begin Patch\n" + body + "\n*** End Patch"} }

// readDesk is a desk whose thread has read every file.
func readDesk(t testing.TB, files map[string]string) *desk {
	d := newDesk(t, files)
	for name := range files {
		d.call("read_file", args{"file_path": name})
	}
	return d
}

// holds checks every file and empty folder of the workspace.
func (d *desk) holds(want map[string]string) {
	d.Helper()
	got := map[string]string{}
	d.check(fs.WalkDir(os.DirFS(d.dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if inside, _ := os.ReadDir(filepath.Join(d.dir, name)); !entry.IsDir() {
			got[name] = d.get(name)
		} else if len(inside) == 0 && name != "." {
			got[name+"/"] = ""
		}
		return err
	}))
	if !maps.Equal(got, want) {
		d.Errorf("the workspace holds %q, want %q", got, want)
	}
}

func TestHunksFindTheirPlace(t *testing.T) {
	const twins = "def a():\n    return 1\ndef b():\n    return 1\n"
	for name, c := range map[string]struct{ before, hunks, after string }{
		"no header":        {"a\nb\n", " a\n-b\n+c", "a\nc\n"},
		"whole lines":      {"ab\nb\n", "-b\n+c", "ab\nc\n"},
		"anchor":           {twins, "@@ def a():\n-    return 1\n+    return 2", strings.Replace(twins, "1", "2", 1)},
		"part of a line":   {twins, "@@ def b\n-    return 1\n+    return 2", "def a():\n    return 1\ndef b():\n    return 2\n"},
		"anchor repeated":  {twins, "@@ def b():\n def b():\n-    return 1", "def a():\n    return 1\ndef b():\n"},
		"nested anchors":   {"A\n f\n  x\nB\n f\n  x\n", "@@ B\n@@ f\n-  x\n+  y", "A\n f\n  x\nB\n f\n  y\n"},
		"after an anchor":  {"a\nb\n", "@@ a\n+new", "a\nnew\nb\n"},
		"append":           {"a\n", "@@\n+b", "a\nb\n"},
		"append, no end":   {"a", "@@\n+b", "a\nb"},
		"no last line end": {"a\nb", "-b\n+c\n+d", "a\nc\nd"},
		"end of file":      {"x\ny\nx\n", "-x\n+z\n*** End of File", "x\ny\nz\n"},
		"unified numbers":  {"a\nb\n", "@@ -1,2 +1,2 @@\n a\n-b\n+c", "a\nc\n"},
		"out of order":     {"a\nb\nc\n", "@@\n-c\n+C\n@@\n-a\n+A", "A\nb\nC\n"},
		"shared context":   {"a\nb\nc\n", "@@\n-a\n+A\n b\n@@\n b\n-c\n+C", "A\nb\nC\n"},
		"bare blank line":  {"a\n\nb\n", " a\n\n-b\n+c\n", "a\n\nc\n"},
		"spaces for tabs":  {"if x {\n\ta()  \n\tb()\n}\n", " if x {\n     a()\n-    b()\n+    c()\n }", "if x {\n\ta()  \n\tc()\n}\n"},
		"loose removal":    {"a\n\tb\nc\n", "-  b", "a\nc\n"},
		"CRLF and BOM":     {"\uFEFFa\r\nb\r\n", " a\n+new\n b", "\uFEFFa\r\nnew\r\nb\r\n"},
		"UTF-16":           {"\xFF\xFEa\x00\n\x00", "-a\n+é", "\xFF\xFE\xE9\x00\n\x00"},
		"emptied":          {"a\n", "-a", ""},
		"was empty":        {"", "+a", "a\n"},
	} {
		t.Run(name, func(t *testing.T) {
			d := readDesk(t, map[string]string{"f": c.before})
			d.call("apply_patch", patchOf("*** Update File: f\n"+c.hunks))
			d.holds(map[string]string{"f": c.after})
		})
	}
}

func TestWrappersAroundAPatchAreIgnored(t *testing.T) {
	const patch = "*** Begin Patch\n*** Update File: f\n@@\n a\n-b\n+c\n*** End Patch\n"
	for _, text := range []string{
		"```diff\n" + patch + "```", "apply_patch <<'EOF'\n" + patch + "EOF\n", strings.ReplaceAll(patch, "\n", " \r\n")[:18] + strings.ReplaceAll(patch[16:], "\n", "\r\n"),
		strings.ReplaceAll("\n"+patch, "\n", "\n    "), " " + patch, patch[16:],
	} {
		d := readDesk(t, map[string]string{"f": "a\nb\n"})
		d.call("apply_patch", args{"patch": text})
		d.holds(map[string]string{"f": "a\nc\n"})
	}
}

func TestAPatchAddsMovesAndDeletes(t *testing.T) {
	d := readDesk(t, map[string]string{"run.sh": "a\n", "gone": "x\n"})
	d.check(os.Chmod(filepath.Join(d.dir, "run.sh"), 0o700))
	patch := patchOf("*** Add File: new/n\n+1\n\n+2\n*** Update File: run.sh\n*** Move to: bin/run\n-a\n+b\n*** Delete File: gone\n*** Update File: new/n\n-2\n+3")
	action, err := d.plan("apply_patch", patch)
	d.check(err)
	var want []permission.Need
	for _, name := range []string{"new/n", "run.sh", "bin/run", "gone"} {
		want = append(want, permission.Need{Kind: permission.Write, Target: name})
	}
	if view := action.Preview; !slices.Equal(action.Needs, want) || view.Summary != "4 files, +4 −2" || !view.Parts[0].Created || !view.Parts[3].Deleted {
		t.Errorf("planned %+v", action)
	}
	d.prints("apply_patch", patch, "Created /workspace/new/n (+3 −0).", "Moved /workspace/run.sh to /workspace/bin/run.", "Created /workspace/bin/run (+1 −0).", "Deleted /workspace/gone.")
	d.call("edit_file", args{"file_path": "bin/run", "old_string": "b", "new_string": "c"})
	d.holds(map[string]string{"new/n": "1\n\n3\n", "bin/run": "c\n"})
	if info, _ := os.Stat(filepath.Join(d.dir, "bin/run")); info.Mode() != 0o700 && runtime.GOOS != "windows" {
		t.Errorf("the moved file has mode %v", info.Mode())
	}
	d.call("apply_patch", patchOf("*** Add File: /memories/a\n+tea"))
	d.call("apply_patch", patchOf("*** Delete File: /memories/a"))
	d.refuses("read_file", args{"file_path": "/memories/a"}, "does not exist")
}

func TestABadPatchChangesNothing(t *testing.T) {
	files := map[string]string{"f": "one\ntwo\none\n", "g": "g\n"}
	d := readDesk(t, files)
	files["unread"], files["link"] = "u\n", "g\n"
	d.put("unread", "u\n")
	d.link("link", "g")
	for body, want := range map[string]string{
		"*** Update File: f\n-three\n+3":                "hunk at line 5 of the patch",
		"*** Update File: f\n-one\n+1":                  "matches lines 1, 3",
		"*** Update File: f\n@@ nowhere\n-two":          "no line has its @@ text",
		"*** Update File: f\n-two\n*** End of File":     "does not end with",
		"*** Update File: f\n-two\n+2\n@@\n-two\n+II":   "two hunks change line 2",
		"*** Update File: f\ntwo":                       "Line 5 of the patch",
		"*** Update File: f":                            "no lines",
		"*** Rename File: f":                            "is not one of",
		"*** Add File: f\n+x":                           "already exists",
		"*** Add File: h\nx":                            "must start with +",
		"*** Add File: ../h\n+x":                        "outside the workspace",
		"*** Update File: f\n*** Move to: g":            "already exists",
		"*** Delete File: unread":                       "not read it",
		"*** Update File: unread\n*** Move to: h":       "not read it",
		"*** Delete File: absent":                       "does not exist",
		"*** Delete File: link":                         "is a link",
		"*** Update File: g\n-g\n*** Add File: a/b\n+x": "not applied", // a/b is a folder by then
	} {
		d.refuses("apply_patch", patchOf("*** Add File: a/b/c\n+x\n"+body), want)
		d.holds(files)
	}
	d.refuses("apply_patch", args{"patch": "*** Begin Patch\n*** Add File: h\n+x"}, "cut short")
	d.refuses("apply_patch", args{"patch": "hello"}, "names no file")

	action, err := d.plan("apply_patch", patchOf("*** Add File: h\n+x\n*** Delete File: g"))
	d.check(err)
	files["g"], files["link"] = "mine\n", "mine\n"
	d.put("g", "mine\n")
	if _, err := action.Run(t.Context()); err == nil || !strings.Contains(err.Error(), "read_file") {
		t.Errorf("a file that changed after the plan gave %v", err)
	}
	d.holds(files)
}

func TestAPatchsWorkIsBounded(t *testing.T) {
	d := readDesk(t, map[string]string{"f": strings.Repeat("a ", 1<<19)})
	_, err := d.plan("apply_patch", patchOf("*** Update File: f\n@@ a\n+x")) // half a million matches in one line
	d.check(err)
	d.refuses("apply_patch", patchOf("*** Update File: f\n"+strings.Repeat("@@ a\n+x\n", 200)), "too many hunks")
	d.refuses("apply_patch", patchOf(strings.Repeat("*** Delete File: f\n", maxSections+1)), "limit of 1000 files")
}

func patched(before, patch string) (string, error) {
	sections, err := parsePatch(patch)
	if err != nil {
		return "", err
	}
	d := newDocument([]byte(before))
	splices, err := placeHunks(d, sections[0].hunks, func(old string) string { return closest(d.view, old, "", 500) })
	if err != nil {
		return "", err
	}
	after, err := d.apply(splices)
	return string(after), err
}

func TestADiffAppliesAsAPatch(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		before, after := "top\n", "top\n"
		for i := range random.IntN(60) {
			line := fmt.Sprintf("%sline %d\n", strings.Repeat("\t", random.IntN(3)), i)
			if before += line; random.IntN(8) > 0 {
				after += line
			}
			if random.IntN(8) == 0 {
				after += fmt.Sprintf("new %d\n", i)
			}
		}
		diff, _ := unified(before, after)
		if got, err := patched(before, "*** Update File: f\n"+diff+endMark); got != after {
			t.Fatalf("%s\ngave %q (%v), want %q", diff, got, err, after)
		}
	}
}

func FuzzPatch(f *testing.F) {
	f.Add("a\n\tb\nc", "@@ a\n-  b\n+  x\n c\n*** End of File")
	f.Add("a\r\n\r\nb\r\n", " a\n\n-b\n@@\n+c")
	f.Fuzz(func(t *testing.T, before, hunks string) {
		after, err := patched(before, "*** Update File: f\n"+hunks+"\n"+endMark)
		if err == nil && !strings.ContainsAny(hunks, "+-") && squeezed(strings.TrimSpace(after)) != squeezed(strings.TrimSpace(before)) {
			t.Errorf("a patch of unchanged lines turned %q into %q", before, after)
		}
	})
}

func TestSearchesLeaveOutClosedFiles(t *testing.T) {
	d := newDesk(t, map[string]string{"open.txt": "word\n", "private/a.txt": "word\n"})
	d.link("door", "private")
	d.env.Readable = func(path string) bool { return !strings.HasPrefix(path, "private/") }
	d.prints("glob", args{"pattern": "*.txt"}, "/workspace/open.txt")
	d.prints("grep", args{"pattern": "word"}, "/workspace/open.txt:1: word", "[Skipped 1 secret or unreadable file.]")
	for _, name := range []string{"glob", "grep"} {
		if text := d.call(name, args{"pattern": map[string]string{"glob": "*", "grep": "word"}[name], "path": "door"}).Text; strings.Contains(text, "a.txt") {
			t.Errorf("%s through a link printed %s", name, text)
		}
	}
}

func BenchmarkPlanPatch(b *testing.B) {
	var file, hunks strings.Builder
	for i := range 50_000 {
		fmt.Fprintf(&file, "\tvalue%d := compute(%d)\n", i, i)
		if i%500 == 0 {
			fmt.Fprintf(&hunks, "@@\n-\tvalue%d := compute(%d)\n+\tchanged()\n", i, i)
		}
	}
	d := readDesk(b, map[string]string{"f": file.String()})
	for b.Loop() {
		_, err := d.plan("apply_patch", patchOf("*** Update File: f\n"+hunks.String()))
		d.check(err)
	}
}
