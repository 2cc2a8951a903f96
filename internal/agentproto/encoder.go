package agentproto

import (
	"bytes"
	"slices"

	"deepagent/internal/protocol"
	"deepagent/internal/store"
	"deepagent/internal/thread"
)

// Paths reads the events that lead to a position of a thread.
type Paths func(head int64) ([]thread.Event, error)

// Encoder writes one run as server-sent events.
type Encoder struct {
	writer                  protocol.Writer
	run                     store.Run
	threadID                string
	paths                   Paths
	values, updates, tuples bool

	// conversation begins with the run, unless values are sent, which need it whole.
	conversation *Conversation
	sent         protocol.Sent
	// owed means that the values have changed without a step, as by the run's input.
	owed bool
}

// NewEncoder opens a run's stream.
func NewEncoder(out *bytes.Buffer, threadID string, run store.Run, modes []string, paths Paths) *Encoder {
	e := &Encoder{
		writer: protocol.NewWriter(out), run: run, threadID: threadID, paths: paths,
		values: slices.Contains(modes, "values"), updates: slices.Contains(modes, "updates"), tuples: slices.Contains(modes, "messages-tuple"),
	}
	e.writer.Event("metadata", Object{"run_id": run.ID, "attempt": 1})
	return e
}

// Begun reports whether the run has started.
func (e *Encoder) Begun() bool { return e.conversation != nil }

// Update writes what is new. When the run has ended it returns how, and the
// caller must call Finish.
func (e *Encoder) Update(updates []thread.Update) *thread.RunFinished {
	for _, event := range updates[0].Events {
		if started, ok := event.Body.(*thread.RunStarted); ok && started.Run == e.run.ID {
			if e.conversation, e.owed = Fold(nil), true; e.values && !e.load(started.After) {
				return unreadable
			}
		}
		if !e.Begun() {
			continue
		}
		if end, ok := event.Body.(*thread.RunFinished); ok {
			return e.end(event, end)
		}
		e.apply(event)
	}
	if e.Begun() {
		e.sendOwed()
		if draft := updates[0].Draft; draft.ID != "" {
			e.stream(draft)
		}
	}
	return nil
}

var unreadable = &thread.RunFinished{Status: thread.Failed, Error: "The server cannot read its database."}

func (e *Encoder) load(head int64) bool {
	path, err := e.paths(head)
	e.conversation = Fold(path)
	return err == nil
}

func (e *Encoder) end(event thread.Event, end *thread.RunFinished) *thread.RunFinished {
	e.sendOwed()
	// A request may be older than the run.
	if e.conversation.apply(event); end.Status == thread.Paused && !e.values && !e.load(event.Seq) {
		return unreadable
	}
	return end
}

func (e *Encoder) apply(event thread.Event) {
	switch body := event.Body.(type) {
	case *thread.Said, *thread.Shared:
		e.owed = true
	case *thread.Replied:
		if body.Prompt == "" { // the client's own
			e.conversation.apply(event)
			return
		}
		if e.sendOwed(); !protocol.Shown(body) {
			e.retract()
		}
	case *thread.ToolFinished:
		e.sendOwed()
	}
	before := e.conversation.Values
	added, node := e.conversation.apply(event)
	if added == nil {
		return
	}
	e.sendTuple(*added, node)
	if e.updates {
		update := Object{"messages": []*message{added}}
		for key, value := range e.conversation.Values {
			if !bytes.Equal(before[key], value) && key != "messages" {
				update[key] = value
			}
		}
		e.writer.Event("updates", Object{node: update})
	}
	e.owed = true
	e.sendOwed()
}

func (e *Encoder) sendOwed() {
	if e.owed && e.values {
		e.writer.Event("values", e.conversation.values())
	}
	e.owed = false
}

// sendTuple sends a finished message. Of a reply, that is what has not been streamed.
func (e *Encoder) sendTuple(m message, node string) {
	if m.Type == "ai" {
		e.follow(m.ID)
		m.Extra.Reasoning, m.Content = e.sent.More(m.Extra.Reasoning, m.Content)
		e.sent = protocol.Sent{}
		for i, made := range m.Calls {
			text, _ := thread.Encode(made.Args) // it is JSON
			m.Chunks = append(m.Chunks, call{Type: "tool_call_chunk", ID: made.ID, Name: made.Name, Args: string(text), Index: &i})
		}
	}
	e.tuple(&m, node)
}

func (e *Encoder) stream(draft thread.Draft) {
	e.follow(draft.ID)
	if reasoning, text := e.sent.More(draft.Reasoning, draft.Text); reasoning != "" || text != "" {
		e.tuple(&message{Type: "ai", ID: draft.ID, Content: text, Extra: extra{reasoning}}, modelNode)
	}
}

func (e *Encoder) follow(reply string) {
	if e.sent.ID != reply {
		e.retract()
		e.sent.ID = reply
	}
}

// retract takes back a reply that will not be in the log: it was asked for again.
func (e *Encoder) retract() {
	if e.sent.Text+e.sent.Reasoning > 0 {
		e.tuple(&message{Type: "remove", ID: e.sent.ID}, modelNode)
	}
	e.sent = protocol.Sent{}
}

type origin struct {
	Node   string `json:"langgraph_node"`
	Thread string `json:"thread_id"`
	Run    string `json:"run_id"`
	Graph  string `json:"graph_id"`
}

func (e *Encoder) tuple(m *message, node string) {
	if e.tuples {
		e.writer.Event("messages", [2]any{m, origin{node, e.threadID, e.run.ID, e.run.Graph}})
	}
}

// Finish ends the stream.
func (e *Encoder) Finish(end *thread.RunFinished) {
	if failure := failureOf(end); failure != nil {
		e.writer.Event("error", failure)
	} else if end.Status == thread.Paused {
		if e.updates {
			e.writer.Event("updates", Object{"__interrupt__": e.conversation.interrupts()})
		}
		if e.values {
			e.writer.Event("values", e.conversation.Outcome(end))
		}
	}
	e.writer.Event("end", Object{"run_id": e.run.ID, "status": RunStatus(store.Run{Status: end.Status})})
}
