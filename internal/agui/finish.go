package agui

import (
	"cmp"
	"strings"

	"deepagent/internal/protocol"
	"deepagent/internal/thread"
)

// Finish ends the stream.
func (e *Encoder) Finish(end *thread.RunFinished) {
	calls, people := split(e.standing.Blocking())
	e.main.close()
	e.suspend(people)
	e.correct()
	e.syncState()
	last := event{Type: "RUN_FINISHED", detail: &detail{ThreadID: e.input.ThreadID, RunID: e.input.RunID}}
	switch {
	case end.Status == thread.Failed || end.Status == thread.Halted:
		last = event{Type: "RUN_ERROR", detail: &detail{Message: end.Error, Code: cmp.Or(string(end.Cause), string(end.Status))}}
	case end.Status == thread.Stopped && e.modern():
		last.Outcome = &outcome{Type: "cancelled"}
	case end.Status != thread.Paused:
	case people != nil:
		last.Outcome = e.interrupt(people)
	case e.modern():
		last.Outcome = &outcome{Type: "success"}
		for _, call := range calls {
			last.Outcome.Pending = append(last.Outcome.Pending, call.Via)
		}
	}
	if e.modern() {
		last.Usage = e.usage
	}
	e.send(last)
}

// interrupt raises requests in one style only: given both, CopilotKit hides the older.
func (e *Encoder) interrupt(asks []*thread.Asked) *outcome {
	if e.Legacy {
		value, _ := thread.Encode(protocol.Interrupts(asks)[0].Value()) // maps of strings and JSON
		e.send(event{Type: "CUSTOM", detail: &detail{Name: "on_interrupt", Value: string(value)}})
		return nil
	}
	paused := &outcome{Type: "interrupt"}
	for _, ask := range asks {
		paused.Interrupts = append(paused.Interrupts, e.interruptFor(ask))
	}
	return paused
}

func (e *Encoder) interruptFor(ask *thread.Asked) interrupt {
	asked := interrupt{ID: ask.ID, Reason: "tool_call", Message: protocol.Describe(ask), Metadata: map[string]any{
		"tool": ask.Tool, "args": ask.Args, "diff": ask.Preview.Diff, "agent": ask.Agent,
		"langgraph": map[string]any{"raw": protocol.Interrupt{ask}.Value()},
	}}
	if ask.Question != nil {
		asked.Reason, asked.Schema, asked.Metadata["options"] = "input_required", ask.Question.Schema, append([]string{}, ask.Question.Options...)
	}
	if ask.Agent == "" {
		asked.ToolCallID = ask.Via
	} else if child := e.subagents[ask.Via]; child != nil && child.speaker != nil {
		asked.ToolCallID, asked.Subagent = callOf(ask), ask.Via
	}
	return asked
}

// callOf returns the call that asks, which may be a subagent's.
func callOf(ask *thread.Asked) string {
	call, _, _ := strings.Cut(ask.ID, "-")
	return call
}
