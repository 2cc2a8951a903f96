package e2e

import (
	"bufio"
	"context"
	"net/http"
	"os/exec"
	"strings"
	"testing"

	"deepagent/internal/llm"
	"deepagent/internal/llm/scripted"
	"deepagent/internal/testkit"
	"deepagent/internal/testkit/expect"
)

func TestTheOfficialAGUIClient(t *testing.T) {
	s := start(t, setup{script: func(r request) reply {
		if strings.HasPrefix(r.User, "fail") {
			return reply{Then: func(func(llm.Delta)) error { return &llm.Error{Cause: llm.Refused, Message: "No."} }}
		}
		return scripted.Steps(r, reply{Reasoning: "Hmm, yes.", Calls: []llm.Call{call("write_file", "file_path", "a.txt", "content", "proposed")}}, reply{Text: "It is written."})
	}})
	out, err := exec.CommandContext(t.Context(), "node", "testdata/agui.mjs", testkit.NodeModules(t), s.url, token).CombinedOutput()
	expect.Has(t, string(out), "RUN_FINISHED interrupt\nRUN_FINISHED \nRUN_ERROR No.\nuser: write\nreasoning: Hmm, yes.\nassistant: write_file\ntool: ", "assistant: It is written.\nuser: fail\n")
	s.must(err)
	expect.Same(t, s.read("a.txt"), "edited")
	expect.Same(t, len(s.last().Messages), 5)
	expect.Has(t, s.last().User, "Open file: a.txt")
}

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
