package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	protocol "github.com/mark3labs/mcp-go/mcp"
	peer "github.com/mark3labs/mcp-go/server"

	"deepagent/internal/config"
	"deepagent/internal/testkit/expect"
	"deepagent/internal/thread"
	"deepagent/internal/tool"
)

var confirmation = json.RawMessage(`{"type": "object", "properties": {"ok": {"type": "boolean"}}}`)

// addAskers gives a peer the tools that ask. mcp-go puts their questions in the way of either era.
func addAskers(s *peer.MCPServer, events chan string) {
	var begun atomic.Int64
	s.AddTool(protocol.NewTool("ask"), func(_ context.Context, request protocol.CallToolRequest) (*protocol.CallToolResult, error) {
		if answers := request.Params.InputResponses; answers != nil {
			text, err := json.Marshal(answers)
			return protocol.NewToolResultText(fmt.Sprintf("%s %s begun=%d", text, request.Params.RequestState, begun.Load())), err
		}
		begun.Add(1)
		asks := peer.NewInputRequestBuilder("kept")
		for _, message := range request.GetStringSlice("say", []string{"Go?"}) {
			asks.Elicit(message, protocol.ElicitationParams{Message: message, RequestedSchema: confirmation})
		}
		return asks.ToolResult(), nil
	})
	s.AddTool(protocol.NewTool("wait"), func(ctx context.Context, _ protocol.CallToolRequest) (*protocol.CallToolResult, error) {
		_, err := s.RequestElicitation(ctx, protocol.ElicitationRequest{Params: protocol.ElicitationParams{Message: "Go?", RequestedSchema: confirmation}})
		events <- "released"
		return protocol.NewToolResultText("over"), err
	})
	s.AddTool(protocol.NewTool("state"), func(_ context.Context, request protocol.CallToolRequest) (*protocol.CallToolResult, error) {
		text, err := json.Marshal(request.Params.Meta)
		result := protocol.NewToolResultText(string(text))
		result.Meta = protocol.NewMetaFromMap(map[string]any{stateKey: request.GetArguments()["patch"]})
		return result, err
	})
}

func runWith(t *testing.T, pool *Pool, name, args string, env tool.Env) (thread.Result, error) {
	return expect.Must(lookup(t, pool, name).Plan(t.Context(), &env, json.RawMessage(args))).Run(t.Context())
}

func pauses(t *testing.T, pool *Pool, name, args string, env tool.Env) *tool.Pause {
	t.Helper()
	result, err := runWith(t, pool, name, args, env)
	pause, ok := errors.AsType[*tool.Pause](err)
	if !ok {
		t.Fatalf("no question came: %q, %v", result.Text, err)
	}
	return pause
}

func TestSharedState(t *testing.T) {
	t.Parallel()
	settings, env := stdioPeer(), tool.Env{State: json.RawMessage(`{"cart":[1]}`)}
	private := expect.Must(runWith(t, poolOf(t, settings), "state", `{"patch": {"cart": null}}`, env))
	expect.Same(t, []string{private.Text, string(private.State)}, []string{"null", `{"cart":null}`})
	settings.ShareState = true
	for _, settings.Protocol = range []string{"", "2026-07-28"} {
		pool := poolOf(t, settings)
		shared := expect.Must(runWith(t, pool, "state", `{"patch": 3}`, env))
		expect.Has(t, shared.Text, `"deepagent/state":{"cart":[1]}`)
		expect.Same(t, shared.State, nil)
		expect.Has(t, call(t, pool, "state", "{}").Text, `"deepagent/state":{}`)
	}
}

