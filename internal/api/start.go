package api

import (
	"cmp"
	"errors"
	"net/url"
	"slices"

	"github.com/gofiber/fiber/v2"
	"github.com/google/uuid"

	"deepagent/internal/agentproto"
	"deepagent/internal/config"
	"deepagent/internal/protocol"
	"deepagent/internal/store"
	"deepagent/internal/thread"
)

// starting returns a handler that starts a run of the Agent Protocol, and then answers so.
func starting(answer func(*request, watched) error) func(*request) error {
	return func(r *request) error {
		if err := r.takeKey(); err != nil {
			return err
		}
		body, err := agentproto.ParseRun(r.c.Request().Body())
		if err != nil {
			return err
		}
		chat, err := r.threadOfRun(body)
		if err != nil {
			return err
		}
		w, err := r.startRun(body, chat)
		if errors.Is(err, store.ErrBusy) {
			return fiber.NewError(fiber.StatusUnprocessableEntity, "The thread is busy, and multitask_strategy is reject.")
		} else if err != nil {
			return err
		}
		r.c.Set(fiber.HeaderContentLocation, "/threads/"+url.PathEscape(chat.ID)+"/runs/"+w.ID)
		return answer(r, w)
	}
}

func (r *request) startRun(body *agentproto.RunRequest, chat store.Thread) (w watched, err error) {
	w = watched{modes: body.Modes, stops: body.OnDisconnect == "cancel", temporary: r.param("thread") == "" && body.OnCompletion != "keep"}
	standing, err := r.resumed(body, chat)
	if err != nil {
		return w, err
	}
	if body.Modes.Subgraphs {
		if w.paused, err = r.pausedSubagents(standing); err != nil {
			return w, err
		}
	}
	delivery, err := r.deliveryOfRun(body, chat, standing)
	if err != nil {
		return w, err
	}
	receipt, err := r.Runner.Deliver(r.ctx, delivery)
	if w.Run, w.chat = receipt.Run, receipt.Thread; err == nil && body.Overtakes() {
		err = r.overtake(body, receipt)
	}
	return w, err
}

// resumed returns the standing of a thread whose interrupt a request answers. An
// answer to what another checkpoint asked must not approve what is asked now.
func (r *request) resumed(body *agentproto.RunRequest, chat store.Thread) (now thread.Standing, err error) {
	if !body.Resumes() {
		return now, nil
	}
	seen := chat
	if seen.Seq, err = body.Seq(chat.Seq); err != nil {
		return now, err
	}
	if now, err = r.Runner.Standing(r.ctx, chat); err != nil || seen.Seq == chat.Seq {
		return now, err
	}
	then, err := r.Runner.State(r.ctx, seen)
	if err == nil && slices.ContainsFunc(now.Blocking(), func(ask *thread.Asked) bool { return then.Ask(ask.ID) == nil }) {
		err = fiber.NewError(fiber.StatusConflict, "checkpoint_id is from before the interrupt that the thread now waits on.")
	}
	return now, err
}

func (r *request) threadOfRun(body *agentproto.RunRequest) (store.Thread, error) {
	id := r.param("thread")
	chat, err := r.writable("thread_id", cmp.Or(id, uuid.NewString()))
	if err == nil && id != "" && chat.Key == "" && body.IfNotExists != "create" {
		err = errNoThread
	}
	return chat, err
}

