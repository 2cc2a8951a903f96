package store

import (
	"fmt"
	"sync"
	"testing"

	"deepagent/internal/testkit/expect"
)

func TestAWriteThatFailsTakesNoOtherOfItsGroupWithIt(t *testing.T) {
	s := open(t, address(t, "sqlite"))
	chats := make([]*chat, 20)
	for i := range chats {
		chats[i] = newChat(s, "ann", fmt.Sprint(i))
	}
	s.group.turn <- struct{}{} // so that they all wait, and share a commit
	var writers sync.WaitGroup
	for i, c := range chats {
		writers.Go(func() {
			batch, want := Batch{}, int64(1)
			if i%7 == 3 {
				batch.Taken, want = []string{"no such mail"}, 0 // fails after the thread's row has changed
			}
			_, err := c.write(batch, reply("one"))
			expect.Same(t, []any{err == nil, c.row().Seq}, []any{want == 1, want})
		})
	}
	expect.Eventually(t, "the writers", func() bool {
		s.group.mu.Lock()
		defer s.group.mu.Unlock()
		return len(s.group.waiting) == len(chats)
	})
	<-s.group.turn
	writers.Wait()
}
