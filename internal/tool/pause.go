package tool

import (
	"encoding/json"
	"time"

	"deepagent/internal/thread"
)

// HeldFor is how long a held call waits for its answer.
const HeldFor = 10 * time.Minute

// Pause is the error with which a running call puts a question to a person. The
// run ends there. Once they answer, the call is planned and run again, with Env.Memo.
type Pause struct {
	Question thread.Question
	Memo     json.RawMessage
	// Held means that the call lives on in this process, so the thread stays here.
	Held bool
}

func (p *Pause) Error() string { return "the call waits for an answer to: " + p.Question.Text }
