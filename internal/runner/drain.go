package runner

import (
	"log/slog"
	"time"

	"deepagent/internal/agent"
)

// Drain lets the runs that are going end by themselves, for half of the time.
// Then each is handed on as soon as none of its tools is running, since a model
// call can be made again and a tool's outcome would be lost. Close does the rest.
func (r *Runner) Drain(patience time.Duration) {
	r.draining.Store(true)
	if count := len(r.active()); count > 0 && patience > 0 {
		slog.Info("letting running work finish; interrupt again to quit at once", "chats", count, "seconds", patience.Seconds())
	}
	r.awaitIdle(patience / 2)
	r.yielding.Store(true)
	for _, d := range r.active() {
		d.yield()
	}
	r.awaitIdle(patience / 2)
}

func (r *Runner) awaitIdle(patience time.Duration) {
	for deadline := time.Now().Add(patience); r.active() != nil && time.Now().Before(deadline); {
		time.Sleep(20 * time.Millisecond)
	}
}

func (d *driver) yield() {
	if d.yielding.Load() && d.calls.Load() == 0 {
		d.cancel(ErrShuttingDown)
	}
}

// countCalls is called after each write. A subagent's own call does not count,
// because it goes on from its log.
func (j *journal) countCalls() {
	var running int64
	for _, call := range j.state.Calls {
		if call.Started && call.Finished == nil && call.Name != agent.TaskTool {
			running++
		}
	}
	j.driver.calls.Add(running - j.calls)
	j.calls = running
	j.driver.yield()
}
