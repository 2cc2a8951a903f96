// Package llm is what the rest of the program knows about a language model:
// one request shape, one reply shape and one kind of error. It does no I/O;
// each wire format lives in a package below it.
package llm

import (
	"context"
	"encoding/json"
)

// Model is one model on one server. It is safe for concurrent use.
type Model interface {
	// Describe reports what the server says about the model. The answer is
	// cached, and follows what later replies and errors teach. The Info is
	// usable even beside an error, which is Unreachable or NoModel.
	Describe(ctx context.Context) (Info, error)
	// Stream makes one call, passing each piece to emit as it arrives. On
	// failure the reply holds the text so far and no calls.
	Stream(ctx context.Context, request Request, emit func(Delta)) (Reply, error)
}

// Info describes a model.
type Info struct {
	Window  int  // context size in tokens; never zero
	Vision  bool // takes images, or the server does not say
	NoTools bool // cannot call tools, so the chat is conversation only
	Cold    bool // not in memory: the next call loads it first
}

// Role says who a message is from.
type Role string

// The system text is not a message: see Request.System.
const (
	User      Role = "user"
	Assistant Role = "assistant"
	Result    Role = "tool"
)

// Request is one model call.
type Request struct {
	System    string
	Tools     []Tool
	Messages  []Message
	Reasoning string // "off", "low", "medium", "high", or empty for the configured level, if any
	NoCalls   bool   // the reply must be text; the tools stay listed where that keeps the cache
	MaxTokens int    // a cap for this call alone, or zero
}

// Tool is a tool as the model sees it.
type Tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Schema      json.RawMessage `json:"schema"`
}

// Message is one entry of the conversation. Its JSON form is stored in threads.
type Message struct {
	Role      Role    `json:"role,omitempty"`
	Text      string  `json:"text,omitempty"`
	Images    []Image `json:"images,omitempty"`
	Reasoning string  `json:"reasoning,omitempty"`
	Calls     []Call  `json:"calls,omitempty"`
	Native    *Native `json:"native,omitempty"`

	// A Result names the call that it answers.
	CallID string `json:"call_id,omitempty"`
	Failed bool   `json:"failed,omitempty"`
}

// Image is a picture in a user message or a tool result. Threads store only
// the name of its blob; Data is filled in before a request is made.
type Image struct {
	MIME string `json:"mime"`
	Blob string `json:"blob"`
	Data []byte `json:"-"`
}

// Call is a tool call made by the model.
type Call struct {
	// ID is ours and unique everywhere. WireID is the server's, and may be
	// empty or repeated.
	ID     string `json:"id"`
	WireID string `json:"wire_id,omitempty"`
	Name   string `json:"name"`
	// Args is always a JSON object. When the model's arguments were unusable
	// it is {}, Fault says why in words meant for the model, and Raw keeps the
	// text for display. A call with a fault is never run.
	Args  json.RawMessage `json:"args"`
	Fault string          `json:"fault,omitempty"`
	Raw   string          `json:"raw,omitempty"`
	// Recovered marks a call that the model printed as text.
	Recovered bool `json:"recovered,omitempty"`
}

// Native is data that only the model that wrote it can read, such as signed
// reasoning. It goes back to that model and to no other.
type Native struct {
	Source string          `json:"source"`
	Data   json.RawMessage `json:"data"`
}

// Reply is the outcome of one call.
type Reply struct {
	Message
	Usage  Usage  `json:"usage,omitzero"`
	Finish Finish `json:"finish,omitempty"`
	// Wire records the settings and choices behind the request's body, without
	// secrets, so that the body can be rebuilt from the log.
	Wire json.RawMessage `json:"wire,omitempty"`
	// Notices are sentences for the user, such as that a tool was switched off.
	// A model gives each one once, with a call that succeeded.
	Notices []string `json:"notices,omitempty"`
}

// Finish says why a reply ended early. It is empty for a whole reply.
type Finish string

// The ways in which a server cuts a reply short.
const (
	Length   Finish = "length"
	Filtered Finish = "filtered"
)

// Usage counts tokens. Input includes Cached.
type Usage struct {
	Input     int  `json:"input,omitempty"`
	Cached    int  `json:"cached,omitempty"`
	Output    int  `json:"output,omitempty"`
	Estimated bool `json:"estimated,omitempty"` // the server gave no counts
}

// DeltaKind says what a Delta adds to the reply.
type DeltaKind int

// The Text and Reasoning deltas since the last Reset join up to the start of
// the reply's text and reasoning.
const (
	Text      DeltaKind = iota
	Reasoning           // more reasoning
	CallStart           // a call begins; Text is its name
	CallArgs            // more of the latest call's arguments, for display only
	Reset               // everything emitted so far is void, and is sent again as it should be
)

// Delta is one streamed piece of a reply.
type Delta struct {
	Kind DeltaKind
	Text string
}
