//go:build unix

package snapshot

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"deepagent/internal/testkit"
)

type files = map[string]string

type project struct {
	testing.TB
	*Store
}

func newProject(t testing.TB, content files) project {
	p := project{t, Open(filepath.Join(t.TempDir(), "store"), t.TempDir())}
	p.set(content)
	return p
}

func (p project) must(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func (p project) same(got, want any) {
	p.Helper()
	if !reflect.DeepEqual(got, want) {
		p.Fatalf("got %q, want %q", got, want)
	}
}

func (p project) host(name string) string { return filepath.Join(p.workspace, name) }

// set writes files. "-> x" makes a link, and "gone" removes what is there.
func (p project) set(content files) {
	p.Helper()
	for name, text := range content {
		p.must(os.MkdirAll(filepath.Dir(p.host(name)), 0o755))
		if target, link := strings.CutPrefix(text, "-> "); link {
			p.must(os.Symlink(target, p.host(name)))
		} else if text == "gone" {
			p.must(os.RemoveAll(p.host(name)))
		} else {
			p.must(os.WriteFile(p.host(name), []byte(text), 0o644))
		}
	}
}

func (p project) disk() files {
	content := files{}
	p.must(fs.WalkDir(os.DirFS(p.workspace), ".", func(name string, entry fs.DirEntry, err error) error {
		if target, err := os.Readlink(p.host(name)); err == nil {
			content[name] = "-> " + target
		} else if entry.Type().IsRegular() {
			data, _ := os.ReadFile(p.host(name))
			content[name] = string(data)
		}
		return err
	}))
	return content
}

func (p project) take(also ...string) string {
	p.Helper()
	id, err := p.Take(p.Context(), also...)
	p.must(err)
	return id
}

// during returns the changes that these edits make, one after the other.
func (p project) during(edits ...files) []Change {
	p.Helper()
	before := p.take()
	for _, edit := range edits {
		p.set(edit)
	}
	return p.between(before, p.take())
}

func (p project) between(before, after string) []Change {
	p.Helper()
	changes, err := p.Changes(p.Context(), before, after)
	p.must(err)
	return changes
}

func (p project) revert(changes []Change, force bool) (done, conflicts []Change) {
	p.Helper()
	done, conflicts, err := p.Revert(p.Context(), changes, force)
	p.must(err)
	return done, conflicts
}

func (p project) git(args ...string) string {
	p.Helper()
	cmd := exec.Command(testkit.Need(p, "git"), args...)
	cmd.Dir, cmd.Env = p.workspace, []string{"GIT_CONFIG_NOSYSTEM=1"}
	output, err := cmd.CombinedOutput()
	if err != nil {
		p.Fatalf("%v: %s", err, output)
	}
	return string(output)
}

func paths(changes []Change) string {
	var names []string
	for _, change := range changes {
		names = append(names, change.Path)
	}
	return strings.Join(names, " ")
}

func TestUndoAndRedo(t *testing.T) {
	start := files{"a": "1\r\n", "key": "k", "dir/x": "x", "file": "f", "link": "-> a", "bin": "\x00\x01", "mine": "1"}
	p := newProject(t, start)
	p.must(os.Chmod(p.host("key"), 0o600))
	changes := p.during(files{"key": "gone", "dir": "gone", "file": "gone", "link": "gone"},
		files{"a": "2\r\n", "dir": "now a file", "file/y": "y", "link": "-> bin", "bin": "\x00\x02", "new/deep/z": ""})
	p.same(paths(changes), "a bin dir dir/x file file/y key link new/deep/z")
	p.set(files{"mine": "2"})
	edited := p.disk()
	done, conflicts := p.revert(changes, false)
	start["mine"] = "2"
	p.same(p.disk(), start)
	p.same(paths(conflicts), "")
	key, err := os.Stat(p.host("key"))
	p.must(err)
	p.same(key.Mode(), fs.FileMode(0o600))
	if _, err := os.Stat(p.host("new")); err == nil {
		t.Error("an emptied folder stays")
	}
	p.revert(done, false)
	p.same(p.disk(), edited)
}

func TestLaterEdits(t *testing.T) {
	for _, c := range []struct{ before, after, user, want string }{
		{"a\nb\nc\n", "a\nB\nc\n", "A\nB\nc\nd\n", "A\nb\nc\nd\n"},
		{"a\nb", "a\nB\n", "a\nB\nc\n", "a\nb\nc\n"},
		{"a\nb\n", "a\nB\n", "a\nb\n", "a\nb\n"},
		{"a\nb\n", "a\nB\n", "a\nmine\n", "conflict"},
		{"a\nb\nc\n", "a\nc\n", "a\nmine\nc\n", "conflict"},
		{"gone", "a\n", "a\nmine\n", "conflict"},
		{"a\n", "gone", "mine\n", "conflict"},
		{"a\n", "b\n", "gone", "conflict"},
		{"\x00\na\nb\n", "\x00\nA\nb\n", "\x00\nA\nB\n", "conflict"},
	} {
		p := newProject(t, files{"f": c.before})
		original := p.disk()
		changes := p.during(files{"f": c.after})
		p.set(files{"f": c.user})
		users := p.disk()
		done, conflicts := p.revert(changes, false)
		if c.want == "conflict" {
			p.same(p.disk(), users)
			done, _ = p.revert(conflicts, true)
			p.same(p.disk(), original)
		} else {
			p.same(p.disk(), files{"f": c.want})
		}
		p.revert(done, false)
		p.same(p.disk(), users)
	}
}

func TestAnEditBetweenTwoChangesIsKept(t *testing.T) {
	p := newProject(t, files{"f": "a\nb\nc\n"})
	first := p.during(files{"f": "A\nb\nc\n"})
	p.set(files{"f": "A\nmine\nc\n"})
	p.revert(append(first, p.during(files{"f": "A\nmine\nC\n"})...), false)
	p.same(p.disk(), files{"f": "a\nmine\nc\n"})
}

func TestForceRemovesNoFolderAndFollowsNoLink(t *testing.T) {
	p, outside := newProject(t, files{"a": "1", "d/b": "1"}), t.TempDir()
	changes := p.during(files{"a": "gone", "d": "gone"})
	p.set(files{"a/mine": "1", "d": "-> " + outside})
	_, conflicts := p.revert(changes, true)
	p.same(paths(conflicts), "a d/b")
	p.same(p.disk(), files{"a/mine": "1", "d": "-> " + outside})
	if _, _, err := p.Revert(t.Context(), []Change{{Path: "../x", Before: changes[0].Before}}, true); err == nil {
		t.Error("a path outside was taken")
	}
}

func TestWhatIsLeftOutIsNeverTakenForMade(t *testing.T) {
	p := newProject(t, files{".gitignore": "\uFEFF*.log\r\nout/\n", "a.log": "1", "out/a": "1", "big": strings.Repeat("x", 101), "grows": "1"})
	p.limits.untracked = 100
	p.must(syscall.Mkfifo(p.host("pipe"), 0o600))
	p.same(paths(p.during(files{"a.log": "2", "out/b": "1", "grows": strings.Repeat("x", 101)})), "grows")
	p.same(paths(p.during(files{".gitignore": "grows\n", "big": "small"})), ".gitignore")
	p.same(paths(p.during(files{"a.log": "3", "out/a": "2"})), "a.log out/a")
}

func TestNamedFilesAreNotLeftOut(t *testing.T) {
	p := newProject(t, files{".gitignore": "out/\n", "out/a": "1", "out/b": "1"})
	plain, before := p.take(), p.take("out/a", "out/new/c")
	p.set(files{"out/a": "2", "out/b": "2", "out/new/c": "1"})
	after := p.take("out/a", "out/new/c")
	p.same(paths(p.between(before, after)), "out/a out/new/c")
	p.same(paths(p.between(plain, after)), "")
}

func TestTakeFilesWorksWhereTakeGivesUp(t *testing.T) {
	p := newProject(t, files{"a": "1", "b": "1", "real/c": "1", "alias": "-> real", "link": "-> b"})
	p.limits.entries = 3
	if _, err := p.Take(t.Context()); !errors.Is(err, ErrTooLarge) {
		t.Fatal(err)
	}
	take := func(names ...string) string {
		id, err := p.TakeFiles(t.Context(), names...)
		p.must(err)
		return id
	}
	before := take("link", "alias/c", "new/d")
	p.set(files{"a": "2", "b": "2", "real/c": "2", "new/d": "2"})
	p.same(paths(p.between(before, take("new/d", "link", "alias/c"))), "b new/d real/c")
	if _, err := p.Changes(t.Context(), before, take("a")); err == nil {
		t.Error("snapshots of different files were compared")
	}
}

func TestTheUsersRepositoriesAreCoveredAndUntouched(t *testing.T) {
	p := newProject(t, files{".gitignore": "out/\n", ".gitattributes": "* text eol=lf\n", "out/kept": "1", "out/junk": "1", "inner/a": "1\r\n", "inner.txt": ""})
	p.git("init", "-q")
	p.git("add", "-f", "out/kept")
	p.git("init", "-q", "inner")
	before := p.disk()
	changes := p.during(files{"out/kept": "2", "inner/a": "2\r\n"})
	p.same(paths(changes), "inner/a out/kept")
	p.revert(changes, false)
	p.same(p.disk(), before)

	p.git("--git-dir", p.dir, "fsck")
	p.same(p.git("--git-dir", p.dir, "show", p.take()+":inner/a"), "1\r\n")
	store, err := os.Stat(p.dir)
	p.must(err)
	p.same(store.Mode().Perm(), fs.FileMode(0o700))
}

func TestAnEditThatKeepsSizeAndTimeIsSeen(t *testing.T) {
	p := newProject(t, files{"a": "1"})
	p.must(os.Chtimes(p.host("a"), time.Unix(1, 0), time.Unix(1, 0)))
	before := p.take()
	for p.cache.Top.find("a").Stamp == (stamp{}) { // until the cache trusts the file
		p.take()
	}
	p.set(files{"a": "2"})
	p.must(os.Chtimes(p.host("a"), time.Unix(1, 0), time.Unix(1, 0)))
	p.same(paths(p.between(before, p.take())), "a")
}

func TestDiff(t *testing.T) {
	p := newProject(t, files{"a": "1\n2\n", "b": "\x00"})
	changes := p.during(files{"a": "1\n3\n", "b": "gone", "c": "", "d": strings.Repeat("line\n", 100_000)})
	p.same(p.Diff(t.Context(), changes[0]), "@@ -1,2 +1,2 @@\n 1\n-2\n+3\n")
	p.same(p.Diff(t.Context(), changes[1]), "A binary file was deleted.")
	p.same(p.Diff(t.Context(), changes[2]), "An empty file was created.")
	if diff := p.Diff(t.Context(), changes[3]); len(diff) > maxDiff+100 || !strings.HasSuffix(diff, "not shown\n") {
		t.Errorf("%d bytes", len(diff))
	}
}

func TestManyScatteredChangesStayApart(t *testing.T) {
	var before, after []byte
	for i := range 10_000 {
		before = fmt.Appendln(before, i)
		after = fmt.Appendf(after, "%d%s\n", i, map[bool]string{true: "!"}[i%25 == 0])
	}
	if removed := strings.Count(unified(before, after), "\n-"); removed != 400 {
		t.Errorf("the diff removes %d lines", removed)
	}
}

func TestPrune(t *testing.T) {
	p := newProject(t, files{"a": "0", "b": "1"})
	old := p.during(files{"a": "2"})
	refs, err := filepath.Glob(p.path(refsDir + "/*"))
	p.must(err)
	for _, ref := range refs {
		p.must(os.Chtimes(ref, time.Unix(1, 0), time.Unix(1, 0)))
	}
	recent := p.during(files{"b": "3"})
	p.must(Open(p.dir, p.workspace).Prune(t.Context(), time.Hour))
	p.revert(recent, false)
	p.same(p.disk(), files{"a": "2", "b": "1"})

	p.must(Open(p.dir, p.workspace).Prune(t.Context(), -time.Hour))
	recent = p.during(files{"b": "4"})
	if _, _, err := p.Revert(t.Context(), append(old, recent...), true); !errors.Is(err, ErrPruned) {
		t.Fatal(err)
	}
	p.same(p.disk(), files{"a": "2", "b": "4"})
	p.revert(recent, false) // what was pruned under the cache has been saved again
	p.same(p.disk()["b"], "1")
}

func TestAStoreInTheWorkspaceLeavesItselfOut(t *testing.T) {
	p := newProject(t, nil)
	p.Store = Open(p.host("data/store"), p.workspace)
	p.same(paths(p.during(files{"a": "1"})), "a")
}

func TestStoresShareAFolder(t *testing.T) {
	p := newProject(t, files{"a": "1", "d/b": "2"})
	ids := make([]string, 8)
	var all sync.WaitGroup
	for i := range ids {
		store := []*Store{p.Store, Open(p.dir, p.workspace)}[i%2]
		all.Go(func() {
			var err error
			if ids[i], err = store.Take(t.Context()); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	p.same(slices.Compact(ids), []string{p.take()})
}

func TestAnyHistoryGoesBackAndForth(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	p := newProject(t, nil)
	for range 40 {
		before := p.disk()
		var changes []Change
		for range 1 + random.IntN(4) {
			name := []string{"a", "b", "a/a", "a/b", "b/a/a", "a.b"}[random.IntN(6)]
			id := p.take()
			for dir := filepath.Dir(name); dir != "."; dir = filepath.Dir(dir) {
				if p.disk()[dir] != "" {
					p.set(files{dir: "gone"})
				}
			}
			p.set(files{name: "gone"})
			p.set(files{name: []string{"gone", "-> nowhere", "1\n", "1\n2\n"}[random.IntN(4)]})
			changes = append(changes, p.between(id, p.take())...)
		}
		after := p.disk()
		done, _ := p.revert(changes, false)
		p.same(p.disk(), before)
		p.revert(done, false)
		p.same(p.disk(), after)
	}
}

func BenchmarkTakeAfterOneEdit(b *testing.B) {
	p := newProject(b, files{".gitignore": "*.o\nbuild/\n"})
	for i := range 10_000 {
		p.set(files{fmt.Sprintf("%d/%d/%d.go", i%30, i%1000, i): strings.Repeat(fmt.Sprintln(i), 200)})
	}
	p.take()
	p.take()
	for i := 0; b.Loop(); i++ {
		p.set(files{"0/0/0.go": fmt.Sprint(i)})
		p.take()
	}
}
