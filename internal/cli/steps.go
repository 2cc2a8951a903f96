package cli

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"unicode"

	"deepagent/internal/llm"
	"deepagent/internal/thread"
)

// stepPrinter writes a line for each step of a run.
type stepPrinter struct {
	out   io.Writer
	calls map[string]llm.Call
}

func newStepPrinter(out io.Writer) stepPrinter { return stepPrinter{out, map[string]llm.Call{}} }

func (p stepPrinter) say(format string, args ...any) {
	fmt.Fprintln(p.out, printable(fmt.Sprintf(format, args...)))
}

func (p stepPrinter) print(events []thread.Event, indent string) {
	for _, event := range events {
		switch body := event.Body.(type) {
		case *thread.Said:
			if body.Call != nil && !body.Aside { // a built-in command's result is the answer
				p.calls[body.Call.ID] = *body.Call
			}
		case *thread.Replied:
			for _, call := range body.Calls {
				p.calls[call.ID] = call
			}
			if body.Retried {
				p.say("%s! %s Trying again.", indent, body.Error)
			} else if body.Text != "" && body.Calls != nil {
				p.say("%s%s", indent, strings.TrimSpace(body.Text))
			}
		case *thread.ToolFinished:
			if call, ours := p.calls[body.Call]; ours && body.Failed {
				p.say("%s✗ %s %s: %s", indent, call.Name, thread.Subject(call), thread.Title(body.Text))
			} else if ours {
				p.say("%s✓ %s %s (%s)", indent, call.Name, thread.Subject(call), cmp.Or(body.View.Summary, "done"))
			}
		case *thread.Notice:
			p.say("%s! %s", indent, body.Text)
		case *thread.Compacted:
			p.say("%s✓ compacted the conversation", indent)
		}
	}
}

// printable keeps a model's text from acting on the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, text)
}
