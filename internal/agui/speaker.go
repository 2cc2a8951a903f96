package agui

import (
	"cmp"

	"deepagent/internal/llm"
	"deepagent/internal/protocol"
	"deepagent/internal/thread"
)

// speaker sends the messages of one agent: the main one, or a subagent.
type speaker struct {
	*Encoder
	subagent string // its run's id, or empty

	sent           protocol.Sent
	thinking, open bool // its reasoning message is open; its text message is
	thought, said  *held
}

func (s *speaker) emit(kind, id string, delta any, more *detail) {
	s.send(event{Type: kind, MessageID: id, Delta: delta, Subagent: s.subagent, detail: more})
}

func (s *speaker) apply(body thread.Body) {
	switch body := body.(type) {
	case *thread.Replied:
		s.replied(body)
	case *thread.ToolFinished:
		s.finished(body)
	case *thread.Said:
		if body.Call != nil && !s.ledger.known[body.Call.ID+"-message"] {
			s.calls(s.ledger.add(&held{ID: body.Call.ID + "-message", Role: "assistant"}), *body.Call)
		}
	}
}

func (s *speaker) replied(reply *thread.Replied) {
	s.count(reply)
	if reply.Prompt == "" || !protocol.Shown(reply) { // without a prompt, it is the client's own
		s.retract()
		return
	}
	if s.ledger.known[reply.ID] {
		return
	}
	s.stream(thread.Draft{ID: reply.ID, Reasoning: reply.Reasoning, Text: reply.Text})
	message := s.said
	if s.close(); reply.Calls != nil {
		if message == nil {
			message = s.ledger.add(&held{ID: reply.ID, Role: "assistant", Subagent: s.subagent})
		}
		s.calls(message, reply.Calls...)
	}
}

func (s *speaker) calls(message *held, calls ...llm.Call) {
	for _, call := range calls {
		call.Name = cmp.Or(call.Name, "unknown")
		message.addCall(call)
		s.made[call.ID] = call
		s.emit("TOOL_CALL_START", "", nil, &detail{ToolCallID: call.ID, ToolCallName: call.Name, ParentMessageID: message.ID})
		s.emit("TOOL_CALL_ARGS", "", string(call.Args), &detail{ToolCallID: call.ID})
		s.emit("TOOL_CALL_END", "", nil, &detail{ToolCallID: call.ID})
	}
}

func (s *speaker) finished(result *thread.ToolFinished) {
	id := result.Call + "-result"
	if own := s.ledger.results[result.Call]; own == id || own != "" && !s.stoodIn[result.Call] {
		return // the client has it, or ran the tool itself
	} else if own != "" {
		s.ledger.drop(own) // CopilotKit keeps the answer to an interrupt as if it were the result
	}
	more := &detail{ToolCallID: result.Call, Content: &result.Text, Role: "tool"}
	if result.Failed {
		more.Metadata = map[string]any{"failed": true}
	}
	s.ledger.add(&held{ID: id, Role: "tool", Content: &result.Text, CallID: result.Call, Subagent: s.subagent})
	s.emit("TOOL_CALL_RESULT", id, nil, more)
}

// stream sends the part of a reply that the client lacks.
func (s *speaker) stream(draft thread.Draft) {
	if draft.ID != s.sent.ID {
		s.retract()
		s.sent.ID = draft.ID
	}
	reasoning, text := s.sent.More(draft.Reasoning, draft.Text)
	if reasoning != "" {
		s.think(reasoning)
		*s.thought.Content = draft.Reasoning
	}
	if text != "" {
		if s.stopThinking(); !s.open {
			s.open, s.said = true, s.ledger.add(&held{ID: draft.ID, Role: "assistant", Content: new(string), Subagent: s.subagent})
			s.emit("TEXT_MESSAGE_START", draft.ID, nil, &detail{Role: "assistant"})
		}
		*s.said.Content = draft.Text
		s.emit("TEXT_MESSAGE_CONTENT", draft.ID, text, nil)
	}
}

func (s *speaker) think(more string) {
	if s.thought == nil {
		s.thought = s.ledger.add(&held{ID: thread.ReasoningID(s.sent.ID), Role: "reasoning", Content: new(string), Subagent: s.subagent})
	}
	if !s.thinking {
		s.thinking = true
		s.emit("REASONING_START", s.thought.ID, nil, nil)
		s.emit("REASONING_MESSAGE_START", s.thought.ID, nil, &detail{Role: "reasoning"})
	}
	s.emit("REASONING_MESSAGE_CONTENT", s.thought.ID, more, nil)
}

func (s *speaker) stopThinking() {
	if s.thinking {
		s.thinking = false
		s.emit("REASONING_MESSAGE_END", s.thought.ID, nil, nil)
		s.emit("REASONING_END", s.thought.ID, nil, nil)
	}
}

func (s *speaker) close() {
	if s.stopThinking(); s.open {
		s.emit("TEXT_MESSAGE_END", s.sent.ID, nil, nil)
	}
	*s = speaker{Encoder: s.Encoder, subagent: s.subagent}
}

// retract takes back a reply that will not be in the log: it was asked for again.
func (s *speaker) retract() {
	for _, message := range []*held{s.thought, s.said} {
		if message != nil {
			s.ledger.drop(message.ID)
		}
	}
	s.close()
	s.correct()
}
