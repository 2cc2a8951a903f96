package thread

import (
	"fmt"
	"slices"

	"deepagent/internal/llm"
)

// Transcript is a thread as people see it. Stored and live events go through
// the same Apply, so a reopened chat looks as it did while it ran. It may begin
// at any turn: events about earlier ones are ignored.
type Transcript struct {
	Turns   []*Turn
	Head    int64
	Running bool
	Gauge   Gauge

	from  int64 // the position that the latest run continued from
	began int64 // when the latest run started
	steps map[string]*Item
	asks  map[string]*Item
}

// Gauge says how full the model's context is.
type Gauge struct{ Used, Window int }

// NewTranscript folds the end of a path.
func NewTranscript(path []Event) *Transcript {
	t := &Transcript{steps: map[string]*Item{}, asks: map[string]*Item{}}
	for _, event := range path {
		t.Apply(event)
	}
	return t
}

// Current returns the latest turn, or nil.
func (t *Transcript) Current() *Turn {
	if len(t.Turns) == 0 {
		return nil
	}
	return t.Turns[len(t.Turns)-1]
}

// Apply moves the transcript on by one event.
func (t *Transcript) Apply(event Event) {
	t.Head = event.Seq
	if started, ok := event.Body.(*RunStarted); ok {
		t.Running, t.from, t.began = true, started.After, event.At
	}
	if said, ok := event.Body.(*Said); ok {
		t.begin(event, said)
		return
	}
	if turn := t.Current(); turn != nil {
		if turn.Next == 0 {
			turn.Next = event.Seq
		}
		turn.Last = event.Seq
		t.applyTo(turn, event)
	}
}

func (t *Transcript) begin(event Event, said *Said) {
	turn := &Turn{Seq: event.Seq, Said: said, From: t.from, Last: event.Seq}
	joins := said.Queued || t.from < 0 // the run has a turn already
	if joins {
		turn.From = event.Seq - 1
	}
	// A turn is also left open by an edit of the message that joined its run.
	if before := t.Current(); before != nil && (joins || before.End == nil) {
		t.end(before, event, &RunFinished{Status: Done})
	}
	t.Turns, t.from, t.began = append(t.Turns, turn), -1, event.At
	if said.Call != nil {
		t.step(event.Seq, *said.Call).KeepOpen = said.Direct
	}
}

func (t *Transcript) end(turn *Turn, event Event, end *RunFinished) {
	turn.End = end
	turn.Stats.Millis += max(0, event.At-t.began)
	turn.Rev++
}

// Forget drops the turns that no later event can change.
func (t *Transcript) Forget() {
	oldest := t.Head // a background task's request can stay open for many turns
	for _, item := range t.asks {
		oldest = min(oldest, item.Seq)
	}
	for i, turn := range slices.Backward(t.Turns) {
		if !turn.Said.Queued && turn.Seq <= oldest {
			t.Turns = slices.Delete(t.Turns, 0, i)
			return
		}
	}
}

func (t *Transcript) applyTo(turn *Turn, event Event) {
	switch body := event.Body.(type) {
	case *RunStarted:
		turn.Rev++
	case *RunFinished:
		t.Running = false
		t.end(turn, event, body)
	case *Replied:
		t.replied(turn, event.Seq, body)
	case *Asked:
		t.asks[body.ID] = t.add(AskItem, event.Seq, "")
		t.asks[body.ID].Ask = body
		t.change(body.Via, func(step *Item) { step.Waiting++ })
	case *Answered:
		if item := t.asks[body.ID]; item != nil && item.Ask.Agent == "" && body.Approved && body.Args != nil {
			t.change(item.Ask.Via, func(step *Item) { step.Call.Args = body.Args }) // the step shows what ran
		}
		t.settle(func(ask *Asked) bool { return ask.ID == body.ID })
	case *ToolStarted:
		t.change(body.Call, func(step *Item) { step.Started, step.Child = true, body.Child })
	case *ToolFinished:
		t.finished(event.Seq, body)
	case *Noted:
		if body.Task != nil {
			t.settle(func(ask *Asked) bool { return ask.Task == body.Task.ID })
			t.add(ReportItem, event.Seq, body.Text).Report = body.Task
		}
	case *Notice:
		t.add(NoticeItem, event.Seq, body.Text)
	case *ModeChanged:
		t.add(NoticeItem, event.Seq, body.Mode.Notice())
	case *Compacted:
		t.add(SummaryItem, event.Seq, body.Summary)
		t.Gauge.Used = 0 // unknown until the server counts again
	}
}

func (t *Transcript) add(kind ItemKind, seq int64, text string) *Item {
	item := &Item{Kind: kind, ID: fmt.Sprint("e", seq), Seq: seq, Text: text}
	t.Current().Items = append(t.Current().Items, item)
	return item
}

func (t *Transcript) step(seq int64, call llm.Call) *Item {
	item := t.add(StepItem, seq, "")
	item.ID, item.Call = call.ID, call
	t.steps[call.ID] = item
	return item
}

func (t *Transcript) change(call string, edit func(*Item)) {
	if step := t.steps[call]; step != nil {
		edit(step)
		step.Rev++
	}
}

func (t *Transcript) settle(match func(*Asked) bool) {
	for id, item := range t.asks {
		if match(item.Ask) {
			t.change(item.Ask.Via, func(step *Item) { step.Waiting-- })
			item.Ask = nil
			item.Rev++
			delete(t.asks, id)
		}
	}
}

func (t *Transcript) finished(seq int64, result *ToolFinished) {
	t.settle(func(ask *Asked) bool { return ask.Via == result.Call })
	t.change(result.Call, func(step *Item) { step.Finished, step.EndSeq, step.Millis = result, seq, result.Millis })
	delete(t.steps, result.Call)
}

func (t *Transcript) replied(turn *Turn, seq int64, reply *Replied) {
	turn.Stats.count(reply)
	if reply.Retried || reply.Summary != nil {
		return
	}
	if reply.Usage.Input > 0 {
		t.Gauge = Gauge{reply.Usage.Input + reply.Usage.Output, reply.Window}
	}
	if reply.Reasoning != "" {
		item := t.add(ReasoningItem, seq, reply.Reasoning)
		item.ID, item.Millis = ReasoningID(reply.ID), reply.Timing.Thought-reply.Timing.First
	}
	if reply.Text != "" {
		item := t.add(TextItem, seq, reply.Text)
		item.ID, item.Cut = TextID(reply.ID), reply.cut()
	}
	for _, call := range reply.Calls {
		t.step(seq, call)
	}
}

func (r *Replied) cut() string {
	switch {
	case r.Error != "":
		return "The answer broke off here."
	case r.Finish == llm.Length:
		return "The answer reached the model's output limit here."
	case r.Finish == llm.Filtered:
		return "The provider's content filter cut the answer here."
	}
	return ""
}

// Step returns the item of a call that has not finished, or nil.
func (t *Transcript) Step(call string) *Item { return t.steps[call] }

// Asking reports whether a request for approval is open.
func (t *Transcript) Asking() bool { return len(t.asks) > 0 }
