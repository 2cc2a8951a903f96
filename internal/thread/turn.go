package thread

import (
	"slices"

	"deepagent/internal/llm"
)

// Turn is a user's message and all that followed it.
type Turn struct {
	Seq   int64 // of the message
	Said  *Said
	From  int64 // the position before the message, where an edit continues from
	Next  int64 // the event after the message, which tells the answer's versions apart
	Items []*Item
	End   *RunFinished // nil while it runs
	Last  int64        // its latest event
	Stats Stats
	Rev   int // goes up whenever End changes
}

// Stats sums up a turn's model calls.
type Stats struct {
	Model     string
	Calls     int
	Tokens    int   // written by the model
	Writing   int64 // milliseconds spent writing them
	Millis    int64 // the whole turn, less the waits for people
	Estimated bool
}

// ItemKind says what an Item is.
type ItemKind int

// The things that a turn shows.
const (
	TextItem ItemKind = iota
	ReasoningItem
	StepItem
	AskItem
	ReportItem
	NoticeItem
	SummaryItem
)

// Item is one row of a turn.
type Item struct {
	Kind ItemKind
	ID   string // unique in the thread, and safe as an element id
	Seq  int64  // the event that began it
	Rev  int    // goes up whenever it changes
	Text string
	// Cut says why a text is incomplete.
	Cut    string
	Millis int64

	Call     llm.Call
	Started  bool
	Child    bool
	Finished *ToolFinished
	EndSeq   int64 // the event of Finished
	Waiting  int   // requests for approval that hold the step up

	Ask      *Asked // nil once it is settled
	Report   *Report
	KeepOpen bool // the step's result is the answer
}

// TextID and ReasoningID name the items of a reply, and of its draft.
func TextID(reply string) string { return reply + "-text" }

// ReasoningID is explained with TextID.
func ReasoningID(reply string) string { return reply + "-reasoning" }

// Answer returns the model's latest text.
func (t *Turn) Answer() string {
	for _, item := range slices.Backward(t.Items) {
		if item.Kind == TextItem {
			return item.Text
		}
	}
	return ""
}

// Changed returns the files that the turn changed.
func (t *Turn) Changed() (paths []string) {
	for _, item := range t.Items {
		if item.Finished != nil {
			paths = append(paths, item.Finished.Changed()...)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

func (s *Stats) count(reply *Replied) {
	if reply.Prompt == "" {
		return // brought in by a client, not written here
	}
	s.Model = reply.Model
	s.Calls++
	s.Tokens += reply.Usage.Output
	s.Writing += reply.Timing.Total - reply.Timing.First
	s.Estimated = s.Estimated || reply.Usage.Estimated
}
