package api

import (
	"bytes"
	"errors"
	"slices"

	"deepagent/internal/agui"
	"deepagent/internal/edge"
	"deepagent/internal/llm"
	"deepagent/internal/protocol"
	"deepagent/internal/store"
	"deepagent/internal/thread"
)

func (r *request) runAgent() error {
	if err := r.takeKey(); err != nil {
		return err
	}
	input, err := agui.Parse(bytes.Clone(r.c.Request().Body()))
	if err != nil {
		return err
	}
	in := &intake{request: r, Request: input.Request()}
	if in.chat, err = r.writable("threadId", input.ThreadID); err != nil {
		return err
	}
	if in.chat.Repo, err = r.repoOfRun(in.chat); err != nil {
		return err
	}
	if in.standing, err = r.Runner.Standing(r.ctx, in.chat); err != nil {
		return err
	}
	if in.behind, err = r.behind(input, in.chat); err != nil {
		return err
	}
	paused, err := r.pausedSubagents(in.standing)
	if err != nil {
		return err
	}
	run := llm.NewID("run")
	receipt, err := in.start(run)
	if err != nil {
		return err
	}
	s := r.newStream(receipt.Thread, run, in.chat.Seq, true)
	for _, child := range paused {
		s.follower.FollowChildAfter(child.Key, child.Seq)
	}
	encoder := agui.NewEncoder(&s.out, input, run, in.standing)
	s.encoder, encoder.Legacy = encoder, r.Roster.Current().Config.Server.OnInterrupt
	if !slices.ContainsFunc(receipt.Accepted, isNews) {
		turn, err := r.lastTurn(in.chat)
		if err != nil {
			s.Close()
			return err
		}
		encoder.CatchUp(turn)
	}
	return edge.Stream(r.c, &s.out, s)
}

// start posts mail for a run of its own. If all of it had come before, the run
// has only to go on from where the thread stands, which repeats nothing.
func (in *intake) start(run string) (store.Receipt, error) {
	delivery, err := in.delivery(run)
	if err != nil {
		return store.Receipt{}, err
	}
	if in.chat.Key == "" {
		if delivery.Thread.Title = thread.TitleOf(delivery.Mail); delivery.Thread.Title == "" {
			return store.Receipt{}, protocol.Faultf("messages must hold a user message to start a thread")
		}
	}
	receipt, err := in.Runner.Deliver(in.ctx, delivery)
	if err != nil || receipt.Accepted != nil {
		return receipt, err
	}
	return in.Runner.Post(in.ctx, receipt.Thread, thread.Mail{Run: run, Body: &thread.Resume{}})
}

func isNews(letter thread.Mail) bool {
	switch body := letter.Body.(type) {
	case *thread.Said, *thread.Answered:
		return true
	case *thread.Resume:
		return body.Compact
	}
	return false
}

// pausedSubagents returns their threads, as they stand before the run goes on with them.
func (r *request) pausedSubagents(standing thread.Standing) (children []store.Thread, err error) {
	for _, ask := range standing.Blocking() {
		if ask.Agent != "" {
			child, failed := r.Store.ThreadByKey(r.ctx, ask.Via)
			children, err = append(children, child), errors.Join(err, failed)
		}
	}
	return children, err
}

// behind reports whether a client that sends state without a message has missed
// part of the thread. A new message, which is the usual case, costs no query.
func (r *request) behind(input *agui.Input, chat store.Thread) (bool, error) {
	if n := len(input.Messages); len(input.State) == 0 || chat.Key == "" || n > 0 && input.Messages[n-1].Role == "user" {
		return false, nil
	}
	turn, err := r.lastTurn(chat)
	return input.Lacks(turn), err
}

func (r *request) lastTurn(chat store.Thread) ([]thread.Event, error) {
	tree, err := r.Store.Tree(r.ctx, chat)
	if err != nil {
		return nil, err
	}
	return r.Store.Tail(r.ctx, chat.Key, tree.Path(chat.Seq), 1)
}
