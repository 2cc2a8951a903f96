package runner

import (
	"reflect"
	"slices"
	"time"

	"deepagent/internal/llm"
	"deepagent/internal/store"
	"deepagent/internal/thread"
)

// openMail deals with the oldest mail of an idle thread, or releases the lease.
func (d *driver) openMail() error {
	mail, err := d.readMail()
	if err != nil {
		return err
	}
	if len(mail) == 0 {
		return d.rest()
	}
	for _, letter := range mail {
		if stop, ok := letter.Body.(*thread.Stop); ok && (stop.Drop || stop.Undo) {
			return d.retract(mail, letter.Key, stop)
		}
	}
	first, next := mail[0], entry{}
	if first.Run != "" {
		return d.startRun(mail)
	}
	switch body := first.Body.(type) {
	case *thread.Said, *thread.Resume:
		return d.startRun(mail)
	case *thread.Answered:
		if ask := d.root.state.Ask(body.ID); ask != nil && ask.Task == "" {
			return d.startRun(mail)
		}
	case *thread.Stop:
		if body.Run == "" && d.root.state.Calls != nil {
			// A paused thread gets a run, which this Stop then ends like any other.
			return d.root.Append(&thread.RunStarted{Run: llm.NewID("run"), After: d.root.state.Head})
		}
	case *thread.Switched:
		if next.closing, err = d.jump(body.After); err != nil {
			return err
		}
	}
	return d.take(next, mail[:1])
}

// rest releases the lease, or waits for mail while a call is held here.
func (d *driver) rest() error {
	if !d.holding() {
		return d.root.write(entry{release: true})
	}
	d.announce(historyTopic + d.owner)
	select {
	case <-d.inbox.bell:
	case <-d.ctx.Done():
	case <-time.After(time.Until(d.heldUntil)):
	}
	return nil
}

// retract discards the mail of a run that has yet to start, or undoes the latest.
func (d *driver) retract(mail []thread.Mail, key string, stop *thread.Stop) error {
	next := entry{taken: []string{key}}
	for _, letter := range mail {
		if letter.Run == stop.Run {
			next.taken = append(next.taken, letter.Key)
		}
	}
	if run := d.root.state.Latest; stop.Undo && run != nil && run.Run == stop.Run {
		carried, err := d.jump(run.After)
		if err != nil {
			return err
		}
		// Calls that were open there have had their answers, and may have run since.
		next.bodies = slices.Concat([]thread.Body{&thread.Switched{After: run.After}}, d.root.state.Abandon("its run was rolled back, but what it may have changed was not."), carried)
	}
	return d.root.write(next)
}

// jump folds another version of the thread. Background tasks do not branch, so
// it returns the events that bring their requests for approval up to date there.
func (d *driver) jump(head int64) (carried []thread.Body, err error) {
	before := d.root.state
	if err := d.root.load(head); err != nil {
		return nil, err
	}
	for _, ask := range before.Asks {
		if ask.Task != "" && d.root.state.Ask(ask.ID) == nil {
			carried = append(carried, ask)
		}
	}
	for _, ask := range d.root.state.Asks {
		if ask.Task != "" && before.Ask(ask.ID) == nil {
			carried = append(carried, &thread.Answered{ID: ask.ID, Withdrawn: true})
		}
	}
	return carried, nil
}

// startRun opens a run with the first mail and all that was sent with it.
func (d *driver) startRun(mail []thread.Mail) (err error) {
	first, opening := mail[0], entry{behind: d.parent == ""} // a task tells its chat that it has begun
	if first.From != nil {
		if opening.closing, err = d.jump(*first.From); err != nil {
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
	opening.bodies = []thread.Body{started}
	started.Aside = len(d.root.state.Calls) > 0 && d.root.state.Calls[0].Aside
	if said := purpose(started, together); said != nil {
		started.Aside = said.Aside
		opening.bodies = append(opening.bodies, d.root.state.Abandon("the user sent a new message instead.")...)
	} else if d.root.state.Calls != nil {
		together = queued(together)
	}
	return d.take(opening, together)
}

// purpose marks a run with what its mail asks for. It returns the message that
// the run is about, or nil if the run first goes on with what was under way.
func purpose(started *thread.RunStarted, mail []thread.Mail) (lead *thread.Said) {
	goesOn := false
	for _, letter := range mail {
		switch body := letter.Body.(type) {
		case *thread.Client:
			started.Client = true
		case *thread.Resume:
			started.Compact, started.Listed, goesOn = started.Compact || body.Compact, started.Listed || body.Listed, true
		case *thread.Answered:
			goesOn = true
		case *thread.Said:
			if !goesOn && lead == nil {
				lead = body
			}
		}
	}
	return lead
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
		case *thread.Client:
			if reflect.DeepEqual(*body, d.root.state.Client) {
				continue
			}
		case *thread.Noted:
			if body.Instructs && body.Text == d.root.state.Instructions {
				continue
			}
		case *thread.Shared:
			next.bodies = append(next.bodies, d.root.state.Values.Change(body.Set)...)
			continue
		case *thread.Answered:
			ask := d.root.state.Ask(body.ID)
			if ask == nil {
				continue // settled some other way while the answer was in the post
			}
			if ask.Task != "" && !body.Withdrawn {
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
	run := d.root.state.Run
	// Once one message has to wait for a run of its own, those behind it do too.
	blocked := run.Compact || run.Aside
	for _, letter := range mail {
		joins := letter.Run == "" && letter.From == nil
		switch body := letter.Body.(type) {
		case *thread.Stop:
			blocked, joins = blocked || body.Ends(run.Run), false
		case *thread.Said:
			blocked = blocked || !joins || body.Call != nil
			joins = !blocked
		case *thread.Answered, *thread.Asked, *thread.Noted, *thread.Shared:
		default:
			joins = false
		}
		if joins {
			joining = append(joining, letter)
		}
	}
	if err != nil || joining == nil {
		return err
	}
	return d.take(entry{}, queued(joining))
}
