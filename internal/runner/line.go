package runner

import (
	"context"
	"crypto/rand"
	"log/slog"
	"slices"
	"sync"
	"time"

	"deepagent/internal/store"
)

const lineTopic = "line"

// line is this process's part of the queue for the model. The queue itself is in
// the database, so that its limit holds for all servers together.
type line struct {
	start sync.Once

	mu      sync.Mutex
	limit   int
	waiters []*waiter // oldest first, the admitted included
	done    []string
}

type waiter struct {
	store.Ticket
	place int
	bell  chan struct{}
}

// queue is agent.Log's Queue.
func (r *Runner) queue(ctx context.Context, owner string, limit int, show func(place int)) (leave func(), err error) {
	r.line.start.Do(func() { r.working.Go(r.moveLine) })
	w := &waiter{ID: rand.Text(), Owner: owner, bell: make(chan struct{}, 1)}
	r.line.join(w, limit)
	r.hub.ring(lineTopic)
	leave = func() {
		r.line.leave(w)
		r.hub.ring(lineTopic)
	}
	defer r.metrics.queued.UpdateDuration(time.Now())
	for {
		select {
		case <-ctx.Done():
			leave()
			return nil, ctx.Err()
		case <-w.bell:
		}
		place := r.line.placeOf(w)
		if place == 0 {
			return leave, nil
		}
		show(place)
	}
}

// moveLine keeps the queue moving, and this process's tickets alive.
func (r *Runner) moveLine() {
	bell, stop := r.hub.listen(lineTopic)
	defer stop()
	for ticker := time.Tick(tick); ; {
		if mine := r.line.take(); mine.Mine != nil || mine.Done != nil {
			// After a failure, the tickets that are done expire by themselves.
			queue, moved, err := r.store.MoveLine(context.WithoutCancel(r.ctx), mine)
			if err != nil {
				slog.Warn("cannot move the queue for the model", "error", err)
			} else if r.line.tell(queue); moved {
				r.relay.send(lineTopic)
			}
		}
		select {
		case <-r.ctx.Done():
			return
		case <-bell:
		case <-ticker:
		}
	}
}

func (l *line) join(w *waiter, limit int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.limit, l.waiters = limit, append(l.waiters, w)
}

func (l *line) leave(w *waiter) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.waiters, l.done = slices.DeleteFunc(l.waiters, func(other *waiter) bool { return other == w }), append(l.done, w.ID)
}

func (l *line) placeOf(w *waiter) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return w.place
}

func (l *line) take() store.Line {
	l.mu.Lock()
	defer l.mu.Unlock()
	mine := store.Line{Done: l.done, Limit: l.limit}
	for _, w := range l.waiters {
		mine.Mine = append(mine.Mine, w.Ticket)
	}
	l.done = nil
	return mine
}

// tell gives each waiter its place, which is zero once it is admitted.
func (l *line) tell(queue []store.Ticket) {
	places, waiting := make(map[string]int, len(queue)), 0
	for _, ticket := range queue {
		if !ticket.Admitted {
			waiting++
		}
		places[ticket.ID] = waiting
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, w := range l.waiters {
		if place, known := places[w.ID]; known && !w.Admitted && (place == 0 || place != w.place) {
			w.place, w.Admitted = place, place == 0
			signal(w.bell)
		}
	}
}

func (l *line) waiting() (count int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, w := range l.waiters {
		if !w.Admitted {
			count++
		}
	}
	return count
}
