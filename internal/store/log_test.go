package store

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"deepagent/internal/testkit/expect"
	"deepagent/internal/thread"
)

func TestAppendsAreFencedByTheLease(t *testing.T) {
	everywhere(t, func(t *testing.T, s *Store) {
		old := newChat(s, "ann", "a", "one")
		child := old.child()
		expect.Same(t, expect.Must(s.Claim(ctx, old.Key)).Lease, nil)
		expect.Same(t, expect.Must(s.Lapsed(ctx)), nil)

		expect.OK(s.Abandon(ctx, old.lease))
		expect.Same(t, expect.Must(s.Lapsed(ctx)), []string{old.Key})
		next := &chat{old.Thread, s, *expect.Must(s.Claim(ctx, old.Key)).Lease}
		fails(t, errorOf(old.write(Batch{}, reply("stale"))), ErrLeaseLost)
		fails(t, errorOf(child.write(Batch{}, reply("stale"))), ErrLeaseLost)
		expect.Same(t, expect.Must(s.Renew(ctx, []Lease{old.lease, next.lease})), map[Lease]int{next.lease: 0})

		expect.Must(next.write(Batch{Waiting: true}, reply("two")))
		next.child().add(reply("a"), reply("b"), reply("c"))
		expect.Same(t, []any{next.row().Seq, next.row().Waiting, child.row().Seq}, []any{int64(2), true, int64(3)})
	})
}

func TestATasksProgressIsFencedByItsLease(t *testing.T) {
	everywhere(t, func(t *testing.T, s *Store) {
		parent, worker := newChat(s, "ann", "a"), newChat(s, "ann", "task")
		task := Task{ID: worker.Key, Thread: parent.Key, Status: thread.TaskSuccess, Under: worker.lease.Token}
		expect.OK(s.PutTask(ctx, task))
		expect.Must(worker.write(Batch{Release: true}))

		task.Status = thread.TaskRunning
		fails(t, s.PutTask(ctx, task), ErrLeaseLost)
		fails(t, errorOf(s.Deliver(ctx, Delivery{Thread: parent.Thread, Mail: letter("late"), Task: &task})), ErrLeaseLost)
		expect.Same(t, expect.Must(s.Task(ctx, task.ID)).Status, thread.TaskSuccess)
	})
}

func TestMailIsTakenOnce(t *testing.T) {
	everywhere(t, func(t *testing.T, s *Store) {
		c := newChat(s, "ann", "a")
		mail := letter("again")
		mail[0].Run, mail[0].From = "run", new(int64(0))
		receipt := expect.Must(s.Deliver(ctx, Delivery{Thread: c.Thread, Mail: slices.Concat(letter("hello"), mail, mail)}))
		expect.Same(t, receipt.Accepted, mail)
		expect.Same(t, expect.Must(s.Inbox(ctx, c.Key)), mail)

		expect.Same(t, expect.Must(c.write(Batch{Release: true})), 1)
		expect.Same(t, c.row().Running, true)
		expect.Same(t, expect.Must(c.write(Batch{Taken: []string{"said:again"}})), 0)
		if _, err := c.write(Batch{Taken: []string{"said:again"}}, reply("twice")); err == nil {
			t.Fatal("mail was taken twice")
		}
		expect.Same(t, expect.Must(c.write(Batch{Release: true})), 0)
		expect.Same(t, expect.Must(s.Deliver(ctx, Delivery{Thread: c.Thread, Mail: mail})).Accepted, nil)
		expect.Same(t, []any{c.row().Running, c.row().Seq}, []any{false, int64(0)})
	})
}

