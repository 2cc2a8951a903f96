package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"deepagent/internal/llm"
	"deepagent/internal/testkit/expect"
	"deepagent/internal/thread"
)

func failing(err error) reply {
	return reply{Text: "partial", Then: func(func(llm.Delta)) error { return err }}
}

func failure(cause llm.Cause) reply {
	return failing(&llm.Error{Cause: cause, Message: string(cause) + " " + secret, RetryAfter: time.Millisecond})
}

// inOrder gives these replies one after another, and then "done".
func (r *rig) inOrder(replies ...reply) *rig {
	return r.follow(func(context.Context, request) reply {
		return append(replies, reply{Text: "done"})[min(len(r.requests)-1, len(replies))]
	})
}

func TestRetriesAndCorrections(t *testing.T) {
	const garbled = "[System note] Your last tool call could not be read"
	busy, bad := failure(llm.Transient), failure(llm.BadCall)
	for name, c := range map[string]struct {
		replies []reply
		failure string
		heard   []string
	}{
		"overload passes":     {[]reply{busy, busy}, "", []string{"go"}},
		"overload stays":      {[]reply{busy, busy, busy}, "transient [secret]", []string{"go"}},
		"a long wait":         {[]reply{failing(&llm.Error{Cause: llm.Transient, Message: "Busy.", RetryAfter: time.Hour})}, "wait until", []string{"go"}},
		"never reached":       {[]reply{failure(llm.Unreachable)}, "unreachable", []string{"go"}},
		"restarting":          {append(calls(call("count")), failure(llm.Unreachable)), "", []string{"go", "", "1"}},
		"an unsorted error":   {[]reply{failing(errors.New("odd"))}, "odd", []string{"go"}},
		"a garbled call":      {[]reply{bad}, "", []string{"go", garbled}},
		"always garbled":      {[]reply{bad, bad, bad, bad}, "bad_call", []string{"go", garbled, garbled, garbled}},
		"only reasoning":      {[]reply{{Reasoning: "hm"}}, "", []string{"go", "[System note] Your last reply was empty"}},
		"nothing":             {[]reply{{Text: " "}}, "empty reply", []string{"go"}},
		"a panic in the loop": {[]reply{{Then: func(func(llm.Delta)) error { panic("oops") }}}, "crashed", []string{"go"}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t).inOrder(c.replies...)
			if r.post(said("go")); c.failure != "" {
				expect.Has(t, r.run(thread.Failed).End.Error, c.failure)
				r.post(resume())
			}
			expect.Same(t, r.run(thread.Done).Answer(), "done")
			expect.Same(t, len(r.requests), len(c.replies)+1)
			r.heard(c.heard...)
		})
	}
}

func TestStop(t *testing.T) {
	const cut, notRun = "Error: This call was cut short", "Error: This call was not run"
	for name, c := range map[string]struct {
		reply func(context.Context, *rig) reply
		heard []string
	}{
		"before the first token": {func(ctx context.Context, r *rig) reply { return r.stall(ctx, "") }, nil},
		"mid-stream":             {func(ctx context.Context, r *rig) reply { return r.stall(ctx, "so far") }, []string{"so far"}},
		"in a tool":              {func(context.Context, *rig) reply { return calls(call("hold_effect"), call("count"))[0] }, []string{"", cut, notRun}},
		"in a subagent":          {func(context.Context, *rig) reply { return calls(task("job"))[0] }, []string{"", "Error: The subagent did not finish"}},
		"in backoff": {func(context.Context, *rig) reply {
			return failing(&llm.Error{Cause: llm.Transient, Message: "Busy.", RetryAfter: time.Minute})
		}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.follow(func(ctx context.Context, asked request) reply {
				return map[string]reply{"go": c.reply(ctx, r), "job": calls(call("hold"))[0], "next": {Text: "done"}}[asked.User]
			})
			if r.post(said("go")); name == "in backoff" {
				r.until(func(update thread.Update) bool { return strings.Contains(update.Draft.Wait.For, "Retry 1 of 2") })
			} else {
				receive(t, r.reached)
			}
			r.run(thread.Done, stop(), said("next"))
			expect.Same(t, r.transcript().Turns[0].End.Status, thread.Stopped)
			r.heard(slices.Concat([]string{"go"}, c.heard, []string{"next"})...)
			expect.Same(t, r.effects.Load(), 0)
		})
	}
}

