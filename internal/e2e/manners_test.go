package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"deepagent/internal/llm"
	"deepagent/internal/llm/scripted"
	"deepagent/internal/testkit"
	"deepagent/internal/testkit/expect"
)

func TestThePageFollowsOnlyAtTheBottomAndKeepsASelection(t *testing.T) {
	const gap = `$("main").scrollHeight - $("main").clientHeight - $("main").scrollTop`
	words := make(feed)
	page := visit(t, start(t, setup{script: func(request) reply { return words.reply() }}))
	page.send("Go.")
	words <- strings.Repeat("A paragraph.\n\n", 80) + "An open one"
	page.sees("An open one")
	page.until(`$("main").scrollTop > 1000 && ` + gap + ` < 2`)

	top := page.value(`$("main").scrollTop -= 300`)
	page.value(`getSelection().setBaseAndExtent(all(".answer p").at(-1).firstChild, 3, all(".answer p").at(-1).firstChild, 7)`)
	words <- " goes **on**.\n\n" + strings.Repeat("More.\n\n", 20) + "The end"
	close(words)
	page.idle(1)
	expect.Same(t, page.value(`$("main").scrollTop`), top)
	expect.Same(t, page.value(`getSelection()`), "open")
	page.click("Jump to the latest")
	page.until(gap + ` < 2`)
}

func TestTheComposer(t *testing.T) {
	s := start(t, setup{script: echo, files: files{
		"docs/guide.md": "", ".agents/skills/brew/SKILL.md": "---\nname: brew\ndescription: Makes tea\n---\nWarm the pot.",
		"deepagent.toml": `
[model]
name = "small"
models = ["large"]
[[chainlit.commands]]
name = "sum"
description = "Sums up"
target = "prompt"
value = "Sum up"
template = "Sum this up: {input}"
[[chainlit.starters]]
label = "Say hello"
message = "Hello"`,
	}})
	page := visit(t, s)

	page.fill("Message", "未送信")
	for _, key := range []string{"isComposing: true", "keyCode: 229"} {
		page.value(`named("Message").dispatchEvent(new KeyboardEvent("keydown", { key: "Enter", bubbles: true, ` + key + ` }))`)
	}
	page.reload()
	expect.Same(t, page.value(`named("Message").value`), "未送信")

	page.choose("Model", "large")
	page.click("Say hello")
	page.sees("You said: Hello")
	page.idle(1)
	expect.Same(t, page.value(`$(".stats").title`), "large")

	page.fill("Message", "See @gui")
	page.sees("@docs/guide.md")
	page.enter()
	expect.Same(t, page.value(`named("Message").value`), "See @docs/guide.md ")

	page.click("Chat settings")
	page.choose("Reasoning level", "high")
	page.fill("Message", "/brew")
	page.sees("Makes tea")
	page.enter()
	page.idle(2)
	expect.Has(t, s.last().User, "/brew", "Warm the pot.")
	expect.Same(t, s.last().Reasoning, "high")

	page.send("/sum a\nb")
	page.idle(3)
	expect.Same(t, s.last().User, "Sum this up: a\nb")
	page.send("/compact")
	page.sees("Compacted")
	page.until("localStorage.length === 0") // the draft is kept until the server has answered

	page.reload()
	expect.Same(t, page.value(`$("#reasoning").value + " " + named("Model").value + " " + named("Message").value`), "high large ")
}

func TestHistory(t *testing.T) {
	s := start(t, setup{script: echo})
	for i := range 45 {
		s.say(fmt.Sprint("chat/", i), fmt.Sprint("Filler ", i))
	}
	for i := range 35 {
		s.say("long", fmt.Sprint("Quokka number ", i))
	}
	page := visit(t, s)
	page.until(`($("#history").scrollTop = 1e6) && named("Filler 0")`)

	page.click("Chat settings")
	page.fill("Thread ID", "nobody's")
	page.enter()
	page.sees("None of your chats has that ID.")
	page.fill("Thread ID", "long")
	page.enter()
	page.sees("You said: Quokka number 34")
	page.until(`($("main").scrollTop = 0, all(".turn").length === 35)`)
	expect.Same(t, page.value(`all(".words").every((said, i) => said.textContent === "Quokka number " + i)`), "true")

	page.click("Chat options")
	page.click("Rename")
	page.fill("Title", "Marsupials")
	page.enter()
	page.until(`document.title.startsWith("Marsupials") && named("Marsupials")`)
	page.click("Chat options")
	page.click("Pin")
	page.sees("Pinned")
	expect.Has(t, s.get("/chat/long/export/markdown").body, "Quokka number 0", "You said: Quokka number 34")

	page.fill("Search chats", "quok")
	page.until(`all(".chat-row").length === 1 && $(".chat-row mark").textContent === "Quok"`)
	page.click("Chat options")
	page.click("Delete")
	page.click("Delete")
	page.sees("What shall we work on?")
	expect.Same(t, s.get("/chat/long").status, 404)
	page.click("Filler 44")
	page.sees("You said: Filler 44")
}

