package config

import (
	"bytes"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"deepagent/internal/testkit/expect"
)

type (
	files = map[string]string
	env   = map[string]string
)

// project is a folder of files with a home folder of its own.
type project struct{ dir, home string }

func newProject(t testing.TB, contents files) project {
	p := project{RealPath(t.TempDir()), RealPath(t.TempDir())}
	for name, text := range contents {
		write(t, p.path(name), text)
	}
	t.Chdir(p.dir)
	return p
}

func (p project) path(name string) string { return filepath.Join(p.dir, name) }

func (p project) load(variables env) *Config {
	return Load(Options{Env: merged(env{"HOME": p.home}, variables)})
}

func write(t testing.TB, path, text string) {
	t.Helper()
	expect.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	expect.NoError(t, os.WriteFile(path, []byte(text), 0o644))
}

func clean(t testing.TB, c *Config) *Config {
	t.Helper()
	if len(c.Problems) > 0 {
		t.Fatalf("unexpected problems: %v", c.Problems)
	}
	return c
}

func load(t testing.TB, toml string, variables env) *Config {
	return newProject(t, files{"deepagent.toml": toml}).load(variables)
}

// hasProblems compares with lines of the form "error file:line part of the message".
func hasProblems(t *testing.T, c *Config, want ...string) {
	t.Helper()
	if len(c.Problems) != len(want) {
		t.Fatalf("got %d problems, want %d:\n%v", len(c.Problems), len(want), c.Problems)
	}
	for i, problem := range c.Problems {
		parts := strings.SplitN(want[i], " ", 3)
		where := fmt.Sprintf("%s:%d", filepath.Base(problem.File), problem.Line)
		if problem.Warning != (parts[0] == "warning") || where != parts[1] || !strings.Contains(problem.Message, parts[2]) {
			t.Errorf("got %v (warning: %v), want %s", problem, problem.Warning, want[i])
		}
	}
}

func TestDefaults(t *testing.T) {
	p := newProject(t, nil)
	c := clean(t, p.load(nil))
	expect.Same(t, c.Found, false)
	expect.Same(t, c.Workspace, p.dir)
	expect.Same(t, c.Agent.Model, Model{Provider: "ollama", API: Ollama, BaseURL: "http://127.0.0.1:11434", Name: "gpt-oss:20b", Reasoning: "medium", MaxRetries: 4})
	expect.Same(t, []any{c.Agent.RecursionLimit, c.Agent.ToolTimeout, c.AsyncPoll}, []any{100, 2 * time.Minute, 5 * time.Second})
	expect.Same(t, c.Page, Page{Name: "deepagent", CollapseDelay: 3 * time.Second, ModelPicker: true, ReasoningPicker: true, StartupStatus: true})
	expect.Same(t, filepath.Dir(c.DataDir), filepath.Join(p.home, ".local", "share", "deepagent"))
	expect.Same(t, namesIn(p.home), nil)
	for _, name := range []string{"deepagent.toml", ".env", "chainlit.toml"} {
		expect.Same(t, slices.Contains(c.Files, p.path(name)), true)
	}
}

