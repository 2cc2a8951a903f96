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
		delivery, err := r.deliveryOfRun(body, chat)
		if err != nil {
			return err
		}
		receipt, err := r.Runner.Deliver(r.ctx, delivery)
		if errors.Is(err, store.ErrBusy) {
			return fiber.NewError(fiber.StatusUnprocessableEntity, "The thread is busy, and multitask_strategy is reject.")
		} else if err != nil {
			return err
		}
		r.c.Set(fiber.HeaderContentLocation, "/threads/"+url.PathEscape(chat.ID)+"/runs/"+receipt.Run.ID)
		return answer(r, watched{
			Run: receipt.Run, chat: receipt.Thread, modes: body.Modes, stops: body.OnDisconnect == "cancel",
			temporary: r.param("thread") == "" && body.OnCompletion != "keep",
		})
	}
}

func (r *request) threadOfRun(body *agentproto.RunRequest) (store.Thread, error) {
	id := r.param("thread")
	chat, err := r.writable(cmp.Or(id, uuid.NewString()))
	if err == nil && id != "" && chat.Key == "" && body.IfNotExists != "create" {
		err = errNoThread
	}
	return chat, cmp.Or(err, protocol.CheckID("thread_id", chat.ID))
}

func (r *request) deliveryOfRun(body *agentproto.RunRequest, chat store.Thread) (delivery store.Delivery, err error) {
	agent, err := r.assistant(body.Assistant)
	if err != nil {
		return delivery, err
	}
	run := &store.Run{ID: uuid.NewString(), Graph: agent.Name, Strategy: body.Strategy, Metadata: string(body.Metadata.JSON())}
	if agent.Name == config.MainGraph {
		agent.Name = ""
	}
	in := &intake{request: r, Request: body.Request(agent.Name), chat: chat}
	if body.Resumes() {
		if in.standing, err = r.Runner.Standing(r.ctx, chat); err != nil {
			return delivery, err
		}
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
	if delivery.Mail[0].From, err = r.fork(body, chat); err != nil {
		return delivery, err
	}
	stops, err := r.makeWay(body, chat)
	delivery.Mail = slices.Concat(stops, delivery.Mail)
	return delivery, err
}

// fork returns the earlier position that a run is to continue from, or nil.
func (r *request) fork(body *agentproto.RunRequest, chat store.Thread) (*int64, error) {
	from, err := body.Seq(chat.Seq)
	if err != nil || from == chat.Seq || body.Resumes() {
		return nil, err
	}
	chat.Seq = from
	state, err := r.Runner.State(r.ctx, chat)
	if err == nil && state.Calls != nil {
		err = protocol.Faultf("checkpoint_id is between tool calls and their results, and those calls must not run twice; name another")
	}
	return &from, err
}

// makeWay returns the mail that ends the runs ahead, as the strategy asks.
func (r *request) makeWay(body *agentproto.RunRequest, chat store.Thread) (stops []thread.Mail, err error) {
	if !chat.Running || body.Strategy != "interrupt" && body.Strategy != "rollback" {
		return nil, nil
	}
	runs, err := r.Store.OpenRuns(r.ctx, chat.Key)
	for _, run := range runs {
		stops = append(stops, thread.Mail{Body: &thread.Stop{Run: run.ID, Undo: body.Strategy == "rollback"}})
	}
	if err != nil || slices.ContainsFunc(runs, func(run store.Run) bool { return run.First > 0 }) {
		return stops, err
	}
	// A run that the page or another protocol started has no row.
	state, err := r.Runner.State(r.ctx, chat)
	if err == nil && state.Run != nil && !state.Run.Listed {
		stops = append(stops, thread.Mail{Body: &thread.Stop{Run: state.Run.Run, Undo: body.Strategy == "rollback"}})
	}
	return stops, err
}
