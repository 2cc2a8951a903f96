package testkit

import (
	"os"
	"path/filepath"
	"testing"
)

// GoModule returns a new Go module named "sample" with these files, for a test that needs gopls.
func GoModule(t testing.TB, files map[string]string) string {
	t.Helper()
	Need(t, "gopls")
	dir := filepath.Join(t.TempDir(), "a módule") // which a URI has to escape
	put := func(name, content string) {
		name = filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	put("go.mod", "module sample\n\ngo 1.22\n")
	for name, content := range files {
		put(name, content)
	}
	return dir
}
