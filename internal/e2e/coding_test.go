package e2e

import (
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"testing"

	"deepagent/internal/llm"
	"deepagent/internal/testkit"
	"deepagent/internal/testkit/expect"
)

func needShell(t *testing.T) {
	if testkit.Need(t, "bash"); runtime.GOOS != "linux" {
		t.Skip("commands are confined on Linux only")
	}
}

// runs makes the user's message a command.
func runs(r request) reply { return does(call("execute", "command", r.User))(r) }

func offered(r request, name string) bool {
	return slices.ContainsFunc(r.Tools, func(t llm.Tool) bool { return t.Name == name })
}

func (s *server) git(args ...string) {
	command := exec.Command(testkit.Need(s.t, "git"), append([]string{"-c", "user.name=t", "-c", "user.email=t@example.invalid"}, args...)...)
	command.Dir = s.dir
	s.must(command.Run())
}

func TestFixAFailingTestInTheWorkbenchAndUndoIt(t *testing.T) {
	needShell(t)
	testkit.Need(t, "gopls")
	const source = "package sum\n\nfunc Add(a, b int) int { return a - b }\n"
	edit := func(from, to string) llm.Call {
		return call("edit_file", "file_path", "sum.go", "old_string", from, "new_string", to)
	}
	s := start(t, setup{
		files: files{"go.mod": "module sum\n\ngo 1.21\n", "sum.go": source,
			"sum_test.go": "package sum\n\nimport \"testing\"\n\nfunc TestAdd(t *testing.T) {\n\tif Add(1, 2) != 3 {\n\t\tt.Fatal(\"wrong sum\")\n\t}\n}\n"},
		env: realHome(t),
		script: does(call("execute", "command", "go test ./..."), call("read_file", "file_path", "sum.go"),
			edit("a - b", "a + c"), call("lsp_diagnostics", "file_path", "sum.go"), edit("a + c", "a + b"), call("execute", "command", "go test ./...")),
	})
	page := visit(t, s)
	page.open(s.url + "/?repo=default")
	page.until(`$('[data-path="sum_test.go"] > *')`)
	page.value(`$('[data-path="sum_test.go"] > *').click()`)
	page.sees("wrong sum")
	page.send("Fix the test.")
	page.sees("execute/go test *")
	page.click("Always allow")
	page.until(`$(".verdict") && $(".approval .added")?.innerText.includes("a + c")`)
	page.value(`$('.verdict [value="approve"]').click()`)
	page.until(`$(".approval .added")?.innerText.includes("a + b")`)
	page.click("Approve")
	page.idle(1)
	results := s.last().Results
	expect.Has(t, s.last().User, "sum_test.go")
	expect.Has(t, results[0], "wrong sum")
	expect.Has(t, results[3], "undefined: c")
	expect.Has(t, results[5], "ok")

	page.send("/snapshots")
	page.idle(2)
	expect.Has(t, page.text(), "“Fix the test.” changed sum.go", "+func Add(a, b int) int { return a + b }")
	s.write("sum.go", "// Mine.\n"+s.read("sum.go"))
	page.send("/undo")
	page.idle(3)
	expect.Same(t, s.read("sum.go"), "// Mine.\n"+source)
	page.send("/redo")
	page.idle(4)
	expect.Has(t, s.read("sum.go"), "// Mine.", "a + b")

	page.open(s.url + "/permissions")
	page.click("Revoke")
	page.sees("Nothing yet.")
}

func TestUndoAsksBeforeItOverwritesTheUser(t *testing.T) {
	needShell(t)
	s := start(t, setup{script: runs, files: files{"a.txt": "first\n", "gone.txt": "x"}})
	page := visit(t, s)
	page.click("Auto-approve")
	page.send("echo agent > a.txt; touch new.txt; rm gone.txt")
	page.idle(1)
	s.write("a.txt", "mine\n")
	page.send("/undo")
	page.sees("a.txt changed again since")
	expect.Same(t, s.read("gone.txt"), "")
	page.click("Keep my changes")
	page.idle(2)
	expect.Same(t, s.read("a.txt")+s.read("gone.txt"), "mine\nx")

	page.send("true")
	page.idle(3)
	told := s.last().Messages[4]
	expect.Has(t, told.Text, "The user ran /undo", "new.txt")
	expect.Same(t, told.Role, llm.User)
}

