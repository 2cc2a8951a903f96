package mcp

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"net"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"
	protocol "github.com/mark3labs/mcp-go/mcp"
)

var errExpired = errors.New("its session expired")

func (s *session) dialHTTP() (transport.Interface, func(), error) {
	web := s.httpClient()
	link, err := transport.NewStreamableHTTP(s.server.settings.URL, transport.WithHTTPBasicClient(web), transport.WithHTTPLogger(quiet()),
		transport.WithContinuousListening(),                                 //nolint:staticcheck // the older protocol has no other way to send notices
		transport.WithContinuousListeningBackoff(time.Second, longestPause)) //nolint:staticcheck // likewise
	return &patient{StreamableHTTP: link, session: s, web: web}, func() { link.Close(); web.CloseIdleConnections() }, err
}

// patient posts the answers to a server's questions itself, because the transport
// drops a response that took over 30 s.
type patient struct {
	*transport.StreamableHTTP
	session *session
	web     *http.Client
	version atomic.Value
}

func (p *patient) SetProtocolVersion(version string) {
	p.version.Store(version)
	p.StreamableHTTP.SetProtocolVersion(version)
}

func (p *patient) SetRequestHandler(handler transport.RequestHandler) {
	p.StreamableHTTP.SetRequestHandler(func(ctx context.Context, request transport.JSONRPCRequest) (*transport.JSONRPCResponse, error) {
		response, err := handler(ctx, request)
		if err != nil || request.Method != string(protocol.MethodElicitationCreate) {
			return response, err
		}
		if err := p.post(response); err != nil {
			slog.Warn("an MCP server did not take an answer", "server", p.session.server.settings.Name, "error", p.session.explain(err))
		}
		return nil, nil
	})
}

func (p *patient) post(response *transport.JSONRPCResponse) error {
	ctx, cancel := context.WithTimeout(p.session.ctx, answerLimit)
	defer cancel()
	body, _ := json.Marshal(response) // its parts are JSON already
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, p.session.server.settings.URL, bytes.NewReader(body))
	if err != nil {
		return err
	}
	version, _ := p.version.Load().(string)
	for name, value := range map[string]string{
		"Content-Type": "application/json", "Accept": "application/json, text/event-stream",
		transport.HeaderKeySessionID: p.GetSessionId(), transport.HeaderKeyProtocolVersion: version,
	} {
		if value != "" {
			request.Header.Set(name, value)
		}
	}
	receipt, err := p.web.Do(request)
	if err != nil {
		return err
	}
	defer receipt.Body.Close()
	if receipt.StatusCode/100 != 2 {
		return fmt.Errorf("it answered HTTP %d", receipt.StatusCode)
	}
	return nil
}

func (s *session) dialSSE() (transport.Interface, func(), error) {
	web := s.httpClient()
	link, err := transport.NewSSE(s.server.settings.URL, transport.WithHTTPClient(web), transport.WithSSELogger(quiet()),
		transport.WithResponseTimeout(math.MaxInt64)) // each call's context sets its limit
	if err != nil {
		return nil, nil, err
	}
	link.SetConnectionLostHandler(func(err error) { s.end(s.explain(err)) })
	return link, func() { link.Close(); web.CloseIdleConnections() }, nil
}

func (s *session) httpClient() *http.Client {
	pool := http.DefaultTransport.(*http.Transport).Clone()
	pool.MaxIdleConnsPerHost = 8 // calls run side by side
	settings := s.server.settings
	return &http.Client{Transport: &courier{pool, settings.Headers, settings.Transport == "http"}}
}

// courier adds the configured headers to each request, and notes in the
// request's exchange whether the server may have acted on it.
type courier struct {
	*http.Transport
	headers    map[string]string
	streamable bool
}

func (c *courier) RoundTrip(request *http.Request) (*http.Response, error) {
	if from := request.Response; from != nil && origin(from.Request.URL) != origin(request.URL) {
		return nil, fmt.Errorf("it redirects to %s, which is not given its headers; if you trust that address, put it in url", origin(request.URL))
	}
	ctx := request.Context()
	if request.Method == http.MethodDelete { // a goodbye must not hold up shutting down
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Second)
		defer cancel()
	}
	request = request.Clone(ctx)
	for name, value := range c.headers {
		request.Header.Set(name, value)
	}
	response, err := c.Transport.RoundTrip(request)
	if c.streamable && request.Method != http.MethodPost {
		return response, err // the optional stream of notices, which mcp-go looks after
	}
	if err != nil {
		if failure, ok := errors.AsType[*net.OpError](err); !ok || failure.Op != "dial" {
			exchangeOf(ctx).arrived.Store(true)
		}
		return nil, err
	}
	if err := refusal(request, response); err != nil {
		response.Body.Close()
		return nil, err
	}
	if response.StatusCode/100 != 3 {
		exchangeOf(ctx).arrived.Store(true)
	}
	return response, nil
}

func origin(address *url.URL) string { return address.Scheme + "://" + address.Host }

// refusal recognises the answers which mean that nothing was done, and that a
// new session may help. The protocol says 404, but servers use 400 and 401 too.
func refusal(request *http.Request, response *http.Response) error {
	inSession := request.Header.Get(transport.HeaderKeySessionID) != ""
	switch status := response.StatusCode; {
	case status == http.StatusUnauthorized, status == http.StatusForbidden && !inSession:
		return fmt.Errorf("it answered HTTP %d; check the credentials in its headers", status)
	case status == http.StatusNotFound && inSession:
		return errExpired
	case status == http.StatusNotFound, status == http.StatusMethodNotAllowed:
		return fmt.Errorf("it answered HTTP %d; check its url and transport", status)
	case status == http.StatusBadRequest && inSession:
		body, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10))
		response.Body.Close()
		response.Body = io.NopCloser(bytes.NewReader(body))
		if body = bytes.ToLower(body); bytes.Contains(body, []byte("session")) || bytes.Contains(body, []byte("not initialized")) {
			return errExpired
		}
	}
	return nil
}
