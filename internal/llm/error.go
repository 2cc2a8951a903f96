package llm

import "time"

// Cause sorts failures by what the caller should do about them.
type Cause string

// The causes of a failed call.
const (
	Unreachable  Cause = "unreachable"  // nothing answers at the address
	Unauthorized Cause = "unauthorized" // the key is missing or wrong
	NoKey        Cause = "no_key"       // the caller must bring a key, and this run has none
	NoModel      Cause = "no_model"     // the server lacks this model
	Transient    Cause = "transient"    // overload, a rate limit or a broken stream: try again
	Overflow     Cause = "overflow"     // the request does not fit the window: shrink it
	BadCall      Cause = "bad_call"     // the model garbled a tool call: ask again, differently
	Refused      Cause = "refused"      // the same request will fail the same way
)

// Error is a failed call. Message is one plain sentence with the remedy.
type Error struct {
	Cause      Cause
	Message    string
	RetryAfter time.Duration // what the server asked for, or zero
}

func (e *Error) Error() string { return e.Message }
