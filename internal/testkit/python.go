package testkit

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gofrs/flock"
)

var pythonPins = []string{"deepagents==0.7.59", "langgraph-sdk==0.4.17"}

// cacheDir is taken before any test can change the home folder.
var cacheDir, _ = os.UserCacheDir()

// Python returns an interpreter that has the pinned clients, which it installs
// in the user's cache folder on first use.
func Python(t testing.TB) string {
	t.Helper()
	system, dir := Need(t, "python3"), filepath.Join(cacheDir, "deepagent-ci", strings.Join(pythonPins, ","))
	lock, python, stamp := flock.New(dir+".lock"), filepath.Join(dir, "bin", "python"), filepath.Join(dir, "installed")
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil || lock.Lock() != nil {
		t.Fatal("cannot write to", filepath.Dir(dir))
	}
	defer lock.Close()
	if _, err := os.Stat(stamp); err == nil {
		return python
	}
	for _, command := range [][]string{{system, "-m", "venv", "--clear", dir}, append([]string{python, "-m", "pip", "install", "--quiet", "--no-compile"}, pythonPins...)} {
		if output, err := exec.Command(command[0], command[1:]...).CombinedOutput(); err != nil {
			Missing(t, "cannot install the Python clients, which need Python 3.14 or later with venv:\n"+string(output))
		}
	}
	if err := os.WriteFile(stamp, nil, 0o644); err != nil {
		t.Fatal(err)
	}
	return python
}
