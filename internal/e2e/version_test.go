package e2e

import (
	"runtime"
	"testing"

	"deepagent/internal/testkit/expect"
)

func TestVersionNeedsNoSettingsOrArguments(t *testing.T) {
	s := prepare(t, setup{files: files{"deepagent.toml": "not TOML"}})
	for _, args := range [][]string{{"--version"}, {"user", "add", "--version"}} {
		got := s.command("", args...)
		expect.Same(t, outcome{got.code, "", got.err}, outcome{})
		expect.Has(t, got.out, "deepagent ", runtime.GOOS+"/"+runtime.GOARCH)
	}
}

func TestHelpShowsSwitchesPlainly(t *testing.T) {
	help := prepare(t, setup{}).command("", "run", "--help").out
	expect.Has(t, help, "Run one turn", "--yes ")
	expect.Lacks(t, help, "true|false")
}
