package e2e

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"deepagent/internal/llm"
	"deepagent/internal/testkit"
	"deepagent/internal/testkit/expect"
)

// replicas starts two servers at once, on one new database and one workspace.
func replicas(t testing.TB, with setup) (a, b *server) {
	with.env = map[string]string{"DATABASE_URL": testkit.Postgres(t)}
	a = prepare(t, with)
	with.env = a.env
	b = prepare(t, with)
	var starting sync.WaitGroup
	starting.Go(a.restart)
	starting.Go(b.restart)
	starting.Wait()
	return a, b
}

// lines is a stream that is being read.
type lines struct {
	*bufio.Scanner
	io.Closer
	t testing.TB
}

func (s *server) stream(method, path, body string, headers ...string) lines {
	ctx, cancel := context.WithTimeout(s.t.Context(), patience)
	s.t.Cleanup(cancel)
	r := expect.Must(http.NewRequestWithContext(ctx, method, s.url+path, strings.NewReader(body)))
	r.Header.Set("x-api-key", token)
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	got := expect.Must(client.Do(r)) //nolint:bodyclose // the test's end closes it
	s.t.Cleanup(func() { _ = got.Body.Close() })
	scanner := bufio.NewScanner(got.Body)
	scanner.Buffer(nil, 64<<20)
	return lines{scanner, got.Body, s.t}
}

// until reads on to a line that holds a text.
func (l lines) until(text string) {
	l.t.Helper()
	var read strings.Builder
	for l.Scan() {
		if read.WriteString(l.Text() + "\n"); strings.Contains(l.Text(), text) {
			return
		}
	}
	l.t.Fatalf("the stream ended without %q:\n%.3000s", text, read.String())
}

// begin starts a run of the Agent Protocol, and returns its address.
func (s *server) begin(thread, text string) string {
	s.t.Helper()
	got := s.api("POST", "/threads/"+thread+"/runs", fmt.Sprintf(`{"assistant_id":"supervisor","if_not_exists":"create","input":{"messages":[%q]}}`, text))
	expect.Same(s.t, got.status, 200)
	return got.header.Get("Content-Location")
}

func TestAStreamStopAndAnApprovalWorkFromAnyReplica(t *testing.T) {
	t.Parallel()
	pieces, story := make(feed), stories()
	a, b := replicas(t, setup{script: func(r request) reply {
		if r.User == "feed" {
			return pieces.reply()
		}
		return story(r)
	}})
	run := a.begin("t", "feed")
	pieces <- "Before anyone watched"
	tuples, page := b.stream("GET", run+"/stream?stream_mode=messages-tuple", ""), b.stream("GET", "/chat/t/events", "")
	tuples.until(`"content":"Before anyone watched"`)
	pieces <- ", and after"
	tuples.until(`"content":", and after"`)
	page.until("and after")
	b.begin("t", "write a.txt")
	page.until("write a.txt")
	b.api("POST", "/chat/t/stop", "")
	tuples.until(`"status":"interrupted"`)

	page.until("Approve")
	expect.Has(t, b.api("POST", "/threads/t/runs/wait", `{"assistant_id":"supervisor","command":{"resume":true}}`).body, "Said write a.txt.")
	expect.Same(t, a.read("a.txt"), "proposed")
}

func TestTheQueueForTheModelIsFairAcrossReplicas(t *testing.T) {
	t.Parallel()
	called, release := make(chan string, 10), make(chan struct{})
	a, b := replicas(t, setup{files: files{"deepagent.toml": "model.max_concurrent_calls = 1"}, script: func(r request) reply {
		called <- r.User
		return reply{Text: "Done.", Then: func(func(llm.Delta)) error { <-release; return nil }}
	}})
	expect.Same(t, a.command("a long password\n", "user", "add", "admin").code+a.command("a long password\n", "user", "add", "bo").code, 0)
	bo := []string{"x-api-key", strings.TrimSpace(a.command("", "token", "create", "bo").out)}
	a.begin("a0", "a0")
	expect.Same(t, <-called, "a0")
	for place := 1; place <= 3; place++ {
		a.begin(fmt.Sprint("a", place), fmt.Sprint("a", place))
		a.stream("GET", fmt.Sprintf("/chat/a%d/events", place), "").until(fmt.Sprintf("Number %d in the queue", place))
	}
	b.stream("POST", "/agent/default", `{"threadId":"b","runId":"r","messages":[{"id":"m","role":"user","content":"b"}]}`, bo...).until(`"value":{"place":1}`)
	expect.Has(t, a.get("/metrics").body, "deepagent_model_queue_length 3")
	a.api("POST", "/chat/a2/stop", "")
	a.settle("a2")
	for _, want := range []string{"b", "a1", "a3"} {
		expect.Same(t, len(called), 0)
		release <- struct{}{}
		expect.Same(t, <-called, want)
	}
	close(release)
}

func TestAStuckReaderDoesNotHoldUpItsRun(t *testing.T) {
	t.Parallel()
	answer := strings.Repeat(strings.Repeat("x", 1000)+" ", 12_000) + "END" // more than the sockets' buffers hold
	s := start(t, setup{script: says(answer), window: 1 << 30})
	agui := s.stream("POST", "/agent/default", `{"threadId":"a","runId":"r","messages":[{"id":"m","role":"user","content":"Go"}]}`)
	tuples := s.stream("GET", s.begin("b", "Go")+"/stream?stream_mode=messages-tuple", "")
	s.settle("a")
	s.settle("b")
	for path, stream := range map[string]lines{"delta": agui, "0.content": tuples} {
		var got strings.Builder
		for stream.Scan() {
			got.WriteString(gjson.Get(strings.TrimPrefix(stream.Text(), "data: "), path).Str)
		}
		expect.Same(t, got.String() == answer, true)
	}
}
