package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"deepagent/internal/cli"
	"deepagent/internal/testkit/expect"
)

type outcome struct {
	code     int
	out, err string
}

// command runs the command line in the server's surroundings. Input that
// starts with "tty:" is typed at a terminal.
func (s *server) command(input string, args ...string) outcome {
	var out, errs lockedBuffer
	typed, terminal := strings.CutPrefix(input, "tty:")
	shipped, _ := os.ReadFile("../../deepagent.toml")
	starter := fstest.MapFS{"deepagent.toml": {Data: shipped}, "skills/a/SKILL.md": {Data: []byte("a")}}
	code := cli.Main(args, &cli.Host{Context: s.t.Context(), In: strings.NewReader(typed), Out: &out, Err: &errs, Env: s.env, Terminal: terminal, Starter: starter})
	return outcome{code, out.String(), errs.String()}
}

// lockedBuffer takes the log too, which later tests' goroutines may write to.
type lockedBuffer struct {
	sync.Mutex
	buffer bytes.Buffer
}

func (b *lockedBuffer) Write(data []byte) (int, error) {
	b.Lock()
	defer b.Unlock()
	return b.buffer.Write(data)
}

func (b *lockedBuffer) String() string {
	b.Lock()
	defer b.Unlock()
	return b.buffer.String()
}

// writer is a model that writes the file which the user's last message names.
func writer(body string) string {
	var sent struct {
		Messages []struct{ Role, Content string }
	}
	_ = json.Unmarshal([]byte(body), &sent)
	last := sent.Messages[len(sent.Messages)-1]
	switch name, asked := strings.CutPrefix(last.Content, "write "); {
	case last.Content == "Read the file notes.txt.":
		return `"tool_calls":[{"function":{"name":"read_file","arguments":{"file_path":"notes.txt"}}}]`
	case asked:
		return fmt.Sprintf(`"tool_calls":[{"function":{"name":"write_file","arguments":{"file_path":%q,"content":"made"}}}]`, name)
	}
	return fmt.Sprintf(`"content":%q`, fmt.Sprint(len(sent.Messages), " messages; last: ", last.Content))
}

func TestRun(t *testing.T) {
	s := start(t, setup{files: files{"deepagent.toml": "[model]\nname = \"tiny\"\nbase_url = \"" + fakeOllama(t, nil, writer) + "\""}})
	expect.Same(t, s.command("piped", "run", "--thread", "t", "typed"), outcome{0, "2 messages; last: typed\n\npiped\n", ""})
	expect.Has(t, s.command("", "run", "--thread", "t", "--json", "again").out, `"thread":"t"`, `"status":"done"`, "4 messages; last: again")
	expect.Has(t, s.get("/chat/t").body, "last: again")

	expect.Has(t, s.command("", "run", "write a.txt").err, "refused write_file", "--yes")
	expect.Has(t, s.command("tty:too soon\n", "run", "write a.txt").out, "too soon")
	expect.Same(t, s.read("a.txt"), "")
	expect.Has(t, s.command("tty:y\n", "run", "write a.txt").err, "+made", "✓ write_file a.txt")
	s.command("", "run", "--yes", "write b.txt")
	s.command("", "run", "--yes", "write .env")
	expect.Same(t, s.read("a.txt")+" "+s.read("b.txt")+" "+s.read(".env"), "made made ")

	expect.Has(t, s.command(strings.Repeat("x", 1<<20+1), "run").err, "limit of 1 MB")
	s.env["DEEPAGENT_MODEL_BASE_URL"] = deadAddress()
	failed := s.command("", "run", "--thread", "t", "into the void")
	expect.Same(t, failed.code, 1)
	expect.Has(t, failed.err, s.env["DEEPAGENT_MODEL_BASE_URL"], "kept in thread t")
}

