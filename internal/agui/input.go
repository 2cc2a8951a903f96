// Package agui speaks AG-UI: it turns a client's input into a request for a run,
// and the thread's events into the protocol's.
package agui

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"deepagent/internal/llm"
	"deepagent/internal/protocol"
	"deepagent/internal/thread"
)

// Input is what a client posts to start a run.
type Input struct {
	ThreadID string        `json:"threadId"`
	RunID    string        `json:"runId"`
	Version  string        `json:"protocolVersion"`
	State    thread.Values `json:"state"`
	Messages []message     `json:"messages"`
	Tools    []struct {
		Name        string          `json:"name"`
		Description string          `json:"description"`
		Parameters  json.RawMessage `json:"parameters"`
	} `json:"tools"`
	Context []struct {
		Description string          `json:"description"`
		Value       json.RawMessage `json:"value"`
	} `json:"context"`
	Resume []struct {
		InterruptID string          `json:"interruptId"`
		Status      string          `json:"status"`
		Payload     json.RawMessage `json:"payload"`
	} `json:"resume"`
	Forwarded json.RawMessage `json:"forwardedProps"`

	body []byte
}

type message struct {
	ID        string           `json:"id"`
	Role      string           `json:"role"`
	Content   protocol.Content `json:"content"`
	Subagent  string           `json:"subagentRunId"`
	CallID    string           `json:"toolCallId"`
	Error     string           `json:"error"`
	ToolCalls []struct {
		ID string `json:"id"`
	} `json:"toolCalls"`
}

// Parse reads a request's body, which it keeps. Its error is a protocol.Fault.
func Parse(body []byte) (*Input, error) {
	in := &Input{body: body}
	if err := protocol.Parse(body, in); err != nil {
		return nil, err
	}
	err := cmp.Or(protocol.CheckID("threadId", in.ThreadID), protocol.CheckID("runId", in.RunID), protocol.CheckSize("state", in.State.Size(), thread.MostSharedBytes))
	if err == nil && in.Messages == nil {
		err = protocol.Faultf("messages is required")
	}
	return in, cmp.Or(err, in.checkMessages(), in.checkTools(), in.checkResume())
}

var roles = []string{"user", "assistant", "tool", "system", "developer", "reasoning", "activity"}

func (in *Input) checkMessages() error {
	for i, message := range in.Messages {
		if message.ID == "" || len(message.ID) > thread.LongestID {
			return protocol.CheckID(fmt.Sprintf("messages[%d].id", i), message.ID)
		}
		if !slices.Contains(roles, message.Role) {
			return protocol.Faultf("messages[%d].role must be one of %s", i, strings.Join(roles, ", "))
		}
		if message.Role == "user" && !message.Content.Valid {
			return protocol.Faultf("messages[%d].content must be a string or a list of parts", i)
		}
	}
	return nil
}

func (in *Input) checkTools() error {
	size := 0
	for i, tool := range in.Tools {
		if err := protocol.CheckID(fmt.Sprintf("tools[%d].name", i), tool.Name); err != nil {
			return err
		}
		if schema := protocol.Given(tool.Parameters); schema != nil && !protocol.IsObject(schema) {
			return protocol.Faultf("tools[%d].parameters must be an object", i)
		}
		size += len(tool.Name) + len(tool.Description) + len(tool.Parameters)
	}
	return protocol.CheckSize("tools", size, thread.MostSharedBytes)
}

func (in *Input) checkResume() error {
	for i, entry := range in.Resume {
		if entry.InterruptID == "" {
			return protocol.Faultf("resume[%d].interruptId is required", i)
		}
		if entry.Status != "resolved" && entry.Status != "cancelled" {
			return protocol.Faultf(`resume[%d].status must be "resolved" or "cancelled"`, i)
		}
	}
	return nil
}

// Request returns what the input asks for.
func (in *Input) Request() *protocol.Request {
	request := &protocol.Request{Resends: true, State: in.State, Context: in.context(), Answers: in.answers}
	for _, message := range in.Messages {
		if message.Subagent == "" {
			role := strings.Replace(message.Role, "developer", "system", 1)
			request.Messages = append(request.Messages, protocol.Message{ID: message.ID, Role: role, Content: message.Content})
		}
	}
	if len(in.Tools) > 0 {
		request.Client = &thread.Client{Tools: in.tools()}
	}
	return request
}

func (in *Input) context() string {
	if len(in.Context) == 0 {
		return ""
	}
	lines := []string{"Context from the user's application:"}
	for _, item := range in.Context {
		lines = append(lines, item.Description+": "+gjson.ParseBytes(item.Value).String())
	}
	return strings.Join(lines, "\n")
}

func (in *Input) tools() (tools []llm.Tool) {
	for _, tool := range in.Tools {
		// As it will be stored, so that the same tools next time are seen to be the same.
		schema, _ := thread.Encode(protocol.Given(tool.Parameters, json.RawMessage(`{"type":"object","properties":{}}`)))
		tools = append(tools, llm.Tool{Name: tool.Name, Description: tool.Description, Schema: schema})
	}
	return tools
}

// Lacks reports whether the client has missed the end of a turn.
func (in *Input) Lacks(turn []thread.Event) bool {
	for _, event := range slices.Backward(turn) {
		if result, ok := event.Body.(*thread.ToolFinished); ok {
			return in.result(result.Call) == nil
		}
		if reply, ok := event.Body.(*thread.Replied); ok && protocol.Shown(reply) {
			return !slices.ContainsFunc(in.Messages, func(m message) bool { return m.ID == reply.ID })
		}
	}
	return false
}

// result returns the client's own result for a call, or nil.
func (in *Input) result(call string) *message {
	for i, message := range slices.Backward(in.Messages) {
		if message.Role == "tool" && message.CallID == call {
			return &in.Messages[i]
		}
	}
	return nil
}
