package mcp

// Before 2026-07-28 a server asks its question as a request of its own, while
// the call stays open. Such a call outlives the run that made it.

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"
	protocol "github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"
)

// openCall is a request that a server is working on.
type openCall struct {
	ctx    context.Context
	cancel context.CancelFunc
	asks   chan asked
	done   chan struct{}

	// These are set before done closes.
	result    json.RawMessage
	err       error
	abandoned bool

	hasAsked atomic.Bool // which proves that it arrived
	parked   bool        // guarded by pool.mu
}

type openCallKey struct{}

// asked is a question whose server waits for the answer.
type asked struct {
	question
	answer chan protocol.ElicitationResult
}

type parkedCall struct {
	call   *openCall
	asked  asked
	expiry *time.Timer
}

// begin sends a call. It locks for itself.
func (s *server) begin(params protocol.CallToolParams) *openCall {
	call := &openCall{asks: make(chan asked), done: make(chan struct{})}
	call.ctx, call.cancel = context.WithCancel(context.WithValue(context.Background(), openCallKey{}, call))
	s.pool.mu.Lock()
	defer s.pool.mu.Unlock()
	s.open[call] = true
	go func() {
		call.result, call.err = s.call(call, params)
		call.abandoned = call.ctx.Err() != nil
		close(call.done)
		if call.cancel(); call.abandoned {
			time.Sleep(s.pool.doubt) // a question of its may be on the way, and is nobody else's
		}
		s.pool.mu.Lock()
		defer s.pool.mu.Unlock()
		delete(s.open, call)
	}()
	return call
}

// park keeps a call for its answer, and returns a name that no other process gives.
func (p *Pool) park(call *openCall, q asked) (name string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	name, call.parked = rand.Text(), true
	p.parked[name] = &parkedCall{call, q, time.AfterFunc(p.heldFor, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.parked[name] != nil {
			delete(p.parked, name)
			call.cancel()
		}
	})}
	return name
}

// unpark returns a parked call once, or nil.
func (p *Pool) unpark(name string) *parkedCall {
	p.mu.Lock()
	defer p.mu.Unlock()
	parked := p.parked[name]
	if parked != nil {
		delete(p.parked, name)
		parked.expiry.Stop()
		parked.call.parked = false
	}
	return parked
}

// elicit answers a server's request with a person's words.
func (s *session) elicit(ctx context.Context, request transport.JSONRPCRequest) *transport.JSONRPCResponse {
	params, _ := json.Marshal(request.Params) // it was JSON a moment ago
	q, err := questionOf(request.Method, gjson.ParseBytes(params))
	if err != nil {
		return transport.NewJSONRPCErrorResponse(request.ID, protocol.INVALID_PARAMS, err.Error(), nil)
	}
	call, err := s.server.asker(ctx)
	if err != nil {
		return transport.NewJSONRPCErrorResponse(request.ID, protocol.INTERNAL_ERROR, err.Error(), nil)
	}
	result, _ := json.Marshal(call.ask(q)) // its content is JSON already
	return transport.NewJSONRPCResultResponse(request.ID, result)
}

func (c *openCall) ask(q question) (result protocol.ElicitationResult) {
	c.hasAsked.Store(true)
	answer := make(chan protocol.ElicitationResult, 1)
	result.Action = protocol.ElicitationResponseActionCancel
	select {
	case c.asks <- asked{q, answer}:
	case <-c.ctx.Done():
	}
	select {
	case result = <-answer:
	case <-c.ctx.Done():
	}
	return result
}

var errUnclaimed = errors.New("deepagent cannot tell which call this question belongs to; make the call again, on its own")

// asker finds the call that a question belongs to. Only a request on a call's
// own HTTP stream says so. All chats share the session, so a guess could show
// one user's question to another: instead the other calls get a moment to end.
// It locks for itself.
func (s *server) asker(ctx context.Context) (*openCall, error) {
	if call, ok := ctx.Value(openCallKey{}).(*openCall); ok {
		return call, nil
	}
	suspects := s.suspects()
	for deadline := time.Now().Add(s.pool.doubt); ; time.Sleep(10 * time.Millisecond) {
		if suspects = slices.DeleteFunc(suspects, (*openCall).over); len(suspects) == 1 {
			return suspects[0], nil
		}
		if len(suspects) == 0 || time.Now().After(deadline) {
			return nil, errUnclaimed
		}
	}
}

// suspects are the calls at work, or if there is none, those that wait for an answer.
func (s *server) suspects() []*openCall {
	s.pool.mu.Lock()
	defer s.pool.mu.Unlock()
	all := slices.DeleteFunc(slices.Collect(maps.Keys(s.open)), (*openCall).over)
	if working := slices.DeleteFunc(slices.Clone(all), func(call *openCall) bool { return call.parked }); len(working) > 0 {
		return working
	}
	return all
}

// over reports whether the server is done with the call.
func (c *openCall) over() bool {
	select {
	case <-c.done:
		return !c.abandoned
	default:
		return false
	}
}
