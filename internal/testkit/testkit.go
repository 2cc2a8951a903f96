// Package testkit gives tests the real programs that they run against.
package testkit

import (
	"os"
	"os/exec"
	"testing"
)

// Need returns the path of the first of these programs that is installed.
func Need(t testing.TB, programs ...string) string {
	t.Helper()
	for _, program := range programs {
		if path, err := exec.LookPath(program); err == nil {
			return path
		}
	}
	Missing(t, programs[0]+" is not installed")
	return ""
}

// Missing skips the test, or fails it in CI, where nothing may be missing.
func Missing(t testing.TB, reason string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatal(reason)
	}
	t.Skip(reason)
}
