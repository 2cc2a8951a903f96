// Package thread defines the append-only log that a conversation is, and the
// folds over it: State for the agent, Transcript for people, Tree for versions.
package thread

import (
	"encoding/json"
	"strings"
	"unicode"

	"deepagent/internal/llm"
)

// LongestID is the most bytes in a thread or message id that a client chooses.
const LongestID = 256

// IDRule is what ValidID asks, for whoever chose the id.
const IDRule = `must be 1 to 256 bytes without control characters, and not "." or ".."`

// ValidID reports whether a new thread may have this id. It becomes part of an
// address, from which a browser would take the dots out.
func ValidID(id string) bool {
	return id != "" && len(id) <= LongestID && id != "." && id != ".." && !strings.ContainsFunc(id, unicode.IsControl)
}

// Event is one entry of a thread's log. It follows the entry before it, unless
// its body is a jump: see Event.After.
type Event struct {
	Seq  int64 // from 1, without gaps
	At   int64 // Unix milliseconds; never used for ordering
	Body Body
}

// Body is what happened. Its JSON form is the stored format.
type Body interface{ Kind() string }

// After returns the position that the event continues from.
func (e Event) After() int64 {
	switch body := e.Body.(type) {
	case *RunStarted:
		return body.After
	case *Switched:
		return body.After
	}
	return e.Seq - 1
}

// RunStarted opens a run. Runs that continue from one position are versions of
// each other: an edited message or a regenerated answer.
type RunStarted struct {
	Run   string `json:"run"`
	After int64  `json:"after"`
	// Compact means that the run only compacts the context.
	Compact bool `json:"compact,omitempty"`
	// Aside means that it only serves a command: see Said.Aside.
	Aside bool `json:"aside,omitempty"`
	// Client means that the latest Client is there to run its tools.
	Client bool `json:"client,omitempty"`
	// Listed means that the run has a row which must be kept in step.
	Listed bool `json:"listed,omitempty"`
}

// Switched makes another version the current one.
type Switched struct {
	After int64 `json:"after"`
}

// Said is a message from the user.
type Said struct {
	ID   string `json:"id"`
	Text string `json:"text"`
	// Prompt replaces Text for the model, as a slash command's template does.
	Prompt string `json:"prompt,omitempty"`
	// Context follows the text for the model: attachments, client context.
	Context string       `json:"context,omitempty"`
	Files   []Attachment `json:"files,omitempty"`
	// Call is a tool call that a slash command makes without asking the model,
	// and Direct means that the model is not asked about its result either.
	Call   *llm.Call `json:"call,omitempty"`
	Direct bool      `json:"direct,omitempty"`
	// Aside marks a command of the program's own, such as /undo. The model sees
	// neither it nor its Call, only the result's Tell.
	Aside bool `json:"aside,omitempty"`
	// Queued marks a message that joined a run which was already going.
	Queued bool `json:"queued,omitempty"`
}

// Attachment is a file sent with a message: a thread file or a picture.
type Attachment struct {
	Name  string     `json:"name"`
	Path  string     `json:"path,omitempty"`
	Image *llm.Image `json:"image,omitempty"`
}

// Replied is one model call, whatever came of it.
type Replied struct {
	ID string `json:"id"`
	llm.Reply
	Model  string `json:"model,omitempty"`
	Prompt string `json:"prompt,omitempty"` // the blob that holds the call's Prompt
	Window int    `json:"window,omitempty"`
	Timing Timing `json:"timing,omitzero"`
	// Error is why the call failed. The model never sees a failed reply, and
	// people see its partial text unless it was Retried.
	Error   string    `json:"error,omitempty"`
	Cause   llm.Cause `json:"cause,omitempty"`
	Retried bool      `json:"retried,omitempty"`
	Stopped bool      `json:"stopped,omitempty"`
	// Summary is set when the call asked for a summary instead of an answer.
	Summary *SummaryAsk `json:"summary,omitempty"`
}

// Timing is how long a model call took, in milliseconds from its start.
type Timing struct {
	First   int64 `json:"first,omitempty"`   // to the first token
	Thought int64 `json:"thought,omitempty"` // to the last token of reasoning
	Total   int64 `json:"total,omitempty"`
}

