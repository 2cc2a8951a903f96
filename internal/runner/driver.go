package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"deepagent/internal/agent"
	"deepagent/internal/store"
	"deepagent/internal/thread"
)

// driver holds one thread's lease. It lives until the inbox is empty and no run
// is open, so a thread that waits for a person holds no goroutine.
type driver struct {
	*Runner
	key, parent, owner string
	topic              string
	lease              store.Lease
	thread             store.Thread // only the driver's goroutine uses it
	ctx                context.Context
	cancel             context.CancelCauseFunc
	inbox              inbox
	root               *journal
	fresh              bool      // thread is as the lease was taken, so its settings are current
	heldUntil          time.Time // see holding

	calls    atomic.Int64 // tools that are running, its subagents' included
	sharing  sync.Once    // see share
	children sync.Map     // call id to *journal
}

func newDriver(r *Runner, receipt store.Receipt) *driver {
	d := &driver{Runner: r, key: receipt.Thread.Key, parent: receipt.Thread.Parent, owner: receipt.Thread.Owner, lease: *receipt.Lease, thread: receipt.Thread, fresh: true}
	d.ctx, d.cancel = context.WithCancelCause(r.ctx)
	d.topic = threadTopic + d.key
	d.root = newJournal(d, receipt.Thread)
	d.inbox.bell = make(chan struct{}, 1)
	if d.inbox.stale = receipt.Unread != len(receipt.Accepted); !d.inbox.stale {
		d.inbox.mail = receipt.Accepted
	}
	return d
}

func (d *driver) chat() string { return cmp.Or(d.parent, d.key) }

// drive works until the lease is released. On a failure it leaves the lease to
// lapse, and the thread is taken up again from its log.
func (d *driver) drive() {
	defer func() {
		if cause := recover(); cause != nil {
			slog.Error("a thread's log cannot be read", "thread", d.key, "panic", cause, "stack", string(debug.Stack()))
		}
	}()
	d.announce(historyTopic + d.owner)
	var err error
	if d.root.state = d.folds.take(d.key, d.thread.Seq); d.root.state == nil {
		err = d.root.load(d.thread.Seq)
	}
	for err == nil && !d.root.released {
		switch {
		case d.ctx.Err() != nil:
			err = context.Cause(d.ctx)
		case d.root.state.Run != nil:
			err = d.run()
		default:
			err = d.openMail()
		}
	}
	if err = cmp.Or(d.root.land(), err); err == nil {
		d.folds.keep(d.key, d.root.state)
		d.trouble.clear(d.key)
	} else if !errors.Is(err, store.ErrLeaseLost) && !errors.Is(context.Cause(d.ctx), ErrShuttingDown) {
		slog.Error("a run was interrupted, and will be taken up again", "thread", d.key, "error", err)
		d.trouble.note(d.key, d.root.state)
	}
}

// run carries the open run to its end.
func (d *driver) run() error {
	ctx, stop := context.WithCancelCause(d.ctx)
	defer stop(nil)
	run := d.root.state.Run.Run
	d.inbox.watch(run, func() { stop(agent.ErrStopped) })
	if err := d.report(nil); err != nil {
		return err
	}
	end, err := d.work(ctx)
	stops := d.inbox.unwatch()
	if err != nil {
		return err
	}
	switch {
	case end.Status == thread.Paused:
		stops = nil // too late for this run, but not for the calls that it left open
	case end.Status == thread.Stopped && d.parent != "":
		// Instructions sent to a task before it was cancelled must not start it again.
		if err := d.collect(); err != nil {
			return err
		}
	}
	if err := d.report(end); err != nil {
		return err
	}
	return d.root.write(entry{bodies: []thread.Body{end}, taken: stops, release: !d.holding()})
}

// holding reports whether a call that asked a question lives on in this process.
// The lease then stays here, so that the answer does too, whichever server takes it.
func (d *driver) holding() bool {
	return time.Now().Before(d.heldUntil) && slices.ContainsFunc(d.root.state.Blocking(), func(ask *thread.Asked) bool { return ask.Held })
}

func (d *driver) report(end *thread.RunFinished) error {
	if d.parent == "" {
		return nil
	}
	if err := d.root.Append(); err != nil { // the answer is stored before it is told
		return err
	}
	return d.host.Progress(d.ctx, d.lease, d.root.state, end)
}

// work runs the agent. A panic or a bad configuration ends this run alone.
func (d *driver) work(ctx context.Context) (end *thread.RunFinished, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			slog.Error("a run panicked", "thread", d.key, "panic", cause, "stack", string(debug.Stack()))
			end, err = &thread.RunFinished{Status: thread.Failed, Error: "The run crashed, which is a bug in deepagent; the server's log has the details."}, nil
		}
	}()
	if d.trouble.hopeless(d.key, d.root.state.Run.Run) {
		return giveUp(d.root)
	}
	if !d.fresh {
		row, err := d.store.ThreadByKey(d.ctx, d.key)
		if err != nil {
			return nil, err
		}
		d.thread.Settings = row.Settings
	}
	d.fresh = false
	worker, err := d.host.Agent(WithKey(ctx, d.keys.get(d.chat(), d.root.state.Run.Run)), d.thread, d.root)
	if err != nil {
		return &thread.RunFinished{Status: thread.Failed, Error: fmt.Sprint(err)}, context.Cause(d.ctx)
	}
	return worker.Run(ctx, d.root)
}
