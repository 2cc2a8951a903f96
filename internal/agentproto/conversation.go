package agentproto

import (
	"encoding/json"
	"slices"

	"deepagent/internal/llm"
	"deepagent/internal/protocol"
	"deepagent/internal/thread"
)

// The names of the two steps of the loop, which are those of deepagents' graph.
const (
	modelNode = "model"
	toolsNode = "tools"
)

// message is LangChain's form of a message, or of a piece of one.
type message struct {
	Type     string         `json:"type"`
	ID       string         `json:"id"`
	Content  string         `json:"content"`
	Name     string         `json:"name,omitempty"`
	Calls    []call         `json:"tool_calls,omitzero"`
	Chunks   []call         `json:"tool_call_chunks,omitempty"`
	CallID   string         `json:"tool_call_id,omitempty"`
	Status   string         `json:"status,omitempty"`
	Usage    map[string]int `json:"usage_metadata,omitempty"`
	Extra    extra          `json:"additional_kwargs"`
	Response response       `json:"response_metadata"`
}

type extra struct {
	Reasoning string `json:"reasoning_content,omitempty"`
}

type response struct {
	Model string `json:"model_name,omitempty"`
}

type call struct {
	Type  string `json:"type"`
	ID    string `json:"id"`
	Name  string `json:"name"`
	Args  any    `json:"args"` // an object, or in a chunk its text
	Index *int   `json:"index,omitempty"`
}

// point is a thread as it stood after some event. It never changes, so it can be kept.
type point struct {
	thread.Standing
	seq, at  int64
	messages []*message
	open     int // calls without a result
	due      bool
	end      *thread.RunFinished // nil while a run is going
}

// Conversation is a thread as the Agent Protocol shows it.
type Conversation struct {
	point
	calls map[string]llm.Call // those without a result
}

// Fold returns the conversation that a path leads to.
func Fold(path []thread.Event) *Conversation {
	c := &Conversation{calls: map[string]llm.Call{}}
	for _, event := range path {
		c.apply(event)
	}
	return c
}

// apply returns the message that an event adds, if any, and the step that made it.
func (c *Conversation) apply(event thread.Event) (added *message, node string) {
	c.seq, c.at, c.Standing = event.Seq, event.At, c.After(event.Body)
	switch body := event.Body.(type) {
	case *thread.RunStarted:
		c.end = nil
	case *thread.RunFinished:
		c.end = body
	case *thread.Said:
		c.add(&message{Type: "human", ID: body.ID, Content: body.Text})
		if c.due = !body.Direct; body.Call != nil {
			return c.add(&message{Type: "ai", ID: body.Call.ID + "-message", Calls: c.openCalls(*body.Call)}), modelNode
		}
	case *thread.Replied:
		if protocol.Shown(body) && body.Error == "" {
			c.due = body.Calls != nil
			return c.add(c.reply(body)), modelNode
		}
	case *thread.ToolFinished:
		return c.add(c.result(body)), toolsNode
	}
	return nil, ""
}

func (c *Conversation) add(m *message) *message {
	c.messages = append(c.messages, m)
	return m
}

func (c *Conversation) reply(reply *thread.Replied) *message {
	m := &message{Type: "ai", ID: reply.ID, Content: reply.Text, Calls: c.openCalls(reply.Calls...), Extra: extra{reply.Reasoning}, Response: response{reply.Model}}
	if used := reply.Usage; used.Input > 0 {
		m.Usage = map[string]int{"input_tokens": used.Input, "output_tokens": used.Output, "total_tokens": used.Input + used.Output}
	}
	return m
}

func (c *Conversation) openCalls(made ...llm.Call) []call {
	calls := make([]call, len(made))
	for i, one := range made {
		calls[i], c.calls[one.ID] = call{Type: "tool_call", ID: one.ID, Name: one.Name, Args: one.Args}, one
	}
	c.open = len(c.calls)
	return calls
}

func (c *Conversation) result(result *thread.ToolFinished) *message {
	m := &message{Type: "tool", ID: result.Call + "-result", Content: result.Text, Name: c.calls[result.Call].Name, CallID: result.Call, Status: "success"}
	if result.Failed {
		m.Status = "error"
	}
	delete(c.calls, result.Call)
	c.open = len(c.calls)
	return m
}

// values returns the messages beside the keys of the shared state.
func (p point) values() map[string]any {
	values := make(map[string]any, len(p.Values)+1)
	for key, value := range p.Values {
		values[key] = value
	}
	if values["messages"] = p.messages; p.messages == nil {
		values["messages"] = []*message{}
	}
	return values
}

type interrupt struct {
	ID    string `json:"id"`
	Value any    `json:"value"`
}

func (p point) interrupts() []interrupt {
	interrupts := []interrupt{}
	if p.end != nil && p.end.Status == thread.Paused {
		for _, one := range protocol.Interrupts(p.Blocking()) {
			interrupts = append(interrupts, interrupt{one.ID(), one.Value()})
		}
	}
	return interrupts
}

// Outcome returns what wait and join answer with, once a run has ended so.
func (c *Conversation) Outcome(end *thread.RunFinished) map[string]any {
	if failure := failureOf(end); failure != nil {
		return map[string]any{"__error__": failure}
	}
	values := c.values()
	if interrupts := c.interrupts(); len(interrupts) > 0 {
		values["__interrupt__"] = interrupts
	}
	return values
}

func failureOf(end *thread.RunFinished) map[string]string {
	switch {
	case end == nil:
	case end.Status == thread.Halted:
		return map[string]string{"error": "GraphRecursionError", "message": end.Error}
	case end.Status == thread.Failed:
		return map[string]string{"error": "Error", "message": end.Error}
	}
	return nil
}

// checkpoints returns the points of a path at which a message has been added,
// newest first. Each takes in what followed it within its run, such as a pause.
// The last is the empty thread, from which a client edits the first message.
func checkpoints(path []thread.Event) []point {
	if len(path) == 0 {
		return nil
	}
	c, sealed, points := Fold(nil), true, []point{{at: path[0].At}}
	for _, event := range path {
		c.apply(event)
		switch event.Body.(type) {
		case *thread.RunStarted:
			sealed = true
		case *thread.Client, *thread.Answered:
		default:
			if !sealed && len(points[len(points)-1].messages) == len(c.messages) {
				points = points[:len(points)-1]
			}
			points, sealed = append(points, c.point), false
		}
	}
	slices.Reverse(points)
	return points
}

// Holds reports whether the conversation's values contain these.
func (c *Conversation) Holds(values json.RawMessage) bool {
	own, _ := thread.Encode(c.values()) // messages and JSON
	return Contains(own, values)
}