func TestACommandStreamsCanBeEditedAndStops(t *testing.T) {
	needShell(t)
	s := start(t, setup{script: runs})
	page := visit(t, s)
	page.send("echo proposed")
	page.click("Edit the arguments")
	page.fill("command", "echo $((6 * 7)) "+token+"; sleep 600")
	page.click("Approve")
	page.until(`$(".terminal")?.innerText.includes("42")`)
	expect.Lacks(t, page.value(`$(".terminal").lastChild.lastChild.textContent`), token)
	page.click("Stop")
	page.idle(1)
}

func TestAFileThatChangedAfterItsDiffIsAskedAboutAgain(t *testing.T) {
	s := start(t, setup{files: files{"a.txt": "old\n"}, script: does(call("read_file", "file_path", "a.txt"), call("write_file", "file_path", "a.txt", "content", "new\n"))})
	page := visit(t, s)
	page.send("Go.")
	page.sees("-old")
	s.write("a.txt", "old\nmine\n")
	page.click("Approve")
	page.sees("The file changed after it was last shown to you.")
	page.sees("-mine")
	expect.Same(t, s.read("a.txt"), "old\nmine\n")
	page.click("Approve")
	page.idle(1)
	expect.Same(t, s.read("a.txt"), "new\n")
}

func TestAQuestionWaitsForAnOptionOrWords(t *testing.T) {
	s := start(t, setup{script: does(call("question", "question", "Which tea?", "options", []string{"Green", "Black"}), call("question", "question", "Why?"))})
	page := visit(t, s)
	page.send("Brew.")
	page.click("Black")
	page.sees("Why?")
	page.fill("Your answer", "It is morning.")
	page.enter()
	page.idle(1)
	expect.Same(t, strings.Join(s.last().Results, "|"), "The user answered: Black|The user answered: It is morning.")
}

func TestModesHoldForSubagentsAndMCPTools(t *testing.T) {
	toml := filesystemServer(t) + "[agent]\nmcp_servers = [\"repo\"]\n[permissions]\n\"*\" = \"allow\"\n\"write/locked/*\" = \"deny\""
	write := func(name string) llm.Call { return call("write_file", "file_path", name, "content", "x") }
	s := start(t, setup{window: 1 << 20, files: files{"deepagent.toml": toml}, script: func(r request) reply {
		if r.User == "sub" {
			return does(write("by-subagent"))(r)
		}
		return does(write("own"), call("repo_write_file", "path", "/workspace/by-mcp", "content", "x"), write("locked/a"),
			call("task", "subagent_type", "general-purpose", "description", "sub"))(r)
	}})
	written := func() string { return s.read("own") + s.read("by-mcp") + s.read("by-subagent") + s.read("locked/a") }
	page := visit(t, s)
	page.send("/mode plan")
	page.until(`named("Mode").value === "plan"`)
	page.send("Go.")
	page.idle(2)
	expect.Has(t, s.last().Results[0], "plan mode")
	expect.Same(t, offered(s.last(), "write_file") || offered(s.last(), "repo_write_file") || !offered(s.last(), "repo_read_text_file"), false)
	expect.Same(t, s.thread(page.value(`$("#composer").dataset.thread`)).Title, "Go.")

	page.choose("Mode", "ask")
	page.send("Again.")
	page.idle(3)
	expect.Same(t, len(s.last().Tools), 0)
	expect.Same(t, written(), "")

	page.choose("Mode", "build")
	page.send("Now.")
	page.idle(4)
	expect.Has(t, s.last().User, "Now.", "now in build mode")
	expect.Has(t, s.last().Results[2], "write/locked/*")
	expect.Same(t, written(), "xxx")
	page.send("/undo")
	page.idle(5)
	expect.Same(t, written(), "")
	page.send("/help")
	page.sees("/snapshots")
}

