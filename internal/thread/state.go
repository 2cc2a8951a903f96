package thread

import (
	"encoding/json"
	"maps"
	"slices"

	"deepagent/internal/llm"
)

// State is what the agent needs to know of a thread, folded from the events
// on its current path. Applying an event costs the same however long it is.
type State struct {
	Standing
	Head int64       // the last event applied
	Run  *RunStarted // the run that has not finished, or nil
	// Latest is the last run to have started, and Ended how the last one ended.
	Latest *RunStarted
	Ended  *RunFinished
	// Steps counts the model's replies in this run.
	Steps int

	Context Context
	// Calls are those of the latest reply, until all of them have finished.
	Calls []*Call
	// Due means that the model has not replied to the latest message or results.
	Due bool

	Turn    *Said             // the latest message that began a run
	Answer  string            // the model's latest text
	Seen    map[string]string // see Result.Seen
	Changed map[string]int64  // each changed file, with the event that last changed it
	Loaded  []string          // see Result.Loaded
	Prompt  string            // the blob of the latest model call's prompt; cleared by compaction
	Notices []string          // what people have been told already
	Cycles  Cycles
	Mode    Mode
	Client  Client
	// Instructions is the client's latest such note; cleared by compaction.
	Instructions string
	// Inherited is what Values began as, in a subagent's thread.
	Inherited Values
	// Sharing means that a client has put something of its own in Values.
	Sharing bool
	// Replaced counts the bytes of text that summaries have taken the place of.
	Replaced int

	held   []Event // messages that wait for the open calls' results
	direct bool    // see Said.Direct
}

// Call is a tool call on its way to a result.
type Call struct {
	llm.Call
	Started  bool
	Asked    map[string]*Answered // by request; nil until answered
	Own      *Asked               // the latest of them that is the call's own, not its subagent's
	Aside    bool                 // see Said.Aside
	Finished *ToolFinished
	seq      int64
}

// Waiting reports whether the call needs an answer before it can go on.
func (c *Call) Waiting() bool {
	for _, answer := range c.Asked {
		if answer == nil {
			return true
		}
	}
	return false
}

// Answer returns the answer to the call's own latest request, or nil.
func (c *Call) Answer() *Answered {
	if c.Own == nil {
		return nil
	}
	return c.Asked[c.Own.ID]
}

// Memo returns what the call left for itself when it stopped to ask, or nil.
func (c *Call) Memo() json.RawMessage {
	if c.Own == nil {
		return nil
	}
	return c.Own.Memo
}

// Arguments returns what the call is to run with, which a person may have edited.
func (c *Call) Arguments() json.RawMessage {
	switch answer := c.Answer(); {
	case answer == nil:
		return c.Args
	case answer.Args != nil:
		return answer.Args
	}
	return c.Own.Args
}

// Fold returns the state after these events, which must form a path.
func Fold(path []Event) *State {
	state := &State{Seen: map[string]string{}, Changed: map[string]int64{}, Mode: Build}
	for _, event := range path {
		state.Apply(event)
	}
	return state
}

// Apply moves the state on by one event.
func (s *State) Apply(event Event) {
	s.Head = event.Seq
	switch body := event.Body.(type) {
	case *RunStarted:
		s.Run, s.Latest, s.Steps = body, body, 0
	case *RunFinished:
		s.Run, s.Ended = nil, body
		if body.Status != Paused {
			s.Cycles = nil
		}
	case *Said:
		s.tell(event)
	case *Client:
		s.Client = *body
	case *Shared:
		if body.Inherited {
			s.Inherited = body.Set
		} else {
			s.Sharing = true
			s.tell(event)
		}
	case *Noted:
		if s.tell(event); body.Instructs {
			s.Instructions = body.Text
		}
	case *Notice:
		s.Notices = append(s.Notices, body.Text)
	case *Replied:
		s.replied(event.Seq, body)
	case *Asked:
		if call := s.Call(body.Via); call != nil {
			call.Asked[body.ID] = nil
			if body.Agent == "" {
				call.Own, call.Started = body, call.Started && body.Memo == nil // it stopped to ask
			}
		}
	case *Answered:
		s.answered(body)
	case *ToolStarted:
		s.Call(body.Call).Started = true
	case *ToolFinished:
		s.finished(event.Seq, body)
	case *ModeChanged:
		s.Mode = body.Mode
		s.Context.remark(body.Mode.Notice())
	case *Compacted:
		s.Replaced += s.Context.compact(event.Seq, body)
		s.Prompt, s.Instructions = "", ""
	case *Shortened:
		s.Context.shorten(body)
	}
	s.Standing = s.After(event.Body)
}

