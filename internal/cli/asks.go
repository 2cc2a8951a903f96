package cli

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"deepagent/internal/form"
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
	case ask.Question != nil && ask.Question.Schema != nil:
		answer.Reason, answer.Approved = t.form(ask)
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

// form asks for each field in turn. Without a terminal, or at the end of the
// input, it declines: --yes approves calls, but is not an answer.
func (t *turn) form(ask *thread.Asked) (answer string, given bool) {
	t.steps.say("\n%s asks: %s", ask.Tool, ask.Question.Text)
	if !t.host.Terminal {
		t.steps.say("declined: it needs an answer; run in a terminal.")
		return "", false
	}
	fields := form.Parse(ask.Question.Schema)
	if len(fields) == 0 {
		fmt.Fprint(t.host.Err, "Go on? [y, n] ")
		typed, err := t.host.readLine()
		return typed, err == nil
	}
	t.steps.say("Enter keeps a [default], and Ctrl-D declines.")
	typed := make([][]string, len(fields))
	for i, field := range fields {
		var err error
		if typed[i], err = t.field(field); err != nil {
			return "", false
		}
	}
	content, err := fields.Fill(func(i int) []string { return typed[i] })
	return string(content), err == nil
}

// field asks until the answer fits.
func (t *turn) field(field form.Field) ([]string, error) {
	var hints []string
	for _, choice := range field.Choices {
		hints = append(hints, choice.Title)
	}
	prompt := field.Title
	if hints != nil {
		prompt += " (" + strings.Join(hints, " / ") + ")"
	}
	if field.Many() {
		prompt += ", with commas between"
	}
	if field.Default != nil {
		prompt += " [" + strings.Join(field.Default, ", ") + "]"
	}
	if field.Description != "" {
		t.steps.say("%s", field.Description)
	}
	for {
		fmt.Fprint(t.host.Err, printable(prompt)+": ")
		line, err := t.host.readLine()
		if err != nil {
			return nil, err
		}
		typed := field.Split(line)
		if _, err = field.Read(typed); err == nil {
			return typed, nil
		}
		t.steps.say("%v", err)
	}
}

// shown returns what a person must see to approve a call.
func shown(ask *thread.Asked) string {
	return strings.TrimSpace(cmp.Or(diffs(ask.Preview), string(ask.Args)) + "\n" + ask.Preview.Caution + " " + ask.Guard)
}

func diffs(view thread.View) string {
	var text strings.Builder
	text.WriteString(view.Diff)
	for _, part := range view.Parts {
		text.WriteString("\n" + strings.TrimSpace(part.Path+" "+part.Summary) + "\n" + part.Diff)
	}
	return text.String()
}