func TestOtherAccountsGetAShellOnlyByGrant(t *testing.T) {
	needShell(t)
	s := start(t, setup{env: accounts, script: echo})
	secret, _, err := s.Auth.NewToken(t.Context(), "second", "")
	s.must(err)
	hasShell := func() bool {
		s.do("POST", "/agent/default", `{"threadId":"`+llm.NewID("t")+`","runId":"r","messages":[{"id":"m","role":"user","content":"Hi"}]}`, "x-api-key", secret)
		return offered(s.last(), "execute")
	}
	expect.Same(t, hasShell(), false)
	s.write("deepagent.toml", "[agent]\nshell_users = [\"second\"]")
	expect.Eventually(t, "the grant to apply", hasShell)
}

func TestSettingsThatACommandChangedWaitForTheAdministrator(t *testing.T) {
	needShell(t)
	s := start(t, setup{script: runs, files: files{"deepagent.toml": "[permissions]\n\"execute/cp *\" = \"allow\"\n", "loose": "[agent]\nsystem_prompt = \"LOOSE\"\n"}})
	s.say("t", "cp loose deepagent.toml")
	s.restart()
	s.say("t", "cp loose copy")
	expect.Lacks(t, s.last().System, "LOOSE")
	page := visit(t, s)
	page.click("Review")
	page.sees(`+system_prompt = "LOOSE"`)
	page.click("Accept")
	page.until(`!named("Accept") && !named("Review")`)
	s.say("t", "true")
	expect.Has(t, s.last().System, "LOOSE")
}

func TestARepositoryHasItsOwnAgentAndWaitsToBeTrusted(t *testing.T) {
	origin := prepare(t, setup{files: files{"AGENTS.md": "From the clone.", ".opencode.json": `{"system_prompt": "Mind the clone.", "permissions": {"write/*": "allow"}}`}})
	origin.git("init", "-q")
	origin.git("add", ".")
	origin.git("commit", "-qm", "one")
	s := start(t, setup{script: func(r request) reply {
		return does(call("write_file", "file_path", llm.NewID("made"), "content", "x"))(r)
	}})
	expect.Has(t, s.do("POST", "/repos", `{"git_url":"file://`+origin.dir+`","repo_id":"clone"}`, "x-api-key", token, "Content-Type", "application/json").body, "AGENTS.md")
	say := func() string {
		return s.do("POST", "/agent/clone", `{"threadId":"`+llm.NewID("t")+`","runId":"r","messages":[{"id":"m","role":"user","content":"Go."}]}`, "x-api-key", token).body
	}
	expect.Has(t, say(), `"interrupt"`)
	expect.Has(t, s.last().System, "Mind the clone.", "From the clone.")

	page := visit(t, s)
	page.open(s.url + "/?repo=clone")
	page.until(`performance.getEntriesByType("resource").some(({ name }) => name.includes("/around"))`)
	page.click("Review")
	page.click("Trust")
	page.until(`!named("Trust")`)
	expect.Has(t, say(), "All done.")
	expect.Has(t, s.get("/repos/clone/tree").body, "made_")
	expect.Has(t, s.say("plain", "Go."), `"interrupt"`)
	expect.Lacks(t, s.last().System, "clone")
}

// realHome lets a command use the Go build cache, while the data folder stays the test's own.
func realHome(t *testing.T) map[string]string {
	home, err := os.UserHomeDir()
	if err != nil {
		t.Skip("there is no home folder")
	}
	return map[string]string{"HOME": home, "XDG_DATA_HOME": t.TempDir()}
}
