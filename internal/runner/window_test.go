package runner

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"deepagent/internal/llm"
	"deepagent/internal/testkit/expect"
	"deepagent/internal/thread"
)

const window = 8192

func TestLargeTextsGoToFiles(t *testing.T) {
	for name, filler := range map[string]string{"prose": "some words ", "numbers": "3141592653,", "CJK": "天気予報"} {
		t.Run(name, func(t *testing.T) {
			text := "HEAD" + strings.Repeat(filler, 20_000) + "TAIL"
			r := newRig(t)
			r.base.Tools = append(r.base.Tools, plain("dump", true, func(context.Context, string) (string, error) { return text, nil }))
			r.model.Window = window
			r.inOrder(calls(call("dump"))...)
			expect.Same(t, r.run(thread.Done, said(text)).Said.Text, text)
			shown := r.last().Messages
			for _, message := range []llm.Message{shown[0], shown[len(shown)-1]} {
				expect.Has(t, message.Text, "HEAD", "TAIL")
				path := regexp.MustCompile(`/outputs/\w+\.txt`).FindString(message.Text)
				expect.Same(t, string(expect.Must(r.base.Files.ReadFile(ctx, path))) == text, true)
			}
			expect.Same(t, llm.Estimate(r.last().Request) < window, true)
		})
	}
}

func TestLongWorkFitsASmallWindow(t *testing.T) {
	const steps, job = 45, "Port the parser.\n  Keep `these` words,  exactly."
	for name, c := range map[string]struct {
		declared int
		summary  reply
		padding  int // of the instructions, in words
	}{
		"a good summary":             {window, reply{Text: "We are getting on."}, 0},
		"an empty summary":           {window, reply{}, 0},
		"an endless summary":         {window, reply{Text: strings.Repeat("1234567 ", 5000)}, 0},
		"a summary that calls":       {window, calls(call("count"))[0], 0},
		"a summary that overflows":   {window, failure(llm.Overflow), 0},
		"an undeclared window":       {128_000, reply{Text: "We are getting on."}, 0},
		"instructions that crowd it": {window, reply{Text: strings.Repeat("word ", 5000)}, 3600},
	} {
		t.Run(name, func(t *testing.T) {
			r, step, overflows := newRig(t), 0, 0
			r.model.Window, r.base.Instructions = c.declared, strings.Repeat("word ", c.padding)
			r.follow(func(_ context.Context, asked request) reply {
				switch {
				case llm.Estimate(asked.Request) > window:
					overflows++
					return failure(llm.Overflow)
				case asked.NoCalls:
					return c.summary
				case asked.Messages[0].Text != job:
					t.Errorf("the task became %q", asked.Messages[0].Text)
				}
				if step++; step <= steps {
					return calls(call("echo", "text", fmt.Sprint("step ", step, strings.Repeat(" output", 60))), call("count"))[0]
				}
				return reply{Text: "done"}
			})
			turn := r.run(thread.Done, said(job))
			compactions := len(logged[*thread.Compacted](r.path()))
			if compactions == 0 || compactions > steps/3 || overflows > 0 && c.declared == window || overflows > 2 {
				t.Errorf("%d compactions and %d overflows", compactions, overflows)
			}
			expect.Same(t, len(slices.DeleteFunc(turn.Items, func(item *thread.Item) bool { return item.Finished == nil })), 2*steps)
			expect.Same(t, r.effects.Load(), steps)
		})
	}
}

func TestWhatCannotFitFailsWithAReason(t *testing.T) {
	r := newRig(t).follow(func(context.Context, request) reply { return failure(llm.Overflow) })
	expect.Has(t, r.run(thread.Failed, said("go")).End.Error, "context_window")
}

func TestTheAgentReadsWhatCompactionTookOut(t *testing.T) {
	compact := thread.Mail{Body: &thread.Resume{Compact: true}}
	r := newRig(t).plan(map[string][]reply{
		"go":     calls(call("echo", "text", "needle")),
		"recall": calls(call("read_file", "file_path", thread.TranscriptPath), call("grep", "pattern", "needle", "path", thread.TranscriptPath, "output_mode", "content")),
	})
	r.run(thread.Done, said("go"))
	r.run(thread.Done, compact)
	r.run(thread.Done, compact)
	expect.Has(t, logged[*thread.Notice](r.path())[0].Text, "nothing to compact")
	r.run(thread.Done, said("recall"))
	r.heard("go", "[System note] Earlier steps", "recall", "", "", "")
	for _, result := range r.last().Results {
		expect.Has(t, result, `Called echo {"text":"needle"}`)
	}
}

func TestAPageOfNumbersCanBeReadWhole(t *testing.T) {
	read := calls(call("read_file", "file_path", "digits"))[0]
	r := newRig(t).inOrder(read, read)
	r.model.Window = window
	r.put("digits", strings.Repeat("3141592653589793238462643383279502884197\n", 1000))
	r.run(thread.Done, said("go"))
	page := r.last().Messages[len(r.last().Messages)-1].Text
	expect.Same(t, []bool{strings.Contains(page, "3141592653"), strings.Contains(page, "left out")}, []bool{true, false})
}