func TestEveryFaultIsReportedWithItsLine(t *testing.T) {
	c := load(t, `[model]
provider = "olama"
tempreature = 1
top_p = 2
max_tokens = "many"

[agent]
skills = "skills"
mcp_servers = [
  "repo",
  "rpo",
]

[mcp.servers.repo]
transport = "stdio"

[mcp.servers."my.docs"]
url = "ftp://host"

[[subagents]]
name = "a"
system_prompt_file = "missing.md"

[[subagents]]
name = "a"
description = "d"
system_prompt = "p"
skills = ["nowhere"]

[[async_subagents]]
name = "b"
description = "d"
graph_id = "supervisr"
model = "m"

[chainlit]
commands = [
  { name = "ask", description = "d", target = "subagent", value = "nobody" },
  { name = "two words", description = "d", target = "promt", value = "v" },
]
starters = [{ label = "l", message = "m", command = "/asks" }]

[sever]
x = 1
`, nil)
	hasProblems(t, c,
		`error deepagent.toml:2 model.provider cannot be "olama"; did you mean "ollama"?`,
		`warning deepagent.toml:3 did you mean "temperature"?`,
		`error deepagent.toml:4 model.top_p must be at most 1`,
		`error deepagent.toml:5 must be a number`,
		`error deepagent.toml:8 must be a list`,
		`error deepagent.toml:11 did you mean "repo"?`,
		`error deepagent.toml:14 mcp.servers.repo.command is required`,
		`error deepagent.toml:18 mcp.servers."my.docs".url must be an address`,
		`error deepagent.toml:20 subagents[0].description is required`,
		`error deepagent.toml:22 missing.md`,
		`error deepagent.toml:25 line 21 already uses`,
		`warning deepagent.toml:28 not a folder`,
		`error deepagent.toml:33 did you mean "supervisor"?`,
		`error deepagent.toml:34 not for an async subagent`,
		`error deepagent.toml:38 "nobody"`,
		`error deepagent.toml:39 did you mean "prompt"?`,
		`error deepagent.toml:39 one word`,
		`warning deepagent.toml:41 did you mean "ask"?`,
		`warning deepagent.toml:43 did you mean "server"?`)
	expect.Same(t, c.Problems[0].Key, "model.provider")
	expect.Same(t, strings.HasPrefix(c.Err().Error(), c.Path+":2: model.provider"), true)
	expect.Same(t, strings.Contains(c.Err().Error(), "tempreature"), false)
}

func TestUnreadableFiles(t *testing.T) {
	hasProblems(t, load(t, "[model]\n\n[[subagents]\n", nil), "error deepagent.toml:3 invalid TOML")
	hasProblems(t, load(t, "[model]\nname = 'a'\nname = 'b'\n", nil), "error deepagent.toml:3 name")
	hasProblems(t, load(t, "[model]\nname =\u00a0'a'", nil), "error deepagent.toml:2 no-break space")
	hasProblems(t, load(t, strings.Repeat("[[a]]\n", 6000), nil), "error deepagent.toml:5000 limit")
	hasProblems(t, load(t, strings.Repeat("a.", 100_000)+"a = 1", nil), "error deepagent.toml:1 limit")
	hasProblems(t, load(t, "# caf\xe9\n", nil), "error deepagent.toml:0 UTF-8")
	hasProblems(t, load(t, strings.Repeat("#", maxFileBytes+1), nil), "error deepagent.toml:0 1 MB")
	hasProblems(t, load(t, "", env{"DEEPAGENT_CONFIG": "other.toml"}), "error other.toml:0 does not exist")
}

func TestSavedFormsLoadAlike(t *testing.T) {
	const text = "[agent]\nsystem_prompt = '''\nÜber\nzwei'''\n"
	crlf := strings.ReplaceAll(text, "\n", "\r\n")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	expect.NoError(t, err)
	for _, form := range []string{text, crlf, "\ufeff" + crlf, utf16} {
		expect.Same(t, clean(t, load(t, form, nil)).Agent.SystemPrompt, "Über\nzwei")
	}
}

func TestPathsStartAtTheConfig(t *testing.T) {
	p := newProject(t, files{
		".env":       "DEEPAGENT_CONFIG=conf/a.toml",
		"conf/.env":  "DEEPAGENT_MODEL_NAME=beside",
		"conf/p.md":  "\ufeff Be brief.\r\n",
		"conf/s/x":   "",
		"work/own/x": "",
		"conf/a.toml": `[agent]
system_prompt_file = "p.md"
skills = ["s", "/workspace/own/"]
[mcp.servers.a]
command = "x"
cwd = "s"`,
	})
	c := clean(t, Load(Options{Workspace: "work", DataDir: "data"}))
	expect.Same(t, c.Agent.Skills, []string{p.path("conf/s"), p.path("work/own")})
	expect.Same(t, []string{c.Agent.SystemPrompt, c.Model.Name, c.MCP["a"].Dir, c.DataDir}, []string{"Be brief.", "beside", p.path("conf/s"), p.path("data")})
	expect.Same(t, slices.Contains(c.Files, p.path("conf/p.md")), true)
	expect.Same(t, p.load(nil).Workspace, p.path("conf"))
}

