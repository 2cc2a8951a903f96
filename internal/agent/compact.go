package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"deepagent/internal/llm"
	"deepagent/internal/thread"
)

// Every budget is a percentage of the window, so that 8,000 tokens work as
// well as a million.
const (
	fullShare    = 80 // compact above this; the rest is room for the reply
	pasteShare   = 40 // a longer message goes to a file
	tailShare    = 20 // recent steps that stay as they are
	typedShare   = 20 // earlier messages of the user that stay as they are
	summaryShare = 10
	gainShare    = 10 // a compaction that frees less is not worth a model call
)

func (r *run) share(percent int) int { return r.info.Window * percent / 100 }

func (r *run) used() int { return r.state.Context.Used(r.prompt.tokens) }

// makeRoom prepares the prompt, and shrinks the context if it is nearly full.
func (r *run) makeRoom(ctx context.Context) error {
	if err := r.preparePrompt(ctx); err != nil || r.used() <= r.share(pasteShare) {
		return err
	}
	for _, entry := range r.state.Context.Entries {
		if entry.Role == llm.User && entry.Tokens > r.share(pasteShare) && llm.Tokens(entry.Text) > r.share(pasteShare) {
			if err := r.shorten(ctx, entry, r.share(tailShare)); err != nil {
				return err
			}
		}
	}
	if r.used() <= r.share(fullShare) {
		return nil
	}
	if err := r.compact(ctx, r.tailStart(), r.share(gainShare)); err != nil {
		return err
	}
	return r.shortenResults(ctx)
}

// shrink answers a server that found the request too long, which it does even
// when it has not said how long a request may be.
func (r *run) shrink(ctx context.Context) error {
	before := r.state.Context.Estimate
	if r.describe(ctx); r.used() <= r.share(fullShare) {
		r.ceiling, r.info.Window = r.used(), r.used()
	}
	if err := r.makeRoom(ctx); err != nil || r.state.Context.Estimate < before {
		return err
	}
	return &llm.Error{Cause: llm.Overflow, Message: fmt.Sprintf("The instructions, tools and your message (about %d tokens) do not fit the model's context window; "+
		"give the model a larger one on its server or with [model].context_window, or attach fewer MCP servers.", r.used())}
}

// compactNow serves /compact.
func (r *run) compactNow(ctx context.Context) error {
	if err := r.preparePrompt(ctx); err != nil {
		return err
	}
	cut, head := len(r.state.Context.Entries), r.state.Head
	if r.state.Due {
		cut = r.tailStart()
	}
	if err := r.compact(ctx, cut, 1); err != nil || r.state.Head > head {
		return err
	}
	return r.log.Append(&thread.Notice{Text: "There is nothing to compact yet."})
}

// tailStart returns where the entries that stay begin: never between a call and
// its result, and never after something that the model has yet to see.
func (r *run) tailStart() int {
	entries := r.state.Context.Entries
	cut, tokens := len(entries), 0
	for i, entry := range slices.Backward(entries) {
		if tokens += entry.Tokens; tokens > r.share(tailShare) && cut < len(entries) {
			break
		}
		if entry.Role != llm.Result {
			cut = i
		}
	}
	return cut
}

// compact replaces the entries before cut with a summary, if that frees enough.
func (r *run) compact(ctx context.Context, cut, leastGain int) error {
	entries := r.state.Context.Entries
	event := &thread.Compacted{Keep: r.typedToKeep(cut)}
	if cut < len(entries) {
		event.From = entries[cut].Seq
	}
	gain := 0
	for _, entry := range entries[:cut] {
		// An earlier summary is no gain, since the new one takes its place.
		if !entry.Summary && (!entry.Typed || !slices.Contains(event.Keep, entry.Seq)) {
			gain += entry.Tokens
		}
	}
	if gain < max(1, leastGain) {
		return nil
	}
	summary, err := r.summarise(ctx, cut)
	if err != nil {
		return err
	}
	event.Summary = thread.Clip(summary, bytesFor(summary, r.share(summaryShare)))
	if err := r.log.Append(event); err != nil {
		return err
	}
	r.prompt.blob = nil // the cache is lost anyway, so take up new memories
	return r.preparePrompt(ctx)
}

// typedToKeep picks the user's messages before cut that stay word for word:
// the latest whatever its size, then the first, then others as room allows.
func (r *run) typedToKeep(cut int) (keep []int64) {
	var typed []int
	for i, entry := range slices.Backward(r.state.Context.Entries) {
		if entry.Typed {
			typed = append(typed, i)
		}
	}
	if last := len(typed) - 1; last > 1 {
		typed = slices.Insert(typed[:last], 1, typed[last])
	}
	room := r.share(typedShare)
	for rank, i := range typed {
		if entry := r.state.Context.Entries[i]; i < cut && (rank == 0 || entry.Tokens <= room) {
			keep = append(keep, entry.Seq)
			room -= entry.Tokens
		}
	}
	return keep
}

// summarise asks the model about the first entries: as the conversation stands,
// which reuses the server's cache, or cut down if that does not fit. A model
// that cannot summarise still leaves a list of what was done.
func (r *run) summarise(ctx context.Context, entries int) (string, error) {
	words := min(600, r.share(summaryShare)/2)
	for _, clip := range []int{0, r.share(50) * bytesPerToken} {
		if clip == 0 && r.used()-r.tokensFrom(entries) > r.share(100-summaryShare) {
			continue
		}
		reply, err := r.call(ctx, &thread.SummaryAsk{Entries: entries, Words: words, Clip: clip, MaxTokens: min(r.share(tailShare), 8192)})
		if err := r.record(reply); err != nil {
			return "", err
		}
		failure, _ := errors.AsType[*llm.Error](err)
		if err != nil && (failure == nil || !slices.Contains([]llm.Cause{llm.Overflow, llm.BadCall, empty}, failure.Cause)) {
			return "", err
		}
		if text := strings.TrimSpace(reply.Text); err == nil && text != "" {
			return text, nil
		}
	}
	return thread.Record(r.state.Context.Entries[:entries], 200), nil
}

func (r *run) tokensFrom(i int) (tokens int) {
	for _, entry := range r.state.Context.Entries[i:] {
		tokens += entry.Tokens
	}
	return tokens
}

// shortenResults is the last resort: it moves tool output to files, oldest
// first, until the context fits.
func (r *run) shortenResults(ctx context.Context) error {
	for _, entry := range r.state.Context.Entries {
		if r.used() > r.share(fullShare) && entry.Role == llm.Result && len(entry.Text) > 2*(r.share(3)*bytesPerToken+footerBytes) {
			r.dense = r.dense || 2*entry.Tokens > len(entry.Text)
			if err := r.shorten(ctx, entry, r.share(3)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *run) shorten(ctx context.Context, entry thread.Entry, tokens int) error {
	text, err := r.spill(ctx, entry.Text, min(bytesFor(entry.Text, tokens), len(entry.Text)/2))
	if err != nil {
		return err
	}
	return r.log.Append(&thread.Shortened{Seq: entry.Seq, Text: text})
}

// bytesFor returns how many bytes of this text make so many tokens. A table of
// numbers is four times as dense as prose.
func bytesFor(text string, tokens int) int { return len(text) * tokens / max(1, llm.Tokens(text)) }
