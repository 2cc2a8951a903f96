package repo_test

import (
	"context"
	"go/build"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"deepagent/internal/repo"
	"deepagent/internal/testkit/expect"
)

func workspace(t *testing.T, files ...string) *repo.Folder {
	f := start(t)
	write(t, f.workspace, files...)
	return expect.Must(f.Folder(t.Context(), repo.Default))
}

func TestReadGivesTextOrAReason(t *testing.T) {
	folder := workspace(t, "plain", "é\n", "bom", "\uFEFFé\n", "utf16", "\xFF\xFE\xE9\x00\n\x00", "~", "é\n",
		"binary", "a\x00b", "huge", strings.Repeat("x", 4<<20+1), ".env", "A=1", ".git/config", "", "dir/a", "")
	outside := write(t, tempDir(t), "other", "")
	for link, target := range map[string]string{"out": outside, "alias": ".env", "inside": "plain"} {
		expect.NoError(t, os.Symlink(target, filepath.Join(folder.Dir, link)))
	}
	for _, name := range []string{"plain", "bom", "utf16", "~", "inside", "dir/../plain"} {
		if text, err := folder.Read(t.Context(), name); text != "é\n" {
			t.Errorf("%s: %q, %v", name, text, err)
		}
	}
	for name, want := range map[string]repo.Refusal{
		"binary": {Status: 415, Message: "binary"}, "huge": {Status: 413, Message: "4 MB"}, "absent": {Status: 404, Message: "does not exist"},
		".env": {Status: 403, Message: "passwords"}, "alias": {Status: 403, Message: "passwords"}, ".git/config": {Status: 403, Message: "credentials"},
		"../x": {Status: 400, Message: "inside"}, outside: {Status: 400, Message: "inside"}, "out/other": {Status: 400, Message: "outside"}, "dir": {Status: 400, Message: "folder"},
	} {
		_, err := folder.Read(t.Context(), name)
		refused(t, err, want.Status, want.Message)
	}
}

func outline(node *repo.Node) string {
	var children []string
	for _, child := range node.Children {
		children = append(children, outline(child))
	}
	switch {
	case node.Truncated:
		return node.Path + "…"
	case node.Type == repo.Dir:
		return node.Path + "(" + strings.Join(children, " ") + ")"
	}
	return node.Path
}

func TestTree(t *testing.T) {
	folder := workspace(t, "B.txt", "", "a.txt", "", "src/lib/x.go", "", ".git/HEAD", "", "node_modules/m/i.js", "")
	expect.NoError(t, os.Symlink("..", filepath.Join(folder.Dir, "src", "loop")))
	for depth, want := range []string{".(src(src/lib(src/lib/x.go) src/loop…) a.txt B.txt)", ".(src… a.txt B.txt)"} {
		if got := outline(expect.Must(folder.Tree(t.Context(), "", depth))); got != want {
			t.Errorf("depth %d: got %s, want %s", depth, got, want)
		}
	}
	if listed := expect.Must(folder.List(t.Context(), ".")); listed[0].Name != "node_modules" {
		t.Errorf("the page's tree starts with %s", listed[0].Name)
	}
	if listing := expect.Must(repo.Browse(folder.Dir)); len(listing.Entries) != 2 || listing.Entries[1].Path != filepath.Join(folder.Dir, "src") || *listing.Parent != filepath.Dir(folder.Dir) {
		t.Errorf("picker: %+v", listing)
	}
}

func TestAReplacedFolderIsOpenedAnew(t *testing.T) {
	f := start(t)
	expect.Must(f.Folder(t.Context(), repo.Default))
	expect.NoError(t, os.Rename(f.workspace, filepath.Join(tempDir(t), "moved")))
	_, err := f.Folder(t.Context(), repo.Default)
	refused(t, err, http.StatusNotFound, "is gone")
	write(t, f.workspace, "a", "new")
	if text := expect.Must(expect.Must(f.Folder(t.Context(), repo.Default)).Read(t.Context(), "a")); text != "new" {
		t.Errorf("read %q", text)
	}
}

// await returns every change up to the batch that holds the wanted one.
func await(t *testing.T, watcher *repo.Watcher, kind, path string) (seen []repo.Change) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	for !slices.Contains(seen, repo.Change{Type: kind, Path: path}) {
		changes, err := watcher.Next(ctx)
		if err != nil {
			t.Fatalf("%s was never %s; saw %v", path, kind, seen)
		}
		seen = append(seen, changes...)
	}
	return seen
}

func TestWatchingEverythingFollowsNewAndMovedFolders(t *testing.T) {
	folder := workspace(t, "a/b/old", "")
	watcher := expect.Must(folder.Watch())
	defer watcher.Close()
	watcher.All(t.Context())
	write(t, folder.Dir, "a/b/old", "changed")
	await(t, watcher, "modified", "a/b/old")
	write(t, folder.Dir, "new/deep/file", "")
	await(t, watcher, "added", "new/deep/file")
	expect.NoError(t, os.Rename(filepath.Join(folder.Dir, "a"), filepath.Join(folder.Dir, "z")))
	await(t, watcher, "added", "z/b/old")
	expect.NoError(t, os.Remove(filepath.Join(folder.Dir, "z/b/old")))
	await(t, watcher, "deleted", "z/b/old")
}

func TestWatchingSomeFoldersReportsOnlyThose(t *testing.T) {
	folder, outside := workspace(t, "shown/a", "", "closed/a", ""), tempDir(t)
	expect.NoError(t, os.Symlink(outside, filepath.Join(folder.Dir, "out")))
	watcher := expect.Must(folder.Watch())
	defer watcher.Close()
	watcher.Only([]string{"closed"})
	watcher.Only([]string{"shown", "out", outside, "absent"})
	write(t, outside, "b", "")
	write(t, folder.Dir, "closed/b", "", "shown/b", "")
	if seen := await(t, watcher, "added", "shown/b"); len(seen) != 1 {
		t.Errorf("saw %v", seen)
	}
}

// BenchmarkTree lists Go's own source.
func BenchmarkTree(b *testing.B) {
	f := start(b)
	service := repo.New(f.db, filepath.Join(build.Default.GOROOT, "src"), f.dataDir)
	defer service.Close()
	for name, depth := range map[string]int{"first level": 1, "whole": 0} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				expect.Must(expect.Must(service.Folder(b.Context(), repo.Default)).Tree(b.Context(), ".", depth))
			}
		})
	}
}
