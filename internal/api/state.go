package api

import (
	"cmp"
	"encoding/json"
	"time"

	"github.com/gofiber/fiber/v2"
	"github.com/tidwall/gjson"

	"deepagent/internal/agentproto"
	"deepagent/internal/protocol"
	"deepagent/internal/store"
	"deepagent/internal/thread"
)

func (r *request) showState(t store.Listing) error {
	position := agentproto.Position{CheckpointID: r.param("checkpoint")}
	if err := r.parse(&position); err != nil {
		return err
	}
	head, err := position.Seq(t.Seq)
	if err != nil {
		return err
	}
	path, err := r.Store.Path(r.ctx, t.Thread, head)
	if err != nil {
		return err
	}
	return r.c.JSON(agentproto.StateOf(t.ID, path))
}

func (r *request) history(t store.Listing) error {
	query := struct {
		Before json.RawMessage `json:"before"`
		agentproto.Position
		agentproto.Page
	}{Page: r.queriedPage()}
	if err := cmp.Or(r.parsePage(&query, &query.Page), r.refuse("metadata", "checkpoint.checkpoint_ns")); err != nil {
		return err
	}
	head, err := query.Seq(t.Seq)
	if err != nil {
		return err
	}
	// Each SDK has its own way to name the checkpoint.
	given := gjson.ParseBytes(query.Before)
	id := cmp.Or(given.Str, given.Get("checkpoint_id").Str, given.Get("configurable.checkpoint_id").Str, r.c.Query("before"))
	before, err := agentproto.Position{CheckpointID: id}.Seq(t.Seq + 1)
	if err != nil {
		return err
	}
	path, err := r.Store.Path(r.ctx, t.Thread, head)
	if err != nil {
		return err
	}
	return r.list(agentproto.History(t.ID, path, before, query.Limit))
}

var errBusy = fiber.NewError(fiber.StatusConflict, "The thread is busy. Wait for its run to end, or cancel it.")

// updateState sets keys of the shared state between runs.
func (r *request) updateState(t store.Listing) error {
	var body struct {
		Values thread.Values `json:"values"`
		agentproto.Position
	}
	if err := cmp.Or(r.parse(&body), protocol.CheckSize("values", body.Values.Size(), thread.MostSharedBytes)); err != nil {
		return err
	}
	if body.Values["messages"] != nil {
		return protocol.Faultf("values.messages cannot be set; send messages as the input of a run")
	}
	if at, err := body.Seq(t.Seq); err != nil || at != t.Seq {
		return protocol.Faultf("checkpoint_id must be the latest, since only a run can go on from an earlier one")
	}
	if agentproto.ThreadStatus(t.Thread) == "busy" {
		return errBusy
	}
	_, err := r.Runner.Post(r.ctx, t.Thread, thread.Mail{Body: &thread.Shared{Set: body.Values}})
	if err != nil {
		return err
	}
	err = r.await(t.Thread, func() (bool, error) {
		t.Thread, err = r.Store.ThreadByKey(r.ctx, t.Key)
		return !t.Unread, err
	})
	if err != nil {
		return err
	}
	checkpoint := agentproto.CheckpointOf(t.ID, t.Seq)
	return r.c.JSON(fiber.Map{"checkpoint": checkpoint, "configurable": checkpoint})
}

// patience covers a holder that has died, whose lease must lapse first.
const patience = 30 * time.Second

// await looks again whenever a thread changes, until something holds.
func (r *request) await(t store.Thread, holds func() (bool, error)) error {
	follower := r.Runner.Follow(t.Key, t.Seq)
	defer follower.Close()
	for deadline := time.After(patience); ; {
		select {
		case <-follower.Bell:
		case <-deadline:
			return fiber.NewError(fiber.StatusGatewayTimeout, "The request was stored, but has yet to take effect.")
		case <-r.Closing.Done():
			return fiber.NewError(fiber.StatusServiceUnavailable, "The server is shutting down. The request was stored.")
		}
		if done, err := holds(); done || err != nil {
			return err
		}
	}
}
