package runner

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"deepagent/internal/agent"
	"deepagent/internal/llm"
	"deepagent/internal/store"
	"deepagent/internal/testkit/expect"
	"deepagent/internal/thread"
)

func from(position int64, mail thread.Mail) thread.Mail {
	mail.Run, mail.From = llm.NewID("run"), &position
	return mail
}

func TestEditRegenerateAndSwitch(t *testing.T) {
	r := newRig(t)
	r.follow(func(context.Context, request) reply { return reply{Text: fmt.Sprint("answer ", len(r.requests))} })
	r.run(thread.Done, said("one"))
	original := r.run(thread.Done, said("two"))
	expect.Same(t, r.run(thread.Done, from(original.Seq, resume())).Answer(), "answer 3")
	r.heard("one", "answer 1", "two")
	r.run(thread.Done, from(original.From, said("edited")))
	r.heard("one", "answer 1", "edited")

	tree := expect.Must(r.db.Tree(ctx, r.row()))
	messages, answers := tree.Versions(original.From), tree.Versions(original.Seq)
	expect.Same(t, []int{len(messages), len(answers)}, []int{2, 2})
	expect.Same(t, r.run(thread.Done, thread.Mail{Body: &thread.Switched{After: tree.Leaf(messages[0])}}).Answer(), "answer 3")
	r.run(thread.Done, thread.Mail{Body: &thread.Switched{After: tree.Leaf(answers[0])}})
	r.run(thread.Done, said("three"))
	r.heard("one", "answer 1", "two", "answer 2", "three")
}

func TestEditingAQueuedMessageClosesWhatWasOpen(t *testing.T) {
	r := newRig(t).does(call("hold"))
	r.post(said("go"))
	receive(t, r.reached)
	r.post(said("also"))
	r.until(func(thread.Update) bool { return len(r.transcript().Turns) == 2 })
	r.run(thread.Done, stop(), from(r.transcript().Current().From, said("instead")))
	r.heard("go", "", "Error: This call was cut short", "instead")
	expect.Same(t, r.transcript().Turns[0].End != nil, true)
}

func TestATasksRequestFollowsTheCurrentVersion(t *testing.T) {
	r := newRig(t).does()
	expect.Must(r.db.EnsureThread(ctx, store.Thread{Key: "task", ID: "task", Parent: r.chat.Key}))
	ask := &thread.Asked{ID: "ask", Task: "task", Args: []byte("{}")}
	turn := r.run(thread.Done, said("one"))
	r.run(thread.Done, thread.Mail{Body: ask})
	first := r.row().Seq
	r.run(thread.Done, from(turn.Seq, resume()))
	expect.Same(t, r.asks(), []*thread.Asked{ask})
	r.run(thread.Done, approve(ask), thread.Mail{Body: &thread.Switched{After: first}})
	expect.Same(t, []any{len(r.asks()), r.row().Waiting}, []any{0, false})
}

func TestRecoveryRepeatsNoSideEffect(t *testing.T) {
	const unknown = "Error: The server restarted"
	losses := map[string]func(*rig){
		"closed": (*rig).restart,
		"lapsed": func(r *rig) { // the old runner lives on, and its tool even finishes
			old := r.Runner
			r.Cleanup(old.Close)
			r.Runner = New(r.db, r)
			for r.driver(r.chat.Key) == nil {
				expect.OK(r.db.Abandon(ctx, old.driver(r.chat.Key).lease))
				expect.OK(r.Recover(ctx, r.chat.Key))
			}
		},
	}
	for name, c := range map[string]struct {
		calls []llm.Call
		heard []string
	}{
		"in a read":     {[]llm.Call{call("count"), call("hold", "text", "read again")}, []string{"1", "read again"}},
		"in a write":    {[]llm.Call{call("hold_effect"), call("count")}, []string{unknown, "1"}},
		"in a subagent": {[]llm.Call{task("job")}, []string{"done"}},
	} {
		for loss, lose := range losses {
			t.Run(name+" "+loss, func(t *testing.T) {
				r := newRig(t).plan(map[string][]reply{"go": calls(c.calls...), "job": calls(call("count"), call("hold_effect"))})
				r.post(said("go"))
				receive(t, r.reached)
				lose(r)
				close(r.release)
				r.run(thread.Done)
				r.heard(append([]string{"go", ""}, c.heard...)...)
				expect.Same(t, r.effects.Load(), 1)
			})
		}
	}
}

func TestAReplyCutOffByShutdownIsAskedForAgain(t *testing.T) {
	r := newRig(t)
	r.follow(func(ctx context.Context, _ request) reply { return r.stall(ctx, "whole") })
	r.post(said("go"))
	receive(t, r.reached)
	r.restart()
	close(r.release)
	expect.Same(t, len(r.run(thread.Done).Items), 1)
	r.heard("go")
}

func TestACallWhoseCheckIsCutOffByShutdownStaysOpen(t *testing.T) {
	r := newRig(t).does(call("count"))
	r.base.Consent = func(ctx context.Context) (agent.Consent, error) { return agent.Consent{}, r.hold(ctx, "consent") }
	r.post(said("go"))
	receive(t, r.reached)
	r.restart()
	close(r.release)
	r.run(thread.Done)
	expect.Same(t, r.last().Results, []string{"1"})
}

