package testkit

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/gofrs/flock"
)

// NodeModules returns the folder of the packages that .ci/node/package.json
// pins.
func NodeModules(t testing.TB) string {
	t.Helper()
	return NodeModulesOf(t, ".ci/node")
}

// NodeModulesOf returns the packages that a folder of the repository pins. It
// installs them when they are missing or the pins have changed.
func NodeModulesOf(t testing.TB, project string) string {
	t.Helper()
	if exec.Command(Need(t, "node"), "-e", "process.exit(+(parseInt(process.versions.node) < 26))").Run() != nil {
		Missing(t, "Node.js is older than 26")
	}
	modules := filepath.Join(repository(t), project, "node_modules")
	pins, err := os.ReadFile(filepath.Join(modules, "..", "package.json"))
	if err == nil {
		err = os.MkdirAll(modules, 0o755)
	}
	// Each package's tests are a process of their own. npm leaves dot files alone.
	lock, stamp := flock.New(filepath.Join(modules, ".lock")), filepath.Join(modules, ".installed")
	if err == nil {
		err = lock.Lock()
	}
	if err != nil {
		t.Fatal(err)
	}
	defer lock.Close()
	if installed, _ := os.ReadFile(stamp); bytes.Equal(installed, pins) {
		return modules
	}
	install := exec.Command(Need(t, "npm"), "install", "--no-package-lock", "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund")
	install.Dir = filepath.Dir(modules)
	if output, err := install.CombinedOutput(); err != nil {
		Missing(t, "npm install failed in "+project+":\n"+string(output))
	}
	if err := os.WriteFile(stamp, pins, 0o644); err != nil {
		t.Fatal(err)
	}
	return modules
}

// startedIn is taken before any test can change the current folder.
var startedIn, _ = os.Getwd()

func repository(t testing.TB) string {
	for dir := startedIn; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	t.Fatal("the tests must run inside the repository")
	return ""
}
