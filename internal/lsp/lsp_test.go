package lsp

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"deepagent/internal/config"
	"deepagent/internal/testkit"
)

func manage(t *testing.T, dir string, configured map[string]config.LanguageServer) *Manager {
	m := NewManager(dir, configured)
	t.Cleanup(m.Close)
	return m
}

func write(t *testing.T, name, content string) string {
	t.Helper()
	if err := os.WriteFile(name, []byte(content), 0o755); err != nil {
		t.Fatal(err)
	}
	return name
}

func script(t *testing.T, dir, body string) string {
	if runtime.GOOS == "windows" {
		t.Skip("there are no shell scripts here")
	}
	return write(t, filepath.Join(dir, "server"), "#!/bin/sh\n"+body)
}

func TestAServerComesBackAfterACrashAndARest(t *testing.T) {
	dir, tools := testkit.GoModule(t, map[string]string{"a.go": "package a\n\nvar A = B\n", "b.go": "package a\n\nvar B = 1\n"}), t.TempDir()
	t.Setenv("SOME_TOKEN", "hidden")
	wrapper := script(t, tools, "env >'"+tools+"/env'; echo $$ >'"+tools+"/pid'; exec gopls")
	m := manage(t, dir, map[string]config.LanguageServer{"gopls": {Command: wrapper}})
	s := m.servers[0]
	finds := func() *session {
		t.Helper()
		if found, err := m.Definition(t.Context(), "a.go", Position{2, 8}); err != nil || !slices.Equal(found, []Location{{"b.go", 2}}) {
			t.Fatalf("found %v (%v)", found, err)
		}
		s.turn <- struct{}{}
		defer func() { <-s.turn }()
		return s.session
	}
	first := finds()
	if env, _ := os.ReadFile(tools + "/env"); !strings.Contains(string(env), "PATH=") || strings.Contains(string(env), "hidden") {
		t.Error("the server has the wrong variables")
	}
	text, _ := os.ReadFile(tools + "/pid")
	pid, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	if process, err := os.FindProcess(pid); pid <= 0 || err != nil || process.Kill() != nil {
		t.Fatalf("could not kill %d", pid)
	}
	<-first.process.Exited
	second := finds()
	s.idle.Reset(0)
	<-second.process.Exited
	third := finds()
	m.Close()
	<-third.process.Exited
	if _, err := m.Hover(t.Context(), "a.go", Position{}); err == nil || !strings.Contains(err.Error(), "shut down") {
		t.Errorf("after Close: %v", err)
	}
}

func TestABrokenServerSaysWhy(t *testing.T) {
	dir := t.TempDir()
	write(t, filepath.Join(dir, "a.zz"), "x")
	serving := func(command string) *Manager {
		return manage(t, dir, map[string]config.LanguageServer{"zz": {Command: command, Extensions: []string{".zz"}}})
	}
	for command, want := range map[string]string{
		script(t, t.TempDir(), "echo no licence >&2; exit 3"): "zz stopped (exit status 3) after printing: no licence.",
		script(t, dir, "exit 0"):                              "server is not installed outside the workspace",
		"no-such-server":                                      "no-such-server is not installed",
	} {
		if _, err := serving(command).Diagnostics(t.Context(), "a.zz"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := serving(script(t, t.TempDir(), "cat >/dev/null")).Diagnostics(ctx, "a.zz"); !errors.Is(err, ErrBusy) {
		t.Errorf("a silent server gave %v", err)
	}
}

func TestUsableNeedsCodeAndAServerFromOutside(t *testing.T) {
	dir, tools := t.TempDir(), t.TempDir()
	for _, folder := range []string{dir, tools} {
		if err := os.Rename(script(t, folder, ""), filepath.Join(folder, "gopls")); err != nil {
			t.Fatal(err)
		}
	}
	usable := func(path string, configured map[string]config.LanguageServer) bool {
		t.Setenv("PATH", path)
		return manage(t, dir, configured).Usable()
	}
	if usable(tools, nil) {
		t.Error("usable with no code")
	}
	write(t, filepath.Join(dir, "a.go"), "package a")
	if !usable(dir+":"+tools, nil) || usable(dir, nil) || usable(tools, map[string]config.LanguageServer{"gopls": {Off: true}}) {
		t.Error("only a server that is on and outside the folder counts")
	}
}
