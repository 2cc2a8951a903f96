//go:build linux

package faults

import (
	"context"
	"math"
	"strings"

	"github.com/tidwall/gjson"

	"deepagent/internal/store"
	"deepagent/internal/testkit/expect"
	"deepagent/internal/thread"
)

// audit checks the logs against what users were told and what the ledger saw.
type audit struct {
	*world
	ctx     context.Context
	db      *store.Store
	counts  map[string]int
	started map[string]bool // ledger entries whose call the log knows to have begun
}

// check waits for the background work to end, and returns what it counted.
func (w *world) check(users ...*user) map[string]int {
	a := &audit{world: w, ctx: w.t.Context(), db: w.openStore(), counts: map[string]int{}, started: map[string]bool{}}
	var open []store.Task
	defer func() { expect.Same(w.t, open, nil) }() // names those that never end
	expect.Eventually(w.t, "the background tasks", func() bool { open = expect.Must(a.db.OpenTasks(a.ctx)); return open == nil })
	for _, u := range users {
		if u.sent != nil {
			a.chat(u)
		}
	}
	w.ledger.Lock()
	defer w.ledger.Unlock()
	for entry, times := range w.ledger.entries {
		if a.counts["side effects"]++; times != 1 || !a.started[entry] {
			w.t.Errorf("%s ran %d times; its start is in the log: %v", entry, times, a.started[entry])
		}
	}
	expect.Lacks(w.t, w.Log(), "panic")
	return a.counts
}

func (a *audit) chat(u *user) {
	key := expect.Must(a.db.Thread(a.ctx, "", u.chat)).Key
	var said []string
	reports := map[string]int{}
	for _, event := range a.log(key) {
		if message, ok := event.Body.(*thread.Said); ok {
			said = append(said, message.ID)
		} else if note, ok := event.Body.(*thread.Noted); ok && note.Task != nil {
			reports[note.Task.ID]++
		}
	}
	expect.Same(a.t, said, u.sent)
	a.counts["messages"] += len(said)
	for _, task := range expect.Must(a.db.Tasks(a.ctx, key)) {
		a.log(task.ID)
		if a.counts["background tasks"]++; reports[task.ID] != 1 || task.Status != thread.TaskSuccess {
			a.t.Errorf("%s: task %s is %s (%s), and was reported %d times", u.chat, task.ID, task.Status, task.Result, reports[task.ID])
		}
	}
}

// log checks a thread that has come to rest, and its subagents' threads.
func (a *audit) log(key string) []thread.Event {
	var row store.Thread
	expect.Eventually(a.t, "the thread to rest", func() bool { row = expect.Must(a.db.ThreadByKey(a.ctx, key)); return !row.Running })
	events := expect.Must(a.db.Events(a.ctx, key, thread.Span{First: 1, Last: math.MaxInt64}))
	expect.Same(a.t, int64(len(events)), row.Seq)
	state := thread.Fold(nil)
	for i, event := range events {
		expect.Same(a.t, event.Seq, int64(i+1))
		if problem := a.event(state, event.Body); problem != "" {
			a.t.Errorf("%s, event %d: %s: %+v", row.ID, event.Seq, problem, event.Body)
		}
		state.Apply(event)
	}
	if state.Run != nil || state.Calls != nil || len(state.Asks) > 0 {
		a.t.Errorf("%s was left open", row.ID)
	}
	return events
}

// event says what is wrong with an event, given those before it.
func (a *audit) event(state *thread.State, body thread.Body) string {
	switch body := body.(type) {
	case *thread.RunStarted:
		if a.counts["runs"]++; state.Run != nil {
			return "a run within a run"
		}
	case *thread.RunFinished:
		if state.Run == nil || body.Status != thread.Done && body.Status != thread.Paused {
			return "a bad end"
		}
	case *thread.Answered:
		a.counts["approvals"]++
	case *thread.ToolStarted:
		call := state.Call(body.Call)
		if call == nil || call.Started || call.Name == "ledger_ask" && call.Answer() == nil {
			return "a call that must not start"
		}
		if a.started[entryOf(call)] = true; body.Child {
			a.counts["subagents"]++
			a.log(call.ID)
		}
	case *thread.ToolFinished:
		return a.result(state.Call(body.Call), body)
	}
	return ""
}

func (a *audit) result(call *thread.Call, result *thread.ToolFinished) string {
	a.counts["tool calls"]++
	switch {
	case call == nil || call.Finished != nil:
		return "a result of no open call"
	case strings.Contains(result.Text, "its outcome is unknown"):
		a.counts["outcomes reported as unknown"]++
	case result.Failed:
		return "a call that a fault made fail"
	case entryOf(call) != "" && a.ledger.count(entryOf(call)) == 0:
		return "a success that the ledger never saw"
	}
	return ""
}

func entryOf(call *thread.Call) string { return gjson.GetBytes(call.Args, "entry").Str }
