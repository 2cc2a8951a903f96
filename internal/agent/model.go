package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"deepagent/internal/llm"
	"deepagent/internal/thread"
)

const (
	mostCorrections = 3
	mostOverflows   = 3
	firstBackoff    = time.Second
	longestBackoff  = 30 * time.Second
	// longestWait is the most that a run waits on a server's word. Past it, the
	// person is better served by a time and a Retry button.
	longestWait = 2 * time.Minute
)

// empty is our own cause: the model sent neither text nor calls.
const empty llm.Cause = "empty"

// reply gets the model's next reply into the log. When the model slips, it is
// asked again differently, since the same request would fail the same way.
func (r *run) reply(ctx context.Context) error {
	tries := map[llm.Cause]int{}
	for {
		if err := r.makeRoom(ctx); err != nil {
			return err
		}
		reply, err := r.call(ctx, nil)
		failure, _ := errors.AsType[*llm.Error](err)
		if failure == nil {
			return errors.Join(r.record(reply), err)
		}
		tries[failure.Cause]++
		remedy := r.remedy(reply, failure.Cause, tries[failure.Cause])
		reply.Retried = remedy != nil
		if err := r.record(reply); err != nil || remedy == nil {
			return cmp.Or(err, error(failure))
		}
		if err := remedy(ctx); err != nil {
			return err
		}
	}
}

// remedy returns what to do before asking again, or nil to give up.
func (r *run) remedy(reply *thread.Replied, cause llm.Cause, tries int) func(context.Context) error {
	correct := func(text string) func(context.Context) error {
		return func(context.Context) error { return r.log.Append(&thread.Noted{Text: text}) }
	}
	crowded := r.used() > r.info.Window*7/10
	switch {
	case cause == llm.Overflow && tries <= mostOverflows, cause == empty && tries == 1 && crowded:
		return r.shrink
	case cause == llm.BadCall && tries <= mostCorrections:
		return correct("Your last tool call could not be read, so nothing was run. Make it again as a proper tool call with valid JSON " +
			"arguments. Write long content in several smaller calls.")
	case cause == empty && tries == 1 && reply.Finish == "" && (reply.Reasoning != "" || r.state.Steps > 0):
		return correct("Your last reply was empty. Call a tool, or write your answer to the user.")
	}
	return nil
}

// record logs a model call, unless it was cut off by a shutdown.
func (r *run) record(reply *thread.Replied) error {
	if reply == nil {
		return nil
	}
	notices := reply.Notices
	reply.Notices = nil
	if reply.Prompt != r.state.Prompt {
		r.log.Keep(r.prompt.blob)
	}
	r.log.Stage(reply)
	if reply.Error == "" && reply.Summary == nil && notices == nil {
		return nil // a call's start or the run's end follows at once, and one commit does for both
	}
	return r.notify(notices...)
}

// call makes a model call, waiting out the failures that pass. The caller logs
// the last attempt.
func (r *run) call(ctx context.Context, ask *thread.SummaryAsk) (*thread.Replied, error) {
	request, err := r.request(ask)
	if err != nil {
		return nil, err
	}
	if !r.info.Vision && slices.ContainsFunc(request.Messages, func(m llm.Message) bool { return m.Role == llm.User && m.Images != nil }) {
		if err := r.notify(r.Settings.Name + " cannot see pictures, so it was only told that one is attached."); err != nil {
			return nil, err
		}
	}
	for attempt := 0; ; attempt++ {
		reply, err := r.stream(ctx, request, ask)
		failure, _ := errors.AsType[*llm.Error](err)
		// A server that answered a moment ago and is gone now is probably restarting.
		passing := failure != nil && (failure.Cause == llm.Transient || failure.Cause == llm.Unreachable && r.answered)
		if !passing || attempt >= r.Settings.MaxRetries {
			return reply, err
		}
		if failure.RetryAfter > longestWait {
			when := time.Now().Add(failure.RetryAfter).Format("Jan 2 15:04 MST")
			return reply, &llm.Error{Cause: failure.Cause, Message: fmt.Sprintf("%s The server asks to wait until %s.", failure.Message, when)}
		}
		reply.Retried = true
		if err := r.record(reply); err != nil {
			return nil, err
		}
		if err := r.backOff(ctx, failure, attempt); err != nil {
			return nil, err
		}
	}
}

func (r *run) backOff(ctx context.Context, failure *llm.Error, attempt int) error {
	wait := cmp.Or(failure.RetryAfter, min(firstBackoff<<min(attempt, 10), longestBackoff))
	why := fmt.Sprintf("%s Retry %d of %d", r.Mask(failure.Message), attempt+1, r.Settings.MaxRetries)
	r.log.Show(thread.Draft{Wait: thread.Wait{For: why, Until: time.Now().Add(wait).UnixMilli()}})
	select {
	case <-time.After(wait):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// stream makes one attempt, and returns it as the event that records it.
func (r *run) stream(ctx context.Context, request llm.Request, ask *thread.SummaryAsk) (*thread.Replied, error) {
	if r.MaxCalls > 0 {
		leave, err := r.log.Queue(ctx, r.MaxCalls, r.showPlace)
		if err != nil {
			return nil, err
		}
		defer leave()
	}
	draft := newDrafter(r.log, r.waitingFor(ask), ask != nil)
	got, err := r.Model.Stream(ctx, request, draft.add)
	reply := &thread.Replied{
		ID: draft.ID, Reply: got, Model: r.Settings.Name, Prompt: thread.BlobName(r.prompt.blob),
		Window: r.info.Window, Timing: draft.finish(), Summary: ask,
	}
	if ctx.Err() != nil {
		if !errors.Is(context.Cause(ctx), ErrStopped) {
			return nil, ctx.Err()
		}
		reply.Stopped, reply.Calls, reply.Native = true, nil, nil
		return reply, ctx.Err()
	}
	if ask != nil {
		reply.Calls = nil // some servers cannot be told to make none
	}
	if err == nil && strings.TrimSpace(reply.Text) == "" && len(reply.Calls) == 0 {
		err = emptyReply(reply.Finish)
	}
	if err != nil {
		reply.Error, reply.Calls = r.Mask(err.Error()), nil
	}
	if failure, sorted := errors.AsType[*llm.Error](err); sorted {
		reply.Cause = failure.Cause
	} else if err != nil {
		err = &llm.Error{Cause: llm.Refused, Message: err.Error()} // any other error would leave the run open, to fail again for ever
	}
	r.answered = r.answered || err == nil
	return reply, err
}

func (r *run) showPlace(place int) {
	r.log.Show(thread.Draft{Wait: thread.Wait{For: fmt.Sprintf("Number %d in the queue for the model", place), Place: place}})
}

func (r *run) waitingFor(ask *thread.SummaryAsk) string {
	switch {
	case ask != nil:
		return "Summarising the conversation to make room"
	case r.info.Cold && !r.answered:
		return "Loading the model"
	}
	return "Waiting for the model"
}

func emptyReply(finish llm.Finish) error {
	message := "The model sent an empty reply; retry, or reword your message."
	switch finish {
	case llm.Length:
		message = "The reply is empty because the model reached its output limit first; lower the reasoning level or raise [model].max_tokens."
	case llm.Filtered:
		message = "The reply is empty because the provider's content filter blocked it; reword your message."
	}
	return &llm.Error{Cause: empty, Message: message}
}