func TestMemoriesPage(t *testing.T) {
	s := start(t, setup{script: does(call("write_file", "file_path", "/memories/tea.md", "content", "\nlikes oolong"))})
	s.say("a", "Remember.")
	page := visit(t, s)
	page.click("Memories")
	page.until(`named("/memories/tea.md")?.value === "\nlikes oolong" && (window.confirm = () => true)`)
	page.click("Delete")
	page.seesNo("tea.md")
	page.fill("/memories/AGENTS.md", "Call me Captain.")
	page.click("Save")
	page.sees("Saved.")
	s.say("b", "Hello")
	expect.Has(t, s.last().System, "Call me Captain.")
}

func TestMathsDiagramsAndCopyOverPlainHTTP(t *testing.T) {
	s := start(t, setup{files: files{"deepagent.toml": "[server]\nallowed_origins = [\"http://plain.test\"]"},
		script: says("It costs $5 or $10, and $x^2$.\n\n```mermaid\nflowchart LR\n A-->B\n```")})
	page := browse(t, fmt.Sprintf("http://plain.test:%d/?token=%s", s.port, token))
	const vendored = `performance.getEntriesByType("resource").filter(({ name }) => /katex|mermaid/.test(name)).length`
	expect.Same(t, page.value(`isSecureContext + " " + `+vendored), "false 0")
	page.send("Go.")
	page.until(`all(".katex").length === 1 && $("img.diagram")?.naturalWidth > 50`)
	expect.Has(t, page.text(), "It costs $5 or $10")
	page.value(`document.addEventListener("copy", () => (window.copied = document.activeElement.value))`)
	page.do(chromedp.Click(chromedp.CSS(`[aria-label="Copy answer"]`)))
	page.until(`window.copied?.startsWith("It costs $5")`)
}

func TestEveryPageIsAccessibleInBothThemesAndFitsAPhone(t *testing.T) {
	axe, err := os.ReadFile(filepath.Join(testkit.NodeModules(t), "axe-core", "axe.min.js"))
	if err != nil {
		t.Fatal(err)
	}
	todos := []map[string]string{{"content": "One", "status": "completed"}}
	s := start(t, setup{files: files{"a.go": "package a // words\n", "chainlit.toml": "[app]\nname = \"Teahouse\"\naccent = \"#ffd400\""}, script: func(r request) reply {
		return scripted.Steps(r, reply{Calls: []llm.Call{call("write_todos", "todos", todos), call("read_file", "file_path", "a.go"), call("nonsense")}}, reply{
			Text:  "## Done\n\n- [x] [a link](https://example.com)\n\n| a |\n|---|\n| " + strings.Repeat("wide", 60) + " |\n\n```go\nfunc f() { return \"s\", 1 } // c\n```",
			Calls: []llm.Call{call("edit_file", "file_path", "a.go", "old_string", "words", "new_string", "deeds")},
		})
	}})
	s.say("t", "Go.")
	page := visit(t, s)
	expect.Has(t, page.value("document.title"), "Teahouse")
	for _, theme := range []string{"light", "dark"} {
		_, err := chromedp.Call(page.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: theme}}})
		page.must(err)
		for _, path := range []string{"/", "/chat/t", "/chat/t/inspect/4", "/overview", "/memories", "/setup", "/chat/none"} {
			page.do(chromedp.EmulateViewport(1280, 800))
			page.open(s.url + path)
			_, err := chromedp.Run(page.ctx, chromedp.Evaluate[any](string(axe)+";0"))
			page.must(err)
			expect.Same(t, theme+path+page.value(`axe.run({ runOnly: ["wcag2a", "wcag2aa", "wcag21aa"] }).then(({ violations }) => violations.map((v) => " " + v.id + " at " + v.nodes[0].html))`), theme+path)
			page.do(chromedp.EmulateViewport(360, 700))
			expect.Same(t, path+page.value(`[document.documentElement, $("main")].some((box) => box.scrollWidth > box.clientWidth)`), path+"false")
		}
	}
	page.open(s.url)
	page.click("Show or hide the history")
	page.click("Switch theme")
	page.reload()
	expect.Same(t, page.value(`getComputedStyle(document.body).colorScheme`), "light")
}
