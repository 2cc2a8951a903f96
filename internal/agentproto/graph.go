package agentproto

import (
	"bytes"

	"deepagent/internal/protocol"
	"deepagent/internal/thread"
)

// mostBacklog is how much may wait for a reader before it skips states. Each
// holds the whole conversation, so catching up on all would take the square of it.
const mostBacklog = 1 << 20

// graph streams the steps of one agent: the main one, or a subagent.
type graph struct {
	*Encoder
	call      string // the one that runs the subagent, or empty
	namespace string

	// conversation begins with the run until a step needs it whole, so that the
	// first token need not wait for a long thread to be read.
	conversation *Conversation
	whole        bool
	sent         protocol.Sent
	// owed means that the values have changed since they were sent.
	owed bool
}

func (e *Encoder) newGraph(call string) *graph {
	g := &graph{Encoder: e, call: call, conversation: Fold(nil)}
	if call != "" {
		g.namespace = toolsNode + ":" + call
	}
	return g
}

func (g *graph) send(name string, data any) {
	if g.namespace != "" {
		name += "|" + g.namespace
	}
	g.writer.Event(name, data)
}

// load reads all that came before an event.
func (g *graph) load(event thread.Event) {
	if !g.whole {
		path, err := g.paths(g.call, event.After())
		g.conversation, g.whole, g.broken = Fold(path), true, g.broken || err != nil
	}
}

func (g *graph) apply(event thread.Event) {
	switch body := event.Body.(type) {
	case *thread.RunStarted:
		if g.modes.Values {
			g.load(event)
		}
		g.owed = true
	case *thread.Said, *thread.Shared:
		g.owed = true
	case *thread.Replied:
		if body.Prompt == "" { // the client's own
			g.conversation.apply(event)
			return
		}
		if g.offerValues(); !protocol.Shown(body) {
			g.retract()
		}
	case *thread.ToolStarted:
		if g.load(event); g.modes.Tools {
			made := g.conversation.calls[body.Call]
			g.send("tools", Object{"event": "on_tool_start", "toolCallId": body.Call, "name": made.Name, "input": made.Args})
		}
	case *thread.ToolFinished:
		g.load(event)
		g.offerValues()
	case *thread.RunFinished:
		if body.Status == thread.Paused { // a request may be older than the run
			g.load(event)
		}
	}
	before := g.conversation.Values
	if added, node := g.conversation.apply(event); added != nil {
		g.step(added, node, before)
	}
}

// step sends a finished message in each mode.
func (g *graph) step(added *message, node string, before thread.Values) {
	if g.modes.Tools && added.Status == "error" {
		g.send("tools", Object{"event": "on_tool_error", "toolCallId": added.CallID, "name": added.Name, "error": added.Content})
	} else if g.modes.Tools && node == toolsNode {
		g.send("tools", Object{"event": "on_tool_end", "toolCallId": added.CallID, "name": added.Name, "output": added})
	}
	g.complete(added, node)
	if g.modes.Updates {
		update := Object{"messages": []*message{added}}
		for key, value := range g.conversation.Values {
			if !bytes.Equal(before[key], value) && key != "messages" {
				update[key] = value
			}
		}
		g.send("updates", Object{node: update})
	}
	g.owed = true
	g.offerValues()
}

// flush ends a batch of events with the latest values, and the reply that is being written.
func (g *graph) flush(draft thread.Draft) {
	if g.sendValues(); draft.ID != "" {
		g.stream(draft)
	}
}

func (g *graph) offerValues() {
	if g.writer.Out.Len() < mostBacklog {
		g.sendValues()
	}
}

func (g *graph) sendValues() {
	if g.owed && g.modes.Values {
		g.send("values", g.conversation.values())
	}
	g.owed = false
}
