package mcp

import (
	"context"
	"encoding/json"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"
	protocol "github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"
)

// exchange is what became of one request. It travels in the request's context.
type exchange struct {
	arrived  atomic.Bool       // the server may have acted on it
	answered atomic.Bool       // the server replied, if only with an error
	results  []json.RawMessage // a call's result or a listing's pages, as they were sent
}

type exchangeKey struct{}

func (s *session) exchange(ctx context.Context) (context.Context, *exchange) {
	sent := &exchange{}
	// Only HTTP can tell that a request did not arrive.
	sent.arrived.Store(s.server.settings.Transport == "stdio" || s.server.settings.Transport == "websocket")
	return context.WithValue(ctx, exchangeKey{}, sent), sent
}

func exchangeOf(ctx context.Context) *exchange {
	if sent, ok := ctx.Value(exchangeKey{}).(*exchange); ok {
		return sent
	}
	return &exchange{}
}

// wire sits between mcp-go's client and a transport. The client fails a whole
// listing for one odd tool, and a whole result for one odd part, so the wire
// keeps the originals for us and passes on only what the client needs.
type wire struct {
	transport.Interface
	session *session
}

func (w wire) SendRequest(ctx context.Context, request transport.JSONRPCRequest) (*transport.JSONRPCResponse, error) {
	response, err := w.send(ctx, request)
	if ctx.Err() != nil && response == nil && request.Method == string(protocol.MethodToolsCall) {
		go w.withdraw(request.ID)
	}
	sent := exchangeOf(ctx)
	if sent.answered.Store(err == nil); err != nil || response.Error != nil {
		return response, err
	}
	switch protocol.MCPMethod(request.Method) {
	case protocol.MethodToolsList:
		sent.results = append(sent.results, response.Result)
		response.Result, err = readableTools(response.Result)
	case protocol.MethodToolsCall:
		sent.results = append(sent.results, response.Result)
		response.Result = json.RawMessage(`{"content":[]}`)
	}
	return response, err
}

// send returns when ctx ends even if the transport is stuck writing to a
// process that no longer reads.
func (w wire) send(ctx context.Context, request transport.JSONRPCRequest) (*transport.JSONRPCResponse, error) {
	type outcome struct {
		response *transport.JSONRPCResponse
		err      error
	}
	done := make(chan outcome, 1)
	go func() {
		response, err := w.Interface.SendRequest(ctx, request)
		done <- outcome{response, err}
	}()
	select {
	case o := <-done:
		return o.response, o.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// withdraw tells the server to stop work on a call, which the client would
// not do over HTTP.
func (w wire) withdraw(id protocol.RequestId) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	notice := protocol.JSONRPCNotification{JSONRPC: protocol.JSONRPC_VERSION}
	notice.Method, notice.Params.AdditionalFields = string(protocol.MethodNotificationCancelled), map[string]any{"requestId": id}
	_ = w.SendNotification(ctx, notice) // the call is over for us either way
}

// readableTools keeps the cursor, and the tools that the client can use: it
// takes request headers from their schemas.
func readableTools(page json.RawMessage) (json.RawMessage, error) {
	tools := []json.RawMessage{}
	for _, listed := range gjson.GetBytes(page, "tools").Array() {
		var tool protocol.Tool
		if json.Unmarshal([]byte(listed.Raw), &tool) == nil && protocol.ValidateParamHeaderAnnotations(&tool) == nil {
			tools = append(tools, json.RawMessage(listed.Raw))
		}
	}
	return json.Marshal(map[string]any{"tools": tools, "nextCursor": gjson.GetBytes(page, "nextCursor").Str})
}

func (w wire) SetProtocolVersion(version string) {
	if link, ok := w.Interface.(transport.HTTPConnection); ok {
		link.SetProtocolVersion(version)
	}
}

func (w wire) SetRequestHandler(handler transport.RequestHandler) {
	if link, ok := w.Interface.(transport.BidirectionalInterface); ok {
		link.SetRequestHandler(func(ctx context.Context, request transport.JSONRPCRequest) (*transport.JSONRPCResponse, error) {
			if request.Method == string(protocol.MethodElicitationCreate) {
				return w.session.elicit(ctx, request), nil
			}
			return handler(ctx, request)
		})
	}
}
