package e2e

import (
	"strings"
	"testing"

	cdppage "github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"deepagent/internal/testkit/expect"
)

func TestThePickersShowWhatTheNextRunWillUse(t *testing.T) {
	s := start(t, setup{script: echo, files: files{"deepagent.toml": "[model]\nname = 'old'\nmodels = ['hosted']"}})
	page := visit(t, s)
	page.until(`named("Model").options.length === 2`)
	s.write("deepagent.toml", "[model]\nname = 'local'\nmodels = ['hosted']")
	page.until(`named("Model").value === "local"`)
	page.send("Hello.")
	page.idle(1)
	expect.Same(t, page.value(`$(".stats").title`), "local")

	other := page.another(page.value("location.href"))
	other.choose("Model", "hosted")
	page.until(`named("Model").value === "hosted"`)
}

func TestATabOpensOneStreamHoweverHtmxIsTimed(t *testing.T) {
	words := make(feed)
	s := start(t, setup{script: func(r request) reply {
		if r.User == "Go on." {
			return words.reply()
		}
		return echo(r)
	}})
	s.say("chat", "Hello.")
	page := visit(t, s)
	// htmx's first pass over the page comes just after the stream's element is added.
	_, err := chromedp.Call(page.ctx, cdppage.AddScriptToEvaluateOnNewDocument, cdppage.AddScriptToEvaluateOnNewDocumentParams{Source: `
		document.addEventListener("htmx:before:request", ({ target }) => {
			if (target.parentElement?.id !== "stream") return;
			window.streams = (window.streams ?? 0) + 1;
			if (streams === 1) queueMicrotask(() => htmx.process(document.body));
		});`})
	page.must(err)
	page.open(s.url + "/chat/chat")
	page.send("Go on.")
	words <- "Once"
	page.sees("Once")
	close(words)
	page.idle(2)
	expect.Same(t, page.value("streams"), "1")
	expect.Same(t, strings.Count(page.text(), "Once"), 1)
}
