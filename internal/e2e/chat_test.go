package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"deepagent/internal/llm"
	"deepagent/internal/llm/scripted"
	"deepagent/internal/testkit/expect"
	"deepagent/internal/thread"
)

func TestStepsStreamInOrderAndReopenTheSame(t *testing.T) {
	todos := []thread.Todo{{Content: "Check the kettle", Status: "in_progress"}}
	s := start(t, setup{files: files{"notes.txt": "the kettle is blue\n", "chainlit.toml": "[steps]\nauto_collapse_delay_seconds = 0"}, script: func(r request) reply {
		return scripted.Steps(r,
			reply{Reasoning: "Look it up first.", Text: "One moment.", Calls: []llm.Call{call("read_file", "file_path", "notes.txt"), call("write_todos", "todos", todos)}},
			reply{Text: "It is **blue**.\n\n```go\nfunc main() {}\n```"})
	}})
	page := visit(t, s)
	page.sees("SQLite")
	page.send("Kettle colour?")
	page.idle(1)
	page.until(`!$(".step[open]") && $("main strong") && $(".chroma .kd")`)
	page.until(`$("#history").innerText.includes("Kettle colour?") && $("aside").innerText.includes("Check the kettle")`)
	expect.Same(t, page.value(`all(".step-row b").map((b) => b.textContent)`), "Reasoning,read_file,write_todos")
	live := page.text()

	page.reload()
	expect.Same(t, page.text(), live)
	page.sees("Check the kettle")
	page.click("read_file")
	page.sees("the kettle is blue")
	page.click("Reasoning")
	page.sees("Look it up first.")
	expect.Same(t, page.fetch("Markdown"), "It is **blue**.\n\n```go\nfunc main() {}\n```")
	expect.Has(t, page.fetch("PDF"), "%PDF-")

	page.click("Inspect")
	page.sees("Where the input tokens went")
	expect.Has(t, page.text(), "Kettle colour?", "the kettle is blue", "It is **blue**.")
}

func TestAStepThatTheReaderTouchedStaysOpen(t *testing.T) {
	release := make(feed)
	s := start(t, setup{files: files{"chainlit.toml": "[steps]\nauto_collapse_delay_seconds = 0"}, script: func(r request) reply {
		thinking := release.reply()
		thinking.Reasoning, thinking.Calls = "Pondering.", []llm.Call{call("ls", "path", "/workspace")}
		return scripted.Steps(r, thinking, reply{Text: "Listed."})
	}})
	page := visit(t, s)
	page.send("Go.")
	page.click("Reasoning")
	page.click("Reasoning")
	close(release)
	page.idle(1)
	page.until(`all(".step").map((step) => step.open).join() === "true,false"`)
}

func TestApproveAndReject(t *testing.T) {
	s := start(t, setup{files: files{"a.txt": "before\n"}, script: does(
		call("read_file", "file_path", "a.txt"), call("edit_file", "file_path", "a.txt", "old_string", "before", "new_string", "after"))})
	page := visit(t, s)
	page.send("Edit it.")
	page.until(`$(".approval .removed")?.innerText === "-before" && $(".approval .added").innerText === "+after" && $(".mark.waiting")`)
	page.fill("Reason", "Not on a Friday.")
	page.click("Reject")
	page.idle(1)
	expect.Has(t, s.last().Results[1], "rejected", "Not on a Friday.")
	expect.Same(t, s.read("a.txt"), "before\n")

	page.send("Now then.")
	page.until(`named("Approve")`)
	s.restart()
	page.reload()
	page.click("Approve")
	page.idle(2)
	expect.Same(t, s.read("a.txt"), "after\n")
	expect.Same(t, page.fetch("a.txt"), "after\n")
}

