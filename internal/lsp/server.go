package lsp

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sourcegraph/jsonrpc2"
)

// server keeps a language's process running while there is use for it.
type server struct {
	language
	dir       string
	life      context.Context
	idleAfter time.Duration

	turn    chan struct{} // held by whoever uses what follows
	session *session
	idle    *time.Timer
}

// use does some work on a server that knows the disk and has the files open.
// It returns when ctx ends, even if the server has stopped reading.
func use[T any](ctx context.Context, s *server, files []string, work func(*session) (T, error)) (none T, _ error) {
	select {
	case s.turn <- struct{}{}:
	case <-ctx.Done():
		return none, s.explain(ctx.Err())
	}
	var result T
	done := make(chan error, 1)
	go func() {
		defer func() { <-s.turn }()
		done <- s.run(ctx, files, func(c *session) (err error) {
			result, err = work(c)
			return err
		})
	}()
	select {
	case err := <-done:
		return result, s.explain(err)
	case <-ctx.Done():
		return none, s.explain(ctx.Err())
	}
}

func (s *server) run(ctx context.Context, files []string, work func(*session) error) (err error) {
	if s.life.Err() != nil {
		return errors.New("has been shut down")
	}
	fresh := s.session == nil
	if fresh {
		if s.session, err = startSession(s.life, s.dir, s.language); err != nil {
			return fmt.Errorf("could not start (%w)", err)
		}
		s.idle = time.AfterFunc(s.idleAfter, s.rest)
	}
	s.idle.Reset(s.idleAfter)
	c := s.session
	if err = c.ready(ctx); err == nil {
		if err = c.sync(ctx, files); err == nil {
			err = work(c)
		}
	}
	if err == nil || !c.broken(err) {
		return err
	}
	err = c.obituary(err)
	s.end()
	if fresh {
		return err
	}
	return s.run(ctx, files, work)
}

// rest stops the process, if there is one.
func (s *server) rest() {
	s.turn <- struct{}{}
	defer func() { <-s.turn }()
	if s.session != nil {
		s.end()
	}
}

func (s *server) end() {
	s.idle.Stop()
	s.session.close()
	s.session = nil
}

func (s *server) explain(err error) error {
	if refusal, ok := errors.AsType[*jsonrpc2.Error](err); ok {
		err = fmt.Errorf("answered: %s", refusal.Message)
	}
	switch {
	case err == nil, errors.Is(err, context.Canceled):
		return err
	case errors.Is(err, context.DeadlineExceeded):
		err = ErrBusy
	}
	return fmt.Errorf("The language server %s %w.", s.name, err)
}
