package templates

import (
	"io/fs"
	"path"
	"regexp"
	"strings"
	"testing"
)

// A module that a page loads by itself gets its own copy of whatever it imports
// from app.js, which is harmless only for the helpers of dom.js.
func TestNoModuleRunsTwice(t *testing.T) {
	l := newLinker()
	if err := l.add("app"); err != nil {
		t.Fatal(err)
	}
	if left := regexp.MustCompile(`(?m)^(import|export) .*|import\.meta`).Find(l.out.Bytes()); left != nil {
		t.Errorf("the linker does not know %s", left)
	}
	files, _ := fs.Glob(Static, "static/js/*.js")
	for _, file := range files {
		if l.added[strings.TrimSuffix(path.Base(file), ".js")] {
			continue
		}
		for _, match := range l.imports.FindAllStringSubmatch(string(concatenated(file)), -1) {
			if l.added[match[2]] && match[2] != "dom" {
				t.Errorf("%s imports %s, which is part of app.js", file, match[2])
			}
		}
	}
}
