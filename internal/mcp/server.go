package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	protocol "github.com/mark3labs/mcp-go/mcp"

	"deepagent/internal/child"
	"deepagent/internal/config"
)

const (
	healthyAfter  = 30 * time.Second // a session that lasted this long clears earlier failures
	mostRestarts  = 3                // in a row, unasked; after that only use restarts a server
	longestPause  = time.Minute      // between attempts
	retryPatience = time.Second      // a turn's wait for a server that failed to connect last time
)

// server supervises one configured server through any number of sessions.
type server struct {
	pool     *Pool
	settings config.MCPServer
	ctx      context.Context
	cancel   context.CancelCauseFunc
	stderr   child.Tail

	// These are guarded by pool.mu, which the caller of every method must hold
	// unless the method says otherwise.
	prefixed    bool
	holders     int      // the config, and each turn that has its tools
	session     *session // connecting or ready, else nil
	lastGone    <-chan struct{}
	lastError   error
	failures    int  // sessions in a row that failed or were short-lived
	unreachable bool // the last session never became ready
	retryAt     time.Time
	open        map[*openCall]bool
}

func newServer(pool *Pool, settings config.MCPServer) *server {
	s := &server{pool: pool, settings: settings, open: map[*openCall]bool{}}
	s.ctx, s.cancel = context.WithCancelCause(pool.ctx)
	if settings.Off != "" {
		s.cancel(errors.New(settings.Off))
	}
	return s
}

func (s *server) release() {
	if s.holders--; s.holders == 0 {
		s.cancel(errors.New("its settings have changed"))
	}
}

// start returns the session, and begins one if there is none. It returns nil
// for a server that is off, or that failed just now unless the need is urgent.
func (s *server) start(urgent bool) *session {
	if s.ctx.Err() != nil {
		return nil
	}
	if s.session == nil && (urgent || !time.Now().Before(s.retryAt)) {
		patience := s.pool.patience
		if s.unreachable {
			patience = min(patience, retryPatience)
		}
		session, previous := newSession(s, patience), s.lastGone
		s.session, s.lastGone = session, session.gone
		s.pool.sessions.Go(func() { session.run(previous) })
	}
	return s.session
}

// lose takes a session out of use, and plans the next. It locks for itself.
func (s *server) lose(session *session, cause error) {
	s.pool.mu.Lock()
	defer s.pool.mu.Unlock()
	if s.session != session {
		return
	}
	s.session, s.lastError, s.unreachable = nil, cause, session.catalog.Load() == nil
	if !s.unreachable && time.Since(session.began) > healthyAfter {
		s.failures = 0
	}
	var pause time.Duration
	if s.failures++; s.unreachable || s.failures > 1 {
		pause = min(time.Second<<min(s.failures-1, 10)/2, longestPause)
	}
	s.retryAt = time.Now().Add(pause)
	if !s.unreachable && s.failures <= mostRestarts {
		time.AfterFunc(pause, func() {
			s.pool.mu.Lock()
			defer s.pool.mu.Unlock()
			s.start(false)
		})
	}
}

func unavailable(name string, cause error) error {
	return fmt.Errorf("The MCP server %q is unavailable: %w.", name, cause)
}

// call runs a tool, on a new session if need be. It sends the call a second
// time only when the first certainly did not arrive. It locks for itself.
func (s *server) call(open *openCall, params protocol.CallToolParams) (json.RawMessage, error) {
	ctx := open.ctx
	for first := true; ; first = false {
		session, err := s.readySession(ctx)
		if err != nil {
			return nil, err
		}
		result, sent, err := session.call(ctx, params)
		switch {
		case err == nil:
			return result, nil
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case sent.answered.Load():
			return nil, fmt.Errorf("The MCP server %q refused the call: %w", s.settings.Name, err)
		case sent.arrived.Load() || open.hasAsked.Load():
			return nil, fmt.Errorf("The MCP server %q gave no result: %w. The call may or may not have taken effect.", s.settings.Name, session.explain(err))
		}
		if session.expire(err); !first {
			return nil, unavailable(s.settings.Name, session.explain(err))
		}
	}
}

// readySession locks for itself.
func (s *server) readySession(ctx context.Context) (*session, error) {
	s.pool.mu.Lock()
	session := s.start(true)
	s.pool.mu.Unlock()
	if session == nil {
		return nil, unavailable(s.settings.Name, context.Cause(s.ctx))
	}
	select {
	case <-session.ready:
		return session, nil
	case <-session.ctx.Done():
		return nil, unavailable(s.settings.Name, context.Cause(session.ctx))
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}