// Whoever gets the lease drains the inbox. No mail may slip between the last
// read and the release.
func TestDeliveriesRaceReleases(t *testing.T) {
	everywhere(t, func(t *testing.T, s *Store) {
		var senders sync.WaitGroup
		var taken atomic.Int64
		for sender := range 6 {
			senders.Go(func() {
				for i := range 15 {
					receipt := expect.Must(s.Deliver(ctx, Delivery{Thread: Thread{Owner: "ann", ID: "a"}, Mail: letter(fmt.Sprint(sender, "-", i))}))
					for unread := 1; receipt.Lease != nil && unread > 0; {
						batch := Batch{Thread: receipt.Thread.Key, Release: true}
						for _, letter := range expect.Must(s.Inbox(ctx, batch.Thread)) {
							batch.Taken = append(batch.Taken, letter.Key)
						}
						unread = expect.Must(s.Append(ctx, *receipt.Lease, batch))
						taken.Add(int64(len(batch.Taken)))
					}
				}
			})
		}
		senders.Wait()
		expect.Same(t, taken.Load(), 90)
		expect.Same(t, expect.Must(s.Thread(ctx, "ann", "a")).Running, false)
	})
}

// turn adds a run that continues from a position.
func (c *chat) turn(after int64, text string, more ...thread.Body) {
	c.add(slices.Concat([]thread.Body{&thread.RunStarted{After: after}, &thread.Said{Text: text}}, more,
		[]thread.Body{reply("re " + text), &thread.RunFinished{Status: thread.Done}})...)
}

func TestBranchesKeepTheirOwnPathAndTodos(t *testing.T) {
	everywhere(t, func(t *testing.T, s *Store) {
		todos := func(list ...thread.Todo) *thread.ToolFinished {
			return &thread.ToolFinished{Todos: append([]thread.Todo{}, list...)}
		}
		c := newChat(s, "ann", "a")
		c.turn(0, "first", todos(thread.Todo{Content: "plan"})) // 1 to 5
		c.turn(5, "second", todos())                            // 6 to 10
		c.turn(5, "edited")                                     // 11 to 14
		tree := expect.Must(s.Tree(ctx, c.row()))
		expect.Same(t, tree.Versions(5), []int64{6, 11})
		for head, want := range map[int64]string{10: "re second", 14: "re edited"} {
			turns := thread.NewTranscript(expect.Must(s.Path(ctx, c.row(), head))).Turns
			expect.Same(t, []any{len(turns), turns[1].Answer()}, []any{2, want})
		}
		expect.Same(t, expect.Must(s.Todos(ctx, c.Key, tree.Path(10))), []thread.Todo{})
		expect.Same(t, expect.Must(s.Todos(ctx, c.Key, tree.Path(14))), []thread.Todo{{Content: "plan"}})
		expect.Same(t, expect.Must(s.Todos(ctx, c.Key, tree.Path(2))), nil)
	})
}

func TestTailShowsTheEndOfTheWholeTranscript(t *testing.T) {
	everywhere(t, func(t *testing.T, s *Store) {
		random := rand.New(rand.NewPCG(1, 2))
		c, ends := newChat(s, "ann", "a"), []int64{0}
		for i := range 20 {
			var more []thread.Body
			for range random.IntN(30) {
				more = append(more, []thread.Body{reply("more"), &thread.Notice{Text: "note"}, &thread.Said{Text: "also", Queued: true}}[random.IntN(3)])
			}
			c.turn(ends[max(0, len(ends)-1-random.IntN(5)/3)], fmt.Sprint(i), more...)
			ends = append(ends, c.Seq)

			turns := 1 + random.IntN(6)
			whole := thread.NewTranscript(expect.Must(s.Path(ctx, c.Thread, c.Seq))).Turns
			tail := thread.NewTranscript(expect.Must(s.Tail(ctx, c.Key, expect.Must(s.Tree(ctx, c.Thread)).Path(c.Seq), turns))).Turns
			expect.Same(t, tail, whole[len(whole)-len(tail):])
			opening := func(list []*thread.Turn) int {
				return len(slices.DeleteFunc(list, func(turn *thread.Turn) bool { return turn.Said.Queued }))
			}
			expect.Same(t, opening(tail), min(turns, opening(whole)))
		}
	})
}
