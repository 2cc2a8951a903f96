package config

import (
	"path/filepath"
	"testing"

	"deepagent/internal/testkit/expect"
)

func TestEveryFormOfARule(t *testing.T) {
	c := clean(t, load(t, `
[permissions]
"*" = "ask"
" write / docs/*.md " = "Allow"
"bash/rm *" = "deny"
allow = ["execute/rm *", "repo_*"]
webfetch = { "https://go.dev/*" = "allow" }
[permissions.execute]
"git *" = "allow"
`, nil))
	expect.Same(t, c.Permissions, env{
		"*": "ask", "write/docs/*.md": "allow", "execute/rm *": "deny", "repo_*": "allow",
		"web_fetch/https://go.dev/*": "allow", "execute/git *": "allow",
	})
}

func TestFaultsOfTheCodingSettings(t *testing.T) {
	hasProblems(t, load(t, `[permissions]
"execute/rm *" = "denny"
write = { "*" = false }
ls = ""
"/etc/*" = "deny"
execute = ["ls"]
[sandbox]
env = ["A=b"]
read = ["${UNSET}/x", ""]
[search]
engine = "searxng"
[agent]
mode = "pln"`, nil),
		`error deepagent.toml:2 did you mean "deny"`, "error deepagent.toml:3 must be text", "error deepagent.toml:4 is empty",
		"error deepagent.toml:5 must begin with a tool", "error deepagent.toml:6 choose from allow", "error deepagent.toml:8 only a variable's name",
		"warning deepagent.toml:9 it is ignored", "error deepagent.toml:9 is empty", "error deepagent.toml:10 required for searxng",
		`error deepagent.toml:13 did you mean "plan"`)
}

func TestSandboxAndLanguageServers(t *testing.T) {
	p := newProject(t, files{"deepagent.toml": `
sandbox = { read = ["~/data"], write = ["../out"], network = false, env = ["JAVA_HOME"] }
lsp.zig = { command = "~/zls", args = ["${WORKSPACE}"], extensions = ["zig", "*.ZON"] }
lsp.gopls.enabled = false`})
	c := clean(t, p.load(nil))
	expect.Same(t, c.Sandbox, Sandbox{Read: []string{filepath.Join(p.home, "data")}, Write: []string{p.path("../out")}, NoNetwork: true, Env: []string{"JAVA_HOME"}})
	expect.Same(t, c.Languages, map[string]LanguageServer{
		"zig":   {Command: filepath.Join(p.home, "zls"), Args: []string{p.dir}, Extensions: []string{".zig", ".zon"}},
		"gopls": {Off: true},
	})
}

func TestTheBraveKeyGoesOnlyToBrave(t *testing.T) {
	variables := env{"BRAVE_API_KEY": "brave-key"}
	expect.Same(t, clean(t, load(t, "", variables)).Search, Search{})
	expect.Same(t, clean(t, load(t, "search.engine = 'Brave'", variables)).Search, Search{"brave", braveURL, "brave-key"})
	expect.Same(t, clean(t, load(t, "search = { engine = 'brave', url = 'https://other.example' }", variables)).Search.APIKey, "")
	hasProblems(t, load(t, "search.engine = 'brave'", nil), "warning deepagent.toml:1 BRAVE_API_KEY is needed")
}

func TestModePrecedence(t *testing.T) {
	expect.Same(t, load(t, "", nil).Agent.Mode, "build")
	p := newProject(t, files{"deepagent.toml": "agent.mode = 'plan'"})
	variables := env{"HOME": p.home, "DEEPAGENT_MODE": "ASK"}
	expect.Same(t, []string{p.load(nil).Agent.Mode, p.load(variables).Agent.Mode, Load(Options{Mode: "build", Env: variables}).Agent.Mode}, []string{"plan", "ask", "build"})
	hasProblems(t, Load(Options{Mode: "yolo", Env: variables}), "error --mode:0 choose from build, plan, ask")
}

func TestClonesStayOutOfTheDataFolder(t *testing.T) {
	c := load(t, "", nil)
	expect.Same(t, filepath.Dir(c.ClonesDir), filepath.Dir(c.DataDir))
	p := newProject(t, files{"deepagent.toml": "server.clones_dir = '~/data/clones'"})
	hasProblems(t, Load(Options{DataDir: "~/data", Env: env{"HOME": p.home}}), "error deepagent.toml:1 is in the data folder")
}
