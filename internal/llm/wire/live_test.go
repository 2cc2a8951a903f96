package wire_test

import (
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"deepagent/internal/config"
	"deepagent/internal/llm"
)

// TestLive talks to a real server, as docs/models.md describes.
func TestLive(t *testing.T) {
	settings := config.Model{
		API: config.API(os.Getenv("LIVE_API")), BaseURL: os.Getenv("LIVE_URL"), Name: os.Getenv("LIVE_MODEL"), APIKey: os.Getenv("LIVE_KEY"),
		Reasoning: "low", MaxTokens: 100, Temperature: new(0.0),
	}
	i := slices.IndexFunc(formats, func(f format) bool { return f.api == settings.API })
	if i < 0 || settings.BaseURL == "" {
		t.Skip("set LIVE_API, LIVE_URL and LIVE_MODEL to try a real server")
	}
	if extra := os.Getenv("LIVE_EXTRA_BODY"); extra != "" {
		if err := json.Unmarshal([]byte(extra), &settings.ExtraBody); err != nil {
			t.Fatal(err)
		}
	}
	m := formats[i].open(settings, nil)
	names, err := m.List(t.Context())
	if err != nil || len(names) == 0 {
		t.Fatal(names, err)
	}
	ask := func(step string, request llm.Request) (llm.Reply, error) {
		began, first := time.Now(), time.Duration(0)
		reply, err := m.Stream(t.Context(), request, func(llm.Delta) {
			if first == 0 {
				first = time.Since(began)
			}
		})
		info, _ := m.Describe(t.Context())
		t.Logf("%s: %.60q, %d calls, %+v (estimate %d), first piece after %s, %+v, %s, %q, error: %v",
			step, reply.Text, len(reply.Calls), reply.Usage, llm.Estimate(request), first.Round(time.Millisecond), info, reply.Wire, reply.Notices, err)
		return reply, err
	}
	// A small model may garble a call or say nothing, but the server must take each request.
	taken := func(step string, request llm.Request) llm.Reply {
		reply, err := ask(step, request)
		var failed *llm.Error
		if err != nil && (!errors.As(err, &failed) || failed.Cause != llm.BadCall) {
			t.Fatal(err)
		}
		return reply
	}

	chat := llm.Request{
		System:   llm.NewID("chat") + strings.Repeat(" You are a helpful assistant who answers in one short sentence.", 40),
		Messages: []llm.Message{{Role: llm.User, Text: "What is the capital of France?"}},
	}
	first := taken("first turn", chat)
	second := taken("second turn", after(chat, first))
	if first.Text+first.Reasoning == "" || first.Usage.Estimated || second.Usage.Cached > 0 && second.Usage.Cached < first.Usage.Input/2 {
		t.Error("want an answer, the server's own counts, and a cached prefix if it reports one")
	}

	work := llm.Request{System: "Use the tools.", Tools: tools, Messages: []llm.Message{{Role: llm.User, Text: "List the folder /tmp."}}}
	called := taken("with tools", work)
	for _, call := range called.Calls {
		t.Logf("call %s: %s %s %s", call.WireID, call.Name, call.Args, call.Fault)
	}
	taken("after a call", after(work, called))
	taken("another model's thread", awkward("off"))

	if info, _ := m.Describe(t.Context()); info.Window <= 8192 { // larger ones cost too much to fill
		long := llm.Request{Messages: []llm.Message{{Role: llm.User, Text: strings.Repeat("word ", 2*info.Window)}}, MaxTokens: 1}
		if reply, err := ask("too long", long); reply.Notices == nil {
			wantCause(t, err, llm.Overflow)
		}
	}
}
