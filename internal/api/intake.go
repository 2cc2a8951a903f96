package api

import (
	"cmp"
	"errors"
	"slices"

	"github.com/gofiber/fiber/v2"

	"deepagent/internal/attach"
	"deepagent/internal/edge"
	"deepagent/internal/protocol"
	"deepagent/internal/roster"
	"deepagent/internal/runner"
	"deepagent/internal/store"
	"deepagent/internal/thread"
)

// intake is a client's request on its way to becoming a delivery.
type intake struct {
	*request
	*protocol.Request
	chat     store.Thread
	standing thread.Standing
	bundle   attach.Bundle
	// behind means that the client has missed something, so its state may be old.
	behind bool
}

// takeKey passes the caller's own model key on to the runs that this request starts.
func (r *request) takeKey() error {
	key, err := edge.ModelKey(r.c, r.Roster.Current().Config)
	r.ctx = runner.WithKey(r.ctx, key)
	return err
}

// delivery returns the mail for a run with this id, in the order of the log.
func (in *intake) delivery(run string) (store.Delivery, error) {
	answers, err := in.answers()
	if err != nil {
		return store.Delivery{}, err
	}
	messages, err := in.messages(answers != nil)
	mail := slices.Concat(in.settings(answers, messages), answers, messages)
	for i := range mail {
		mail[i].Run = run
	}
	return store.Delivery{Thread: in.chat, Mail: mail, Files: in.bundle.Files, Blobs: in.bundle.Blobs}, err
}

func (in *intake) settings(answers, messages []thread.Mail) (mail []thread.Mail) {
	if in.Client != nil {
		mail = append(mail, thread.Mail{Body: in.Client})
	}
	// The state is taken once, with the answer or message that it came with, so that
	// a repeated request cannot take back what its first run changed.
	state := thread.Mail{Body: &thread.Shared{Set: in.State}}
	if with := cmp.Or(lastKey(answers), lastKey(messages)); with != "" {
		state.Key = "shared:" + with
	}
	if len(in.State) > 0 && (state.Key != "" || !in.behind) {
		mail = append(mail, state)
	}
	return append(mail, in.Instructions()...)
}

func lastKey(mail []thread.Mail) string {
	if len(mail) == 0 {
		return ""
	}
	return mail[len(mail)-1].Key
}

// answers returns the mail that goes on with a paused thread. A request that is
// left open is raised again, and a new message waits behind it.
func (in *intake) answers() ([]thread.Mail, error) {
	asks := in.standing.Blocking()
	if len(asks) == 0 || in.Answers == nil {
		return nil, nil
	}
	answers, err := in.Answers(asks)
	mail := []thread.Mail{{Body: &thread.Resume{}}}
	for _, answer := range answers {
		guard := in.standing.Ask(answer.ID).Guard
		if answer.Admin = in.user.Admin; answer.Approved && guard != "" && !in.user.Admin {
			return nil, fiber.NewError(fiber.StatusForbidden, "Only an administrator can approve this: "+guard)
		}
		mail = append(mail, answer.Mail())
	}
	return mail, err
}

func (in *intake) messages(paused bool) (mail []thread.Mail, err error) {
	history, news := in.Split()
	if in.chat.Title != "" { // somebody has spoken in it
		history = nil
	}
	if err := cmp.Or(in.checkSizes(history), in.listFiles(news)); err != nil {
		return nil, err
	}
	if mail, err = protocol.Seed(in.ctx, history, &in.bundle); err != nil {
		return nil, err
	}
	news = slices.DeleteFunc(slices.Clone(news), func(m protocol.Message) bool { return m.Role != "user" })
	for i, message := range news {
		last := i == len(news)-1
		letter, err := in.message(message, last, paused)
		if err == nil {
			mail = append(mail, letter)
		} else if last || !in.Resends {
			return nil, err
		} // else it was refused when it was the last, and must not block the chat for ever
	}
	return mail, nil
}

func (in *intake) message(message protocol.Message, last, paused bool) (thread.Mail, error) {
	said, err := message.Said(in.ctx, &in.bundle)
	if err != nil {
		return thread.Mail{}, err
	}
	if last {
		protocol.AddContext(said, in.Context)
	}
	letter, err := in.Roster.Current().Interpret(said)
	if err != nil {
		return letter, &protocol.Fault{Message: err.Error(), TooBig: errors.Is(err, roster.ErrMessageTooLong)}
	}
	if said.Aside && paused {
		return letter, fiber.NewError(fiber.StatusConflict, "Answer the open interrupt first, then give the command.")
	}
	return letter, nil
}

// checkSizes covers what Interpret does not see: the history to seed, instructions and context.
func (in *intake) checkSizes(history []protocol.Message) error {
	for i, message := range in.Messages {
		if len(message.Content.Text) > roster.MostMessageBytes && (message.Role == "user" && i < len(history) || message.Role == "system") {
			return &protocol.Fault{Message: roster.ErrMessageTooLong.Error(), TooBig: true}
		}
	}
	return protocol.CheckSize("context", len(in.Context), roster.MostMessageBytes)
}

// listFiles keeps a new attachment from taking an old one's name.
func (in *intake) listFiles(messages []protocol.Message) error {
	if in.chat.Key == "" || !slices.ContainsFunc(messages, func(m protocol.Message) bool { return m.Content.Files != nil }) {
		return nil
	}
	existing, err := in.Store.Scratch(in.chat.Key).List(in.ctx)
	for _, entry := range existing {
		in.bundle.Taken = append(in.bundle.Taken, entry.Path)
	}
	return err
}

// writable finds a thread that the user may start a run on, by the id in this
// field. One that does not exist is returned without a key.
func (r *request) writable(field, id string) (store.Thread, error) {
	chat, err := r.Store.Thread(r.ctx, r.user.Name, id)
	switch {
	case errors.Is(err, store.ErrNotFound):
		return store.Thread{Owner: r.user.Name, ID: id}, protocol.CheckThreadID(field, id)
	case chat.Parent != "":
		return chat, fiber.NewError(fiber.StatusConflict, "That is a subagent's thread, which only its parent can write to.")
	case chat.Repo != "" && !r.user.Admin:
		return chat, errNotAdmin
	}
	return chat, err
}
