package agui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"deepagent/internal/protocol"
	"deepagent/internal/thread"
)

// answers gathers from all three channels: tool messages, resume, and the older
// forwardedProps.command.resume. One for a request that is not open is ignored.
func (in *Input) answers(asks []*thread.Asked) ([]*thread.Answered, error) {
	calls, people := split(asks)
	answers, err := in.resumed(people)
	if err == nil && len(in.Resume) == 0 {
		answers, err = in.commanded(people)
	}
	for _, ask := range calls {
		if result := in.result(ask.Via); result != nil {
			err = cmp.Or(err, protocol.CheckSize("the result of "+ask.Tool, len(result.Content.Text)+len(result.Error), thread.MostSharedBytes))
			answers = append(answers, &thread.Answered{ID: ask.ID, Approved: result.Error == "", Reason: strings.TrimSpace(result.Error + "\n" + result.Content.Text)})
		} else if in.movedOn(ask.Via) {
			answers = append(answers, &thread.Answered{ID: ask.ID})
		}
	}
	return answers, err
}

// split separates the calls that the client is to run from the requests for a person.
func split(asks []*thread.Asked) (calls, people []*thread.Asked) {
	for _, ask := range asks {
		if ask.Frontend() {
			calls = append(calls, ask)
		} else {
			people = append(people, ask)
		}
	}
	return calls, people
}

func (in *Input) resumed(asks []*thread.Asked) (answers []*thread.Answered, err error) {
	for i, entry := range in.Resume {
		ask := thread.Standing{Asks: asks}.Ask(entry.InterruptID)
		if ask == nil {
			continue
		}
		given := []*thread.Answered{{ID: ask.ID}}
		if entry.Status == "resolved" {
			if given, err = (protocol.Interrupt{ask}).Answers(fmt.Sprintf("resume[%d].payload", i), entry.Payload); err != nil {
				return nil, err
			}
		}
		answers = append(answers, given...)
	}
	return answers, nil
}

// commanded reads an answer that names no interrupt. Sent twice, it would approve
// whatever is asked next, so it counts only if the client can have seen the request.
func (in *Input) commanded(asks []*thread.Asked) ([]*thread.Answered, error) {
	command := gjson.GetBytes(in.Forwarded, "command")
	if !command.Get("resume").Exists() || asks == nil {
		return nil, nil
	}
	interrupt := protocol.Interrupts(asks)[0]
	if id := gjson.Get(command.Get("interruptEvent").String(), "id"); id.Exists() && id.Str != interrupt.ID() || in.behind(interrupt[0].Via) {
		return nil, nil
	}
	return interrupt.Answers("forwardedProps.command.resume", []byte(command.Get("resume").Raw))
}

// behind reports whether the client keeps a history of calls that lacks this one.
func (in *Input) behind(call string) bool {
	return in.holder(call) < 0 && slices.ContainsFunc(in.Messages, func(m message) bool { return len(m.ToolCalls) > 0 })
}

// movedOn reports whether the user has spoken since a call that the client has not run.
func (in *Input) movedOn(call string) bool {
	return slices.ContainsFunc(in.Messages[in.holder(call)+1:], func(m message) bool { return m.Role == "user" })
}

// holder returns the index of the message that made a call, or -1.
func (in *Input) holder(call string) int {
	for i, message := range slices.Backward(in.Messages) {
		for _, made := range message.ToolCalls {
			if made.ID == call {
				return i
			}
		}
	}
	return -1
}
