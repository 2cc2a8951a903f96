package agentproto

import (
	"bytes"

	"deepagent/internal/protocol"
	"deepagent/internal/thread"
)

// Waiter is the Encoder of wait and join, which send only a run's outcome.
type Waiter struct {
	Out   *bytes.Buffer
	Run   string
	Paths Paths
	// Head is the last position that has been seen.
	Head  int64
	begun bool
}

// Begun reports whether the run has started.
func (w *Waiter) Begun() bool { return w.begun }

// Update returns how the run ended, once it has.
func (w *Waiter) Update(updates []thread.Update) *thread.RunFinished {
	for _, event := range updates[0].Events {
		w.Head = event.Seq
		if started, ok := event.Body.(*thread.RunStarted); ok {
			w.begun = started.Run == w.Run
		} else if end, ok := event.Body.(*thread.RunFinished); ok && w.begun {
			return end
		}
	}
	return nil
}

// Finish writes the outcome.
func (w *Waiter) Finish(end *thread.RunFinished) {
	path, err := w.Paths("", w.Head)
	if err != nil && failureOf(end) == nil {
		end = unreadable
	}
	protocol.NewWriter(w.Out).JSON(Fold(path).Outcome(end))
}
