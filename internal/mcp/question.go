package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	protocol "github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"deepagent/internal/form"
	"deepagent/internal/thread"
	"deepagent/internal/tool"
)

const (
	// stateKey names the shared state in a call's _meta, and a patch to it in a result's.
	stateKey = "deepagent/state"

	mostQuestionBytes = 64 << 10
	mostMemoBytes     = 1 << 20 // it is kept in the log
)

// question is an elicitation, of either era.
type question struct {
	Key     string          `json:"key,omitempty"` // its name among a result's inputRequests
	Message string          `json:"message"`
	Schema  json.RawMessage `json:"schema"`
}

func questionOf(method string, params gjson.Result) (question, error) {
	switch {
	case method != string(protocol.MethodElicitationCreate):
		return question{}, fmt.Errorf("deepagent does not offer %s", clause(method))
	case cmp.Or(params.Get("mode").Str, "form") != "form":
		return question{}, errors.New("deepagent offers elicitation only in form mode")
	case len(params.Raw) > mostQuestionBytes:
		return question{}, fmt.Errorf("the question is over the limit of %d KB", mostQuestionBytes>>10)
	}
	q := question{Message: cmp.Or(params.Get("message").Str, "The tool needs an answer."), Schema: json.RawMessage(`{"type":"object"}`)}
	if schema := params.Get("requestedSchema"); schema.IsObject() {
		q.Schema = json.RawMessage(schema.Raw)
	}
	return q, nil
}

// response is what the server is told of a person's answer.
func (q question) response(env *tool.Env) (protocol.ElicitationResult, error) {
	var result protocol.ElicitationResult
	content, err := form.Parse(q.Schema).Content(env.Reply)
	switch {
	case env.Declined || errors.Is(err, form.ErrNo):
		result.Action = protocol.ElicitationResponseActionDecline
	case env.Reply == "": // nobody was there, so the defaults must not pass for an answer
		result.Action = protocol.ElicitationResponseActionCancel
	case err != nil:
		return result, err
	default:
		result.Action, result.Content = protocol.ElicitationResponseActionAccept, content
	}
	return result, nil
}

// memo is what a call must remember while a person answers.
type memo struct {
	Open []question `json:"open"` // the first is the one that was put
	// Parked names the call that an older server is keeping open.
	Parked string `json:"parked,omitempty"`
	// Retry is what a newer server is sent once nothing is open.
	Retry protocol.MultiRoundTripParams `json:"retry,omitzero"`
}

// pause puts the first open question, after a remark on the last answer if there is one.
func (m memo) pause(remark error) error {
	q := m.Open[0]
	put := thread.Question{Text: q.Message, Options: form.Parse(q.Schema).Options(), Schema: q.Schema}
	if put.Closed = put.Options != nil; remark != nil {
		put.Text = remark.Error() + "\n\n" + put.Text
	}
	saved, err := json.Marshal(m)
	if err != nil {
		return err
	}
	return &tool.Pause{Question: put, Memo: saved, Held: m.Parked != ""}
}

// toolCall is one call of a tool, through all its questions.
type toolCall struct {
	server *server
	env    *tool.Env
	params protocol.CallToolParams
}

func (c toolCall) run(ctx context.Context) (thread.Result, error) {
	if c.server.settings.ShareState {
		state := c.env.State
		if state == nil {
			state = json.RawMessage("{}") // which a server can tell from not being told
		}
		c.params.Meta = &protocol.Meta{AdditionalFields: map[string]any{stateKey: state}}
	}
	if c.env.Memo == nil {
		return c.send(ctx)
	}
	var m memo
	if err := json.Unmarshal(c.env.Memo, &m); err != nil || len(m.Open) == 0 {
		return thread.Result{}, c.lost()
	}
	response, err := m.Open[0].response(c.env)
	if err != nil {
		return thread.Result{}, m.pause(err)
	}
	result, err := c.resume(ctx, m, response)
	if err == nil && response.Action != protocol.ElicitationResponseActionAccept {
		result.Text += "\n[The user declined to answer this tool's question.]"
	}
	return result, err
}

func (c toolCall) resume(ctx context.Context, m memo, response protocol.ElicitationResult) (thread.Result, error) {
	if m.Parked != "" {
		return c.unpark(ctx, m.Parked, response)
	}
	if m.Retry.InputResponses == nil {
		m.Retry.InputResponses = protocol.InputResponses{}
	}
	m.Retry.InputResponses[m.Open[0].Key] = protocol.NewElicitationInputResponse(response)
	if m.Open = m.Open[1:]; len(m.Open) > 0 {
		return thread.Result{}, m.pause(nil)
	}
	c.params.MultiRoundTripParams = m.Retry
	return c.send(ctx)
}

func (c toolCall) send(ctx context.Context) (thread.Result, error) {
	return c.follow(ctx, c.server.begin(c.params))
}

// follow waits until a call ends or asks something.
func (c toolCall) follow(ctx context.Context, open *openCall) (thread.Result, error) {
	select {
	case <-ctx.Done():
		open.cancel()
		return thread.Result{}, context.Cause(ctx)
	case asked := <-open.asks:
		return thread.Result{}, memo{Open: []question{asked.question}, Parked: c.server.pool.park(open, asked)}.pause(nil)
	case <-open.done:
	}
	if open.err != nil {
		return thread.Result{}, open.err
	}
	result := gjson.ParseBytes(open.result)
	if result.Get("resultType").Str != string(protocol.ResultTypeInputRequired) {
		return resultOf(open.result), nil
	}
	m, err := memoOf(result)
	if err != nil {
		return thread.Result{}, fmt.Errorf("The MCP server %q asked for input that it cannot be given: %w.", c.server.settings.Name, err)
	}
	if len(m.Open) > 0 {
		return thread.Result{}, m.pause(nil)
	}
	// Asking for nothing means "later". The call's time limit ends the tries.
	select {
	case <-ctx.Done():
		return thread.Result{}, context.Cause(ctx)
	case <-time.After(250 * time.Millisecond):
	}
	c.params.MultiRoundTripParams = m.Retry
	return c.send(ctx)
}

func memoOf(result gjson.Result) (m memo, err error) {
	if len(result.Raw) > mostMemoBytes {
		return m, fmt.Errorf("its request is over the limit of %d MB", mostMemoBytes>>20)
	}
	m.Retry.RequestState = result.Get("requestState").Str
	result.Get("inputRequests").ForEach(func(key, request gjson.Result) bool {
		var q question
		q, err = questionOf(request.Get("method").Str, request.Get("params"))
		q.Key = key.Str
		m.Open = append(m.Open, q)
		return err == nil
	})
	return m, err
}

func (c toolCall) unpark(ctx context.Context, name string, response protocol.ElicitationResult) (thread.Result, error) {
	parked := c.server.pool.unpark(name)
	if parked == nil {
		return thread.Result{}, c.lost()
	}
	select {
	case <-parked.call.done: // many servers wait only a minute
		result, err := c.follow(ctx, parked.call)
		result.Text += "\n[The call ended before the user answered its question, so the server never got the answer.]"
		return result, err
	default:
		parked.asked.answer <- response
		return c.follow(ctx, parked.call)
	}
}

func (c toolCall) lost() error {
	return fmt.Errorf("The MCP server %q never got the user's answer, because the call was no longer open. Its outcome is unknown; check before you repeat it.", c.server.settings.Name)
}
