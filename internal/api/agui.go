package api

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"slices"
	"time"

	"github.com/gofiber/fiber/v2"

	"deepagent/internal/agui"
	"deepagent/internal/auth"
	"deepagent/internal/edge"
	"deepagent/internal/llm"
	"deepagent/internal/roster"
	"deepagent/internal/runner"
	"deepagent/internal/store"
	"deepagent/internal/thread"
)

// AG-UI has no cancel call: a client drops the connection. A quick heartbeat is
// how that is noticed while the model is silent.
const aguiHeartbeat = 250 * time.Millisecond

func (a *API) runAgent(c *fiber.Ctx, user auth.User) error {
	input, err := agui.Parse(c.Request().Body())
	if err != nil {
		return fiber.NewError(fiber.StatusBadRequest, err.Error())
	}
	ctx, run := c.UserContext(), llm.NewID("run")
	chat, err := a.Store.Thread(ctx, user.Name, input.ThreadID)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	if chat.Parent != "" {
		return fiber.NewError(fiber.StatusConflict, "threadId names a subagent's thread, which only its parent can write to")
	}
	repoID, err := a.repoOfRun(c, user, chat)
	if err != nil {
		return err
	}
	mail, err := a.mailFor(ctx, input, user, chat)
	if err != nil {
		return err
	}
	if chat.Key == "" {
		if len(mail) == 0 {
			return fiber.NewError(fiber.StatusBadRequest, "messages must hold a user message to start a thread")
		}
		chat = runner.NewThread(user.Name, input.ThreadID, mail)
		chat.Repo = repoID
	}
	receipt, err := a.start(ctx, chat, run, mail)
	if err != nil {
		return err
	}
	s := &aguiStream{API: a, chat: receipt.Thread, run: run, follower: a.Runner.Follow(receipt.Thread.Key, receipt.Thread.Seq), beat: time.NewTicker(aguiHeartbeat)}
	s.encoder = agui.NewEncoder(&s.out, input, run)
	return edge.Stream(c, &s.out, s)
}

func (a *API) mailFor(ctx context.Context, input *agui.Input, user auth.User, chat store.Thread) (mail []thread.Mail, err error) {
	if chat.Key == "" {
		mail = input.History()
	} else if chat.Waiting {
		if mail, err = a.answers(ctx, input, user, chat); err != nil {
			return nil, err
		}
	}
	for _, said := range input.Said() {
		letter, err := a.Roster.Current().Interpret(said)
		if errors.Is(err, roster.ErrMessageTooLong) {
			return nil, fiber.NewError(fiber.StatusRequestEntityTooLarge, err.Error())
		} else if err != nil {
			return nil, fiber.NewError(fiber.StatusBadRequest, err.Error())
		}
		if said.Aside && chat.Waiting {
			return nil, fiber.NewError(fiber.StatusConflict, "Answer the open interrupt first, then give the command.")
		}
		mail = append(mail, letter)
	}
	return mail, nil
}

// answers returns the mail that goes on with a paused thread. An interrupt that
// is left open is raised again, and a new message waits behind it.
func (a *API) answers(ctx context.Context, input *agui.Input, user auth.User, chat store.Thread) ([]thread.Mail, error) {
	state, err := a.Runner.State(ctx, chat)
	if err != nil || state.Calls == nil {
		return nil, err
	}
	mail := []thread.Mail{{Body: &thread.Resume{}}}
	for _, answer := range input.Answers(state.Ask) {
		if ask := state.Ask(answer.ID); ask != nil {
			if answer.Admin = user.Admin; answer.Approved && ask.Guard != "" && !user.Admin {
				return nil, fiber.NewError(fiber.StatusForbidden, "Only an administrator can approve this: "+ask.Guard)
			}
			mail = append(mail, answer.Mail())
		}
	}
	return mail, nil
}

// start posts mail for a run of its own. If all of it had come before, the run
// has only to go on from where the thread stands, which repeats nothing.
func (a *API) start(ctx context.Context, chat store.Thread, run string, mail []thread.Mail) (store.Receipt, error) {
	mail = slices.Clone(mail)
	for i := range mail {
		mail[i].Run = run
	}
	receipt, err := a.Runner.Post(ctx, chat, mail...)
	if err != nil || receipt.Accepted != nil {
		return receipt, err
	}
	return a.Runner.Post(ctx, receipt.Thread, thread.Mail{Run: run, Body: &thread.Resume{}})
}

type aguiStream struct {
	*API
	chat     store.Thread
	run      string
	follower *runner.Follower
	encoder  *agui.Encoder
	out      bytes.Buffer
	beat     *time.Ticker
	quiet    int // heartbeats since the bell last rang
	finished bool
}

func (s *aguiStream) Fill() error {
	select {
	case <-s.Closing.Done():
		return s.fail("The server is shutting down. The run goes on when it starts again.")
	case <-s.beat.C:
		return s.heartbeat()
	case <-s.follower.Bell:
		s.quiet = 0
	}
	updates, err := s.follower.Read(s.Closing)
	if err != nil {
		slog.Error("cannot follow a run", "error", err)
		return s.fail("The server cannot read its database.")
	}
	end := s.encoder.Update(updates[0])
	if end == nil {
		return nil
	}
	var asks []*thread.Asked
	if end.Status == thread.Paused {
		s.chat.Seq = s.follower.Position()
		state, err := s.Runner.State(s.Closing, s.chat)
		if err != nil {
			return s.fail("The server cannot read its database.")
		}
		asks = state.Asks
	}
	s.encoder.Finish(end, asks)
	s.finished = true
	return io.EOF
}

func (s *aguiStream) heartbeat() error {
	if s.quiet++; s.quiet > 1 {
		s.out.WriteString(edge.Heartbeat)
	}
	if s.quiet%8 == 0 {
		if _, err := s.Store.ThreadByKey(s.Closing, s.chat.Key); errors.Is(err, store.ErrNotFound) {
			return s.fail("The thread was deleted.")
		}
	}
	return nil
}

func (s *aguiStream) fail(message string) error {
	s.encoder.Finish(&thread.RunFinished{Status: thread.Failed, Error: message}, nil)
	s.finished = true
	return io.EOF
}

func (s *aguiStream) Close() {
	s.beat.Stop()
	s.follower.Close()
	if s.finished {
		return
	}
	if _, err := s.Runner.Post(s.Closing, s.chat, thread.Mail{Body: &thread.Stop{Run: s.run}}); err != nil && s.Closing.Err() == nil {
		slog.Warn("cannot stop the run of a client that left", "error", err)
	}
}
