package agui

import (
	"bytes"
	"slices"

	"deepagent/internal/llm"
	"deepagent/internal/protocol"
	"deepagent/internal/thread"
)

// Encoder writes one run as server-sent events.
type Encoder struct {
	// Legacy announces an interrupt with the custom event on_interrupt.
	Legacy bool

	input  *Input
	run    string // our id for it
	writer protocol.Writer
	ledger ledger

	standing thread.Standing
	shared   thread.Values // as the client has it
	synced   bool
	place    int
	// stoodIn marks the calls for which a result of the client's own is not the tool's.
	stoodIn map[string]bool

	inRun, begun, catchingUp bool
	main                     *speaker
	made                     map[string]llm.Call
	subagents                map[string]*subagent
	usage                    []*usage
}

// NewEncoder opens the stream of the run that has this id in the log. Its updates
// must begin where the thread had this standing.
func NewEncoder(out *bytes.Buffer, input *Input, run string, standing thread.Standing) *Encoder {
	e := &Encoder{
		input: input, run: run, writer: protocol.NewWriter(out), ledger: newLedger(input), standing: standing,
		stoodIn: map[string]bool{}, made: map[string]llm.Call{}, subagents: map[string]*subagent{},
	}
	e.main = &speaker{Encoder: e}
	for _, ask := range standing.Blocking() {
		if e.stoodIn[callOf(ask)] = !ask.Frontend(); ask.Agent != "" {
			e.subagents[ask.Via] = &subagent{name: ask.Agent}
		}
	}
	e.send(event{Type: "RUN_STARTED", detail: &detail{ThreadID: input.ThreadID, RunID: input.RunID, Version: "1.0"}})
	return e
}

// modern reports whether the client knows version 1.0. Earlier ones fail on what it added.
func (e *Encoder) modern() bool { return e.input.Version != "" }

func (e *Encoder) send(ev event) { e.writer.Event("", &ev) }

// CatchUp is for a client that has sent nothing new, because it lost its stream.
// It gets what it lacks of the latest turn, and whatever runs before its own run.
func (e *Encoder) CatchUp(turn []thread.Event) {
	e.inRun, e.catchingUp = true, true
	e.ledger.dropFragments(turn)
	e.correct()
	for _, event := range turn {
		e.main.apply(event.Body)
	}
	e.usage = nil
}

// Begun reports whether the client has been sent any of a run.
func (e *Encoder) Begun() bool { return e.begun }

// Update writes what is new. When the run has ended it returns how, and the
// caller must call Finish.
func (e *Encoder) Update(updates []thread.Update) *thread.RunFinished {
	own, children := updates[0], slices.Clone(updates[1:])
	for _, logged := range own.Events {
		e.standing = e.standing.After(logged.Body)
		if started, ok := logged.Body.(*thread.RunStarted); ok {
			e.begun = started.Run == e.run
			e.inRun = e.begun || e.catchingUp
		}
		if end, ok := logged.Body.(*thread.RunFinished); ok && e.begun {
			e.relay(children, "")
			return end
		}
		if e.inRun {
			e.apply(logged.Body, children)
		}
	}
	if e.inRun {
		if own.Events != nil {
			e.syncState()
		}
		e.draft(e.main, own.Draft)
		e.relay(children, "")
	}
	return nil
}

func (e *Encoder) apply(body thread.Body, children []thread.Update) {
	switch body := body.(type) {
	case *thread.Replied:
		e.syncState()
	case *thread.ToolStarted:
		if body.Child {
			e.subagents[body.Call] = subagentOf(e.made[body.Call])
		}
	case *thread.ToolFinished:
		e.relay(children, body.Call)
		e.conclude(body)
		defer e.syncState()
	}
	e.main.apply(body)
}

func (e *Encoder) draft(s *speaker, draft thread.Draft) {
	if draft.ID != "" {
		s.stream(draft)
	}
	if place := draft.Wait.Place; s == e.main && place != e.place {
		e.place = place
		e.send(event{Type: "CUSTOM", detail: &detail{Name: "queue", Value: map[string]int{"place": place}}})
	}
}

// correct removes from the client the messages that have been dropped.
func (e *Encoder) correct() {
	if messages := e.ledger.snapshot(); messages != nil {
		e.send(event{Type: "MESSAGES_SNAPSHOT", detail: &detail{Messages: messages}})
	}
}

func (e *Encoder) count(reply *thread.Replied) {
	if reply.Prompt == "" {
		return
	}
	i := slices.IndexFunc(e.usage, func(u *usage) bool { return u.Model == reply.Model })
	if i < 0 {
		i, e.usage = len(e.usage), append(e.usage, &usage{Model: reply.Model})
	}
	sum := e.usage[i]
	sum.Input, sum.Output, sum.Cached = sum.Input+reply.Usage.Input, sum.Output+reply.Usage.Output, sum.Cached+reply.Usage.Cached
	sum.Total = sum.Input + sum.Output
}