// Status returns Running, how the last run ended, or "" before the first.
func (s *State) Status() Status {
	switch {
	case s.Run != nil:
		return Running
	case s.Ended != nil:
		return s.Ended.Status
	}
	return ""
}

// Call returns the open call with this id, or nil.
func (s *State) Call(id string) *Call {
	return find(s.Calls, func(call *Call) bool { return call.ID == id })
}

// ChangedSince returns the files that were changed after a position, in order.
func (s *State) ChangedSince(seq int64) (paths []string) {
	for path, at := range s.Changed {
		if at > seq {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}

// Abandon returns the events that close the open calls without running them.
func (s *State) Abandon(why string) (results []Body) {
	skip := func(call, text string) {
		results = append(results, &ToolFinished{Call: call, Text: text + why, Failed: true, Skipped: true})
	}
	const notRun = "This call was not run: "
	for _, call := range s.Calls {
		switch {
		case call.Finished != nil:
		case call.Started || call.Memo() != nil:
			skip(call.ID, "This call was cut short, so it may have done part of its work: ")
		default:
			skip(call.ID, notRun)
		}
	}
	for _, event := range s.held {
		if said, ok := event.Body.(*Said); ok && said.Call != nil {
			skip(said.Call.ID, notRun)
		}
	}
	return results
}

func find[T any](list []*T, match func(*T) bool) *T {
	if i := slices.IndexFunc(list, match); i >= 0 {
		return list[i]
	}
	return nil
}

// tell adds a message to the context, but never between calls and their
// results, which no model server allows.
func (s *State) tell(event Event) {
	if s.Calls != nil {
		s.held = append(s.held, event)
		return
	}
	switch body := event.Body.(type) {
	case *Said:
		s.said(event.Seq, body)
	case *Noted:
		s.Context.add(Entry{Seq: event.Seq, Message: body.message()})
	case *Shared:
		s.Context.add(Entry{Seq: event.Seq, Message: body.message()})
	}
}

func (s *State) said(seq int64, said *Said) {
	if said.Aside {
		s.Calls, s.direct = []*Call{{Call: *said.Call, Aside: true, Asked: map[string]*Answered{}}}, true
		return
	}
	s.Context.add(Entry{Seq: seq, Message: said.message(), Typed: true})
	s.Due, s.Cycles, s.direct = true, nil, said.Direct
	if !said.Queued || s.Turn == nil {
		s.Turn = said
	}
	if said.Call != nil {
		s.open(seq, llm.Message{Role: llm.Assistant, Calls: []llm.Call{*said.Call}})
	}
}

func (s *State) replied(seq int64, reply *Replied) {
	if reply.Error != "" || reply.Summary != nil || reply.Text == "" && len(reply.Calls) == 0 {
		return
	}
	message := reply.Message
	message.Role = llm.Assistant
	s.open(seq, message)
	s.Context.measure(reply.Usage)
	s.Steps++
	s.Due, s.direct, s.Prompt = false, false, reply.Prompt
	if reply.Text != "" {
		s.Answer = reply.Text
	}
}

func (s *State) open(seq int64, message llm.Message) {
	s.Context.add(Entry{Seq: seq, Message: message})
	for _, call := range message.Calls {
		s.Calls = append(s.Calls, &Call{Call: call, Asked: map[string]*Answered{}})
	}
}

func (s *State) answered(answer *Answered) {
	ask := s.Ask(answer.ID)
	if ask == nil {
		return
	}
	if call := s.Call(ask.Via); call != nil {
		call.Asked[ask.ID] = answer
	}
}

func (s *State) finished(seq int64, result *ToolFinished) {
	call := s.Call(result.Call)
	call.Finished, call.seq = result, seq
	maps.Copy(s.Seen, result.Seen)
	for _, path := range result.Changed() {
		s.Changed[path] = seq
	}
	for _, name := range result.Loaded {
		if !slices.Contains(s.Loaded, name) {
			s.Loaded = append(s.Loaded, name)
		}
	}
	if !slices.ContainsFunc(s.Calls, func(call *Call) bool { return call.Finished == nil }) {
		s.close()
	}
}

// close adds the results in the order of their calls, whichever ended first.
func (s *State) close() {
	s.Cycles = s.Cycles.With(s.Calls, nil)
	for _, call := range s.Calls {
		if !call.Aside {
			s.Context.add(Entry{Seq: call.seq, Message: call.Finished.message()})
		} else if call.Finished.Tell != "" {
			s.Context.add(Entry{Seq: call.seq, Message: note(call.Finished.Tell)})
		}
	}
	held := s.held
	s.Calls, s.held, s.Due = nil, nil, !s.direct
	for _, event := range held {
		s.tell(event)
	}
}
