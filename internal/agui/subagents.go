package agui

import (
	"cmp"
	"maps"
	"slices"

	"github.com/tidwall/gjson"

	"deepagent/internal/llm"
	"deepagent/internal/thread"
)

// subagent is a call of the task tool. Its id is the call's.
type subagent struct {
	name, description string
	speaker           *speaker // nil until it has been announced
}

func subagentOf(call llm.Call) *subagent {
	return &subagent{name: cmp.Or(gjson.GetBytes(call.Args, "subagent_type").Str, "subagent"), description: gjson.GetBytes(call.Args, "description").Str}
}

// relay sends the news of one subagent, or of all, and empties the updates that
// it has used. An earlier client gets only each subagent's result.
func (e *Encoder) relay(children []thread.Update, only string) {
	for i, update := range children {
		child := e.subagents[update.Child]
		if child == nil || only != "" && update.Child != only || !e.modern() || update.Events == nil && child.speaker == nil {
			continue
		}
		if child.speaker == nil {
			child.speaker = &speaker{Encoder: e, subagent: update.Child}
			child.speaker.emit("SUBAGENT_STARTED", "", nil, &detail{Name: child.name, Description: child.description, ParentCallID: update.Child})
		}
		for _, event := range update.Events {
			child.speaker.apply(event.Body)
		}
		e.draft(child.speaker, update.Draft)
		children[i] = thread.Update{}
	}
}

// conclude ends the subagent that a call ran, if it ran one.
func (e *Encoder) conclude(result *thread.ToolFinished) {
	child := e.subagents[result.Call]
	if delete(e.subagents, result.Call); child == nil || child.speaker == nil {
		return
	}
	if child.speaker.close(); result.Failed {
		child.speaker.emit("SUBAGENT_ERROR", "", nil, &detail{Message: result.Text})
	} else {
		child.speaker.emit("SUBAGENT_FINISHED", "", nil, &detail{Result: result.Text, Outcome: &outcome{Type: "success"}})
	}
}

// suspend closes the subagents that outlast the run.
func (e *Encoder) suspend(asks []*thread.Asked) {
	for _, call := range slices.Sorted(maps.Keys(e.subagents)) {
		s, paused := e.subagents[call].speaker, &outcome{Type: "suspended"}
		if s == nil {
			continue
		}
		for _, ask := range asks {
			if ask.Via == call && !e.Legacy {
				paused.InterruptIDs = append(paused.InterruptIDs, ask.ID)
			}
		}
		s.close()
		s.emit("SUBAGENT_FINISHED", "", nil, &detail{Outcome: paused})
	}
}