func TestTabsJoinARunningAnswerAndStopIt(t *testing.T) {
	words := make(feed)
	defer close(words)
	page := visit(t, start(t, setup{script: func(request) reply { return words.reply() }}))
	page.send("Count.")
	words <- "one two"
	page.sees("one two")
	page.reload()
	// More tabs than a browser has connections for.
	tabs := []*tab{page}
	for range 9 {
		tabs = append(tabs, page.another(page.value("location.href")))
	}
	words <- " three"
	for _, tab := range tabs {
		tab.until(`$(".answer")?.innerText.trim() === "one two three"`)
	}
	page.click("Stop")
	tabs[9].idle(1)
	page.reload()
	expect.Has(t, page.text(), "one two three", "You stopped this answer.")
}

func TestMarkupStaysTextAndImagesWaitForAClick(t *testing.T) {
	var loads atomic.Int32
	images := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { loads.Add(1) }))
	defer images.Close()
	const markup = `</hx-partial><b id="raw" hx-get="/health" hx-trigger="load">x</b>`
	s := start(t, setup{files: files{"a.txt": markup}, script: func(r request) reply {
		return scripted.Steps(r,
			reply{Reasoning: markup, Calls: []llm.Call{call("read_file", "file_path", "a.txt"), call(markup, "pattern", markup)}},
			reply{Text: markup + "\r\rdata: x\n\n[link](javascript:alert(1)) ![chart](" + images.URL + "/p.png)"})
	}})
	page := visit(t, s)
	page.send(markup)
	page.idle(1)
	for range 2 {
		page.until(`$("#history").innerText.includes(%q)`, markup)
		expect.Same(t, page.value(`all('#raw, a[href^="javascript"]').length`), "0")
		page.reload()
	}
	expect.Same(t, loads.Load(), 0)
	page.value(`$(".remote-image").click()`)
	expect.Eventually(t, "the image to be asked for", func() bool { return loads.Load() > 0 })
}

func TestAFailureKeepsTheMessageAndRetries(t *testing.T) {
	var mended atomic.Bool
	s := start(t, setup{script: func(r request) reply {
		if mended.Load() {
			return echo(r)
		}
		return reply{Then: func(func(llm.Delta)) error {
			return &llm.Error{Cause: llm.Unreachable, Message: "Nothing answers; start it."}
		}}
	}})
	page := visit(t, s)
	page.send("Hello")
	page.sees("Nothing answers; start it.")
	page.until(`named("Set up the model")`)
	mended.Store(true)
	page.click("Retry")
	page.sees("You said: Hello")
	page.seesNo("Nothing answers")

	s.stop()
	page.send("While it is down")
	page.until(`named("Message").value === "While it is down"`)
	s.restart()
	page.enter()
	page.sees("You said: While it is down")
}

func TestEditRegenerateAndSwitch(t *testing.T) {
	var answers atomic.Int32
	s := start(t, setup{script: func(r request) reply {
		return scripted.Steps(r, reply{Calls: []llm.Call{call("write_file", "file_path", fmt.Sprint("/note", answers.Load(), ".md"), "content", "x")}},
			reply{Text: fmt.Sprint("Answer ", answers.Add(1)/2, " to ", r.User)})
	}})
	page := visit(t, s)
	page.send("first")
	page.sees("Answer 1 to first")
	page.click("Regenerate")
	page.sees("Answer 2 to first")
	page.idle(1)
	expect.Has(t, page.text(), "2 / 2", "The version before this one changed /note0.md")

	page.click("Edit message")
	page.fill("Edited message", "second")
	page.enter()
	page.sees("Answer 3 to second")
	page.idle(1)
	expect.Same(t, s.last().Messages[0].Text, "second")

	page.click("Previous version")
	page.sees("Answer 2 to first")
	page.click("Previous version")
	page.sees("Answer 1 to first")
	page.reload()
	page.send("third")
	page.idle(2)
	expect.Same(t, s.last().Messages[3].Text, "Answer 1 to first")
}

