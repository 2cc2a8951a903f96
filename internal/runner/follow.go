package runner

import (
	"context"
	"slices"

	"deepagent/internal/thread"
)

// Stalled is what a run waits for when its log cannot be written.
const Stalled = "The database is unreachable or full. The run goes on by itself when it is back"

// orphaned is what a run waits for when its lease is no longer being renewed.
const orphaned = "The run was cut off. It goes on by itself as soon as a server can take it up"

// Follower reads a thread, and its running subagents, on from its own cursors.
// It holds nothing for its reader, so a slow one costs the run nothing.
type Follower struct {
	// Bell rings when there may be something to read.
	Bell <-chan struct{}
	// Close takes the bell down.
	Close func()

	runner   *Runner
	root     cursor
	children []*cursor
}

type cursor struct {
	key  string
	seq  int64
	copy copied // of the draft, while another process writes it
}

// Follow starts following a thread after a position. The first ring is at once.
func (r *Runner) Follow(key string, after int64) *Follower {
	bell, stop := r.hub.listen(threadTopic + key)
	if r.driver(key) == nil {
		r.relay.send(watchTopic + key)
	}
	signal(bell)
	return &Follower{Bell: bell, Close: stop, runner: r, root: cursor{key: key, seq: after}}
}

// WatchAround returns a bell for what a page shows around a conversation: the
// user's history, the chat's background tasks and the settings. The function
// takes it down.
func (r *Runner) WatchAround(owner, key string) (<-chan struct{}, func()) {
	return r.hub.listen(historyTopic+owner, tasksTopic+key, settingsTopic)
}

// FollowChild also follows, from its beginning, the subagent of a call that
// started before the follower's position.
func (f *Follower) FollowChild(call string) { f.FollowChildAfter(call, 0) }

// FollowChildAfter is FollowChild from a position of the subagent's own log.
func (f *Follower) FollowChildAfter(call string, seq int64) {
	if !slices.ContainsFunc(f.children, func(child *cursor) bool { return child.key == call }) {
		f.children = append(f.children, &cursor{key: call, seq: seq})
	}
}

// Read returns what is new: the thread's own update, then each subagent's.
func (f *Follower) Read(ctx context.Context) ([]thread.Update, error) {
	update, err := f.read(ctx, &f.root)
	if err != nil {
		return nil, err
	}
	var ended []string
	for _, event := range update.Events {
		switch body := event.Body.(type) {
		case *thread.ToolStarted:
			if body.Child {
				f.FollowChild(body.Call)
			}
		case *thread.ToolFinished:
			ended = append(ended, body.Call)
		}
	}
	updates := []thread.Update{update}
	for _, child := range f.children {
		if update, err = f.read(ctx, child); err != nil {
			return nil, err
		}
		update.Child = child.key
		updates = append(updates, update)
	}
	f.children = slices.DeleteFunc(f.children, func(child *cursor) bool { return slices.Contains(ended, child.key) })
	return updates, nil
}

// read takes from memory while this process is writing the thread.
func (f *Follower) read(ctx context.Context, at *cursor) (update thread.Update, err error) {
	journal := f.journal(at.key)
	inMemory := false
	if journal != nil {
		update, inMemory = journal.since(at.seq)
	}
	if !inMemory {
		if update.Events, err = f.runner.store.EventsAfter(ctx, at.key, at.seq); err != nil {
			return update, err
		}
		if journal != nil {
			f.runner.hub.ring(threadTopic + f.root.key) // the draft is still to be read
		}
	}
	if len(update.Events) > 0 {
		at.seq, at.copy = update.Events[len(update.Events)-1].Seq, copied{}
	}
	switch {
	case f.Here():
		return update, nil
	case f.Stalled():
		update.Draft.Wait.For = Stalled
		return update, nil
	case f.runner.relay.peers.Load():
		update.Draft, err = at.copy.update(ctx, f.runner.store, f.root.key, at.key, at.seq)
	}
	if _, quiet := f.runner.orphans.Load(at.key); quiet {
		update.Draft.Wait = thread.Wait{For: orphaned}
	}
	return update, err
}

// Here reports whether this process is running the thread.
func (f *Follower) Here() bool { return f.runner.driver(f.root.key) != nil }

// Stalled reports whether the thread's run broke off here for want of its
// database, and has yet to be taken up again.
func (f *Follower) Stalled() bool {
	return f.runner.trouble.recent(f.root.key) && !f.Here()
}

func (f *Follower) journal(key string) *journal {
	d := f.runner.driver(f.root.key)
	if d == nil {
		return nil
	}
	if key == d.key {
		return d.root
	}
	if child, ok := d.children.Load(key); ok {
		return child.(*journal)
	}
	return nil
}

// Queued returns the messages that wait to be taken by the thread's run.
func (f *Follower) Queued() (messages []*thread.Said) {
	var mail []thread.Mail
	if d := f.runner.driver(f.root.key); d != nil {
		mail, _ = d.inbox.snapshot()
	} else if f.runner.relay.peers.Load() {
		mail, _ = f.runner.store.Inbox(f.runner.ctx, f.root.key) // Read reports a database that is away
	}
	for _, letter := range mail {
		if said, ok := letter.Body.(*thread.Said); ok {
			messages = append(messages, said)
		}
	}
	return messages
}

// Position returns the last event that has been read of the thread itself.
func (f *Follower) Position() int64 { return f.root.seq }
