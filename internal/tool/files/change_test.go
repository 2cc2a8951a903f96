package files

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"deepagent/internal/testkit"
	"deepagent/internal/thread"
)

func TestEdits(t *testing.T) {
	for _, c := range []struct{ name, file, old, now, want string }{
		{"CRLF", "a\r\nb\r\nc\r\n", "a\nb", "a\nx", "a\r\nx\r\nc\r\n"},
		{"mixed ends and a BOM", "\uFEFFa\r\nb\nc\r\nd\n", "a\nb\nc", "x\ny\nz", "\uFEFFx\r\ny\nz\r\nd\n"},
		{"added lines", "a\r\nb", "b", "b\nc\n", "a\r\nb\r\nc\r\n"},
		{"CRLF from the model", "a\nb\n", "a\r\nb", "a\r\nx\r\ny", "a\nx\ny\n"},
		{"UTF-16", "\xFF\xFEa\x00\r\x00\n\x00", "a", "é\nb", "\xFF\xFE\xE9\x00\r\x00\n\x00b\x00\r\x00\n\x00"},
		{"Latin-1", "caf\xE9 = 1\n", "caf\uFFFD = 1", "caf\uFFFD = 2", "caf\xE9 = 2\n"},
		{"empty file", "", "", "a\n", "a\n"},
		{"line numbers", "a\n\tb\nc\n", "1\ta\n2\t\tb", "1\ta\n2\t\tx\n\ty", "a\n\tx\n\ty\nc\n"},
		{"numbers that are data", "1\ta\n2\tb\n", "2\tb", "3\tc", "1\ta\n3\tc\n"},
		{"trailing spaces", "a  \nb\t\nc\n", "a\nb\n", "a\nx\n", "a  \nx\nc\n"},
		{"inner spaces", "f(a,  b) + 1\n", "f(a,b)", "g(a, b)", "g(a, b) + 1\n"},
		{"no-break space", "a\u00A0b\n", "a b", "c", "c\n"},
		{"blank lines", "a\n\n\nb\n", "a\nb", "c", "c\n"},
		{"deletion", "a\n  b \nc\n", "b\n", "", "a\nc\n"},
		{"no final line end", "a\nb", "b\n", "c\n", "a\nc"},
		{"spaces for tabs", "\tif a {\n\t\tb()\n\t}\n", "    if a {\n        b()\n    }", "    if a {\n        for {\n            c()\n        }\n    }", "\tif a {\n\t\tfor {\n\t\t\tc()\n\t\t}\n\t}\n"},
		{"spaces for one tab", "\tb()\n", "    b()", "    if a {\n        b()\n    }", "\tif a {\n\t\tb()\n\t}\n"},
		{"dedented", "class A:\n    def f():\n        pass\n", "def f():\n    pass", "def f():\n    if x:\n        y()\nz = 1", "class A:\n    def f():\n        if x:\n            y()\n    z = 1\n"},
		{"first line bare", "    a() \n    b()\n", "a()\n    b()", "x()\n    y()", "    x()\n    y()\n"},
		{"overindented", "a:\n  b: 1\n", "    a:\n      b: 1", "    a:\n      b: 2\n    c: 3", "a:\n  b: 2\nc: 3\n"},
	} {
		for _, path := range []string{"/workspace/f", "/memories/f", "/f"} {
			t.Run(c.name+path, func(t *testing.T) {
				d := newDesk(t, nil)
				node, _ := d.env.Files.Resolve(path)
				d.check(node.Replace(t.Context(), nil, []byte(c.file)))
				d.call("read_file", args{"file_path": path})
				d.call("edit_file", args{"file_path": path, "old_string": c.old, "new_string": c.now})
				if got := d.get(path); got != c.want {
					t.Errorf("got %q, want %q", got, c.want)
				}
			})
		}
	}
}

func TestEditsThatAreRefused(t *testing.T) {
	for _, c := range []struct{ file, old, now, want string }{
		{"a\nb\na\n", "a", "x", "2 places, at lines 1, 3"},
		{"}\n}\n}\n", "}\n}", "x", "2 places"},
		{"a = 1\na  = 1\n", "a=1", "x", "apart from spacing it is at lines 1, 2"},
		{"a = 10\n", "a=1", "x", "not found"},
		{"a = 1 + 2\n", "a = 1\n", "x\n", "not found"},
		{"one\ntwo\nreturn total + tax\nfour\n", "return totals + tax", "x", "\n2\ttwo\n3\treturn total + tax\n4\tfour"},
		{"timeout = thirty_seconds\n", "timeout = 5", "timeout = thirty_seconds", "may be done"},
		{"a\n", "a", "a", "the same"},
		{"a\n", "", "b", "is empty"},
		{"a\n", " \t", "b", "not found"},
		{"caf\xE9 x\n", "x", "é", "save it as UTF-8"},
		{"a\x00", "a", "b", "binary"},
	} {
		d := newDesk(t, map[string]string{"f": c.file})
		d.call("read_file", args{"file_path": "f"})
		d.refuses("edit_file", args{"file_path": "f", "old_string": c.old, "new_string": c.now}, c.want)
	}
}

