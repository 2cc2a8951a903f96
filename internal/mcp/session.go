package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	protocol "github.com/mark3labs/mcp-go/mcp"
)

// answerLimit bounds a handshake or a listing. A first npx or uvx start
// downloads the server, so it is far longer than any turn waits.
const answerLimit = 3 * time.Minute

// session is one connection to a server, from dialling to hanging up.
type session struct {
	server    *server
	began     time.Time
	waitUntil time.Time

	ctx    context.Context // its cause says why the session ended
	cancel context.CancelCauseFunc
	ready  chan struct{} // closed once calls can be made
	gone   chan struct{} // closed once nothing of it is left
	stale  chan struct{} // the server's tools have changed

	client  *client.Client
	catalog atomic.Pointer[catalog]
	calls   sync.RWMutex // read-locked by each call in progress
}

func newSession(s *server, patience time.Duration) *session {
	session := &session{
		server: s, began: time.Now(), waitUntil: time.Now().Add(patience),
		ready: make(chan struct{}), gone: make(chan struct{}), stale: make(chan struct{}, 1),
	}
	session.ctx, session.cancel = context.WithCancelCause(s.ctx)
	return session
}

func (s *session) run(previous <-chan struct{}) {
	defer close(s.gone)
	if previous != nil && s.server.settings.Transport == "stdio" {
		<-previous // the old process may hold a lock or a port
	}
	timeout := time.AfterFunc(answerLimit, func() { s.end(fmt.Errorf("it did not answer within %.0f minutes", answerLimit.Minutes())) })
	hangUp, err := s.connect()
	timeout.Stop()
	defer hangUp()
	if err != nil {
		s.end(s.explain(err))
		return
	}
	close(s.ready)
	for {
		select {
		case <-s.ctx.Done():
			return
		case <-s.stale:
			// A passing failure leaves the old list, which is better than none.
			if sent, err := s.list(); err != nil && !sent.arrived.Load() {
				s.expire(err)
			}
		}
	}
}

func (s *session) connect() (hangUp func(), err error) {
	link, hangUp, err := s.dial()
	if err != nil {
		return func() {}, err
	}
	if err := s.handshake(link); err != nil {
		return hangUp, err
	}
	if _, err = s.list(); err == nil && len(s.stale) > 0 { // some servers add tools as soon as they know the client
		<-s.stale
		_, err = s.list()
	}
	return hangUp, err
}

// handshake tries the older protocol first, unless the settings say otherwise.
// Nearly every server speaks it, and some ignore or die of the newer one's
// opening request.
func (s *session) handshake(link transport.Interface) error {
	sent, err := s.open(link, cmp.Or(s.server.settings.Protocol, protocol.LATEST_LEGACY_PROTOCOL_VERSION))
	if err != nil && s.server.settings.Protocol == "" && (sent.answered.Load() || errors.Is(err, transport.ErrLegacySSEServer)) {
		_, err = s.open(link, protocol.LATEST_PROTOCOL_VERSION)
	}
	if err != nil {
		return err
	}
	if tools := s.client.GetServerCapabilities().Tools; tools != nil && tools.ListChanged && s.isModern() {
		go s.listen()
	}
	return nil
}

func (s *session) open(link transport.Interface, version string) (*exchange, error) {
	var hello protocol.InitializeRequest
	hello.Params.ClientInfo = protocol.Implementation{Name: "deepagent", Version: "1"}
	// The SSE transport drops a server's requests, which would leave it waiting.
	if s.server.settings.Transport != "sse" || protocol.IsModernProtocol(version) {
		hello.Params.Capabilities.Elicitation = &protocol.ElicitationCapability{}
	}
	s.client = client.NewClient(wire{link, s}, client.WithProtocolVersion(version))
	s.client.OnNotification(s.notified)
	ctx, sent := s.exchange(s.ctx)
	if err := s.client.Start(s.ctx); err != nil {
		return sent, err
	}
	_, err := s.client.Initialize(ctx, hello)
	return sent, err
}

func (s *session) isModern() bool { return protocol.IsModernProtocol(s.client.ProtocolVersion()) }

// listen asks for change notices, which the newer protocol sends only on request.
func (s *session) listen() {
	for pause := time.Second; ; pause = min(2*pause, longestPause) {
		_ = s.client.Listen(s.ctx, protocol.SubscriptionFilter{ToolsListChanged: true}) // it ends when the stream breaks
		select {
		case <-s.ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}

func (s *session) notified(notice protocol.JSONRPCNotification) {
	// The list may also have changed while nobody was subscribed.
	if notice.Method == protocol.MethodNotificationToolsListChanged || notice.Method == protocol.MethodNotificationSubscriptionsAcknowledged {
		select {
		case s.stale <- struct{}{}:
		default:
		}
	}
}

func (s *session) list() (*exchange, error) {
	ctx, cancel := context.WithTimeout(s.ctx, answerLimit)
	defer cancel()
	ctx, sent := s.exchange(ctx)
	// A server of only prompts or resources need not know the method.
	if _, err := s.client.ListTools(ctx, protocol.ListToolsRequest{}); err != nil && !errors.Is(err, protocol.ErrMethodNotFound) {
		return sent, err
	}
	s.catalog.Store(newCatalog(sent.results, s.isModern() && s.server.settings.Transport == "http"))
	return sent, nil
}

func (s *session) call(ctx context.Context, params protocol.CallToolParams) (json.RawMessage, *exchange, error) {
	s.calls.RLock()
	defer s.calls.RUnlock()
	ctx, sent := s.exchange(ctx)
	if s.ctx.Err() != nil {
		return nil, &exchange{}, context.Cause(s.ctx)
	}
	if _, err := s.client.CallTool(ctx, protocol.CallToolRequest{Params: params}); err != nil {
		return nil, sent, err
	}
	return sent.results[0], sent, nil
}

// end closes the session at once. The first cause is the one that is kept.
func (s *session) end(cause error) {
	s.server.lose(s, cause)
	s.cancel(cause)
}

// expire closes the session once its calls are back. Cutting them off would
// hide that the server refused them too, and that they are safe to send again.
func (s *session) expire(err error) {
	cause := s.explain(err)
	s.server.lose(s, cause)
	go func() {
		s.calls.Lock()
		defer s.calls.Unlock()
		s.cancel(cause)
	}()
}

func (s *session) awaitUntil(ctx context.Context, deadline time.Time) {
	if s.isReady() {
		return
	}
	select {
	case <-s.ready:
	case <-s.ctx.Done():
	case <-ctx.Done():
	case <-time.After(time.Until(deadline)):
	}
}

func (s *session) isReady() bool {
	select {
	case <-s.ready:
		return true
	default:
		return false
	}
}
