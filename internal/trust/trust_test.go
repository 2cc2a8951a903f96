package trust

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"deepagent/internal/config"
	"deepagent/internal/testkit"
	"deepagent/internal/testkit/expect"
)

type files = map[string]string

const starter = "[mcp.servers.repo]\ncommand = 'npx'\nargs = ['server', '${WORKSPACE}']\n"

// folder is a workspace with a data folder of its own.
type folder struct {
	testing.TB
	dir     string
	options config.Options
}

func newFolder(t testing.TB, contents files) *folder {
	f := &folder{TB: t, dir: config.RealPath(t.TempDir()), options: config.Options{Env: files{"HOME": config.RealPath(t.TempDir())}}}
	for name, text := range contents {
		f.write(name, text)
	}
	t.Chdir(f.dir)
	return f
}

func newClone(t testing.TB, contents files) *folder {
	f := newFolder(t, contents)
	f.git("init")
	f.git("add", "-f", ".")
	return f
}

func (f *folder) path(name string) string { return filepath.Join(f.dir, name) }

func (f *folder) write(name, text string) {
	f.Helper()
	expect.NoError(f, os.MkdirAll(filepath.Dir(f.path(name)), 0o755))
	expect.NoError(f, os.WriteFile(f.path(name), []byte(text), 0o644))
}

func (f *folder) git(args ...string) {
	f.Helper()
	git := exec.Command(testkit.Need(f, "git"), append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
	git.Dir, git.Env = f.dir, []string{"HOME=" + f.options.Env["HOME"], "PATH=" + os.Getenv("PATH")}
	if out, err := git.CombinedOutput(); err != nil {
		f.Fatalf("git %v: %v\n%s", args, err, out)
	}
}

// start does what a server does: it loads, makes the data folder, and draws a page.
func (f *folder) start() *Keeper {
	f.Helper()
	k := Open(f.options, []byte(starter))
	expect.NoError(f, os.MkdirAll(k.Load().DataDir, 0o700))
	k.Held()
	return k
}

func (f *folder) during(k *Keeper, command func()) {
	f.Helper()
	done, err := k.Command(f.dir)
	expect.NoError(f, err)
	command()
	done()
}

func only(t testing.TB, holds []Hold) Hold {
	t.Helper()
	if len(holds) != 1 {
		t.Fatalf("want one hold, got %+v", holds)
	}
	return holds[0]
}

func BenchmarkKeeper(b *testing.B) {
	f := newClone(b, files{"deepagent.toml": hostile, ".opencode.json": hostileProject, "prompt.md": "Help."})
	k := f.start()
	b.Run("Held while held", func(b *testing.B) {
		for b.Loop() {
			k.Held()
		}
	})
	expect.NoError(b, k.TrustAll())
	b.Run("Held", func(b *testing.B) {
		for b.Loop() {
			k.Held()
		}
	})
	b.Run("Command", func(b *testing.B) {
		for b.Loop() {
			f.during(k, func() {})
		}
	})
}
