// Package scripted is a model that says what a function tells it to. It drives
// the demo and the tests; everything around it is real.
package scripted

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"deepagent/internal/llm"
)

const defaultWindow = 32_768

// Model follows a script.
type Model struct {
	Script func(context.Context, Request) Reply
	Window int
	Blind  bool // it cannot see pictures
}

// Request is a model call, with shortcuts to the current turn.
type Request struct {
	llm.Request
	User    string   // the last user-role message
	Results []string // the tool results since
}

// Reply is what the model is to send.
type Reply struct {
	Reasoning, Text string
	Calls           []llm.Call
	// Pace is the wait before each word.
	Pace time.Duration
	// Then, when set, runs after the text. It may wait, or fail the call.
	Then func(emit func(llm.Delta)) error
}

// Call makes a tool call from pairs of argument name and value.
func Call(name string, pairs ...any) llm.Call {
	args := map[string]any{}
	for pair := range slices.Chunk(pairs, 2) {
		args[pair[0].(string)] = pair[1]
	}
	encoded, _ := json.Marshal(args)
	return llm.Call{Name: name, Args: encoded}
}

// Steps returns the reply that is due when these are given in order, each after
// the results of the one before.
func Steps(request Request, replies ...Reply) Reply {
	answered := len(request.Results)
	for _, reply := range replies {
		if answered <= 0 {
			return reply
		}
		answered -= len(reply.Calls)
	}
	return replies[len(replies)-1]
}

// Describe implements llm.Model.
func (m *Model) Describe(context.Context) (llm.Info, error) {
	return llm.Info{Window: cmp.Or(m.Window, defaultWindow), Vision: !m.Blind}, nil
}

// Stream implements llm.Model.
func (m *Model) Stream(ctx context.Context, request llm.Request, emit func(llm.Delta)) (got llm.Reply, err error) {
	script := m.Script(ctx, describe(request))
	var reasoning, text strings.Builder
	record := func(delta llm.Delta) {
		switch delta.Kind {
		case llm.Reasoning:
			reasoning.WriteString(delta.Text)
		case llm.Text:
			text.WriteString(delta.Text)
		case llm.Reset:
			reasoning.Reset()
			text.Reset()
		}
		emit(delta)
	}
	say(ctx, llm.Reasoning, script.Reasoning, script.Pace, record)
	say(ctx, llm.Text, script.Text, script.Pace, record)
	if script.Then != nil {
		err = script.Then(record)
	}
	got.Role, got.Reasoning, got.Text = llm.Assistant, reasoning.String(), text.String()
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return got, err
	}
	for _, call := range script.Calls {
		call.ID = llm.NewID("call")
		got.Calls = append(got.Calls, call)
	}
	got.Usage = llm.Usage{Input: llm.Estimate(request), Output: llm.Estimate(llm.Request{Messages: []llm.Message{got.Message}}), Estimated: true}
	return got, nil
}

func say(ctx context.Context, kind llm.DeltaKind, text string, pace time.Duration, emit func(llm.Delta)) {
	for word := range strings.SplitAfterSeq(text, " ") {
		if pace > 0 {
			time.Sleep(pace)
		}
		if ctx.Err() != nil {
			return
		}
		if word != "" {
			emit(llm.Delta{Kind: kind, Text: word})
		}
	}
}

func describe(request llm.Request) Request {
	described := Request{Request: request}
	for _, message := range request.Messages {
		switch message.Role {
		case llm.User:
			described.User, described.Results = message.Text, nil
		case llm.Result:
			described.Results = append(described.Results, message.Text)
		}
	}
	return described
}
