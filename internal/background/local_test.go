package background

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"deepagent/internal/store"
	"deepagent/internal/testkit/expect"
	"deepagent/internal/thread"
	"deepagent/internal/tool/async"
)

func TestTheFiveTools(t *testing.T) {
	everywhere(t, func(r *rig) {
		r.holds(r.use(async.Check, "task_id", "x"), "has started none")
		r.holds(r.use(async.Start, "description", "x", "subagent_type", "research"), `Did you mean "researcher"?`)
		_, id, _ := strings.Cut(r.use(async.Start, "description", "find "+secret, "subagent_type", "researcher"), "task_id: ")
		r.same(r.reports(1), []string{"success echo: find [secret]"})
		r.same(expect.Must(r.Find(ctx, id)).Result, "echo: find [secret]")
		r.holds(r.use(async.Check, "task_id", id), "status: success\necho: find")
		r.holds(r.use(async.Cancel, "task_id", id), "already ended")

		r.holds(r.use(async.Update, "task_id", id, "message", "slow"), id)
		r.receive(r.reached)
		r.holds(r.use(async.List, "status_filter", "running"), id)
		r.holds(r.use(async.List, "status_filter", "error"), "no such tasks")
		r.use(async.Update, "task_id", id, "message", "this must not start it again")
		r.holds(r.use(async.Cancel, "task_id", id), "Cancelled")
		r.same(r.reports(2)[1:], []string{"cancelled"})

		r.start(local, "fail")
		r.holds(r.reports(3)[2], "error The model sent an empty reply")
		r.same(errors.Is(r.Of(store.Thread{Key: "another"}).Cancel(ctx, id), store.ErrNotFound), true)
	})
}

func TestAResultIsPostedOnceAcrossRestarts(t *testing.T) {
	everywhere(t, func(r *rig) {
		id := r.start(local, "slow")
		r.receive(r.reached)
		r.restart()
		r.receive(r.reached)
		close(r.release)
		r.reports(1)

		// A crash between the report and the end of the run has it reported again.
		row := r.row(id)
		row.Seq--
		expect.OK(r.Progress(ctx, store.Lease{Thread: row.Key}, expect.Must(r.runner.State(ctx, row)), &thread.RunFinished{Status: thread.Done}))
		r.restart()
		r.same(r.reports(1), []string{"success echo: slow"})
		r.holds(r.state().Context.Entries[0].Text, "echo: slow")
	})
}

func TestApprovalsReachTheChat(t *testing.T) {
	everywhere(t, func(r *rig) {
		for i, c := range []struct {
			act  func(*thread.Asked)
			want string
		}{
			{func(ask *thread.Asked) { expect.OK(r.Cancel(ctx, ask.Task)) }, "cancelled"},
			{func(ask *thread.Asked) {
				expect.OK(r.Update(ctx, ask.Task, "slow"))
				r.until(func() bool { return len(r.state().Asks) == 0 })
				close(r.release)
			}, "success echo: slow"},
			{func(ask *thread.Asked) {
				r.restart()
				expect.Must(r.runner.Post(ctx, r.chat, (&thread.Answered{ID: ask.ID, Approved: true}).Mail()))
			}, "success echo: write"},
		} {
			id := r.start(local, "write")
			r.until(func() bool { return r.row("chat").Waiting })
			ask := r.state().Asks[0]
			r.same([]any{ask.Task, ask.Agent, expect.Must(r.Find(ctx, id)).Status}, []any{id, local.Name, thread.TaskWaiting})
			c.act(ask)
			r.same(r.reports(i + 1)[i:], []string{c.want})
			written := expect.Must(r.runner.State(ctx, r.row(id))).ChangedSince(0) != nil
			r.same([]bool{r.row("chat").Waiting, written}, []bool{false, i == 2})
		}
	})
}

func TestAtMostEightTasksRun(t *testing.T) {
	everywhere(t, func(r *rig) {
		for range 10 {
			r.start(local, "slow")
		}
		for range 8 {
			r.receive(r.reached)
		}
		pending := slices.DeleteFunc(expect.Must(r.List(ctx)), func(task thread.Task) bool { return task.Status != thread.TaskPending })
		r.same(len(pending), 2)
		r.holds(r.Update(ctx, pending[0].ID, "hurry").Error(), "the limit")
		expect.OK(r.Cancel(ctx, pending[0].ID))
		close(r.release)
		r.same(r.reports(10), append([]string{"cancelled"}, slices.Repeat([]string{"success echo: slow"}, 9)...))
	})
}
