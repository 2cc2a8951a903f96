package e2e

import (
	"bufio"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"deepagent/internal/testkit"
	"deepagent/internal/testkit/expect"
)

const flightsExample = "examples/flight-booking"

func TestFlightBookingExample(t *testing.T) {
	testkit.NodeModulesOf(t, flightsExample+"/web")
	// The test cache knows only of the files that a test looks at itself.
	expect.NoError(t, filepath.WalkDir("../../"+flightsExample, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == "node_modules" {
			return fs.SkipDir
		}
		return err
	}))
	program := filepath.Join(t.TempDir(), "flight-booking.exe")
	build := exec.Command(testkit.Need(t, "go"), "build", "-o", program, "deepagent/"+flightsExample)
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	provider := moodyProvider(t)
	demo, hosted := startExample(t, program, provider, "--demo"), startExample(t, program, provider)
	for _, frontEnd := range []string{"Vanilla", "React"} {
		t.Run(frontEnd+" books a flight", func(t *testing.T) { bookAFlight(t, browse(t, demo[frontEnd])) })
		t.Run(frontEnd+" copes with its model", func(t *testing.T) { copeWithTheModel(t, browse(t, hosted[frontEnd])) })
	}
}

// startExample returns the links that the example prints, by their labels.
func startExample(t *testing.T, program, provider string, args ...string) map[string]string {
	example := exec.Command(program, append(args, "--port", "0")...)
	example.Env = append(os.Environ(), "TMPDIR="+t.TempDir(), "DEEPAGENT_MODEL_PROVIDER=openai_compatible", "DEEPAGENT_MODEL_BASE_URL="+provider+"/v1")
	var errs lockedBuffer
	example.Stderr = &errs
	output := bufio.NewScanner(expect.Must(example.StdoutPipe()))
	expect.NoError(t, example.Start())
	t.Cleanup(func() {
		_ = example.Process.Kill()
		_ = example.Wait()
	})
	links := map[string]string{}
	for links["deepagent"] == "" {
		if !output.Scan() {
			_ = example.Wait()
			t.Fatalf("the example did not start: %s", &errs)
		}
		if words := strings.Fields(output.Text()); len(words) == 2 {
			links[words[0]] = words[1]
		}
	}
	return links
}

func (p *tab) settles(text string) {
	p.t.Helper()
	p.until(`$("main").innerText.includes(%q) && named("Send")`, text)
}

func (p *tab) addKey(key string) {
	p.t.Helper()
	p.fill("API key", key)
	p.click("Use key")
}

func bookAFlight(t *testing.T, page *tab) {
	page.sees("Where to?")
	page.click("Find a flight from Lisbon to Oslo")
	page.settles("Add a key")
	page.addKey("anything")
	page.settles("Which one would you like?")
	page.until(`all("button.flight").length === 3 && (all("button.flight")[1].click(), true)`)
	page.settles("test@example.com”.")
	flight := page.value(`$("[aria-pressed=true]").innerText`)

	page.send("<i>Test</i> Passenger, test@example.com")
	page.sees("for <i>Test</i> Passenger (test@example.com)?")
	page.send("perhaps")
	page.settles("must be yes or no")
	page.click("No")
	page.settles("change your mind.")
	page.send("book it")
	page.click("Dismiss")
	page.until(`all(".step.done").length === 5 && named("Send")`)
	page.sees("Bookings land here.")

	page.send("book it")
	page.click("Yes")
	page.settles("as imaginary as the flight.")
	expect.Has(t, page.value(`$(".ticket").innerText`), "Lisbon to Oslo", flight, "<i>Test</i> Passenger")
	expect.Has(t, page.text(), "The reference is "+page.value(`$(".ticket code").innerText`))

	page.send("from Oslo to Oslo")
	page.settles("two different cities")
	expect.Same(t, page.value(`[all(".step.failed").length, all(".ticket").length]`), "1,1")
}

// moodyProvider takes one key, and answers as the last message tells it to.
func moodyProvider(t *testing.T) string {
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer the-right-key" {
			http.Error(w, `{"error": {"message": "Unknown key"}}`, http.StatusUnauthorized)
			return
		}
		body, _ := io.ReadAll(r.Body)
		w.Header().Set("Content-Type", "text/event-stream")
		switch {
		case strings.Contains(string(body), "say nothing"):
		case strings.Contains(string(body), "go on for ever"):
			fmt.Fprint(w, `data: {"choices": [{"delta": {"content": "Once upon a time"}}]}`+"\n\n")
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		default:
			fmt.Fprint(w, `data: {"choices": [{"delta": {"content": "Welcome aboard"}}]}`+"\n\n")
		}
		fmt.Fprint(w, `data: {"choices": [{"delta": {}, "finish_reason": "stop"}]}`+"\n\ndata: [DONE]\n\n")
	}))
	t.Cleanup(provider.Close)
	return provider.URL
}

func copeWithTheModel(t *testing.T, page *tab) {
	page.click("Add key")
	page.addKey("a-wrong-key")
	page.send("hello")
	page.settles("refused your key")
	page.click("Change key")
	page.addKey("the-right-key")
	page.send("hello again")
	page.settles("Welcome aboard")

	page.send("go on for ever")
	page.sees("Once upon a time")
	page.click("Stop")
	page.until(`named("Send") && !$("[role=alert]")`)
	page.send("say nothing")
	page.settles("empty reply")

	expect.Lacks(t, page.value(`JSON.stringify([localStorage, sessionStorage, document.cookie, location.href, all("input").map((e) => e.value)])`), "the-right-key")
	page.reload()
	page.send("hello")
	page.settles("Add a key")
}
