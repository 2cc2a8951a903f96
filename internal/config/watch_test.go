package config

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"deepagent/internal/testkit/expect"
)

func TestWatch(t *testing.T) {
	dir, elsewhere := t.TempDir(), t.TempDir()
	file, folder := filepath.Join(dir, "not", "yet", "a.toml"), filepath.Join(dir, "skills")
	seen := make(chan string, 100)
	paths := func() []string {
		all := []string{file, folder}
		for _, name := range namesIn(folder) {
			all = append(all, filepath.Join(folder, name, "SKILL.md"))
		}
		return all
	}
	expect.NoError(t, Watch(t.Context(), paths, func() {
		text, _ := ReadText(file)
		skill, _ := ReadText(filepath.Join(folder, "tea", "SKILL.md"))
		seen <- text + "|" + skill
	}))
	await := func(want string) {
		t.Helper()
		for deadline := time.After(20 * time.Second); ; {
			select {
			case got := <-seen:
				if got == want {
					return
				}
			case <-deadline:
				t.Fatalf("never saw %q", want)
			}
		}
	}

	write(t, file, "made")
	await("made|")
	for _, text := range []string{"renamed once", "renamed twice"} {
		write(t, file+"~", text)
		expect.NoError(t, os.Rename(file+"~", file))
		await(text + "|")
	}
	expect.NoError(t, os.RemoveAll(filepath.Join(dir, "not")))
	await("|")

	target := filepath.Join(elsewhere, "real.toml")
	write(t, target, "linked")
	expect.NoError(t, os.MkdirAll(filepath.Dir(file), 0o755))
	expect.NoError(t, os.Symlink(target, file))
	await("linked|")
	write(t, target, "x")
	await("x|")

	for _, text := range []string{"new", "edited", "edited again"} {
		write(t, filepath.Join(folder, "tea", "SKILL.md"), text)
		await("x|" + text)
	}
}
