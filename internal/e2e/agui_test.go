package e2e

import (
	"bufio"
	"context"
	"net/http"
	"strings"
	"testing"

	"deepagent/internal/testkit/expect"
)

func TestAGUIRefusesBadInputBeforeAnyStream(t *testing.T) {
	s := start(t, setup{script: echo})
	for body, want := range map[string]string{
		`{`: "not JSON", `{"runId":"r","messages":[]}`: "threadId", `{"threadId":"t","runId":"r","messages":7}`: "messages",
		`{"threadId":"t","runId":"r","messages":[{"id":"m","role":"user","content":"` + strings.Repeat("x", 1<<20+1) + `"}]}`: "limit of 1 MB",
	} {
		got := s.do("POST", "/agent/default", body, "x-api-key", token)
		expect.Same(t, got.status/100, 4)
		expect.Has(t, got.body, want)
	}
}

func TestAClientThatLeavesStopsItsRun(t *testing.T) {
	silence := make(feed)
	defer close(silence)
	s := start(t, setup{script: func(request) reply { return silence.reply() }})
	ctx, leave := context.WithCancel(t.Context())
	r, _ := http.NewRequestWithContext(ctx, "POST", s.url+"/agent/default", strings.NewReader(`{"threadId":"t","runId":"r","messages":[{"id":"m","role":"user","content":"Hi"}]}`))
	r.Header.Set("x-api-key", token)
	got, err := client.Do(r)
	s.must(err)
	defer got.Body.Close()
	first, _ := bufio.NewReader(got.Body).ReadString('\n')
	expect.Has(t, first, "RUN_STARTED")
	leave()
	expect.Eventually(t, "the run to stop", func() bool { return !s.thread("t").Running })
	expect.Has(t, s.get("/chat/t").body, "You stopped this answer.")
}