func TestWorkspaceNeverHoldsTheDataFolder(t *testing.T) {
	p := newProject(t, nil)
	hasProblems(t, p.load(env{"HOME": p.dir}), "error --workspace:0 contains the data folder")
	link := filepath.Join(p.home, "link")
	expect.NoError(t, os.Symlink(p.dir, link))
	hasProblems(t, Load(Options{DataDir: filepath.Join(link, "not", "yet")}), "error --workspace:0 contains the data folder")
	expect.Same(t, Load(Options{Workspace: link, Env: env{"HOME": p.home}}).DataDir, p.load(nil).DataDir)
}

func TestSubagents(t *testing.T) {
	const toml = `[model]
name = "big"
[[subagents]]
name = "plain"
description = "d"
system_prompt = "p"
[[subagents]]
name = "small"
description = "d"
system_prompt = "p"
model = "tiny"
tools = []
[[subagents]]
name = "local"
description = "d"
graph_id = "researcher"
[[async_subagents]]
name = "remote"
description = "d"
graph_id = "anything"
url = "host:9/"
headers = { Authorization = "Bearer ${TOKEN}" }
`
	c := clean(t, load(t, toml, env{"TOKEN": "t0ken"}))
	expect.Same(t, c.Subagents[0], Subagent{Name: "plain", Description: "d", SystemPrompt: "p"})
	expect.Same(t, []any{c.Subagents[1].Model.Name, c.Subagents[1].Model.BaseURL, c.Subagents[1].Tools}, []any{"tiny", c.Model.BaseURL, []string{}})
	expect.Same(t, c.AsyncSubagents, []AsyncSubagent{
		{"remote", "d", "anything", "http://host:9", map[string]string{"Authorization": "Bearer t0ken"}},
		{"local", "d", "async-researcher", "", nil},
	})

	c = load(t, toml, env{"CHAINLIT_ASYNC_SUBAGENT_URL": "http://other/", "CHAINLIT_ASYNC_TASK_POLL_SECONDS": "0.5"})
	hasProblems(t, c, "warning deepagent.toml:22 ${TOKEN}")
	expect.Same(t, c.AsyncSubagents, []AsyncSubagent{{"local", "d", "researcher", "http://other", nil}})
	expect.Same(t, c.AsyncPoll, 500*time.Millisecond)
}

func TestMCPServers(t *testing.T) {
	c := load(t, `[mcp.servers]
a = { command = "run", args = ["${WORKSPACE}/x", "$HOME", "$${KEPT}", "${NONE:-else}", 3000], env = { K = "${TOKEN}", H = "${HOME}" } }
b = { transport = "Streamable-HTTP", url = "http://h/mcp/", headers = { X-Api-Key = "written-in-the-file", Accept = "application/json" } }
c = { url = "wss://h/${NONE}" }
d = { transport = "streamable_http", url = "h/mcp" }
e = { url = "http://h/sse" }
`, env{"TOKEN": "from-a-variable"})
	hasProblems(t, c, "warning deepagent.toml:4 ${NONE}")
	expect.Same(t, c.MCP["a"].Args, []string{c.Workspace + "/x", "$HOME", "${KEPT}", "else", "3000"})
	var transports []string
	for _, name := range slices.Sorted(maps.Keys(c.MCP)) {
		transports = append(transports, c.MCP[name].Transport)
		expect.Same(t, c.MCP[name].Off != "", name == "c")
	}
	expect.Same(t, transports, []string{"stdio", "http", "websocket", "http", "sse"})
	expect.Same(t, c.MCP["b"].URL, "http://h/mcp/")
	expect.Same(t, c.Secrets, []string{"from-a-variable", "written-in-the-file"})
}

