package agui

import (
	"encoding/json"
	"slices"
	"strings"

	"deepagent/internal/llm"
	"deepagent/internal/thread"
)

// mostSnapshotBytes keeps under the largest frame that the official client reads.
const mostSnapshotBytes = 8 << 20

// ledger is the messages that the client holds. The protocol can remove one only
// by a snapshot of all the others.
type ledger struct {
	input   *Input
	known   map[string]bool   // the ids in its input
	results map[string]string // the id of its result for each call
	sent    []*held
	stale   bool // it has yet to hear of a drop
}

// held is a message that this run has sent.
type held struct {
	ID       string           `json:"id"`
	Role     string           `json:"role"`
	Content  *string          `json:"content,omitempty"`
	Calls    []map[string]any `json:"toolCalls,omitempty"`
	CallID   string           `json:"toolCallId,omitempty"`
	Subagent string           `json:"subagentRunId,omitempty"`
}

func (h *held) addCall(call llm.Call) {
	h.Calls = append(h.Calls, map[string]any{"id": call.ID, "type": "function", "function": map[string]string{"name": call.Name, "arguments": string(call.Args)}})
}

func newLedger(input *Input) ledger {
	l := ledger{input: input, known: map[string]bool{}, results: map[string]string{}}
	for _, message := range input.Messages {
		if l.known[message.ID] = true; message.Role == "tool" {
			l.results[message.CallID] = message.ID
		}
	}
	return l
}

func (l *ledger) add(message *held) *held {
	l.sent = append(l.sent, message)
	return message
}

func (l *ledger) drop(id string) {
	delete(l.known, id)
	l.sent, l.stale = slices.DeleteFunc(l.sent, func(message *held) bool { return message.ID == id }), true
}

// dropFragments drops what the client has of the latest turn that the log does
// not bear out: a reply that its lost connection cut short, or that a crash voided.
func (l *ledger) dropFragments(turn []thread.Event) {
	whole := map[string]*thread.Replied{}
	for _, event := range turn {
		if reply, ok := event.Body.(*thread.Replied); ok {
			whole[reply.ID] = reply
		} else if said, ok := event.Body.(*thread.Said); ok && !l.known[said.ID] {
			return // the client's last messages are of another turn
		}
	}
	for _, message := range slices.Backward(l.input.Messages) {
		id := strings.TrimSuffix(message.ID, thread.ReasoningID(""))
		if message.Role == "user" || message.Role == "tool" || len(message.ToolCalls) > 0 || !strings.HasPrefix(id, "msg_") {
			return
		}
		if reply := whole[id]; reply != nil && message.ID == id && message.Content.Text == reply.Text && reply.Calls == nil {
			return
		}
		l.drop(message.ID)
	}
}

// snapshot returns what the client should hold, or nil if it does, or cannot be told.
func (l *ledger) snapshot() []any {
	if !l.stale || len(l.input.body) > mostSnapshotBytes {
		return nil
	}
	var resent struct{ Messages []json.RawMessage }
	_ = json.Unmarshal(l.input.body, &resent) // it has been parsed before
	messages := []any{}
	for i, message := range l.input.Messages {
		if l.known[message.ID] {
			messages = append(messages, resent.Messages[i])
		}
	}
	for _, message := range l.sent {
		messages = append(messages, message)
	}
	l.stale = false
	return messages
}
