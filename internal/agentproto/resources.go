package agentproto

import (
	"cmp"
	"encoding/json"
	"math"
	"strconv"
	"time"

	"github.com/google/uuid"

	"deepagent/internal/config"
	"deepagent/internal/store"
	"deepagent/internal/thread"
)

// Object is a resource as clients get it.
type Object = map[string]any

var started = time.Now().UnixMilli()

func stamp(millis int64) string {
	return time.UnixMilli(millis).UTC().Format("2006-01-02T15:04:05.000Z07:00")
}

// AssistantID is the same on every server, since an assistant is only a graph's name.
func AssistantID(graph string) string {
	return uuid.NewSHA1(uuid.NameSpaceURL, []byte("deepagent:"+graph)).String()
}

// AssistantMetadata is that of every assistant.
var AssistantMetadata = json.RawMessage(`{"created_by":"system"}`)

// AssistantOf describes an agent.
func AssistantOf(agent config.Subagent) Object {
	return Object{
		"assistant_id": AssistantID(agent.Name), "graph_id": agent.Name, "name": agent.Name, "description": agent.Description, "version": 1,
		"config": Object{}, "context": Object{}, "metadata": AssistantMetadata, "created_at": stamp(started), "updated_at": stamp(started),
	}
}

// SchemasOf describes an agent's state, which is the same for all.
func SchemasOf(agent config.Subagent) Object {
	state := json.RawMessage(`{"type":"object","properties":{"messages":{"type":"array","items":{"type":"object"}}},"additionalProperties":true}`)
	return Object{"graph_id": agent.Name, "input_schema": state, "output_schema": state, "state_schema": state, "config_schema": Object{}, "context_schema": Object{}}
}

// Graph is the loop that every agent runs.
var Graph = json.RawMessage(`{"nodes":[{"id":"__start__"},{"id":"model"},{"id":"tools"},{"id":"__end__"}],"edges":[{"source":"__start__","target":"model"},` +
	`{"source":"model","target":"tools","conditional":true},{"source":"tools","target":"model"},{"source":"model","target":"__end__","conditional":true}]}`)

// ThreadStatus returns idle, busy, interrupted or error.
func ThreadStatus(t store.Thread) string {
	switch {
	case t.Status == thread.Running || t.Unread:
		return "busy"
	case t.Status == thread.Paused:
		return "interrupted"
	case t.Status == thread.Failed || t.Status == thread.Halted:
		return "error"
	}
	return "idle"
}

// ThreadMetadata returns the client's own, and the graph that ran last.
func ThreadMetadata(t store.Listing) json.RawMessage {
	var own thread.Values
	_ = json.Unmarshal([]byte(t.Metadata), &own) // it was checked when it came
	if own["graph_id"] == nil && (t.Graph != "" || t.Seq > 0) {
		graph := cmp.Or(t.Graph, config.MainGraph)
		added, _ := thread.Encode(Object{"graph_id": graph, "assistant_id": AssistantID(graph)})
		own = own.Patched(added)
	}
	return own.JSON()
}

// ThreadOf describes a thread. Without its conversation, it has no values.
func ThreadOf(t store.Listing, c *Conversation) Object {
	described := Object{
		"thread_id": t.ID, "created_at": stamp(t.CreatedAt), "updated_at": stamp(t.UpdatedAt), "state_updated_at": stamp(t.UpdatedAt),
		"metadata": ThreadMetadata(t), "status": ThreadStatus(t.Thread), "config": Object{},
	}
	if c == nil {
		return described
	}
	byTask := Object{}
	if interrupts := c.interrupts(); len(interrupts) > 0 {
		byTask[c.task(t.ID)] = interrupts
	}
	described["values"], described["interrupts"] = c.values(), byTask
	return described
}

// RunStatus puts a run's status in the protocol's words, where a cancelled run
// is interrupted and one that has paused for a person is a success.
func RunStatus(run store.Run) string {
	switch run.Status {
	case thread.Done, thread.Paused:
		return "success"
	case thread.Stopped:
		return "interrupted"
	case thread.Failed, thread.Halted:
		return "error"
	}
	return string(run.Status)
}

// RunOf describes a run.
func RunOf(threadID string, run store.Run) Object {
	described := Object{
		"run_id": run.ID, "thread_id": threadID, "assistant_id": AssistantID(run.Graph), "status": RunStatus(run), "metadata": json.RawMessage(run.Metadata),
		"multitask_strategy": run.Strategy, "kwargs": Object{}, "created_at": stamp(run.CreatedAt), "updated_at": stamp(run.UpdatedAt),
	}
	if run.Error != "" {
		described["error"] = run.Error
	}
	return described
}

// ItemOf describes an item of the store.
func ItemOf(item store.Item) Object {
	return Object{"namespace": item.Namespace, "key": item.Key, "value": json.RawMessage(item.Value), "created_at": stamp(item.CreatedAt), "updated_at": stamp(item.UpdatedAt)}
}

// CheckpointOf names a position of a thread's log.
func CheckpointOf(threadID string, seq int64) Object {
	return Object{"thread_id": threadID, "checkpoint_id": strconv.FormatInt(seq, 10), "checkpoint_ns": "", "checkpoint_map": nil}
}

// History returns at most limit states of a path, newest first, from those
// before a position.
func History(threadID string, path []thread.Event, before int64, limit int) []Object {
	states, points := []Object{}, checkpoints(path)
	for i, p := range points {
		if len(states) < limit && p.seq < before {
			state := p.state(threadID, len(points)-i-2)
			if i+1 < len(points) {
				state["parent_checkpoint"] = CheckpointOf(threadID, points[i+1].seq)
			}
			states = append(states, state)
		}
	}
	return states
}

// StateOf returns the state that a path leads to.
func StateOf(threadID string, path []thread.Event) Object {
	if states := History(threadID, path, math.MaxInt64, 1); len(states) > 0 {
		return states[0]
	}
	empty := point{}.state(threadID, -1)
	empty["created_at"] = nil
	return empty
}

func (p point) state(threadID string, step int) Object {
	next, tasks := []string{}, []Object{}
	if p.open > 0 {
		next = append(next, toolsNode)
	} else if p.due {
		next = append(next, modelNode)
	}
	for _, node := range next {
		task := Object{"id": p.task(threadID), "name": node, "error": nil, "interrupts": p.interrupts(), "checkpoint": nil, "state": nil, "result": nil}
		if failureOf(p.end) != nil {
			task["error"] = p.end.Error
		}
		tasks = append(tasks, task)
	}
	return Object{
		"values": p.values(), "next": next, "tasks": tasks, "interrupts": p.interrupts(), "metadata": Object{"source": "loop", "step": step},
		"created_at": stamp(p.at), "checkpoint": CheckpointOf(threadID, p.seq), "parent_checkpoint": nil,
	}
}

func (p point) task(threadID string) string {
	return uuid.NewSHA1(uuid.NameSpaceURL, strconv.AppendInt([]byte(threadID+":"), p.seq, 10)).String()
}
