package templates

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"deepagent/internal/testkit/expect"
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

// Until the script has loaded, a form without a method puts its fields, such as a
// password, in the address. Outside a dialog, method="dialog" sends nothing.
func TestNoFormFallsBackToItsAddress(t *testing.T) {
	for _, file := range expect.Must(filepath.Glob("*.templ")) {
		for _, form := range regexp.MustCompile(`<form.*`).FindAllString(string(expect.Must(os.ReadFile(file))), -1) {
			if !regexp.MustCompile(` (method|action|hx-get)=`).MatchString(form) {
				t.Errorf("%s: %s", file, form)
			}
		}
	}
}
