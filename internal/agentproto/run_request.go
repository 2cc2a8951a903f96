package agentproto

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"deepagent/internal/llm"
	"deepagent/internal/protocol"
	"deepagent/internal/thread"
)

// MostMetadataBytes bounds the metadata of a thread or a run.
const MostMetadataBytes = 64 << 10

// RunRequest is what a client posts to start a run.
type RunRequest struct {
	Assistant string        `json:"assistant_id"`
	Input     thread.Values `json:"input"`
	Command   struct {
		Resume json.RawMessage `json:"resume"`
		Update thread.Values   `json:"update"`
	} `json:"command"`
	Metadata     thread.Values   `json:"metadata"`
	Strategy     string          `json:"multitask_strategy"`
	StreamMode   json.RawMessage `json:"stream_mode"`
	OnDisconnect string          `json:"on_disconnect"`
	OnCompletion string          `json:"on_completion"`
	IfNotExists  string          `json:"if_not_exists"`
	Subgraphs    bool            `json:"stream_subgraphs"`
	Position

	Modes    Modes `json:"-"`
	messages []protocol.Message
}

// Position is the ways in which a request names a checkpoint.
type Position struct {
	CheckpointID string `json:"checkpoint_id"`
	Checkpoint   struct {
		ID string `json:"checkpoint_id"`
	} `json:"checkpoint"`
}

// Seq returns the position in a log that ends at last, or last if none is named.
func (p Position) Seq(last int64) (int64, error) {
	id := cmp.Or(p.CheckpointID, p.Checkpoint.ID)
	if id == "" {
		return last, nil
	}
	seq, err := strconv.ParseInt(id, 10, 64)
	if err != nil || seq < 0 || seq > last {
		return 0, protocol.Faultf("checkpoint_id names no checkpoint of this thread")
	}
	return seq, nil
}

// ParseRun reads a request's body. Its error is a protocol.Fault.
func ParseRun(body []byte) (r *RunRequest, err error) {
	r = &RunRequest{}
	if err := cmp.Or(protocol.Parse(body, r), r.check(), Unsupported(body, "webhook", "after_seconds", "interrupt_before", "interrupt_after", "command.goto")); err != nil {
		return nil, err
	}
	r.Strategy = cmp.Or(r.Strategy, "enqueue")
	if r.Modes, err = ParseModes(Modes{Values: true}, r.StreamMode); err != nil {
		return nil, err
	}
	r.Modes.Subgraphs = r.Subgraphs
	return r, r.readMessages()
}

func (r *RunRequest) check() error {
	return cmp.Or(
		protocol.CheckID("assistant_id", r.Assistant),
		OneOf("multitask_strategy", r.Strategy, "enqueue", "reject", "interrupt", "rollback"),
		OneOf("on_disconnect", r.OnDisconnect, "continue", "cancel"), OneOf("if_not_exists", r.IfNotExists, "reject", "create"),
		protocol.CheckSize("metadata", r.Metadata.Size(), MostMetadataBytes), protocol.CheckSize("input, besides its messages,", r.state().Size(), thread.MostSharedBytes),
	)
}

// Unsupported refuses a body that asks for something in one of these fields.
// Ignoring it would do something other than what was asked.
func Unsupported(body []byte, fields ...string) error {
	for _, field := range fields {
		if !slices.Contains([]string{"", "null", "0", `""`, "[]", "{}"}, gjson.GetBytes(body, field).Raw) {
			return protocol.Faultf("%s is not supported by this server", field)
		}
	}
	return nil
}

// OneOf refuses a value that is given and is none of the choices.
func OneOf(field, value string, choices ...string) error {
	if value != "" && !slices.Contains(choices, value) {
		return protocol.Faultf("%s must be one of %s", field, strings.Join(choices, ", "))
	}
	return nil
}

var roles = map[string]string{
	"human": "user", "user": "user", "HumanMessage": "user", "ai": "assistant", "assistant": "assistant", "AIMessage": "assistant",
	"system": "system", "developer": "system", "SystemMessage": "system", "tool": "tool", "ToolMessage": "tool",
}

// readMessages takes every form that LangChain does: a string, a pair of role and
// content, an object with a role or a type, and a serialised class.
func (r *RunRequest) readMessages() error {
	for i, given := range gjson.ParseBytes(protocol.Given(r.Input["messages"], r.Command.Update["messages"])).Array() {
		role, content := cmp.Or(given.Get("role").Str, given.Get("type").Str), given.Get("content")
		switch {
		case given.Type == gjson.String:
			role, content = "user", given
		case given.IsArray():
			role, content = given.Get("0").Str, given.Get("1")
		case role == "constructor":
			role, given = given.Get("id|@reverse|0").Str, given.Get("kwargs")
			content = given.Get("content")
		}
		m := protocol.Message{ID: cmp.Or(given.Get("id").Str, llm.NewID("msg")), Role: roles[role]}
		if m.Role == "" {
			return protocol.Faultf("input.messages[%d].role must be user, assistant, system or tool", i)
		}
		if m.Content.UnmarshalJSON([]byte(cmp.Or(content.Raw, "null"))) != nil || m.Role == "user" && !m.Content.Valid {
			return protocol.Faultf("input.messages[%d].content must be a string or a list of parts", i)
		}
		if len(m.ID) > thread.LongestID {
			return protocol.CheckID(fmt.Sprintf("input.messages[%d].id", i), m.ID)
		}
		r.messages = append(r.messages, m)
	}
	return nil
}

// state returns the other keys of the input. deepagents adds one that is only
// for its own servers.
func (r *RunRequest) state() thread.Values {
	state := thread.Values{}
	for _, values := range []thread.Values{r.Input, r.Command.Update} {
		for key, value := range values {
			if key != "messages" && key != "callbackThreadId" {
				state[key] = value
			}
		}
	}
	return state
}

// Resumes reports whether the request answers an interrupt.
func (r *RunRequest) Resumes() bool { return protocol.Given(r.Command.Resume) != nil }

// Overtakes reports whether the run is to end those ahead of it.
func (r *RunRequest) Overtakes() bool { return r.Strategy == "interrupt" || r.Strategy == "rollback" }

// Request returns what is asked of the run.
func (r *RunRequest) Request(agent string) *protocol.Request {
	request := &protocol.Request{Messages: r.messages, State: r.state(), Client: &thread.Client{Agent: agent}}
	if r.Resumes() {
		request.Answers = r.answers
	}
	return request
}

// answers reads command.resume: a map by interrupt id, or else the first interrupt's answer.
func (r *RunRequest) answers(asks []*thread.Asked) (answers []*thread.Answered, err error) {
	var byID map[string]json.RawMessage
	_ = json.Unmarshal(r.Command.Resume, &byID) // anything else is a bare answer
	for key := range byID {
		if !strings.HasPrefix(key, "call_") {
			byID = nil
		}
	}
	for i, interrupt := range protocol.Interrupts(asks) {
		payload := byID[interrupt.ID()]
		if len(byID) == 0 && i == 0 {
			payload = r.Command.Resume
		}
		if payload == nil {
			continue
		}
		given, err := interrupt.Answers("command.resume", payload)
		if err != nil {
			return nil, err
		}
		answers = append(answers, given...)
	}
	return answers, nil
}