func TestPageFileOnlyWarns(t *testing.T) {
	p := newProject(t, files{"logo.svg": "<svg/>", "chainlit.toml": "[steps]\nauto_collapse_delay_seconds = 0\n[app]\nname = 'Mine'\nlogo = 'logo.svg'\naccent = '#F80'"})
	expect.Same(t, clean(t, p.load(nil)).Page, Page{"Mine", p.path("logo.svg"), "#ff8800", 0, true, true, true})
	for _, text := range []string{"[steps", "steps.auto_collapse_delay_seconds = -1", "app.accent = 'red;x'", "app.logo = 'chainlit.toml'"} {
		write(t, p.path("chainlit.toml"), text)
		c := p.load(nil)
		hasProblems(t, c, "warning chainlit.toml:1 the default applies")
		expect.Same(t, c.Page, Page{"deepagent", "", "", 3 * time.Second, true, true, true})
	}
}

func TestServerTable(t *testing.T) {
	c := clean(t, load(t, "[server]\npublic_url = 'https://a.example/chat/'\nallowed_origins = ['HTTPS://B.example:443/']\ntrusted_proxies = ['10.0.0.0/8', '::1']", nil))
	expect.Same(t, c.Server, Server{"https://a.example/chat", []string{"https://b.example"}, []string{"10.0.0.0/8", "::1"}, false})
	hasProblems(t, load(t, "[server]\npublic_url = 'a.example'\nallowed_origins = ['*']\ntrusted_proxies = ['nginx']", nil),
		"error deepagent.toml:2 https://", "error deepagent.toml:3 one site", "error deepagent.toml:4 nginx")
}

func TestNearest(t *testing.T) {
	options := []string{"ls", "read_file", "write_file", "write_todos", "grep", "glob"}
	for word, want := range map[string]string{
		"ReadFile": "read_file", "raed_file": "read_file", "read": "read_file", "functions.grep": "grep", "gerp": "grep",
		"write_todo": "write_todos", "execute": "", "": "", "cd": "",
	} {
		expect.Same(t, Nearest(word, options), want)
	}
}

var update = flag.Bool("update", false, "rewrite docs/deepagent.schema.json")

func TestPublishedSchemaIsCurrent(t *testing.T) {
	const path = "../../docs/deepagent.schema.json"
	if *update {
		write(t, path, string(Schema()))
	}
	if published, err := ReadText(path); err != nil || !bytes.Equal([]byte(published), Schema()) {
		t.Fatal("run: go test ./internal/config -update")
	}
}

func FuzzParse(f *testing.F) {
	f.Add("[model]\nname = 'x' # c\n[[subagents]]\nskills = [[1], {a.b = 2}]")
	f.Add("model = { api_key = 'k', profiles.a = {} }")
	f.Fuzz(func(t *testing.T, text string) {
		doc, _, _ := parseDocument("f", text)
		var problems report
		binder{doc, &problems}.into(&configFile{})
		for _, problem := range problems.problems {
			if problem.Line < 1 || problem.Line > strings.Count(text, "\n")+1 {
				t.Fatalf("no such line: %v", problem)
			}
		}
	})
}

func TestRealPath(t *testing.T) {
	p := newProject(t, files{"a/b/file": ""})
	for link, target := range map[string]string{"deep": "a/b", "dangling": "deep/../new", "loop": "loop"} {
		expect.NoError(t, os.Symlink(target, p.path(link)))
	}
	for path, want := range map[string]string{"deep/file": "a/b/file", "deep/../x/y/": "a/x/y", "dangling/z": "a/new/z", "loop/x": "loop/x"} {
		expect.Same(t, RealPath(p.dir+"/"+path), p.path(want))
	}
}
