package agentproto

// Messages as they are written: messages-tuple sends each new piece, and the
// older mode, messages, all that there is so far.

import (
	"deepagent/internal/protocol"
	"deepagent/internal/thread"
)

type origin struct {
	Node      string `json:"langgraph_node"`
	Thread    string `json:"thread_id"`
	Run       string `json:"run_id"`
	Graph     string `json:"graph_id"`
	Namespace string `json:"langgraph_checkpoint_ns,omitempty"`
	Call      string `json:"lc_subagent_tool_call_id,omitempty"`
}

func (g *graph) origin(node string) origin {
	return origin{node, g.threadID, g.run.ID, g.run.Graph, g.namespace, g.call}
}

func (g *graph) stream(draft thread.Draft) {
	g.follow(draft.ID, modelNode)
	if reasoning, text := g.sent.More(draft.Reasoning, draft.Text); reasoning != "" || text != "" {
		g.tuple(&message{Type: "ai", ID: draft.ID, Content: text, Extra: extra{reasoning}}, modelNode)
		if g.modes.Messages {
			g.send("messages/partial", []*message{{Type: "ai", ID: draft.ID, Content: draft.Text, Calls: []call{}, Extra: extra{draft.Reasoning}}})
		}
	}
}

// complete sends a finished message. A reply's last piece is what has not been streamed.
func (g *graph) complete(m *message, node string) {
	g.follow(m.ID, node)
	piece := *m
	piece.Extra.Reasoning, piece.Content = g.sent.More(m.Extra.Reasoning, m.Content)
	g.sent = protocol.Sent{}
	for i, made := range m.Calls {
		text, _ := thread.Encode(made.Args) // it is JSON
		piece.Chunks = append(piece.Chunks, call{Type: "tool_call_chunk", ID: made.ID, Name: made.Name, Args: string(text), Index: &i})
	}
	if g.tuple(&piece, node); g.modes.Messages {
		if node == modelNode {
			g.send("messages/partial", []*message{m})
		}
		g.send("messages/complete", []*message{m})
	}
}

// follow turns to a message, unless it is the one being sent.
func (g *graph) follow(id, node string) {
	if g.sent.ID == id {
		return
	}
	g.retract()
	if g.sent.ID = id; g.modes.Messages {
		g.send("messages/metadata", Object{id: Object{"metadata": g.origin(node)}})
	}
}

// retract takes back a reply that will not be in the log: it was asked for again.
func (g *graph) retract() {
	if g.sent.Text+g.sent.Reasoning > 0 {
		removal := &message{Type: "remove", ID: g.sent.ID}
		if g.tuple(removal, modelNode); g.modes.Messages {
			g.send("messages/complete", []*message{removal})
		}
	}
	g.sent = protocol.Sent{}
}

func (g *graph) tuple(m *message, node string) {
	if g.modes.Tuples {
		g.send("messages", [2]any{m, g.origin(node)})
	}
}
