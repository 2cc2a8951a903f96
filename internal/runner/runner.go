// Package runner makes runs belong to the server instead of to a request. It
// holds the lease of each thread that is working, drains its inbox, and lets
// any number of readers follow it.
package runner

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"

	"deepagent/internal/agent"
	"deepagent/internal/llm"
	"deepagent/internal/store"
	"deepagent/internal/thread"
)

// ErrShuttingDown ends the runs of a process that is closing.
var ErrShuttingDown = errors.New("the server is shutting down")

// Host supplies what a runner does not know about.
type Host interface {
	// Agent builds the agent for a thread's next run. What it holds must stay
	// usable until ctx ends.
	Agent(ctx context.Context, t store.Thread, log agent.Log) (*agent.Agent, error)
	// Progress hears of a background task's run as it starts (end is nil), and
	// again before its end is logged. After a crash it may hear either twice.
	Progress(ctx context.Context, lease store.Lease, state *thread.State, end *thread.RunFinished) error
}

// Runner runs threads. It is safe for concurrent use.
type Runner struct {
	store   *store.Store
	host    Host
	hub     hub
	folds   folds
	relay   *relay
	keys    keyring
	trouble trouble
	orphans sync.Map // thread keys; see findOrphans
	line    line
	metrics *meters

	ctx                context.Context
	cancel             context.CancelCauseFunc
	working            sync.WaitGroup
	draining, yielding atomic.Bool // the two stages of Drain

	mu      sync.RWMutex
	drivers map[string]*driver // by thread key
}

// New returns a runner, which must be closed.
func New(db *store.Store, host Host) *Runner {
	r := &Runner{store: db, host: host, drivers: map[string]*driver{}}
	r.ctx, r.cancel = context.WithCancelCause(context.Background())
	r.relay, r.metrics = newRelay(r), newMeters(r)
	r.working.Go(r.keepTime)
	return r
}

// Close interrupts every run, leaving it for the next process to take up.
func (r *Runner) Close() {
	r.mu.Lock()
	r.cancel(ErrShuttingDown)
	r.mu.Unlock()
	r.working.Wait()
}

// Deliver stores mail for a thread and sees that it gets read. Once it returns,
// the mail survives a crash.
func (r *Runner) Deliver(ctx context.Context, delivery store.Delivery) (store.Receipt, error) {
	for i, letter := range delivery.Mail {
		if letter.Key == "" {
			delivery.Mail[i].Key = llm.NewID("mail")
		}
	}
	receipt, err := r.store.Deliver(ctx, delivery)
	if err == nil && receipt.Accepted != nil {
		r.keys.put(receipt, KeyOf(ctx))
		r.wake(receipt)
	}
	return receipt, err
}

// Post is Deliver for mail that comes alone.
func (r *Runner) Post(ctx context.Context, t store.Thread, mail ...thread.Mail) (store.Receipt, error) {
	return r.Deliver(ctx, store.Delivery{Thread: t, Mail: mail})
}

// Recover takes up a thread whose lease has lapsed.
func (r *Runner) Recover(ctx context.Context, key string) error {
	if r.driver(key) != nil || r.draining.Load() {
		return nil // the machine slept and the lease is about to be renewed, or another process must
	}
	receipt, err := r.store.Claim(ctx, key)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	if err != nil || receipt.Lease == nil {
		return err
	}
	if r.store.Shared() {
		err = r.store.DropDrafts(ctx, key) // the last holder could not
	}
	r.metrics.recovered.Inc()
	r.wake(receipt)
	return err
}

// Delete erases a chat and ends the work that it has going.
func (r *Runner) Delete(ctx context.Context, t store.Thread) error {
	if err := r.store.DeleteThread(ctx, t.Key); err != nil {
		return err
	}
	for _, d := range r.active() {
		if d.key == t.Key || d.parent == t.Key {
			d.cancel(store.ErrLeaseLost)
		}
	}
	r.folds.take(t.Key, 0)
	r.trouble.clear(t.Key)
	r.Changed(t)
	return nil
}

// Changed tells followers to look at a thread, and its owner's history, again.
func (r *Runner) Changed(t store.Thread) {
	r.announce(threadTopic+t.Key, historyTopic+t.Owner)
}

// TasksChanged tells followers to look at a chat's background tasks again.
func (r *Runner) TasksChanged(key string) { r.announce(tasksTopic + key) }

// SettingsChanged tells every open page to look at the settings again.
func (r *Runner) SettingsChanged() { r.hub.ring(settingsTopic) }

// wake starts a driver if the receipt holds the lease, else pokes the holder.
// A holder in another process that misses the poke finds the mail when it next
// renews its lease.
func (r *Runner) wake(receipt store.Receipt) {
	if receipt.Lease == nil {
		if d := r.driver(receipt.Thread.Key); d != nil {
			d.checkMail()
		} else {
			r.relay.send(mailTopic + receipt.Thread.Key)
		}
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ctx.Err() != nil || r.yielding.Load() {
		r.handOn(*receipt.Lease)
		return
	}
	if stale := r.drivers[receipt.Thread.Key]; stale != nil {
		stale.cancel(store.ErrLeaseLost)
	}
	d := newDriver(r, receipt)
	r.drivers[d.key] = d
	r.working.Go(func() {
		defer r.retire(d)
		d.drive()
	})
}

func (r *Runner) retire(d *driver) {
	r.mu.Lock()
	if r.drivers[d.key] == d {
		delete(r.drivers, d.key)
	}
	r.mu.Unlock()
	if errors.Is(context.Cause(d.ctx), ErrShuttingDown) {
		r.handOn(d.lease)
	}
	d.cancel(nil)
	r.Changed(d.thread)
}

// handOn spares the next process the wait for a lease to lapse.
func (r *Runner) handOn(lease store.Lease) {
	if err := r.store.Abandon(context.WithoutCancel(r.ctx), lease); err != nil {
		slog.Warn("cannot hand a run on", "thread", lease.Thread, "error", err)
	}
}

func (r *Runner) driver(key string) *driver {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.drivers[key]
}

func (r *Runner) active() (drivers []*driver) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	for _, d := range r.drivers {
		drivers = append(drivers, d)
	}
	return drivers
}

// Standing returns a thread's open requests and shared state. It keeps the fold,
// which the run that follows would otherwise make again.
func (r *Runner) Standing(ctx context.Context, t store.Thread) (thread.Standing, error) {
	if standing, ok := r.folds.standing(t.Key, t.Seq); ok || t.Seq == 0 {
		return standing, nil
	}
	state, err := r.State(ctx, t)
	standing := state.Standing
	if err == nil && !t.Running {
		r.folds.keep(t.Key, state)
	}
	return standing, err
}

// State folds a thread's current path.
func (r *Runner) State(ctx context.Context, t store.Thread) (*thread.State, error) {
	path, err := r.store.Path(ctx, t, t.Seq)
	return thread.Fold(path), err
}

// NewThread returns the row of a chat that begins with this mail.
func NewThread(owner, id string, mail []thread.Mail) store.Thread {
	return store.Thread{Owner: owner, ID: id, Title: cmp.Or(thread.TitleOf(mail), thread.Title(""))}
}
