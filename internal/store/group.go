package store

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
)

// group lets writes that wait for SQLite's one writer share a commit, which
// costs more than their statements do. Nobody waits for company.
type group struct {
	turn chan struct{} // held by whoever commits

	mu      sync.Mutex
	waiting []*member
}

type member struct {
	change func(source) error
	err    error
	done   chan struct{}
}

var errUncommitted = errors.New("the write was not made")

// writeInGroup is write for a change that may be made again after a rollback.
func (s *Store) writeInGroup(ctx context.Context, change func(source) error) error {
	change = contained(change)
	if s.postgres != nil { // which shares its flushes by itself
		return s.write(ctx, change)
	}
	me := &member{change: change, err: errUncommitted, done: make(chan struct{})}
	s.group.mu.Lock()
	s.group.waiting = append(s.group.waiting, me)
	s.group.mu.Unlock()
	select {
	case <-me.done:
	case s.group.turn <- struct{}{}:
		s.commitWaiting(ctx)
	}
	return me.err
}

// contained turns a change's panic into its error, since it may run on another
// member's goroutine, or on one that nothing else guards.
func contained(change func(source) error) func(source) error {
	return func(tx source) (err error) {
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("a write panicked: %v\n%s", cause, debug.Stack())
			}
		}()
		return change(tx)
	}
}

func (s *Store) commitWaiting(ctx context.Context) {
	s.group.mu.Lock()
	members := s.group.waiting
	s.group.waiting = nil
	s.group.mu.Unlock()
	defer func() {
		for _, m := range members {
			close(m.done)
		}
		<-s.group.turn
	}()
	s.commit(ctx, members)
}

// commit halves a group that fails, until the change at fault is alone.
func (s *Store) commit(ctx context.Context, members []*member) {
	if len(members) == 0 {
		return
	}
	err := s.write(ctx, func(tx source) error {
		for _, m := range members {
			if err := m.change(tx); err != nil {
				return err
			}
		}
		return nil
	})
	if half := len(members) / 2; err != nil && half > 0 {
		s.commit(ctx, members[:half])
		s.commit(ctx, members[half:])
		return
	}
	for _, m := range members {
		m.err = err
	}
}
