package runner

import (
	"slices"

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
		return d.root.write(entry{release: true})
	}
	first, next := mail[0], entry{}
	switch body := first.Body.(type) {
	case *thread.Said, *thread.Resume:
		return d.startRun(mail)
	case *thread.Answered:
		if ask := d.root.state.Ask(body.ID); first.Run != "" || ask != nil && ask.Task == "" {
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
	first, opening := mail[0], entry{}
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
	switch body := first.Body.(type) {
	case *thread.Resume:
		started.Compact = body.Compact
	case *thread.Said:
		started.Aside = body.Aside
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
		case *thread.Answered, *thread.Asked, *thread.Noted:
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
