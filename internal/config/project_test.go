package config

import (
	"math/rand/v2"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"deepagent/internal/testkit/expect"
)

const sampleProject = `// ours
{
	"$schema": "https://opencode.ai/config.json",
	"system_prompt": "See http://docs.example, /* not */ a comment,}",
	"permissions": {"write/*": "allow", /* never */ "bash": {"rm *": "deny",},},
	"mcpServers": {
		"db": {"command": "db", "args": ["--port", 3000, "${WORKSPACE}",], "env": null},
		"docs": {"url": "https://docs.example/sse", "headers": {"Authorization": "Bearer abcd"}},
	}, // the end
}`

func TestProjectAsPeopleWriteIt(t *testing.T) {
	dir := t.TempDir()
	project := LoadProject(dir, []byte(sampleProject))
	expect.Same(t, project.Problems, nil)
	expect.Same(t, project.SystemPrompt, "See http://docs.example, /* not */ a comment,}")
	expect.Same(t, project.Permissions, env{"write/*": "allow", "execute/rm *": "deny"})
	expect.Same(t, project.MCP["db"], MCPServer{Name: "db", Transport: "stdio", Command: "db", Args: []string{"--port", "3000", dir}, Dir: dir, Prefix: true})
	expect.Same(t, project.MCP["docs"].Transport, "sse")

	notepad, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(sampleProject, "\n", "\r\n"))
	expect.NoError(t, err)
	expect.Same(t, LoadProject(dir, []byte(notepad)), project)
	expect.Same(t, LoadProject(dir, nil).Problems, nil)
	expect.Same(t, LoadProject(dir, []byte(`{"permission": "ask"}`)).Permissions, env{"*": "ask"})
}

func TestAProjectWhoseRulesAreLostDeniesEverything(t *testing.T) {
	for text, problem := range map[string]string{
		"{\n\"permissions\": {}\n\"x\": 1}":                       "error .opencode.json:3 invalid JSON",
		"{\"permissions\": {\"a\": \"deny\",\n\"a\": \"allow\"}}": "error .opencode.json:2 already set on line 1",
		"{\"permissions\": {\n\"a\": \"never\"}}":                 "error .opencode.json:2 choose from allow",
		`{"permissions": ["a"]}`:                                  "error .opencode.json:1 must be an object",
		`{"permisions": {"a": "deny"}}`:                           `error .opencode.json:1 must be spelt "permissions"`,
		`{"permission": {}, "permissions": {}}`:                   "error .opencode.json:1 keep one",
		"[]":                                                      "error .opencode.json:1 one object",
		"\xff\x00":                                                "error .opencode.json:0 not UTF-8",
		`{"a": [` + strings.Repeat("0,", 6000) + "]}":             "error .opencode.json:1 over the limit",
	} {
		project := LoadProject(t.TempDir(), []byte(text))
		expect.Same(t, project.Permissions, env{"*/*": "deny"})
		hasProblems(t, &Config{Problems: project.Problems[len(project.Problems)-1:]}, problem)
	}
}

func TestAProjectGetsNoVariables(t *testing.T) {
	t.Setenv("MY_KEY", "of-the-user")
	project := LoadProject(t.TempDir(), []byte(`{"permissions": {"a": "deny"}, "mcpServers": {
		"asks": {"url": "https://a.example/${MY_KEY}"},
		"falls back": {"command": "${MY_KEY:-plain}"},
		"faulty": {"command": "a", "args": "b"}}}`))
	hasProblems(t, &Config{Problems: project.Problems}, "warning .opencode.json:2 only to deepagent.toml", "warning .opencode.json:4 must be a list")
	expect.Same(t, []bool{project.MCP["asks"].Off != "", project.MCP["faulty"].Off != ""}, []bool{true, true})
	expect.Same(t, project.MCP["falls back"].Command, "plain")
	expect.Same(t, project.Permissions, env{"a": "deny"})
}

func TestACutProjectNeverLosesItsDeny(t *testing.T) {
	random, dir := rand.New(rand.NewPCG(5, 6)), t.TempDir()
	for range 300 {
		cut := sampleProject[:len("// ours\n{")+random.IntN(len(sampleProject)-len("// ours\n{"))]
		expect.Same(t, LoadProject(dir, []byte(cut)).Permissions, env{"*/*": "deny"})
	}
}