func TestAMessageTypedDuringARunIsTakenAtTheNextStep(t *testing.T) {
	words := make(feed)
	s := start(t, setup{script: func(r request) reply {
		if r.User == "first" {
			return words.reply()
		}
		return echo(r)
	}})
	page := visit(t, s)
	page.send("first")
	words <- "Working."
	page.send("second")
	page.sees("Waiting for the agent's next step")
	close(words)
	page.sees("You said: second")
	page.idle(2)
	expect.Same(t, page.value(`all(".queued").length + " " + all('a[href$="/pdf"]').length`), "0 2")
}

func TestAttachments(t *testing.T) {
	s := start(t, setup{script: says("Seen.")})
	page := visit(t, s)
	attach := func(name, content string) {
		page.do(chromedp.SetUploadFiles(chromedp.CSS("#files"), []string{s.write(name, content)}))
	}
	attach("program.bin", "\x00\x01\x02")
	page.send("What is this?")
	page.sees("program.bin cannot be read")
	page.until(`named("Message").value === "What is this?"`)
	page.click("Remove program.bin")
	attach("huge.txt", strings.Repeat("x", 25<<20+1))
	page.sees("huge.txt is over the upload limit of 25 MB")

	attach("page.html", "<script>alert(1)</script>")
	attach("dot.gif", "GIF89a\x01\x00\x01\x00\x00\x00\x00;")
	page.send("And these?")
	page.idle(1)
	expect.Has(t, s.last().User, "And these?", "/uploads/page.html", "<script>")
	expect.Same(t, s.last().Messages[0].Images[0].MIME, "image/gif")
	got := s.get(page.value(`named("page.html").href`))
	expect.Same(t, got.header.Get("Content-Type")+" "+got.header.Get("Content-Disposition"), "application/octet-stream attachment; filename=page.html")
}

func TestSubagentsNestAndBackgroundTasksReportOnce(t *testing.T) {
	digging := make(feed)
	const toml = `
[[subagents]]
name = "digger"
description = "Digs."
system_prompt = "You dig."
[[async_subagents]]
name = "night-shift"
description = "Digs later."
graph_id = "digger"`
	s := start(t, setup{files: files{"deepagent.toml": toml}, script: func(r request) reply {
		switch r.User {
		case "now":
			return does(call("write_file", "file_path", "hole.txt", "content", "deep"))(r)
		case "later", "never":
			return digging.reply()
		case "Dig.":
			return does(call("task", "subagent_type", "digger", "description", "now"), call("start_async_task", "subagent_type", "night-shift", "description", "later"))(r)
		}
		return does(call("start_async_task", "subagent_type", "night-shift", "description", "never"))(r)
	}})
	page := visit(t, s)
	page.send("Dig.")
	page.until(`$(".nested .step-row")?.innerText.includes("hole.txt") && $(".approval")?.innerText.includes("asked by digger")`)
	page.click("Approve")
	page.idle(1)
	expect.Same(t, s.read("hole.txt"), "deep")
	page.until(`$("aside .job")?.innerText.includes("running")`)
	digging <- "FOUND GOLD"
	close(digging)
	page.until(`$("aside .job")?.innerText.includes("done") && $(".report")`)
	page.reload()
	expect.Same(t, strings.Count(page.text(), "FOUND GOLD"), 1)
	page.click("task")
	page.until(`$(".nested")?.innerText.includes("hole.txt")`)
	page.click("Transcript")
	page.sees("This is a subagent's transcript.")
	expect.Has(t, page.text(), "later", "FOUND GOLD")
}

func TestARetryIsNamedAndItsPartialTextWithdrawn(t *testing.T) {
	var calls atomic.Int32
	broken := make(chan struct{})
	page := visit(t, start(t, setup{script: func(request) reply {
		calls.Add(1)
		return reply{Text: "Half an", Then: func(func(llm.Delta)) error {
			<-broken
			return &llm.Error{Cause: llm.Transient, Message: "The server is busy.", RetryAfter: time.Minute}
		}}
	}}))
	page.send("Go.")
	page.sees("Half an")
	close(broken)
	page.sees("The server is busy. Retry 1 of 4 in")
	page.seesNo("Half an")
	page.click("Stop")
	page.idle(1)
	expect.Same(t, calls.Load(), 1)
}