func TestAStopForAnotherRunEndsNothing(t *testing.T) {
	r := newRig(t).does(call("hold"))
	r.post(stop(), said("go"))
	receive(t, r.reached)
	r.post(thread.Mail{Body: &thread.Stop{Run: "another"}})
	close(r.release)
	r.run(thread.Done)
}

func TestQueuedMessagesJoinAtTheNextStep(t *testing.T) {
	r := newRig(t).does(call("hold", "text", "result"))
	r.post(said("go"))
	receive(t, r.reached)
	report := &thread.Noted{Text: "found", Task: &thread.Report{ID: "t"}}
	r.post(said("also"), thread.Mail{Body: report}, said("and"))
	close(r.release)
	r.run(thread.Done)
	r.heard("go", "", "result", "also", "[System note] Background task t", "and")
	expect.Same(t, len(r.requests), 2)
}

func TestAQueuedCommandWaitsForARunOfItsOwn(t *testing.T) {
	r := newRig(t).does(call("hold", "text", "result"))
	r.post(said("go"))
	receive(t, r.reached)
	command := call("count")
	command.ID = "command"
	r.post((&thread.Said{ID: "m", Text: "/count", Call: &command, Direct: true}).Mail())
	close(r.release)
	r.run(thread.Done)
	r.run(thread.Done, said("next"))
	r.heard("go", "", "result", "done", "/count", "", "1", "next")
}

func TestLoopGuard(t *testing.T) {
	for period := 1; period <= 4; period++ {
		t.Run(fmt.Sprint("period ", period), func(t *testing.T) {
			r := newRig(t).follow(func(_ context.Context, asked request) reply {
				step := len(asked.Results)
				return reply{Reasoning: fmt.Sprint(step), Calls: []llm.Call{call("echo", "text", fmt.Sprint(step%period))}}
			})
			expect.Has(t, r.run(thread.Halted, said("go")).End.Error, "same calls")
			expect.Same(t, len(r.requests), 4*period)
			expect.Same(t, slices.IndexFunc(r.last().Results, func(text string) bool { return strings.Contains(text, "repeating") }), 3*period-1)
			r.run(thread.Halted, resume())
			expect.Same(t, len(r.requests), 8*period)
		})
	}
}

func TestAChangingPollRunsToTheStepLimit(t *testing.T) {
	r := newRig(t).plan(map[string][]reply{"go": slices.Repeat(calls(call("count")), 15)})
	r.base.MaxSteps = 10
	expect.Has(t, r.run(thread.Halted, said("go")).End.Error, "10 steps")
	expect.Same(t, r.run(thread.Done, resume()).Answer(), "done")
	expect.Same(t, strings.Join(r.last().Results, " "), "1 2 3 4 5 6 7 8 9 10 11 12 13 14 15")
}

func TestEachRequestExtendsTheOneBefore(t *testing.T) {
	notes := "/memories/AGENTS.md"
	r := newRig(t).plan(map[string][]reply{
		"remember": {{Reasoning: "hm", Calls: []llm.Call{call("read_file", "file_path", notes), call("write_file", "file_path", notes, "content", "likes <coffee>")}}},
		"save":     calls(write("a"), call("echo", "text", "a <b> & \u2028")),
	})
	expect.OK(r.base.Files.Memories.Write(ctx, notes, []byte("likes tea")))
	r.run(thread.Done, said("remember"))
	r.run(thread.Paused, said("save"))
	r.restart()
	r.run(thread.Done, approve(r.asks()[0]))
	r.run(thread.Done, said("more"))
	expect.Has(t, r.last().System, "likes tea")
	for i, later := range r.requests[1:] {
		later.Messages = later.Messages[:len(r.requests[i].Messages)]
		expect.Same(t, later.Request, r.requests[i].Request)
	}

	r.run(thread.Done, thread.Mail{Body: &thread.Resume{Compact: true}})
	r.run(thread.Done, said("after"))
	expect.Has(t, r.last().System, "likes <coffee>")
}
