package runner

import (
	"context"
	"slices"
	"sync"
	"time"

	"deepagent/internal/agent"
	"deepagent/internal/store"
	"deepagent/internal/thread"
	"deepagent/internal/tool"
)

// journal is a thread that is being written: its fold, and for followers the
// draft and the events since it was opened. It is an agent.Log.
type journal struct {
	driver   *driver
	key      string
	thread   store.Thread // Seq is the last event written
	state    *thread.State
	staged   []thread.Event    // folded, and to be stored with the next append
	blobs    map[string][]byte // the same
	released bool
	calls    int64 // its part of driver.calls
	broken   error // the write that failed
	landing  sync.WaitGroup

	mu     sync.Mutex
	base   int64 // the event before recent[0]
	recent []thread.Event
	draft  thread.Draft
	saving bool // a write is behind the run
}

// entry is one atomic write.
type entry struct {
	bodies  []thread.Body
	closing []thread.Body // after bodies, which mail is still to be added to
	taken   []string
	release bool
	// behind lets the run go on while the entry is stored, which is safe for
	// one that only moves mail: after a crash the mail is still there.
	behind bool
}

func newJournal(d *driver, t store.Thread) *journal {
	return &journal{driver: d, key: t.Key, thread: t, base: t.Seq}
}

// ctx outlasts a shutdown, so that a tool that has finished is still recorded.
// The lease, not the context, is what keeps a stale writer out.
func (j *journal) ctx() context.Context { return context.WithoutCancel(j.driver.ctx) }

// load folds the path that leads to a position.
func (j *journal) load(head int64) error {
	path, err := j.driver.store.Path(j.ctx(), j.thread, head)
	j.state = thread.Fold(path)
	return err
}

func (j *journal) Stage(body thread.Body) {
	event := thread.Event{Seq: j.thread.Seq + int64(len(j.staged)) + 1, At: time.Now().UnixMilli(), Body: body}
	j.staged = append(j.staged, event)
	j.driver.metrics.observe(j, body)
	j.state.Apply(event)
	if ask, ok := body.(*thread.Asked); ok && ask.Held && j == j.driver.root {
		j.driver.heldUntil = time.Now().Add(tool.HeldFor)
	}
}

// write folds an entry and stores it. After a failure the fold is ahead of the
// log, so the whole driver stops, and the thread is taken up again from the log.
func (j *journal) write(next entry) error {
	if err := j.land(); err != nil {
		return err
	}
	batch := j.batch(next)
	if next.taken != nil {
		j.driver.inbox.reading.Lock() // until save has ended
		j.driver.inbox.drop(next.taken)
	}
	if next.behind {
		j.mu.Lock()
		j.saving = true
		j.mu.Unlock()
		j.landing.Go(func() { j.save(batch) })
		return nil
	}
	j.save(batch)
	j.countCalls()
	return j.broken
}

// land waits for a write that the run has gone ahead of.
func (j *journal) land() error {
	j.landing.Wait()
	return j.broken
}

func (j *journal) batch(next entry) store.Batch {
	for _, body := range slices.Concat(next.bodies, next.closing) {
		j.Stage(body)
	}
	batch := store.Batch{
		Thread: j.key, Events: j.staged, Blobs: j.blobs, Taken: next.taken, Release: next.release,
		Waiting: len(j.state.Asks) > 0, Status: j.state.Status(),
	}
	if run := j.state.Latest; run != nil && run.Listed {
		batch.Listed = run.Run
	}
	j.thread.Seq += int64(len(j.staged))
	j.staged, j.blobs = nil, nil
	return batch
}

func (j *journal) save(batch store.Batch) {
	d := j.driver
	if batch.Taken != nil {
		defer d.inbox.reading.Unlock()
	}
	unread, err := d.store.Append(j.ctx(), d.lease, batch)
	if j.broken = err; err != nil {
		d.cancel(err)
		return
	}
	if batch.Release {
		j.released = unread == 0
	}
	d.inbox.expect(unread)
	// Events and draft change together, so that a follower sees a reply as one or
	// the other and never as both or neither.
	j.show(func() {
		if !j.saving {
			j.draft = thread.Draft{}
		}
		j.recent, j.saving = append(j.recent, batch.Events...), false
	})
	d.relay.send(d.topic)
}

func (j *journal) show(change func()) {
	j.mu.Lock()
	change()
	j.mu.Unlock()
	j.driver.hub.ring(j.driver.topic)
}

// shown returns the draft, unless it follows events that followers cannot have yet.
func (j *journal) shown() thread.Draft {
	if j.saving {
		return thread.Draft{}
	}
	return j.draft
}

// since returns what follows a position, if the journal reaches that far back.
func (j *journal) since(seq int64) (update thread.Update, ok bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if seq < j.base {
		return update, false
	}
	if read := int(seq - j.base); read <= len(j.recent) {
		return thread.Update{Events: j.recent[read:len(j.recent):len(j.recent)], Draft: j.shown()}, true
	}
	return update, true // the follower read an event from the database before it was published here
}

// latest returns the draft, and the position that it follows.
func (j *journal) latest() (thread.Draft, int64) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.shown(), j.base + int64(len(j.recent))
}

func (j *journal) State() *thread.State    { return j.state }
func (j *journal) Show(draft thread.Draft) { j.show(func() { j.draft = draft }) }

func (j *journal) Append(bodies ...thread.Body) error {
	if len(bodies)+len(j.staged) == 0 {
		return nil
	}
	return j.write(entry{bodies: bodies})
}

// Collect and Mail do nothing for a subagent, whose parent reads the mail.
func (j *journal) Collect() error {
	if j != j.driver.root {
		return nil
	}
	return j.driver.collect()
}

func (j *journal) Mail() <-chan struct{} {
	if j != j.driver.root {
		return nil
	}
	return j.driver.inbox.bell
}

func (j *journal) Keep(data []byte) string {
	if j.blobs == nil {
		j.blobs = map[string][]byte{}
	}
	name := thread.BlobName(data)
	j.blobs[name] = data
	return name
}

func (j *journal) Blob(name string) ([]byte, error) {
	return j.driver.store.Blob(j.ctx(), j.key, name)
}

func (j *journal) Path() ([]thread.Event, error) {
	j.landing.Wait()
	_, head := j.latest()
	return j.driver.store.Path(j.ctx(), store.Thread{Key: j.key, Seq: head}, head)
}

func (j *journal) Queue(ctx context.Context, limit int, show func(place int)) (func(), error) {
	return j.driver.queue(ctx, j.driver.owner, limit, show)
}

func (j *journal) Child(call, name string) (agent.Log, error) {
	d := j.driver
	t, err := d.store.EnsureThread(j.ctx(), store.Thread{Key: call, ID: call, Owner: d.owner, Parent: d.key, Agent: name, Title: name})
	if err != nil {
		return nil, err
	}
	child := newJournal(d, t)
	d.children.Store(call, child)
	return child, child.load(t.Seq)
}