func (r *request) deliveryOfRun(body *agentproto.RunRequest, chat store.Thread, standing thread.Standing) (delivery store.Delivery, err error) {
	agent, err := r.assistant(body.Assistant)
	if err != nil {
		return delivery, err
	}
	run := &store.Run{ID: uuid.NewString(), Graph: agent.Name, Strategy: body.Strategy, Metadata: string(body.Metadata.JSON())}
	if agent.Name == config.MainGraph {
		agent.Name = ""
	}
	in := &intake{request: r, Request: body.Request(agent.Name), chat: chat, standing: standing}
	if body.Resumes() {
		in.Client = nil // the agent that asked goes on, whichever the answer names
	}
	if delivery, err = in.delivery(run.ID); err != nil {
		return delivery, err
	}
	if chat.Title == "" && thread.TitleOf(delivery.Mail) == "" {
		return delivery, protocol.Faultf("input.messages must hold a user message to start a thread")
	}
	delivery.Mail = append(delivery.Mail, thread.Mail{Run: run.ID, Body: &thread.Resume{Listed: true}})
	delivery.Run, delivery.Alone = run, body.Strategy == "reject"
	if err := r.fork(body, chat, delivery.Mail); err != nil {
		return delivery, err
	}
	stops, err := r.makeWay(body, chat)
	if stops != nil && body.Strategy == "rollback" && !body.Resumes() {
		renew(delivery.Mail, nil)
	}
	delivery.Mail = slices.Concat(stops, delivery.Mail)
	return delivery, err
}

// fork makes a run's mail continue from the earlier position that it names, if any.
func (r *request) fork(body *agentproto.RunRequest, chat store.Thread, mail []thread.Mail) error {
	from, err := body.Seq(chat.Seq)
	if err != nil || from == chat.Seq || body.Resumes() {
		return err
	}
	path, err := r.Store.Path(r.ctx, chat, from)
	if err == nil && thread.Fold(path).Calls != nil {
		err = protocol.Faultf("checkpoint_id is between tool calls and their results, and those calls must not run twice; name another")
	}
	mail[0].From = &from
	renew(mail, path)
	return err
}

// renew lets mail be taken again that only a discarded version of the thread has
// had: an edited message keeps its id. What the kept events hold is still taken once.
func renew(mail []thread.Mail, kept []thread.Event) {
	for i, letter := range mail {
		if !slices.ContainsFunc(kept, func(event thread.Event) bool {
			said, ok := event.Body.(*thread.Said)
			return ok && said.Mail().Key == letter.Key
		}) {
			mail[i].Key = ""
		}
	}
}

// makeWay returns the mail that ends the runs ahead, as the strategy asks.
func (r *request) makeWay(body *agentproto.RunRequest, chat store.Thread) (stops []thread.Mail, err error) {
	if !chat.Running || !body.Overtakes() {
		return nil, nil
	}
	runs, err := r.Store.OpenRuns(r.ctx, chat.Key)
	for _, run := range runs {
		stops = append(stops, stop(body, run.ID))
	}
	if err != nil || slices.ContainsFunc(runs, func(run store.Run) bool { return run.First > 0 }) {
		return stops, err
	}
	// A run that the page or another protocol started has no row.
	state, err := r.Runner.State(r.ctx, chat)
	if err == nil && state.Run != nil && !state.Run.Listed {
		stops = append(stops, stop(body, state.Run.Run))
	}
	return stops, err
}

// overtake ends the runs that came between makeWay's look and the delivery, so
// that of several requests made at once, the last is the one that is answered.
func (r *request) overtake(body *agentproto.RunRequest, receipt store.Receipt) error {
	runs, err := r.Store.OpenRuns(r.ctx, receipt.Thread.Key)
	own := slices.IndexFunc(runs, func(run store.Run) bool { return run.ID == receipt.Run.ID })
	if own < 0 || own == len(runs)-1 {
		return err
	}
	var stops []thread.Mail
	for _, run := range runs[own+1:] {
		stops = append(stops, stop(body, run.ID))
	}
	_, err = r.Runner.Post(r.ctx, receipt.Thread, stops...)
	return err
}

// stop is keyed, so that asking again adds nothing.
func stop(body *agentproto.RunRequest, run string) thread.Mail {
	return thread.Mail{Key: body.Strategy + ":" + run, Body: &thread.Stop{Run: run, Undo: body.Strategy == "rollback"}}
}
