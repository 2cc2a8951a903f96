package agui

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"deepagent/internal/llm"
	"deepagent/internal/thread"
)

// event has the fields of every kind of event. Clients refuse null, so unused
// ones are left out.
type event struct {
	Type            string   `json:"type"`
	ThreadID        string   `json:"threadId,omitempty"`
	RunID           string   `json:"runId,omitempty"`
	Version         string   `json:"protocolVersion,omitempty"`
	MessageID       string   `json:"messageId,omitempty"`
	Role            string   `json:"role,omitempty"`
	Delta           string   `json:"delta,omitempty"`
	ToolCallID      string   `json:"toolCallId,omitempty"`
	ToolCallName    string   `json:"toolCallName,omitempty"`
	ParentMessageID string   `json:"parentMessageId,omitempty"`
	Content         *string  `json:"content,omitempty"`
	Message         string   `json:"message,omitempty"`
	Code            string   `json:"code,omitempty"`
	Outcome         *outcome `json:"outcome,omitempty"`
}

type outcome struct {
	Type       string      `json:"type"`
	Interrupts []interrupt `json:"interrupts,omitempty"`
}

type interrupt struct {
	ID         string         `json:"id"`
	Reason     string         `json:"reason"`
	Message    string         `json:"message"`
	ToolCallID string         `json:"toolCallId,omitempty"`
	Metadata   map[string]any `json:"metadata"`
}

// Encoder writes one run as server-sent events.
type Encoder struct {
	input *Input
	run   string // our id for it
	out   *bytes.Buffer

	inRun           bool
	reply           string // the reply being streamed
	reasoning, text int    // bytes of it that have been sent
	thinking        bool   // its reasoning message is open
}

// NewEncoder opens the stream of the run that has this id in the log.
func NewEncoder(out *bytes.Buffer, input *Input, run string) *Encoder {
	e := &Encoder{input: input, run: run, out: out}
	e.send(event{Type: "RUN_STARTED", ThreadID: input.ThreadID, RunID: input.RunID, Version: "1.0"})
	return e
}

func (e *Encoder) send(ev event) {
	e.out.WriteString("data: ")
	_ = json.NewEncoder(e.out).Encode(ev) // a buffer takes anything
	e.out.WriteByte('\n')
}

// Update writes what is new. When the run has ended it returns how, and the
// caller must call Finish.
func (e *Encoder) Update(update thread.Update) *thread.RunFinished {
	for _, logged := range update.Events {
		if started, ok := logged.Body.(*thread.RunStarted); ok {
			e.inRun = started.Run == e.run
		}
		if !e.inRun {
			continue
		}
		switch body := logged.Body.(type) {
		case *thread.Replied:
			e.replied(body)
		case *thread.ToolFinished:
			e.send(event{Type: "TOOL_CALL_RESULT", MessageID: body.Call + "-result", ToolCallID: body.Call, Content: &body.Text, Role: "tool"})
		case *thread.Said:
			if body.Call != nil {
				e.call(body.Call.ID+"-message", body.Call.ID, body.Call.Name, body.Call.Args)
			}
		case *thread.RunFinished:
			return body
		}
	}
	if e.inRun && update.Draft.ID != "" {
		e.stream(update.Draft.ID, update.Draft.Reasoning, update.Draft.Text)
	}
	return nil
}

func (e *Encoder) replied(reply *thread.Replied) {
	if reply.Prompt != "" && reply.Summary == nil && !reply.Retried {
		e.stream(reply.ID, reply.Reasoning, reply.Text)
	}
	e.closeReply()
	for _, call := range reply.Calls {
		e.call(reply.ID, call.ID, call.Name, call.Args)
	}
}

func (e *Encoder) call(parent, id, name string, args []byte) {
	e.send(event{Type: "TOOL_CALL_START", ToolCallID: id, ToolCallName: cmp.Or(name, "unknown"), ParentMessageID: parent})
	e.send(event{Type: "TOOL_CALL_ARGS", ToolCallID: id, Delta: string(args)})
	e.send(event{Type: "TOOL_CALL_END", ToolCallID: id})
}

// stream sends the part of a reply that the client lacks.
func (e *Encoder) stream(id, reasoning, text string) {
	if id != e.reply {
		e.closeReply()
		e.reply = id
	}
	if len(reasoning) > e.reasoning {
		if !e.thinking {
			e.send(event{Type: "REASONING_START", MessageID: thread.ReasoningID(id)})
			e.send(event{Type: "REASONING_MESSAGE_START", MessageID: thread.ReasoningID(id), Role: "reasoning"})
		}
		e.send(event{Type: "REASONING_MESSAGE_CONTENT", MessageID: thread.ReasoningID(id), Delta: reasoning[e.reasoning:]})
		e.reasoning, e.thinking = len(reasoning), true
	}
	if len(text) > e.text {
		if e.closeReasoning(); e.text == 0 {
			e.send(event{Type: "TEXT_MESSAGE_START", MessageID: id, Role: "assistant"})
		}
		e.send(event{Type: "TEXT_MESSAGE_CONTENT", MessageID: id, Delta: text[e.text:]})
		e.text = len(text)
	}
}

func (e *Encoder) closeReasoning() {
	if e.thinking {
		e.send(event{Type: "REASONING_MESSAGE_END", MessageID: thread.ReasoningID(e.reply)})
		e.send(event{Type: "REASONING_END", MessageID: thread.ReasoningID(e.reply)})
		e.thinking = false
	}
}

func (e *Encoder) closeReply() {
	if e.closeReasoning(); e.text > 0 {
		e.send(event{Type: "TEXT_MESSAGE_END", MessageID: e.reply})
	}
	e.reply, e.reasoning, e.text = "", 0, 0
}

// Finish ends the stream. asks are the thread's open requests, for a run that paused.
func (e *Encoder) Finish(end *thread.RunFinished, asks []*thread.Asked) {
	e.closeReply()
	last := event{Type: "RUN_FINISHED", ThreadID: e.input.ThreadID, RunID: e.input.RunID}
	switch end.Status {
	case thread.Failed, thread.Halted:
		last = event{Type: "RUN_ERROR", Message: end.Error, Code: cmp.Or(string(end.Cause), string(end.Status))}
	case thread.Stopped:
		if e.input.Version != "" { // earlier clients refuse this outcome
			last.Outcome = &outcome{Type: "cancelled"}
		}
	case thread.Paused:
		for _, ask := range asks {
			if ask.Task == "" {
				last.Outcome = cmp.Or(last.Outcome, &outcome{Type: "interrupt"})
				last.Outcome.Interrupts = append(last.Outcome.Interrupts, interruptFor(ask))
			}
		}
	}
	e.send(last)
}

func interruptFor(ask *thread.Asked) interrupt {
	asked := interrupt{
		ID: ask.ID, Reason: "tool_call", Message: strings.TrimSpace(fmt.Sprintf("Allow %s? %s", strings.TrimSpace(ask.Tool+" "+cmp.Or(ask.Preview.Path, thread.Subject(llm.Call{Args: ask.Args}))), strings.TrimSpace(ask.Preview.Caution+" "+ask.Guard))),
		Metadata: map[string]any{"tool": ask.Tool, "args": ask.Args, "diff": ask.Preview.Diff, "agent": ask.Agent},
	}
	if ask.Question != nil {
		asked.Reason, asked.Message, asked.Metadata["options"] = "input_required", ask.Question.Text, append([]string{}, ask.Question.Options...)
	}
	if ask.Agent == "" {
		asked.ToolCallID = ask.Via
	}
	return asked
}
