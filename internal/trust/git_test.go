package trust

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"deepagent/internal/testkit/expect"
)

func TestTracked(t *testing.T) {
	for name, steps := range map[string][]string{
		"version 2": {"init", "add ."},
		"version 3": {"init", "add -N ."},
		"version 4": {"init", "add .", "update-index --index-version 4"},
		"SHA-256":   {"init --object-format=sha256", "add ."},
		"split":     {"init", "add .", "update-index --split-index", "add --chmod=+x ."},
		"sparse":    {"init", "add .", "commit -m a", "sparse-checkout set --sparse-index sub"},
		"worktree":  {"init", "add .", "commit -m a", "worktree add tree"},
	} {
		t.Run(name, func(t *testing.T) {
			long := "sub/" + strings.Repeat("a", 200)
			f := newFolder(t, files{"a.toml": "", long: "", "sub/b.toml": "", "sub/c.toml.example": "", "z/Upper": ""})
			for _, step := range steps {
				f.git(strings.Fields(step)...)
			}
			root := f.dir
			if name == "worktree" {
				root = f.path("tree")
			}
			for path, want := range map[string]bool{"a.toml": true, long: true, "sub/b.toml": true, "z/upper": true, "b.toml": false, "sub/c.toml": false} {
				if got := tracked(filepath.Join(root, path)); got != want {
					t.Errorf("tracked(%s) = %v", path, got)
				}
			}
		})
	}
}

func TestADamagedIndexCountsAsTracked(t *testing.T) {
	f := newClone(t, files{"a": "", "sub/b": ""})
	f.git("update-index", "--index-version", "4")
	index, err := os.ReadFile(".git/index")
	expect.NoError(t, err)
	random := rand.New(rand.NewPCG(3, 4))
	for range 2000 {
		cut := slices.Clone(index[:random.IntN(140)])
		expect.Same(t, lists(cut, "other"), true)
		if len(cut) > 12 {
			cut[12+random.IntN(len(cut)-12)] = byte(random.Uint32())
			expect.Same(t, lists(cut, "other"), true)
		}
	}
}