// Asked is a request for a person's approval, or a question for them.
type Asked struct {
	// ID is the id of the call that asks, which may be a subagent's. A call that
	// asks again gets a longer one.
	ID string `json:"id"`
	// Via is the call of this thread that waits, or Task the background task.
	Via     string          `json:"via,omitempty"`
	Task    string          `json:"task,omitempty"`
	Agent   string          `json:"agent,omitempty"` // the subagent that asks
	Tool    string          `json:"tool"`
	Args    json.RawMessage `json:"args"`
	Preview View            `json:"preview,omitzero"`
	Guard   string          `json:"guard,omitempty"` // why only an administrator may answer
	// Rules are what "Always allow" would remember.
	Rules []string `json:"rules,omitempty"`
	// Again means that a file changed after an earlier request showed its diff.
	Again    bool      `json:"again,omitempty"`
	Question *Question `json:"question,omitempty"`
	// Memo is set when a running call asks, and Held if it lives on meanwhile: see tool.Pause.
	Memo json.RawMessage `json:"memo,omitempty"`
	Held bool            `json:"held,omitempty"`
}

// Frontend reports whether the request is for the result of a client's own tool.
func (a *Asked) Frontend() bool { return a.Question != nil && a.Question.Frontend }

// Question is answered in words, with Answered.Reason, instead of yes or no.
type Question struct {
	Text    string   `json:"text"`
	Options []string `json:"options,omitempty"`
	Closed  bool     `json:"closed,omitempty"` // only the options make sense
	// Schema describes a form. The answer is then a JSON object, or else plain words.
	Schema json.RawMessage `json:"schema,omitempty"`
	// Frontend means that the answer is the result of a tool that the client runs.
	Frontend bool `json:"frontend,omitempty"`
}

// Answered settles an Asked.
type Answered struct {
	ID       string          `json:"id"`
	Approved bool            `json:"approved,omitempty"`
	Reason   string          `json:"reason,omitempty"`
	Args     json.RawMessage `json:"args,omitempty"`  // edited arguments, to run instead
	Admin    bool            `json:"admin,omitempty"` // an administrator gave it
	// Withdrawn means that a background task's request no longer stands.
	Withdrawn bool `json:"withdrawn,omitempty"`
}

// ToolStarted is logged before a tool runs, so that after a crash a call is
// known to have perhaps had effects.
type ToolStarted struct {
	Call string `json:"call"`
	// Child means that the call runs a subagent, in the thread named as the call.
	Child bool `json:"child,omitempty"`
}

// ToolFinished ends a call, whether or not it ran.
type ToolFinished struct {
	Call string `json:"call"`
	Result
	Note    string `json:"note,omitempty"` // follows the text for the model
	Skipped bool   `json:"skipped,omitempty"`
	Millis  int64  `json:"ms,omitempty"`
}

// Noted is a message to the model from the program.
type Noted struct {
	Text string `json:"text"`
	// Task is set when the note is a background task's report, which people
	// see too, and which waits for the model's next turn.
	Task *Report `json:"task,omitempty"`
	// Instructs marks a client's system messages, which it resends with every run.
	Instructs bool `json:"instructs,omitempty"`
}

// Report says how a background task ended.
type Report struct {
	ID     string `json:"id"`
	Agent  string `json:"agent"`
	Status string `json:"status"`
}

// Notice is a message to people that the model does not see.
type Notice struct {
	Text string `json:"text"`
}

// ModeChanged says that the chat is in another mode from here on.
type ModeChanged struct {
	Mode Mode `json:"mode"`
}

// Compacted replaces the start of the model's context with a summary.
type Compacted struct {
	Summary string  `json:"summary"`
	From    int64   `json:"from"`           // entries from this position on stay
	Keep    []int64 `json:"keep,omitempty"` // earlier user messages that stay, word for word
}

// Shortened gives the model a shorter text for an entry that does not fit.
type Shortened struct {
	Seq  int64  `json:"seq"`
	Text string `json:"text"`
}

// RunFinished closes a run.
type RunFinished struct {
	Status Status    `json:"status"`
	Error  string    `json:"error,omitempty"`
	Cause  llm.Cause `json:"cause,omitempty"`
}

// Status is how a run ended.
type Status string

// Pending and Running stand for a run that has yet to end. They are never logged.
const (
	Pending Status = "pending"
	Running Status = "running"
)

// The ends of a run. After the last two, a person can let it go on.
const (
	Done    Status = "done"
	Paused  Status = "paused" // waiting for an approval
	Stopped Status = "stopped"
	Failed  Status = "failed"
	Halted  Status = "halted" // too many steps, or going in circles
)
