package agent

import (
	"runtime"
	"strings"
	"sync"
	"time"

	"deepagent/internal/llm"
	"deepagent/internal/thread"
)

// drafter gathers a reply as it streams, and shows it to followers. A builder's
// String is a view of what has been written, so each piece costs only itself.
type drafter struct {
	thread.Draft
	log             Log
	hidden          bool // only the wait is shown
	reasoning, text strings.Builder
	began           time.Time
	timing          thread.Timing
	flowing         bool
}

func newDrafter(log Log, waitingFor string, hidden bool) *drafter {
	d := &drafter{log: log, hidden: hidden, began: time.Now()}
	d.Draft = thread.Draft{ID: llm.NewID("msg"), Wait: thread.Wait{For: waitingFor, Since: d.began.UnixMilli()}}
	log.Show(d.Draft)
	return d
}

func (d *drafter) add(delta llm.Delta) {
	if !d.flowing {
		d.flowing, d.timing.First = true, d.elapsed()
	}
	if d.hidden {
		return
	}
	switch delta.Kind {
	case llm.Text:
		d.text.WriteString(delta.Text)
	case llm.Reasoning:
		d.reasoning.WriteString(delta.Text)
		d.timing.Thought = d.elapsed()
	case llm.CallStart:
		d.Call, d.CallBytes = delta.Text, 0
	case llm.CallArgs:
		d.CallBytes += len(delta.Text)
	case llm.Reset:
		d.Draft = thread.Draft{ID: llm.NewID("msg")}
		d.reasoning.Reset()
		d.text.Reset()
	}
	d.Reasoning, d.Text, d.Wait = d.reasoning.String(), d.text.String(), thread.Wait{}
	if d.log.Show(d.Draft); d.reasoning.Len()+d.text.Len() == len(delta.Text) {
		runtime.Gosched() // a follower sends the first token on before the next is read
	}
}

func (d *drafter) elapsed() int64 { return time.Since(d.began).Milliseconds() }

func (d *drafter) finish() thread.Timing {
	if d.timing.Total = d.elapsed(); !d.flowing {
		d.timing.First = d.timing.Total
	}
	return d.timing
}

// shownOutput is how much of a running call's output the page shows: its end.
const shownOutput = 8 << 10

// outputOf returns the function with which a call shows what it prints.
func (r *run) outputOf(call string) func(string) {
	var mu sync.Mutex
	var tail string
	return func(more string) {
		mu.Lock()
		defer mu.Unlock()
		// A secret that arrives in two pieces is masked once it is whole.
		if tail = r.Mask(tail + more); len(tail) > shownOutput {
			tail = strings.ToValidUTF8(tail[len(tail)-shownOutput:], "")
		}
		r.log.Show(thread.Draft{Output: thread.Output{Call: call, Text: tail}})
	}
}
