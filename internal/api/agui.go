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
	if in.chat, err = r.writable(input.ThreadID); err != nil {
		return err
	}
	if in.chat.Repo, err = r.repoOfRun(in.chat); err != nil {
		return err
	}
	if in.standing, err = r.Runner.Standing(r.ctx, in.chat); err != nil {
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
		if err := r.catchUp(encoder, in.chat); err != nil {
			s.Close()
			return err
		}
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

func (r *request) catchUp(encoder *agui.Encoder, chat store.Thread) error {
	tree, err := r.Store.Tree(r.ctx, chat)
	if err != nil {
		return err
	}
	turn, err := r.Store.Tail(r.ctx, chat.Key, tree.Path(chat.Seq), 1)
	encoder.CatchUp(turn)
	return err
}
