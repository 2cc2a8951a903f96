package vfs

import "path/filepath"

// Within reports whether a host path lies in dir, and returns it relative to
// dir if so and unchanged if not. It compares names only: resolve links first.
func Within(dir, name string) (string, bool) {
	if rel, err := filepath.Rel(dir, name); err == nil && filepath.IsLocal(rel) {
		return rel, true
	}
	return name, false
}