func TestWriteKeepsHowAFileIsSaved(t *testing.T) {
	d := newDesk(t, map[string]string{"f": "\uFEFFa\r\nb\nc\r\n"})
	d.call("read_file", args{"file_path": "f", "limit": 1})
	result := d.call("write_file", args{"file_path": "f", "content": "new\na\nb\nx\n"})
	if got := d.get("f"); got != "\uFEFFnew\r\na\r\nb\nx\r\n" {
		t.Errorf("got %q", got)
	}
	if want := (thread.View{Path: "/workspace/f", Summary: "+2 −1", Diff: "@@ -1,3 +1,4 @@\n+new\n a\n b\n-c\n+x\n"}); !reflect.DeepEqual(result.View, want) {
		t.Errorf("got %+v", result.View)
	}
	if result = d.call("write_file", args{"file_path": "/draft.md", "content": "a"}); !result.View.Created || !strings.Contains(result.Text, "not on disk") {
		t.Errorf("got %+v", result)
	}
}

func TestAChangeNeedsACurrentRead(t *testing.T) {
	d := newDesk(t, map[string]string{"f": "a\n"})
	write := args{"file_path": "f", "content": "b\n"}
	d.refuses("write_file", write, "not read it")
	d.call("read_file", args{"file_path": filepath.Join(d.dir, "f")})
	d.put("f", "theirs\n")
	d.refuses("write_file", write, "has changed")
	d.call("read_file", args{"file_path": "f"})
	d.call("write_file", write)
	d.call("edit_file", args{"file_path": "f", "old_string": "b", "new_string": "c"})

	for _, name := range []string{"f", "new/g"} {
		action, err := d.plan("write_file", args{"file_path": name, "content": "ours"})
		d.check(err)
		if _, err := os.Stat(filepath.Join(d.dir, "new")); err == nil {
			t.Error("planning made a folder")
		}
		d.put(name, "theirs")
		if _, err := action.Run(t.Context()); err == nil || d.get(name) != "theirs" {
			t.Errorf("a change made while waiting was overwritten (%v)", err)
		}
	}
}

func numbered(lines int) string {
	var text strings.Builder
	for i := range lines {
		fmt.Fprintf(&text, "line %d\n", i)
	}
	return text.String()
}

func TestManyChangesAreCountedAndBounded(t *testing.T) {
	d := newDesk(t, map[string]string{"f": numbered(100_000)})
	d.call("read_file", args{"file_path": "f"})
	view := d.call("edit_file", args{"file_path": "f", "old_string": "7\n", "new_string": "seven\n", "replace_all": true}).View
	if view.Summary != "+10000 −10000" || len(view.Diff) > maxDiff+100 || !strings.HasSuffix(view.Diff, "not shown\n") {
		t.Errorf("got %s in %d bytes", view.Summary, len(view.Diff))
	}
}

func TestPatchAppliesOurDiffs(t *testing.T) {
	patch := testkit.Need(t, "patch")
	random := rand.New(rand.NewPCG(3, 4))
	d := newDesk(t, nil)
	for range 60 {
		var before, after string
		for range random.IntN(80) {
			line := fmt.Sprintln(random.IntN(60))
			if random.IntN(9) > 0 {
				before += line
			}
			if random.IntN(9) > 0 {
				after += line
			}
		}
		after += []string{"end", "end\n"}[random.IntN(2)]
		d.put("f", before)
		diff, _ := unified(before, after)
		command := exec.Command(patch, "-F0", filepath.Join(d.dir, "f"))
		command.Stdin = strings.NewReader("--- f\n+++ f\n" + diff)
		if out, err := command.CombinedOutput(); err != nil || strings.Contains(string(out), "offset") || d.get("f") != after {
			t.Fatalf("%v: %s\n%s", err, out, diff)
		}
	}
}

// FuzzEdit holds that a file, however it is saved, ends up showing the edit that was found.
func FuzzEdit(f *testing.F) {
	f.Add("\tif a {\r\n\t\tb\xE9()\n}", "if a {\n  b", "if c {\n  d")
	f.Add("a \n\n b", "\n1\ta\n2\tb\n", "\nx\n")
	f.Fuzz(func(t *testing.T, file, old, now string) {
		before := newDocument([]byte(file))
		splices, err := locate(before.view, viewOf(old), viewOf(now), false)
		if err != nil {
			closest(before.view, old, now, 1000)
			return
		}
		after, err := before.apply(splices)
		want := before.view[:splices[0].start] + splices[0].text + before.view[splices[0].end:]
		// A lone carriage return or byte order mark can take on a meaning when it moves.
		if got := newDocument(after).view; err == nil && got != want && !strings.ContainsAny(want, "\r\uFEFF\uFFFD") {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

func BenchmarkEdit(b *testing.B) {
	for _, lines := range []int{500, 500_000} {
		b.Run(fmt.Sprint(lines), func(b *testing.B) {
			d := newDesk(b, map[string]string{"f": numbered(lines)})
			d.call("read_file", args{"file_path": "f"})
			for b.Loop() {
				_, err := d.plan("edit_file", args{"file_path": "f", "old_string": "line  400\n", "new_string": "x\n"})
				d.check(err)
			}
		})
	}
}