func TestMailForAClosedRunnerIsTakenUpAtOnce(t *testing.T) {
	r := newRig(t).does(call("count"))
	r.Close()
	r.post(said("go"))
	r.restart()
	expect.Same(t, r.run(thread.Done).Answer(), "done")
}

func TestAnotherProcessFollowsAndStopsARun(t *testing.T) {
	r := newRig(t).does(call("hold"))
	r.post(said("go"))
	receive(t, r.reached)
	t.Cleanup(r.Close)
	r.Runner = New(r.db, r)
	r.run(thread.Stopped, stop())
}

func TestDeleteEndsTheRun(t *testing.T) {
	r, ended := newRig(t), make(chan error)
	r.follow(func(ctx context.Context, _ request) reply {
		ended <- r.hold(ctx, "model")
		return reply{}
	})
	r.post(said("go"))
	receive(t, r.reached)
	expect.OK(r.Delete(ctx, r.chat))
	expect.Same(t, receive(t, ended), context.Canceled)
}

func TestMessagesFromEverySideAreAllAnswered(t *testing.T) {
	r := newRig(t).does()
	var senders sync.WaitGroup
	for sender := range 4 {
		senders.Go(func() {
			for i := range 15 {
				r.post(said(fmt.Sprint(sender, "-", i)))
			}
		})
	}
	senders.Wait()
	r.run(thread.Done)
	expect.Same(t, len(slices.DeleteFunc(r.last().Messages, func(m llm.Message) bool { return m.Role != llm.User })), 60)
}

// watch shows a thread as a page does: the log so far, then what is new of each reply.
func (r *rig) watch() string {
	var shown strings.Builder
	sent := map[string]int{}
	show := func(id, text string) {
		shown.WriteString(text[sent[id]:])
		sent[id] = len(text)
	}
	follower := r.Follow(r.chat.Key, 0)
	defer follower.Close()
	for runs := 0; runs < 2; {
		receive(r, follower.Bell)
		update := expect.Must(follower.Read(ctx))[0]
		for _, reply := range logged[*thread.Replied](update.Events) {
			show(reply.ID, reply.Text)
			delete(sent, reply.ID) // so a draft that outlived its reply would show twice
		}
		show(update.Draft.ID, update.Draft.Text)
		runs += len(logged[*thread.RunFinished](update.Events))
	}
	return shown.String()
}

func TestFollowersJoiningAtAnyMomentSeeEveryTokenOnce(t *testing.T) {
	r, want := newRig(t), ""
	var followers sync.WaitGroup
	var seen sync.Map
	join := func() { followers.Go(func() { seen.Store(r.watch(), true) }) }
	r.follow(func(_ context.Context, asked request) reply {
		next := reply{Then: func(emit func(llm.Delta)) error {
			for i := range 12 {
				word := fmt.Sprint(len(r.requests), ".", i, " ")
				want += word
				emit(llm.Delta{Text: word})
				join()
			}
			return nil
		}}
		if len(asked.Results) < 2 {
			next.Calls = []llm.Call{call("count")}
		}
		return next
	})
	join()
	r.run(thread.Done, said("one"))
	r.run(thread.Done, said("two"))
	join()
	followers.Wait()
	for text := range seen.Range {
		expect.Same(t, text.(string), want)
	}
}

func TestFollowersSeeSubagents(t *testing.T) {
	r := newRig(t)
	r.follow(func(ctx context.Context, asked request) reply {
		return map[string]reply{"go": calls(task("job"))[0], "job": r.stall(ctx, "thinking aloud")}[asked.User]
	})
	r.post(said("go"))
	receive(t, r.reached)
	child := expect.Must(r.Follow(r.chat.Key, 0).Read(ctx))[1]
	expect.Same(t, []string{logged[*thread.Said](child.Events)[0].Text, child.Draft.Text}, []string{"job", "thinking aloud"})
}

// brittle is mail that can be stored in the inbox, and panics on its way to the log.
type brittle struct {
	*thread.Noted
	stored bool
}

func (b *brittle) MarshalJSON() ([]byte, error) {
	if b.stored {
		panic("a bug")
	}
	b.stored = true
	return []byte("{}"), nil
}

func TestAPanicWhileAnOpeningIsStoredEndsOnlyItsRun(t *testing.T) {
	r := newRig(t).does()
	r.post(thread.Mail{Run: "run", Body: &brittle{Noted: &thread.Noted{}}})
	r.until(func(update thread.Update) bool { return update.Draft.Wait.For == Stalled })
}

func TestFollowersAreToldOfAHolderThatHasGoneQuiet(t *testing.T) {
	r := newRig(t).does(call("hold"))
	r.post(said("go"))
	receive(t, r.reached)
	r.Close()
	r.Runner = New(r.db, r)
	r.until(func(update thread.Update) bool { return update.Draft.Wait.For == orphaned })
	expect.OK(r.Recover(ctx, r.chat.Key))
	expect.Same(t, expect.Must(r.Follow(r.chat.Key, 0).Read(ctx))[0].Draft.Wait.For == orphaned, false)
}

func TestFollowersAreToldOfADatabaseThatHasGone(t *testing.T) {
	r := newRig(t)
	follower := r.Follow(r.chat.Key, 0)
	defer follower.Close()
	receive(t, follower.Bell)
	expect.OK(r.db.Close())
	receive(t, follower.Bell)
	_, err := follower.Read(ctx)
	expect.Same(t, err != nil, true)
}