func TestCheck(t *testing.T) {
	s := prepare(t, setup{files: files{"deepagent.toml": "[model]\nname = \"tiny\"\nbase_url = \"" + fakeOllama(t, nil, writer) + "\"\ntemprature = 1\n" + filesystemServer(t)}})
	got := s.command("", "check")
	expect.Same(t, got.code, 0)
	expect.Has(t, got.out, "deepagent.toml:4: warning", "SQLite opens", "context window of 16384 tokens", "tiny calls tools", "repo has 14 tools")

	s.write("deepagent.toml", "[model]\nprovider = \"olama\"\n\n[agent]\nmcp_servers = [\"nowhere\"]")
	for _, args := range [][]string{{"check"}, {"serve", "--no-browser", "--port", "0"}} {
		got = s.command("", args...)
		expect.Same(t, got.code, 1)
		expect.Has(t, got.out+got.err, "deepagent.toml:2:", "olama", "deepagent.toml:5:", "nowhere")
	}
}

func TestStartUpFailuresSayWhatToDo(t *testing.T) {
	s := start(t, setup{script: echo})
	serve := func(args ...string) string {
		return s.command("", append([]string{"--no-browser", "--port", "0"}, args...)...).err
	}
	expect.Has(t, serve("--port", fmt.Sprint(s.port)), "is in use", "--port")
	expect.Has(t, serve(), "already serving", "--data-dir")
	expect.Has(t, serve("--config", filepath.Join(s.dir, "typo.toml")), "typo.toml")

	s.env["DATABASE_URL"] = "postgresql://u:hunter2hunter2@" + strings.TrimPrefix(deadAddress(), "http://") + "/db"
	expect.Has(t, serve(), "cannot connect to PostgreSQL")
	expect.Lacks(t, serve(), "hunter2")

	s.env["CHAINLIT_AUTH_USERNAME"], s.env["CHAINLIT_AUTH_PASSWORD"] = "admin", "change-me"
	expect.Has(t, serve(), "CHAINLIT_AUTH_SECRET")
	s.env["CHAINLIT_AUTH_SECRET"] = "a-secret-for-the-tests-alone"
	expect.Has(t, serve("--host", "0.0.0.0"), "sample value")
}

func TestInitOverwritesNothing(t *testing.T) {
	s := prepare(t, setup{files: files{"deepagent.toml": "# mine"}})
	t.Chdir(s.dir)
	expect.Has(t, s.command("", "init").out, "kept    deepagent.toml", "created skills/a/SKILL.md")
	expect.Same(t, s.read("deepagent.toml")+s.read("skills/a/SKILL.md"), "# minea")
}

func TestTheShippedSettingsLoadCleanly(t *testing.T) {
	s := prepare(t, setup{env: map[string]string{"DEEPAGENT_CONFIG": "../../deepagent.toml"}})
	got := s.command("", "check", "--offline")
	expect.Has(t, got.out, "code-review", "project-tour", "repo-researcher")
	expect.Lacks(t, got.out, "deepagent.toml:")
	_, err := os.Stat(filepath.Join(s.env["HOME"], ".local"))
	expect.Same(t, os.IsNotExist(err), true)
}

func TestUsersAndTokens(t *testing.T) {
	s := start(t, setup{script: echo})
	expect.Has(t, s.command("short\n", "user", "add", "one").err, "8 to")
	expect.Has(t, s.command("long enough\n", "user", "add", "one").out, "no administrator yet")
	s.command("long enough\r\n", "user", "add", "two", "--admin")
	expect.Same(t, s.command("", "user", "list").out, "one\ntwo\tadministrator\n")
	s.command("longer still", "user", "passwd", "two")
	expect.Same(t, s.signIn("", "two", "longer still").status, 303)

	status := func(secret string) int {
		return s.do("POST", "/agent/default", "{}", "Authorization", "Bearer "+secret).status
	}
	first, second := strings.TrimSpace(s.command("", "token", "create", "one").out), s.command("", "token", "create", "--label", "robot")
	expect.Same(t, status(first)+status(strings.TrimSpace(second.out)), 400+400)
	expect.Has(t, s.command("", "token", "list").out, "one", "robot")
	s.command("", "token", "revoke", regexp.MustCompile(`Token (\w+)`).FindStringSubmatch(second.err)[1])
	s.command("", "user", "remove", "one")
	expect.Same(t, status(first)+status(strings.TrimSpace(second.out)), 401+401)
}
