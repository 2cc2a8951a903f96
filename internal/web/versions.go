package web

import (
	"strings"

	"deepagent/internal/llm"
	"deepagent/internal/store"
	"deepagent/internal/thread"
)

// turnAt returns the turn as it stood at the position in the address.
func (r *request) turnAt() (*thread.Turn, error) {
	seq, err := r.position(r.param("seq"))
	if err != nil {
		return nil, err
	}
	c, err := r.conversation(r.ctx, r.chat, seq, 1)
	if err == nil && c.Current() == nil {
		err = store.ErrNotFound
	}
	if err != nil {
		return nil, err
	}
	return c.Current(), nil
}

func (r *request) edit() error {
	turn, err := r.turnAt()
	if err != nil {
		return err
	}
	return r.resend(turn, r.typed())
}

func (r *request) regenerate() error {
	turn, err := r.turnAt()
	if err != nil {
		return err
	}
	if turn.Said.Call != nil || turn.Said.Queued {
		return r.resend(turn, turn.Said.Text) // going on from just after it could pick up calls that were open then
	}
	return r.branch(turn.Seq, thread.Mail{Body: &thread.Resume{}})
}

// resend puts another text in the place of a turn's message, keeping its files.
func (r *request) resend(turn *thread.Turn, text string) error {
	mail, err := r.interpret(&thread.Said{ID: llm.NewID("msg"), Text: text, Context: turn.Said.Context, Files: turn.Said.Files})
	if err != nil {
		return err
	}
	return r.branch(turn.From, mail)
}

// branch stops what is running, and starts a new version from a position.
// Files do not branch, so it says which ones the old version changed.
func (r *request) branch(from int64, first thread.Mail) error {
	state, err := r.Runner.State(r.ctx, r.chat)
	if err != nil {
		return err
	}
	first.Run, first.From = llm.NewID("run"), &from
	mail := []thread.Mail{{Body: &thread.Stop{}}, first}
	if changed := state.ChangedSince(from); changed != nil {
		text := "The version before this one changed " + strings.Join(changed, ", ") + ". Those changes are still there."
		mail = append(mail, thread.Mail{Run: first.Run, Body: &thread.Notice{Text: text}})
	}
	return r.post(mail...)
}

func (r *request) switchVersion() error {
	first, err := r.position(r.param("seq"))
	if err != nil {
		return err
	}
	if r.chat.Running {
		return refuse("Wait for the answer, or stop it, before you switch versions.")
	}
	tree, err := r.Store.Tree(r.ctx, r.chat)
	if err != nil {
		return err
	}
	if leaf := tree.Leaf(first); leaf != tree.Last {
		return r.post(thread.Mail{Body: &thread.Switched{After: leaf}})
	}
	return r.done()
}
