package agui

import "encoding/json"

// event has the fields of every kind of event. Clients refuse null, so unused
// ones are left out.
type event struct {
	Type      string `json:"type"`
	MessageID string `json:"messageId,omitempty"`
	Delta     any    `json:"delta,omitempty"` // text, or a JSON patch
	Subagent  string `json:"subagentRunId,omitempty"`
	*detail
}

// detail is what the events that carry tokens do not need.
type detail struct {
	ThreadID        string          `json:"threadId,omitempty"`
	RunID           string          `json:"runId,omitempty"`
	Version         string          `json:"protocolVersion,omitempty"`
	Role            string          `json:"role,omitempty"`
	ToolCallID      string          `json:"toolCallId,omitempty"`
	ToolCallName    string          `json:"toolCallName,omitempty"`
	ParentMessageID string          `json:"parentMessageId,omitempty"`
	ParentCallID    string          `json:"parentToolCallId,omitempty"`
	Content         *string         `json:"content,omitempty"`
	Name            string          `json:"name,omitempty"`
	Description     string          `json:"description,omitempty"`
	Value           any             `json:"value,omitempty"`
	Result          string          `json:"result,omitempty"`
	Message         string          `json:"message,omitempty"`
	Code            string          `json:"code,omitempty"`
	Outcome         *outcome        `json:"outcome,omitempty"`
	Usage           []*usage        `json:"usage,omitempty"`
	Snapshot        json.RawMessage `json:"snapshot,omitempty"`
	Messages        []any           `json:"messages,omitzero"`
	Metadata        map[string]any  `json:"metadata,omitempty"`
}

type outcome struct {
	Type         string      `json:"type"`
	Interrupts   []interrupt `json:"interrupts,omitempty"`
	InterruptIDs []string    `json:"interruptIds,omitempty"`
	Pending      []string    `json:"pendingToolCallIds,omitempty"`
}

type interrupt struct {
	ID         string          `json:"id"`
	Reason     string          `json:"reason"`
	Message    string          `json:"message"`
	ToolCallID string          `json:"toolCallId,omitempty"`
	Subagent   string          `json:"subagentRunId,omitempty"`
	Schema     json.RawMessage `json:"responseSchema,omitempty"`
	Metadata   map[string]any  `json:"metadata"`
}

type usage struct {
	Model  string `json:"model,omitempty"`
	Input  int    `json:"inputTokens"`
	Output int    `json:"outputTokens"`
	Total  int    `json:"totalTokens"`
	Cached int    `json:"cachedInputTokens"`
}

// operation is one step of a JSON patch (RFC 6902).
type operation struct {
	Op    string          `json:"op"`
	Path  string          `json:"path"`
	Value json.RawMessage `json:"value,omitempty"`
}
