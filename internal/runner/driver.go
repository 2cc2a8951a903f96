package runner

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"slices"
	"sync"

	"deepagent/internal/agent"
	"deepagent/internal/llm"
	"deepagent/internal/store"
	"deepagent/internal/thread"
)

// driver holds one thread's lease. It lives until the inbox is empty and no run
// is open, so a thread that waits for a person holds no goroutine.
type driver struct {
	*Runner
	key, parent, owner string
	lease              store.Lease
	thread             store.Thread // only the driver's goroutine uses it
	ctx                context.Context
	cancel             context.CancelCauseFunc
	inbox              inbox
	root               *journal
	fresh              bool // thread is as the lease was taken, so its settings are current

	children sync.Map // call id to *journal
}

func newDriver(r *Runner, receipt store.Receipt) *driver {
	d := &driver{Runner: r, key: receipt.Thread.Key, parent: receipt.Thread.Parent, owner: receipt.Thread.Owner, lease: *receipt.Lease, thread: receipt.Thread, fresh: true}
	d.ctx, d.cancel = context.WithCancelCause(r.ctx)
	d.root = newJournal(d, receipt.Thread)
	d.inbox.bell = make(chan struct{}, 1)
	if d.inbox.stale = receipt.Unread != len(receipt.Accepted); !d.inbox.stale {
		d.inbox.mail = receipt.Accepted
	}
	return d
}

// drive works until the lease is released. On a failure it leaves the lease to
// lapse, and the thread is taken up again from its log.
func (d *driver) drive() {
	d.hub.ring(historyTopic(d.thread.Owner))
	err := d.root.load(d.thread.Seq)
	for err == nil && !d.root.released {
		if d.root.state.Run != nil {
			err = d.run()
		} else {
			err = d.openMail()
		}
	}
	if err != nil && !errors.Is(err, store.ErrLeaseLost) && d.ctx.Err() == nil {
		slog.Error("a run was interrupted, and will be taken up again", "thread", d.key, "error", err)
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
	if err := d.report(end); err != nil {
		return err
	}
	return d.root.write(entry{bodies: []thread.Body{end}, taken: stops, release: true})
}

func (d *driver) report(end *thread.RunFinished) error {
	if d.parent == "" {
		return nil
	}
	return d.host.Progress(d.ctx, d.thread, d.root.state, end)
}

// work runs the agent. A panic or a bad configuration ends this run alone.
func (d *driver) work(ctx context.Context) (end *thread.RunFinished, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			slog.Error("a run panicked", "thread", d.key, "panic", cause, "stack", string(debug.Stack()))
			end, err = &thread.RunFinished{Status: thread.Failed, Error: "The run crashed, which is a bug in deepagent; the server's log has the details."}, nil
		}
	}()
	if !d.fresh {
		row, err := d.store.ThreadByKey(d.ctx, d.key)
		if err != nil {
			return nil, err
		}
		d.thread.Settings = row.Settings
	}
	d.fresh = false
	worker, err := d.host.Agent(ctx, d.thread, d.root)
	if err != nil {
		return &thread.RunFinished{Status: thread.Failed, Error: fmt.Sprint(err)}, context.Cause(d.ctx)
	}
	return worker.Run(ctx, d.root)
}

// openMail deals with the oldest mail of an idle thread, or releases the lease.
func (d *driver) openMail() error {
	mail, err := d.readMail()
	if err != nil {
		return err
	}
	if len(mail) == 0 {
		return d.root.write(entry{release: true})
	}
	first := mail[0]
	switch body := first.Body.(type) {
	case *thread.Said, *thread.Resume:
		return d.startRun(mail)
	case *thread.Answered:
		if ask := d.root.state.Ask(body.ID); first.Run != "" || ask != nil && ask.Task == "" {
			return d.startRun(mail)
		}
	case *thread.Switched:
		if err := d.root.load(body.After); err != nil {
			return err
		}
	}
	return d.take(entry{}, mail[:1])
}

// startRun opens a run with the first mail and all that was sent with it.
func (d *driver) startRun(mail []thread.Mail) error {
	first := mail[0]
	if first.From != nil {
		if err := d.root.load(*first.From); err != nil {
			return err
		}
	}
	started := &thread.RunStarted{Run: first.Run, After: d.root.state.Head}
	together := mail[:1:1]
	for _, letter := range mail[1:] {
		if first.Run != "" && letter.Run == first.Run {
			together = append(together, letter)
		}
	}
	if started.Run == "" {
		started.Run = llm.NewID("run")
	}
	opening := entry{bodies: []thread.Body{started}}
	switch body := first.Body.(type) {
	case *thread.Resume:
		started.Compact = body.Compact
	case *thread.Said:
		opening.bodies = append(opening.bodies, d.root.state.Abandon("the user sent a new message instead.")...)
		return d.take(opening, together)
	}
	if d.root.state.Calls != nil {
		together = queued(together)
	}
	return d.take(opening, together)
}

// queued marks messages as joining work that is under way.
func queued(mail []thread.Mail) []thread.Mail {
	mail = slices.Clone(mail)
	for i, letter := range mail {
		if said, ok := letter.Body.(*thread.Said); ok {
			marked := *said
			marked.Queued = true
			mail[i].Body = &marked
		}
	}
	return mail
}

// take moves mail into the log, after what the entry already holds.
func (d *driver) take(next entry, mail []thread.Mail) error {
	for _, letter := range mail {
		next.taken = append(next.taken, letter.Key)
		switch body := letter.Body.(type) {
		case *thread.Stop, *thread.Resume:
			continue
		case *thread.Answered:
			ask := d.root.state.Ask(body.ID)
			if ask == nil {
				continue // settled some other way while the answer was in the post
			}
			if ask.Task != "" {
				if _, err := d.Post(d.ctx, store.Thread{Key: ask.Task}, body.Mail()); err != nil {
					return err
				}
			}
		}
		next.bodies = append(next.bodies, letter.Body)
	}
	return d.root.write(next)
}

// collect moves the mail that may join the open run into the log.
func (d *driver) collect() error {
	mail, err := d.readMail()
	var joining []thread.Mail
	for _, letter := range mail {
		if letter.Run != "" || letter.From != nil {
			continue
		}
		switch letter.Body.(type) {
		case *thread.Said:
			if !d.root.state.Run.Compact {
				joining = append(joining, letter)
			}
		case *thread.Answered, *thread.Asked, *thread.Noted:
			joining = append(joining, letter)
		}
	}
	if err != nil || joining == nil {
		return err
	}
	return d.take(entry{}, queued(joining))
}
