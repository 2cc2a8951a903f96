package agentproto

import (
	"bytes"

	"deepagent/internal/protocol"
	"deepagent/internal/store"
	"deepagent/internal/thread"
)

// Paths reads the events that lead to a position of a run's thread or, given a
// call, of its subagent's.
type Paths func(child string, head int64) ([]thread.Event, error)

// Encoder writes one run as server-sent events.
type Encoder struct {
	writer   protocol.Writer
	run      store.Run
	threadID string
	paths    Paths
	modes    Modes

	main      *graph // nil until the run has started
	subgraphs map[string]*graph
	broken    bool // a path could not be read
}

// NewEncoder opens a run's stream.
func NewEncoder(out *bytes.Buffer, threadID string, run store.Run, modes Modes, paths Paths) *Encoder {
	e := &Encoder{writer: protocol.NewWriter(out), run: run, threadID: threadID, paths: paths, modes: modes, subgraphs: map[string]*graph{}}
	e.writer.Event("metadata", Object{"run_id": run.ID, "attempt": 1})
	return e
}

// Expect makes the subagent of a call part of the run.
func (e *Encoder) Expect(call string) { e.subgraphs[call] = e.newGraph(call) }

// Begun reports whether the run has started.
func (e *Encoder) Begun() bool { return e.main != nil }

var unreadable = &thread.RunFinished{Status: thread.Failed, Error: "The server cannot read its database."}

// Update writes what is new. When the run has ended it returns how, and the
// caller must call Finish.
func (e *Encoder) Update(updates []thread.Update) *thread.RunFinished {
	end := e.update(updates[0], updates[1:])
	if e.broken {
		return unreadable
	}
	return end
}

func (e *Encoder) update(own thread.Update, children []thread.Update) *thread.RunFinished {
	for _, event := range own.Events {
		if started, ok := event.Body.(*thread.RunStarted); ok && started.Run == e.run.ID {
			e.main = e.newGraph("")
		}
		if !e.Begun() {
			continue
		}
		switch body := event.Body.(type) {
		case *thread.ToolStarted:
			if body.Child && e.modes.Subgraphs {
				e.Expect(body.Call)
			}
		case *thread.ToolFinished:
			e.relay(children, body.Call)
			delete(e.subgraphs, body.Call)
		case *thread.RunFinished:
			e.relay(children, "")
			e.main.apply(event)
			e.main.flush(thread.Draft{})
			return body
		}
		e.main.apply(event)
	}
	if e.Begun() {
		e.main.flush(own.Draft)
		e.relay(children, "")
	}
	return nil
}

// relay sends the news of one subagent, or of all.
func (e *Encoder) relay(children []thread.Update, only string) {
	for _, update := range children {
		if child := e.subgraphs[update.Child]; child != nil && (only == "" || only == update.Child) {
			for _, event := range update.Events {
				child.apply(event)
			}
			child.flush(update.Draft)
		}
	}
}

// Finish ends the stream.
func (e *Encoder) Finish(end *thread.RunFinished) {
	if failure := failureOf(end); failure != nil {
		e.writer.Event("error", failure)
	} else if end.Status == thread.Paused {
		if e.modes.Updates {
			e.writer.Event("updates", Object{"__interrupt__": e.main.conversation.interrupts()})
		}
		if e.modes.Values {
			e.writer.Event("values", e.main.conversation.Outcome(end))
		}
	}
	e.writer.Event("end", Object{"run_id": e.run.ID, "status": RunStatus(store.Run{Status: end.Status})})
}
