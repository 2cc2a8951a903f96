package e2e

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"deepagent/internal/testkit"
	"deepagent/internal/testkit/expect"
)

var chromium struct {
	sync.Once
	ctx  context.Context
	quit func()
	err  error
}

func TestMain(m *testing.M) {
	m.Run()
	if chromium.quit != nil {
		chromium.quit()
	}
}

func launch(program string) {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program), chromedp.DisableGPU,
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP plain.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	allocator, release := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, cancel := chromedp.NewContext(allocator)
	chromium.ctx, chromium.quit, chromium.err = ctx, func() { cancel(); release() }, chromedp.Do(ctx)
}

// tab is a page in Chromium. Any script error or policy violation fails its test.
type tab struct {
	t   testing.TB
	ctx context.Context
}

// browse opens an address in a profile of its own.
func browse(t testing.TB, address string) *tab {
	program := testkit.Need(t, "chromium", "chromium-browser", "google-chrome")
	if chromium.Do(func() { launch(program) }); chromium.err != nil {
		t.Fatal(chromium.err)
	}
	return newTab(chromium.ctx, t, address, chromedp.WithNewBrowserContext())
}

// visit opens a server by its start-up link.
func visit(t testing.TB, s *server) *tab { return browse(t, s.url+"/?token="+token) }

// another opens a second tab of the same profile.
func (p *tab) another(address string) *tab { return newTab(p.ctx, p.t, address) }

func newTab(parent context.Context, t testing.TB, address string, options ...chromedp.ContextOption) *tab {
	ctx, cancel := chromedp.NewContext(parent, options...)
	p := &tab{t, ctx}
	p.do(chromedp.EmulateViewport(1280, 800))
	_, err := chromedp.Call(ctx, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
	p.must(err)
	var listening sync.WaitGroup
	messages := chromedp.Console(ctx)
	listening.Go(func() {
		for message, err := range messages {
			if err == nil && (message.Type == chromedp.ConsoleException || strings.Contains(message.Text, "Content Security Policy")) {
				t.Errorf("in the page: %s", message.Text)
			}
		}
	})
	t.Cleanup(func() {
		if t.Failed() {
			text, _ := chromedp.Run(ctx, chromedp.Evaluate[string]("document.body.innerText"))
			t.Logf("the page showed:\n%.800s", text)
		}
		cancel()
		listening.Wait()
	})
	p.open(address)
	return p
}

func (p *tab) must(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

func (p *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, patience)
	defer cancel()
	if chromedp.FromContext(p.ctx).Target == nil {
		ctx = p.ctx // the first call's context is the tab's lifetime
	}
	p.must(chromedp.Do(ctx, steps...))
}

func (p *tab) open(address string) { p.do(chromedp.Navigate(address)) }
func (p *tab) reload()             { p.do(chromedp.Reload()) }

// helpers find things as a person does: by what they can see.
const helpers = `
const $ = (selector) => document.querySelector(selector), all = (selector) => [...document.querySelectorAll(selector)];
const nameOf = (e) => (e.getAttribute("aria-label") ?? e.labels?.[0]?.textContent ?? e.innerText).trim().replace(/\s+/g, " ");
const named = (name) => all("a, button, summary, input, textarea, select").findLast((e) =>
  e.checkVisibility() && !e.disabled && (nameOf(e) === name || (e.matches("summary, .starter") && nameOf(e).startsWith(name))));
`

func evaluate[T any](p *tab, expression string) (T, error) {
	return chromedp.Run(p.ctx, chromedp.Evaluate[T]("(async () => {"+helpers+"return ("+expression+")})()", chromedp.EvalAwaitPromise))
}

// value returns an expression's value as text.
func (p *tab) value(expression string) string {
	p.t.Helper()
	text, err := evaluate[string](p, "String(await ("+expression+"))")
	p.must(err)
	return text
}

// until waits for an expression to hold, across page loads.
func (p *tab) until(format string, args ...any) {
	p.t.Helper()
	expression := fmt.Sprintf(format, args...)
	expect.Eventually(p.t, expression, func() bool {
		holds, _ := evaluate[bool](p, `document.readyState === "complete" && !!(`+expression+")")
		return holds
	})
}

func (p *tab) sees(text string) {
	p.t.Helper()
	p.until("document.body.innerText.includes(%q)", text)
}

func (p *tab) seesNo(text string) {
	p.t.Helper()
	p.until("!document.body.innerText.includes(%q)", text)
}

func (p *tab) text() string { return p.value(`$("main").innerText`) }

// idle waits until so many turns have ended.
func (p *tab) idle(turns int) {
	p.t.Helper()
	p.until(`all(".turn").length === %d && $('.turn:last-child :is(.turn-end > *, .step:not([data-folds])[open] [data-state="done"])') && !named("Stop")`, turns)
}

func (p *tab) click(name string) {
	p.t.Helper()
	p.until("named(%[1]q) && (named(%[1]q).click(), true)", name)
}

func (p *tab) fill(name, text string) {
	p.t.Helper()
	p.until("named(%[1]q) && (named(%[1]q).focus(), named(%[1]q).select(), true)", name)
	_, err := chromedp.Call(p.ctx, input.InsertText, input.InsertTextParams{Text: text})
	p.must(err)
}

func (p *tab) choose(name, value string) {
	p.t.Helper()
	p.until(`named(%[1]q) && (named(%[1]q).value = %[2]q) === named(%[1]q).value && named(%[1]q).dispatchEvent(new Event("change", { bubbles: true }))`, name, value)
}

// enter sends the key as a keyboard does: its character only follows a keydown that nothing cancelled.
func (p *tab) enter() {
	for _, kind := range []input.DispatchKeyEventType{"keyDown", "keyUp"} {
		_, err := chromedp.Call(p.ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: kind, Key: "Enter", Text: kb.Enter, WindowsVirtualKeyCode: 13})
		p.must(err)
	}
}

func (p *tab) send(text string) {
	p.t.Helper()
	p.fill("Message", text)
	p.enter()
}

// fetch returns what a link leads to.
func (p *tab) fetch(name string) string {
	p.t.Helper()
	p.until("named(%q)", name)
	return p.value("fetch(named(" + strconv.Quote(name) + ").href).then((response) => response.text())")
}

func (p *tab) signIn(name, password string) {
	p.fill("Username", name)
	p.fill("Password", password)
	p.click("Sign in")
}
