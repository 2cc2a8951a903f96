package cli

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"deepagent/internal/llm"
	"deepagent/internal/thread"
)

func (t *turn) answerAsks() error {
	for _, item := range t.transcript.Current().Items {
		if ask := item.Ask; ask != nil && !t.answered[ask.ID] {
			t.answered[ask.ID] = true
			answer := t.decide(ask)
			if _, err := t.app.Runner.Post(t.ctx, t.chat, answer.Mail()); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *turn) decide(ask *thread.Asked) *thread.Answered {
	answer := &thread.Answered{ID: ask.ID, Admin: true}
	switch {
	case ask.Question != nil:
		answer.Reason = t.question(ask.Question)
		answer.Approved = true
	case t.Yes && ask.Guard == "":
		answer.Approved = true
	case !t.host.Terminal:
		answer.Reason = "This needs a person's approval, and nobody is here to give it."
		t.steps.say("refused %s %s: %s", ask.Tool, thread.Subject(llm.Call{Args: ask.Args}), cmp.Or(ask.Guard, "it needs approval; run in a terminal, or pass --yes."))
	default:
		t.steps.say("\n%s\n%s", strings.TrimSpace(ask.Agent+" "+ask.Tool+" "+ask.Preview.Path), shown(ask))
		fmt.Fprint(t.host.Err, "Approve? [y, n, or a reason to reject] ")
		typed, _ := t.host.readLine() // no answer is a no
		word := strings.ToLower(strings.TrimSpace(typed))
		if answer.Approved = word == "y" || word == "yes"; !answer.Approved && word != "n" && word != "no" {
			answer.Reason = typed
		}
	}
	return answer
}

// question returns the answer that is typed, or "" where nobody can type one.
func (t *turn) question(question *thread.Question) string {
	t.steps.say("\n%s", question.Text)
	if !t.host.Terminal {
		return ""
	}
	for i, option := range question.Options {
		t.steps.say("  %d. %s", i+1, option)
	}
	fmt.Fprint(t.host.Err, "Your answer: ")
	typed, _ := t.host.readLine()
	if n, err := strconv.Atoi(strings.TrimSpace(typed)); err == nil && n >= 1 && n <= len(question.Options) {
		return question.Options[n-1]
	}
	return typed
}

// shown returns what a person must see to approve a call.
func shown(ask *thread.Asked) string {
	return strings.TrimSpace(cmp.Or(diffs(ask.Preview), string(ask.Args)) + "\n" + ask.Preview.Caution + " " + ask.Guard)
}

func diffs(view thread.View) string {
	text := view.Diff
	for _, part := range view.Parts {
		text += "\n" + strings.TrimSpace(part.Path+" "+part.Summary) + "\n" + part.Diff
	}
	return text
}
