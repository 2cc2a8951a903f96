package runner

import (
	"log/slog"
	"slices"
	"sync"

	"deepagent/internal/thread"
)

// inbox is a driver's copy of its thread's unread mail, so that a step without
// mail costs no query.
type inbox struct {
	bell chan struct{}
	// reading orders refreshes against the appends that use mail up, so that
	// mail which has been taken never comes back.
	reading sync.Mutex

	mu    sync.Mutex
	mail  []thread.Mail
	stale bool
	run   string
	stop  func() // ends run; nil between runs
}

// checkMail is called by whoever knows that mail has come. A Stop takes effect
// here, because the driver itself may be deep in a model call.
func (d *driver) checkMail() {
	if err := d.refreshMail(); err != nil && d.ctx.Err() == nil {
		slog.Warn("cannot read a thread's inbox", "thread", d.key, "error", err)
	}
	signal(d.inbox.bell)
	d.announce(d.topic)
}

func (d *driver) refreshMail() error {
	d.inbox.reading.Lock()
	defer d.inbox.reading.Unlock()
	mail, err := d.store.Inbox(d.ctx, d.key)
	d.inbox.mu.Lock()
	defer d.inbox.mu.Unlock()
	if d.inbox.stale = err != nil; err == nil {
		d.inbox.mail = mail
		d.inbox.obey()
	}
	return err
}

func (d *driver) readMail() ([]thread.Mail, error) {
	if mail, stale := d.inbox.snapshot(); !stale {
		return mail, nil
	}
	err := d.refreshMail()
	mail, _ := d.inbox.snapshot()
	return mail, err
}

func (in *inbox) snapshot() (mail []thread.Mail, stale bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.mail, in.stale
}

// drop forgets mail that is being taken.
func (in *inbox) drop(keys []string) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.mail = slices.DeleteFunc(slices.Clone(in.mail), func(letter thread.Mail) bool { return slices.Contains(keys, letter.Key) })
}

// expect notes how much mail the database says is left.
func (in *inbox) expect(unread int) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.stale = in.stale || unread != len(in.mail)
}

// watch makes a Stop for this run call stop.
func (in *inbox) watch(run string, stop func()) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.run, in.stop = run, stop
	in.obey()
}

// unwatch returns the keys of the Stops that were meant for the run.
func (in *inbox) unwatch() (keys []string) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.stop = nil
	for _, letter := range in.stops() {
		if !letter.Body.(*thread.Stop).Undo { // which has more to do once the run has ended
			keys = append(keys, letter.Key)
		}
	}
	return keys
}

func (in *inbox) obey() {
	if in.stop != nil && in.stops() != nil {
		in.stop()
	}
}

func (in *inbox) stops() (stops []thread.Mail) {
	for _, letter := range in.mail {
		if stop, ok := letter.Body.(*thread.Stop); ok && stop.Ends(in.run) {
			stops = append(stops, letter)
		}
	}
	return stops
}