func TestQuestions(t *testing.T) {
	for _, kind := range []string{"stdio", "http", "modern"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			pool := poolOf(t, peerOf(t, kind, nil))
			pause := pauses(t, pool, "ask", "{}", tool.Env{})
			expect.Same(t, append(pause.Question.Options, pause.Question.Text), []string{"Yes", "No", "Go?"})
			expect.Same(t, pause.Held, kind != "modern")

			// Another chat asks, and is answered, while the first waits.
			other := pauses(t, pool, "ask", `{"say": ["Mine?"]}`, tool.Env{})
			declined := expect.Must(runWith(t, pool, "ask", `{"say": ["Mine?"]}`, tool.Env{Memo: other.Memo, Declined: true}))
			expect.Has(t, declined.Text, `{"Mine?":{"action":"decline"}}`, "The user declined")

			pause = pauses(t, pool, "ask", "{}", tool.Env{Memo: pause.Memo, Reply: "perhaps"})
			expect.Has(t, pause.Question.Text, "must be yes or no", "Go?")
			result := expect.Must(runWith(t, pool, "ask", "{}", tool.Env{Memo: pause.Memo, Reply: "Yes"}))
			expect.Same(t, result.Text, `{"Go?":{"action":"accept","content":{"ok":true}}} kept begun=2`)

			const two = `{"say": ["A", "B"]}`
			pause = pauses(t, pool, "ask", two, tool.Env{})
			pause = pauses(t, pool, "ask", two, tool.Env{Memo: pause.Memo, Reply: `{"ok": false}`})
			result = expect.Must(runWith(t, pool, "ask", two, tool.Env{Memo: pause.Memo}))
			expect.Has(t, result.Text, `{"ok":false}`, `"cancel"`)
		})
	}
}

func TestOnlyANewerServersQuestionSurvivesARestart(t *testing.T) {
	t.Parallel()
	afterRestart := func(settings config.MCPServer) (thread.Result, error) {
		pool := poolOf(t, settings)
		pause := pauses(t, pool, "ask", "{}", tool.Env{})
		pool.Close()
		return runWith(t, poolOf(t, settings), "ask", "{}", tool.Env{Memo: pause.Memo, Reply: "y"})
	}
	settings := stdioPeer()
	_, err := afterRestart(settings)
	mentions(t, err, "outcome is unknown")
	settings.Protocol = "2026-07-28"
	expect.Has(t, expect.Must(afterRestart(settings)).Text, `{"ok":true}`, "kept begun=0")
}

func TestAnUnansweredCallIsCancelled(t *testing.T) {
	t.Parallel()
	events := make(chan string, 1)
	pool := poolOf(t, peerOf(t, "http", events))
	pool.heldFor = time.Millisecond
	pause := pauses(t, pool, "wait", "{}", tool.Env{})
	expect.Same(t, <-events, "released")
	_, err := runWith(t, pool, "wait", "{}", tool.Env{Memo: pause.Memo, Reply: "yes"})
	mentions(t, err, "outcome is unknown")
}

func TestAQuestionNeverGoesToAnotherCall(t *testing.T) {
	t.Parallel()
	pool := poolOf(t, stdioPeer())
	pool.doubt = 50 * time.Millisecond
	hang, ended := lookup(t, pool, "hang"), make(chan error)
	ctx, stop := context.WithCancel(t.Context())
	go func() {
		_, err := run(ctx, hang, "{}")
		ended <- err
	}()
	expect.Eventually(t, "the other call", func() bool { return len(pool.servers["s"].suspects()) == 1 })
	_, err := runWith(t, pool, "ask", "{}", tool.Env{})
	mentions(t, err, "cannot tell which call")
	stop()
	expect.Same(t, <-ended, context.Canceled)
}

func TestReferenceServersForm(t *testing.T) {
	t.Parallel()
	const name = "trigger-elicitation-request"
	pool := poolOf(t, reference(t, "server-everything", "stdio"))
	expect.Eventually(t, "the tool", func() bool {
		_, err := pool.Lookup(t.Context(), "s", name)
		return err == nil
	})
	pause := pauses(t, pool, name, "{}", tool.Env{})
	result := expect.Must(runWith(t, pool, name, "{}", tool.Env{Memo: pause.Memo, Reply: `{"name": "Test Passenger"}`}))
	expect.Has(t, result.Text, "Test Passenger", `"integer": 42`)
}
