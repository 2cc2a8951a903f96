package api

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"time"

	"deepagent/internal/edge"
	"deepagent/internal/runner"
	"deepagent/internal/store"
	"deepagent/internal/thread"
)

// A client that drops its connection may mean to stop its run. A quick heartbeat
// is how that is noticed while the model is silent.
const heartbeat = 250 * time.Millisecond

// encoder writes a run in one protocol's words.
type encoder interface {
	// Update returns how the run ended, once it has.
	Update([]thread.Update) *thread.RunFinished
	Finish(*thread.RunFinished)
	Begun() bool
}

// runStream follows one run for one client. It is an edge.Source.
type runStream struct {
	*API
	chat     store.Thread
	run      string
	follower *runner.Follower
	encoder  encoder
	out      bytes.Buffer

	stops  bool // the run is stopped if its client leaves
	listed bool // the run has a row
	// ended, if set, is told how the run ended, before the client is.
	ended func(*thread.RunFinished)

	filler   string
	beat     *time.Ticker
	quiet    int // heartbeats since the bell last rang
	finished bool
}

func (a *API) newStream(chat store.Thread, run string, after int64, stops bool) *runStream {
	return &runStream{API: a, chat: chat, run: run, follower: a.Runner.Follow(chat.Key, after), stops: stops, filler: edge.Heartbeat, beat: time.NewTicker(heartbeat)}
}

func (s *runStream) Fill() error {
	select {
	case <-s.Closing.Done(): // the run may have ended just before
	case <-s.beat.C:
		return s.heartbeat()
	case <-s.follower.Bell:
		s.quiet = 0
	}
	updates, err := s.follower.Read(context.WithoutCancel(s.Closing))
	if err != nil {
		slog.Error("cannot follow a run", "thread", s.chat.Key, "error", err)
		return s.fail(runner.Stalled + ".")
	}
	if end := s.encoder.Update(updates); end != nil {
		s.encoder.Finish(end)
		if s.finished = true; s.ended != nil {
			s.ended(end)
		}
		return io.EOF
	}
	if s.Closing.Err() != nil {
		return s.fail("The server is shutting down. The run goes on without this connection.")
	}
	if s.encoder.Begun() && s.follower.Stalled() {
		return s.fail(runner.Stalled + ".")
	}
	return nil
}

func (s *runStream) heartbeat() error {
	if s.quiet++; s.quiet > 1 {
		s.out.WriteString(s.filler)
	}
	if s.listed && !s.encoder.Begun() {
		if run, err := s.Store.Run(s.Closing, s.chat.Key, s.run); errors.Is(err, store.ErrNotFound) || err == nil && !run.Open() && run.First == 0 {
			return s.finish(&thread.RunFinished{Status: thread.Stopped}) // before its turn came
		}
	}
	if s.quiet%8 == 0 {
		if _, err := s.Store.ThreadByKey(s.Closing, s.chat.Key); errors.Is(err, store.ErrNotFound) {
			return s.fail("The thread was deleted.")
		}
	}
	return nil
}

func (s *runStream) fail(message string) error {
	return s.finish(&thread.RunFinished{Status: thread.Failed, Error: message})
}

func (s *runStream) finish(end *thread.RunFinished) error {
	s.encoder.Finish(end)
	s.finished = true
	return io.EOF
}

func (s *runStream) Close() {
	s.beat.Stop()
	s.follower.Close()
	if s.finished || !s.stops {
		return
	}
	if _, err := s.Runner.Post(s.Closing, s.chat, thread.Mail{Body: &thread.Stop{Run: s.run}}); err != nil && s.Closing.Err() == nil && !errors.Is(err, store.ErrNotFound) {
		slog.Warn("cannot stop the run of a client that left", "thread", s.chat.Key, "error", err)
	}
}
