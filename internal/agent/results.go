package agent

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"deepagent/internal/thread"
)

const (
	warnRounds = 3
	haltRounds = 4
	// mostResultBytes bounds a result even in a huge window, where it would
	// still cost time and money on every later step.
	mostResultBytes  = 64 << 10
	leastResultBytes = 600
	// footerBytes lets a tool that pages add its footer to a full page.
	footerBytes = 400
)

// budget is how many bytes each result of the open calls may hold: a quarter
// of the window, or less when they must share.
func (r *run) budget() int {
	tokens := r.info.Window / max(4, 3*len(r.state.Calls))
	if r.dense {
		tokens /= bytesPerToken // so that a page of numbers can be read whole
	}
	return min(max(tokens*bytesPerToken, leastResultBytes), mostResultBytes)
}

// finish logs a call's result as the model is to see it.
func (b *batch) finish(ctx context.Context, out outcome) (err error) {
	event := &thread.ToolFinished{Call: out.call.ID, Result: out.result, Millis: out.took.Milliseconds()}
	if out.err != nil {
		event.Result = thread.Result{Text: out.err.Error(), Failed: true}
		event.Skipped = errors.As(out.err, new(rejection)) || errors.As(out.err, new(cutShort))
	}
	event.Text, event.View = b.Mask(event.Text), b.masked(event.View)
	if len(event.Text) > b.budget()+footerBytes && !out.call.Aside {
		keep := min(b.budget(), max(leastResultBytes, bytesFor(event.Text, b.budget()/bytesPerToken)))
		if event.Text, err = b.spill(ctx, event.Text, keep); err != nil {
			return err
		}
	}
	for i, image := range event.Images {
		event.Images[i].Blob, event.Images[i].Data = b.log.Keep(image.Data), nil
	}
	event.Note = b.remark(out.call, &event.Result)
	if event.State != nil && b.state.Values.Patched(event.State).Size() > thread.MostSharedBytes {
		event.State, event.Note = nil, thread.TooMuchShared
	}
	return b.log.Append(event)
}

func (r *run) masked(view thread.View) thread.View {
	view.Diff, view.Parts = r.Mask(view.Diff), slices.Clone(view.Parts)
	for i, part := range view.Parts {
		view.Parts[i] = r.masked(part)
	}
	return view
}

// remark returns what the model should know about a call besides its result.
func (r *run) remark(call *thread.Call, result *thread.Result) string {
	if answer := call.Answer(); answer != nil && answer.Approved && !bytes.Equal(call.Arguments(), call.Args) {
		return "The user changed the arguments before approving. The call ran with: " + thread.Clip(string(call.Arguments()), r.budget())
	}
	last := !slices.ContainsFunc(r.state.Calls, func(other *thread.Call) bool { return other != call && other.Finished == nil })
	if last && r.state.Cycles.With(r.state.Calls, result).Rounds() >= warnRounds {
		return "You are repeating the same calls and getting the same results. Do something different, or tell the user what is in the way."
	}
	return ""
}

// spill moves a text to a scratch file, and returns its head and tail with the
// way to the rest.
func (r *run) spill(ctx context.Context, text string, keep int) (string, error) {
	path := "/outputs/" + thread.BlobName([]byte(text))[:8] + ".txt"
	err := r.Files.Scratch.Write(context.WithoutCancel(ctx), path, []byte(text))
	return fmt.Sprintf("%s\n[Too long to show whole. All %d bytes are in %s: use read_file or grep.]", thread.Clip(text, keep), len(text), path), err
}
