package api

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"

	"github.com/gofiber/fiber/v2"

	"deepagent/internal/agentproto"
	"deepagent/internal/edge"
	"deepagent/internal/store"
	"deepagent/internal/thread"
)

var runRoutes = []Route{
	{"POST", "/runs", starting((*request).showRun)},
	{"POST", "/runs/wait", starting((*request).waitForRun)},
	{"POST", "/runs/stream", starting((*request).streamRun)},
	{"POST", "/threads/:thread/runs", starting((*request).showRun)},
	{"POST", "/threads/:thread/runs/wait", starting((*request).waitForRun)},
	{"POST", "/threads/:thread/runs/stream", starting((*request).streamRun)},
	{"GET", "/threads/:thread/runs", inThread((*request).listRuns)},
	{"GET", "/threads/:thread/runs/:run", inRun((*request).showRun)},
	{"GET", "/threads/:thread/runs/:run/join", inRun((*request).waitForRun)},
	{"GET", "/threads/:thread/runs/:run/stream", inRun((*request).streamRun)},
	{"POST", "/threads/:thread/runs/:run/cancel", inRun((*request).cancelRun)},
	{"DELETE", "/threads/:thread/runs/:run", inRun((*request).deleteRun)},
}

// watched is a run, and how a client wants to follow it.
type watched struct {
	store.Run
	chat      store.Thread // as it stood no later than the run's row was read
	modes     agentproto.Modes
	paused    []store.Thread // the subagents that the run goes on with
	stops     bool           // when the client leaves
	temporary bool           // the thread goes when the run is done
}

func inRun(handle func(*request, watched) error) func(*request) error {
	return inThread(func(r *request, t store.Listing) (err error) {
		w := watched{chat: t.Thread, stops: r.c.QueryBool("cancel_on_disconnect")}
		if w.Run, err = r.Store.Run(r.ctx, t.Key, r.param("run")); errors.Is(err, store.ErrNotFound) {
			return fiber.NewError(fiber.StatusNotFound, "This thread has no run with that id.")
		} else if err != nil {
			return err
		}
		// A client that reconnects names no modes, and expects those that it began with.
		if w.modes, err = agentproto.ParseModes(agentproto.Joined, r.c.Context().QueryArgs().PeekMulti("stream_mode")...); err != nil {
			return err
		}
		return handle(r, w)
	})
}

func (r *request) showRun(w watched) error { return r.c.JSON(agentproto.RunOf(w.chat.ID, w.Run)) }

func (r *request) listRuns(t store.Listing) error {
	page, status := r.queriedPage(), r.c.Query("status")
	runs, err := r.Store.Runs(r.ctx, t.Key)
	if err := cmp.Or(page.Check(), agentproto.OneOf("status", status, "pending", "running", "success", "error", "timeout", "interrupted"), err); err != nil {
		return err
	}
	if status != "" {
		runs = slices.DeleteFunc(runs, func(run store.Run) bool { return agentproto.RunStatus(run) != status })
	}
	described := []agentproto.Object{}
	for _, run := range agentproto.Cut(runs, page) {
		described = append(described, agentproto.RunOf(t.ID, run))
	}
	return r.c.JSON(described)
}

// follow reads a run from its start, however long ago that was.
func (r *request) follow(w watched) (*runStream, agentproto.Paths) {
	after := w.chat.Seq
	if w.First > 0 {
		after = w.First - 1
	}
	s := r.newStream(w.chat, w.ID, after, w.stops)
	if s.listed = true; w.temporary {
		s.ended = s.discard
	}
	return s, func(child string, head int64) ([]thread.Event, error) {
		return s.Store.Path(context.WithoutCancel(s.Closing), store.Thread{Key: cmp.Or(child, w.chat.Key), Seq: head}, head)
	}
}

// discard deletes the thread of a run that had none, unless there is more to do in it.
func (s *runStream) discard(end *thread.RunFinished) {
	tasks, err := s.Store.Tasks(s.Closing, s.chat.Key)
	if err == nil && tasks == nil && end.Status != thread.Paused {
		err = s.Runner.Delete(s.Closing, s.chat)
	}
	if err != nil {
		slog.Warn("cannot delete a temporary thread", "thread", s.chat.Key, "error", err)
	}
}

func (r *request) streamRun(w watched) error {
	s, paths := r.follow(w)
	encoder := agentproto.NewEncoder(&s.out, w.chat.ID, w.Run, w.modes, paths)
	for _, child := range w.paused {
		s.follower.FollowChildAfter(child.Key, child.Seq)
		encoder.Expect(child.Key)
	}
	s.encoder = encoder
	return edge.Stream(r.c, &s.out, s)
}

// waitForRun streams line ends before its JSON, which keeps proxies from giving
// up and shows when the client has.
func (r *request) waitForRun(w watched) error {
	s, paths := r.follow(w)
	s.encoder, s.filler = &agentproto.Waiter{Out: &s.out, Run: w.ID, Paths: paths, Head: w.chat.Seq}, "\n"
	return r.streamJSON(&s.out, s)
}

func (r *request) cancelRun(w watched) error {
	action := r.c.Query("action")
	if err := agentproto.OneOf("action", action, "interrupt", "rollback"); err != nil {
		return err
	}
	if !w.Open() {
		return r.done()
	}
	if _, err := r.Runner.Post(r.ctx, w.chat, thread.Mail{Body: &thread.Stop{Run: w.ID, Drop: true, Undo: action == "rollback"}}); err != nil {
		return err
	}
	if r.c.QueryBool("wait") {
		if err := r.await(w.chat, func() (bool, error) { return r.cancelled(w) }); err != nil {
			return err
		}
	}
	return r.done()
}

func (r *request) cancelled(w watched) (bool, error) {
	run, err := r.Store.Run(r.ctx, w.chat.Key, w.ID)
	if !errors.Is(err, store.ErrNotFound) {
		return !run.Open(), err
	}
	// It was rolled back, so only the thread can tell.
	mail, err := r.Store.Inbox(r.ctx, w.chat.Key)
	return w.First == 0 || !slices.ContainsFunc(mail, func(letter thread.Mail) bool {
		stop, ok := letter.Body.(*thread.Stop)
		return ok && stop.Run == w.ID
	}), err
}

func (r *request) deleteRun(w watched) error {
	if w.Open() {
		return errBusy
	}
	if err := r.Store.DeleteRun(r.ctx, w.chat.Key, w.ID); err != nil {
		return err
	}
	return r.done()
}
