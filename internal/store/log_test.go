package store

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"deepagent/internal/thread"
)

func TestAppendsAreFencedByTheLease(t *testing.T) {
	everywhere(t, func(t *testing.T, s *Store) {
		old := newChat(s, "ann", "a", "one")
		child := old.child()
		same(t, must(s.Claim(ctx, old.Key)).Lease, nil)
		same(t, must(s.Lapsed(ctx)), nil)

		check(s.Abandon(ctx, old.lease))
		same(t, must(s.Lapsed(ctx)), []string{old.Key})
		next := &chat{old.Thread, s, *must(s.Claim(ctx, old.Key)).Lease}
		fails(t, errorOf(old.write(Batch{}, reply("stale"))), ErrLeaseLost)
		fails(t, errorOf(child.write(Batch{}, reply("stale"))), ErrLeaseLost)
		same(t, must(s.Renew(ctx, []Lease{old.lease, next.lease})), map[Lease]int{next.lease: 0})

		must(next.write(Batch{Waiting: true}, reply("two")))
		next.child().add(reply("a"), reply("b"), reply("c"))
		same(t, []any{next.row().Seq, next.row().Waiting, child.row().Seq}, []any{int64(2), true, int64(3)})
	})
}

func TestMailIsTakenOnce(t *testing.T) {
	everywhere(t, func(t *testing.T, s *Store) {
		c := newChat(s, "ann", "a")
		mail := letter("again")
		mail[0].Run, mail[0].From = "run", new(int64(0))
		receipt := must(s.Deliver(ctx, Delivery{Thread: c.Thread, Mail: slices.Concat(letter("hello"), mail, mail)}))
		same(t, receipt.Accepted, mail)
		same(t, must(s.Inbox(ctx, c.Key)), mail)

		same(t, must(c.write(Batch{Release: true})), 1)
		same(t, c.row().Running, true)
		same(t, must(c.write(Batch{Taken: []string{"said:again"}})), 0)
		if _, err := c.write(Batch{Taken: []string{"said:again"}}, reply("twice")); err == nil {
			t.Fatal("mail was taken twice")
		}
		same(t, must(c.write(Batch{Release: true})), 0)
		same(t, must(s.Deliver(ctx, Delivery{Thread: c.Thread, Mail: mail})).Accepted, nil)
		same(t, []any{c.row().Running, c.row().Seq}, []any{false, int64(0)})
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
					receipt := must(s.Deliver(ctx, Delivery{Thread: Thread{Owner: "ann", ID: "a"}, Mail: letter(fmt.Sprint(sender, "-", i))}))
					for unread := 1; receipt.Lease != nil && unread > 0; {
						batch := Batch{Thread: receipt.Thread.Key, Release: true}
						for _, letter := range must(s.Inbox(ctx, batch.Thread)) {
							batch.Taken = append(batch.Taken, letter.Key)
						}
						unread = must(s.Append(ctx, *receipt.Lease, batch))
						taken.Add(int64(len(batch.Taken)))
					}
				}
			})
		}
		senders.Wait()
		same(t, taken.Load(), 90)
		same(t, must(s.Thread(ctx, "ann", "a")).Running, false)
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
			return &thread.ToolFinished{Result: thread.Result{Todos: append([]thread.Todo{}, list...)}}
		}
		c := newChat(s, "ann", "a")
		c.turn(0, "first", todos(thread.Todo{Content: "plan"})) // 1 to 5
		c.turn(5, "second", todos())                            // 6 to 10
		c.turn(5, "edited")                                     // 11 to 14
		tree := must(s.Tree(ctx, c.row()))
		same(t, tree.Versions(5), []int64{6, 11})
		for head, want := range map[int64]string{10: "re second", 14: "re edited"} {
			turns := thread.NewTranscript(must(s.Path(ctx, c.row(), head))).Turns
			same(t, []any{len(turns), turns[1].Answer()}, []any{2, want})
		}
		same(t, must(s.Todos(ctx, c.Key, tree.Path(10))), []thread.Todo{})
		same(t, must(s.Todos(ctx, c.Key, tree.Path(14))), []thread.Todo{{Content: "plan"}})
		same(t, must(s.Todos(ctx, c.Key, tree.Path(2))), nil)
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
			whole := thread.NewTranscript(must(s.Path(ctx, c.Thread, c.Seq))).Turns
			tail := thread.NewTranscript(must(s.Tail(ctx, c.Key, must(s.Tree(ctx, c.Thread)).Path(c.Seq), turns))).Turns
			same(t, tail, whole[len(whole)-len(tail):])
			opening := func(list []*thread.Turn) int {
				return len(slices.DeleteFunc(list, func(turn *thread.Turn) bool { return turn.Said.Queued }))
			}
			same(t, opening(tail), min(turns, opening(whole)))
		}
	})
}
