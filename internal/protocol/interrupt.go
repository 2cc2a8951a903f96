package protocol

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"deepagent/internal/llm"
	"deepagent/internal/thread"
)

// Interrupt is requests that one answer settles, as deepagents has it: all the
// approvals of a pause together, or one question.
type Interrupt []*thread.Asked

// Interrupts groups the requests of a pause, the approvals first.
func Interrupts(asks []*thread.Asked) (interrupts []Interrupt) {
	var approvals Interrupt
	for _, ask := range asks {
		if ask.Question == nil {
			approvals = append(approvals, ask)
		} else {
			interrupts = append(interrupts, Interrupt{ask})
		}
	}
	if approvals == nil {
		return interrupts
	}
	return append([]Interrupt{approvals}, interrupts...)
}

// ID is that of its first request.
func (i Interrupt) ID() string { return i[0].ID }

// Value is what a client is shown.
func (i Interrupt) Value() map[string]any {
	if question := i[0].Question; question != nil {
		value := map[string]any{"id": i.ID(), "question": question.Text, "options": append([]string{}, question.Options...)}
		if question.Schema != nil {
			value["schema"] = question.Schema
		}
		return value
	}
	var requests, configs []map[string]any
	for _, ask := range i {
		requests = append(requests, map[string]any{"name": ask.Tool, "args": ask.Args, "description": Describe(ask)})
		configs = append(configs, map[string]any{"action_name": ask.Tool, "allowed_decisions": []string{"approve", "edit", "reject"}})
	}
	return map[string]any{"id": i.ID(), "action_requests": requests, "review_configs": configs}
}

// Describe puts a request into one sentence, with any warning.
func Describe(ask *thread.Asked) string {
	if ask.Question != nil {
		return ask.Question.Text
	}
	subject := strings.TrimSpace(ask.Tool + " " + cmp.Or(ask.Preview.Path, thread.Subject(llm.Call{Args: ask.Args})))
	return strings.TrimSpace("Allow " + subject + "? " + strings.TrimSpace(ask.Preview.Caution+" "+ask.Guard))
}

// Answers reads a client's answer, which is in the named field of its request.
func (i Interrupt) Answers(field string, payload json.RawMessage) (answers []*thread.Answered, err error) {
	if err := CheckSize(field, len(payload), thread.MostSharedBytes); err != nil {
		return nil, err
	}
	given := gjson.ParseBytes(payload)
	if i[0].Question != nil {
		return []*thread.Answered{reply(i[0], given)}, nil
	}
	decisions := given.Get("decisions")
	if count := len(decisions.Array()); decisions.Exists() && count != len(i) {
		return nil, Faultf("%s.decisions has %d entries, for %d requests", field, count, len(i))
	}
	for n, ask := range i {
		answer := verdict(given)
		if decisions.Exists() {
			if answer, err = decided(fmt.Sprintf("%s.decisions[%d]", field, n), decisions.Array()[n], ask); err != nil {
				return nil, err
			}
		}
		if answer.Args != nil && (!IsObject(answer.Args) || !decisions.Exists() && len(i) > 1) {
			return nil, Faultf("the edited arguments in %s must be one object for each request", field)
		}
		answer.ID = ask.ID
		answers = append(answers, answer)
	}
	return answers, nil
}

// verdict reads {approved, editedArgs?, reason?}. Anything but a clear yes is a no.
func verdict(given gjson.Result) *thread.Answered {
	return &thread.Answered{
		Approved: given.Type == gjson.True || given.Get("approved").Type == gjson.True,
		Reason:   cmp.Or(given.Get("reason").Str, given.Str), Args: raw(given.Get("editedArgs")),
	}
}

// decided reads one of deepagents' decisions, in Python's spelling or JavaScript's.
func decided(field string, decision gjson.Result, ask *thread.Asked) (*thread.Answered, error) {
	answer := &thread.Answered{Reason: decision.Get("message").Str}
	switch decision.Get("type").Str {
	case "reject", "respond":
	case "approve":
		answer.Approved = true
	case "edit":
		action := gjson.ParseBytes(Given(raw(decision.Get("edited_action")), raw(decision.Get("editedAction"))))
		if answer.Approved, answer.Args = true, raw(action.Get("args")); answer.Args == nil {
			return nil, Faultf("%s.edited_action.args is required", field)
		}
		if cmp.Or(action.Get("name").Str, ask.Tool) != ask.Tool {
			return nil, Faultf("%s.edited_action.name must stay %s", field, ask.Tool)
		}
	default:
		return nil, Faultf("%s.type must be approve, edit or reject", field)
	}
	return answer, nil
}

// reply reads the answer to a question: words, or the content of a form.
func reply(ask *thread.Asked, given gjson.Result) *thread.Answered {
	words := given
	for _, path := range []string{"answer", "decisions.0.message", "reason"} {
		if found := given.Get(path); found.Exists() && !gjson.GetBytes(ask.Question.Schema, "properties."+path).Exists() {
			words = found
			break
		}
	}
	return &thread.Answered{ID: ask.ID, Approved: given.Get("decisions.0.type").Str != "reject", Reason: words.String()}
}

func raw(value gjson.Result) json.RawMessage {
	if !value.Exists() {
		return nil
	}
	return Given(json.RawMessage(value.Raw))
}
