package e2e

import (
	"testing"

	"deepagent/internal/llm"
	"deepagent/internal/testkit/expect"
	"deepagent/internal/thread"
)

func TestRunModeHoldsForTheThreadThatItContinues(t *testing.T) {
	s := start(t, setup{files: files{"deepagent.toml": "[model]\nname = \"tiny\"\nbase_url = \"" + fakeOllama(t, nil, writer) + "\""}})
	s.command("", "run", "--thread", "old", "/mode build")
	for _, id := range []string{"old", "new"} {
		expect.Has(t, s.command("", "run", "--thread", id, "--mode", "plan", "--yes", "write a.txt").out, "in plan mode")
		expect.Has(t, s.command("", "run", "--thread", id, "--yes", "write a.txt").out, "in plan mode")
	}
	expect.Same(t, s.read("a.txt"), "")
	s.command("", "run", "--thread", "old", "--mode", "build", "Hello.")
	s.command("", "run", "--thread", "old", "--yes", "write a.txt")
	expect.Same(t, s.read("a.txt"), "made")
}

func TestAnUndoThatNobodyAnswersCanBeTriedAgain(t *testing.T) {
	s := start(t, setup{files: files{"deepagent.toml": "[model]\nname = \"tiny\"\nbase_url = \"" + fakeOllama(t, nil, writer) + "\""}})
	s.command("", "run", "--thread", "t", "--yes", "write a.txt")
	expect.Has(t, s.command("", "run", "--thread", "t", "/snapshots").out, "+made")
	s.write("a.txt", "mine")
	expect.Has(t, s.command("", "run", "--thread", "t", "/undo").out, "Nothing was changed")
	expect.Same(t, s.read("a.txt"), "mine")
	expect.Has(t, s.command("tty:2\n", "run", "--thread", "t", "/undo").out, "Took back")
	s.command("", "run", "--thread", "t", "/redo")
	expect.Same(t, s.read("a.txt"), "mine")
}

func TestAStoppedCommandShowsWhatRanAndWhatItPrinted(t *testing.T) {
	needShell(t)
	s := start(t, setup{script: runs})
	page := visit(t, s)
	page.send("echo proposed")
	page.click("Edit the arguments")
	page.fill("command", "echo $((6 * 7)); sleep 600")
	page.click("Approve")
	page.until(`$(".terminal")?.innerText.includes("42")`)
	expect.Has(t, page.value(`$(".terminal b").textContent`), "sleep 600")
	page.click("Stop")
	page.idle(1)
	page.send("true")
	page.click("Reject")
	page.idle(2)
	expect.Has(t, s.last().Messages[2].Text, "42\n", "The user stopped this call")
}

func TestAllowingMoreSettlesTheRequestsThatWait(t *testing.T) {
	needShell(t)
	calls := []llm.Call{
		call("execute", "command", "echo one"), call("execute", "command", "echo two"),
		call("write_file", "file_path", "a.txt", "content", "x"), call("write_file", "file_path", ".env.local", "content", "x"),
	}
	s := start(t, setup{script: func(r request) reply {
		if len(r.Results) == 0 {
			return reply{Calls: calls}
		}
		return reply{Text: "All done."}
	}})
	page := visit(t, s)
	page.send("Go.")
	page.until(`all(".approval").length === 4`)
	page.value(`$('.approval [value="always"]').click()`)
	page.until(`all(".approval").length === 2`)
	page.click("Auto-approve")
	expect.Eventually(t, "the file to be written", func() bool { return s.read("a.txt") == "x" })
	page.until(`all(".approval").length === 1`)
	page.click("Reject")
	page.idle(1)
	expect.Same(t, s.read(".env.local"), "")
}

func TestTheModeCommandDoesNotWaitForTheRun(t *testing.T) {
	s := start(t, setup{script: does(call("write_file", "file_path", "a.txt", "content", "x"))})
	page := visit(t, s)
	page.send("Go.")
	page.sees("Create a.txt")
	page.send("/mode plan")
	page.until(`named("Mode").value === %q`, thread.Plan)
	page.click("Approve")
	page.idle(1)
	expect.Has(t, s.last().Results[0], "plan mode")
	expect.Same(t, s.read("a.txt"), "")
}

func TestACommandCanNameAnySubagent(t *testing.T) {
	command := func(name, value string) string {
		return "[[chainlit.commands]]\nname = \"" + name + "\"\ndescription = \"d\"\ntarget = \"subagent\"\nvalue = \"" + value + "\"\n"
	}
	toml := "[[async_subagents]]\nname = \"planner\"\ndescription = \"d\"\ngraph_id = \"plan-analyze\"\n" + command("find", "code-explorer") + command("later", "planner")
	s := start(t, setup{script: echo, files: files{"deepagent.toml": toml}})
	expect.Has(t, s.say("a", "/find the parser"), "You said: the parser")
	expect.Has(t, s.say("b", "/later the parser"), "Started in the background")
}

func TestOtherCommandsAreRefusedWhileTheAgentWorks(t *testing.T) {
	answer := make(feed)
	s := start(t, setup{script: func(request) reply { return answer.reply() }})
	page := visit(t, s)
	page.send("Go.")
	answer <- "Working"
	page.sees("Working")
	page.send("/undo")
	page.until(`document.body.innerText.includes("The agent is still working.")`)
	page.click("Stop")
	page.idle(1)
	page.send("/undo")
	page.sees("There is nothing to undo")
}
