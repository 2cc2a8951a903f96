package mcp

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coder/websocket"
	protocol "github.com/mark3labs/mcp-go/mcp"
	peer "github.com/mark3labs/mcp-go/server"

	"deepagent/internal/config"
	"deepagent/internal/testkit/expect"
	"deepagent/internal/thread"
	"deepagent/internal/tool"
)

// TestMain lets the test binary play a stdio server, a host of one, or the conformance tool's client.
func TestMain(m *testing.M) {
	switch os.Getenv("MCP_TEST_ROLE") {
	case "server":
		fmt.Println("A banner that is not JSON")
		fmt.Fprint(os.Stderr, strings.Repeat("noise\n", 50_000))
		_ = peer.ServeStdio(newPeer(nil))
	case "client":
		if err := playClient(os.Args[len(os.Args)-1]); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
	case "host":
		pool := NewPool(".", nil)
		pool.Configure(map[string]config.MCPServer{"s": {Transport: "stdio", Command: os.Args[1], Args: os.Args[2:]}}, nil)
		pool.Tools(context.Background(), []string{"s"})
		fmt.Println("ready")
		_, _ = io.Copy(io.Discard, os.Stdin)
	default:
		os.Exit(m.Run())
	}
}

// newPeer is a real server. Its "hang" tool reports on events.
func newPeer(events chan string) *peer.MCPServer {
	s := peer.NewMCPServer("peer", "1", peer.WithToolCapabilities(true), peer.WithPaginationLimit(3))
	add := func(name string, run func(context.Context, protocol.CallToolRequest) string, options ...protocol.ToolOption) {
		s.AddTool(protocol.NewTool(name, options...), func(ctx context.Context, request protocol.CallToolRequest) (*protocol.CallToolResult, error) {
			return protocol.NewToolResultText(run(ctx, request)), nil
		})
	}
	echo := func(_ context.Context, request protocol.CallToolRequest) string {
		text, _ := json.Marshal(request.GetArguments())
		return string(text)
	}
	var count atomic.Int64
	add("echo", echo, protocol.WithReadOnlyHintAnnotation(true), protocol.WithNumber("n"))
	add("count", func(context.Context, protocol.CallToolRequest) string { return fmt.Sprint(count.Add(1)) })
	add("env", func(context.Context, protocol.CallToolRequest) string { return strings.Join(os.Environ(), "\n") })
	add("pid", func(context.Context, protocol.CallToolRequest) string { return fmt.Sprint(os.Getpid()) })
	add("grow", func(context.Context, protocol.CallToolRequest) string { add("grown", echo); return "ok" })
	add("crash", func(context.Context, protocol.CallToolRequest) string {
		fmt.Fprintln(os.Stderr, "TypeError: boom\n    at stack")
		os.Exit(3)
		return ""
	})
	add("hang", func(ctx context.Context, _ protocol.CallToolRequest) string {
		events <- "started"
		<-ctx.Done()
		events <- "stopped"
		return ""
	})
	addAskers(s, events)
	return s
}

func stdioPeer() config.MCPServer {
	self, _ := os.Executable()
	return config.MCPServer{Transport: "stdio", Command: self, Env: map[string]string{"MCP_TEST_ROLE": "server"}, Prefix: true}
}

// remoteKinds are the ways to serve a peer over the network. "modern" speaks
// only the protocol without a handshake.
var remoteKinds = []string{"http", "modern", "sse", "websocket"}

func handlerOf(kind string, s *peer.MCPServer) http.Handler {
	switch kind {
	case "sse":
		return peer.NewSSEServer(s, peer.WithUseFullURLForMessageEndpoint(false))
	case "websocket":
		return socketHandler(s)
	}
	streamable := peer.NewStreamableHTTPServer(s, peer.WithStateful(true))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if kind == "modern" && r.Header.Get("Mcp-Method") == "" {
			http.Error(w, "unsupported protocol version", http.StatusBadRequest)
			return
		}
		streamable.ServeHTTP(w, r)
	})
}

func socketHandler(s *peer.MCPServer) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{Subprotocols: []string{"mcp"}})
		if err != nil || conn.Subprotocol() != "mcp" {
			return
		}
		defer conn.CloseNow() //nolint:errcheck
		conn.SetReadLimit(-1)
		session := &socketSession{notices: make(chan protocol.JSONRPCNotification, 10)}
		ctx, cancel := context.WithCancel(s.WithContext(r.Context(), session))
		defer cancel()
		_ = s.RegisterSession(ctx, session)
		send := func(message any) {
			text, _ := json.MarshalIndent(message, "", " ")
			_ = conn.Write(ctx, websocket.MessageText, text)
		}
		go func() {
			for notice := range session.notices {
				send(notice)
			}
		}()
		for {
			kind, message, err := conn.Read(ctx)
			if err != nil || kind != websocket.MessageText {
				return
			}
			go func() {
				if reply := s.HandleMessage(ctx, message); reply != nil {
					send(reply)
				}
			}()
		}
	}
}

type socketSession struct {
	notices chan protocol.JSONRPCNotification
}

func (s *socketSession) Initialize()       {}
func (s *socketSession) Initialized() bool { return true }
func (s *socketSession) SessionID() string { return fmt.Sprintf("%p", s) }
func (s *socketSession) NotificationChannel() chan<- protocol.JSONRPCNotification {
	return s.notices
}

// serve puts a handler behind a check of the configured header.
func serve(t testing.TB, kind string, handler http.Handler) config.MCPServer {
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Key") != "open" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(web.Close)
	settings := config.MCPServer{Transport: kind, URL: web.URL + "/sse", Headers: map[string]string{"X-Key": "open"}, Prefix: true}
	switch kind {
	case "modern":
		settings.Transport = "http"
	case "websocket":
		settings.URL = "ws" + strings.TrimPrefix(web.URL, "http")
	}
	return settings
}

func peerOf(t testing.TB, kind string, events chan string) config.MCPServer {
	if kind == "stdio" {
		return stdioPeer()
	}
	return serve(t, kind, handlerOf(kind, newPeer(events)))
}

// poolOf has one server, named "s".
func poolOf(t testing.TB, settings config.MCPServer) *Pool {
	if settings.Dir == "" {
		settings.Dir = t.TempDir()
	}
	pool := NewPool(settings.Dir, []string{"read_file"})
	pool.patience = time.Minute // the machine may be busy
	t.Cleanup(pool.Close)
	pool.Configure(map[string]config.MCPServer{"s": settings}, nil)
	return pool
}

func lookup(t testing.TB, pool *Pool, name string) tool.Tool {
	t.Helper()
	found, err := pool.Lookup(t.Context(), "s", name)
	expect.NoError(t, err)
	return found
}

func run(ctx context.Context, called tool.Tool, args string) (thread.Result, error) {
	action, err := called.Plan(ctx, &tool.Env{}, json.RawMessage(args))
	if err != nil {
		return thread.Result{}, err
	}
	return action.Run(ctx)
}

func call(t testing.TB, pool *Pool, name, args string) thread.Result {
	t.Helper()
	result, err := run(t.Context(), lookup(t, pool, name), args)
	expect.NoError(t, err)
	return result
}

func names(tools []tool.Tool) (all []string) {
	for _, t := range tools {
		all = append(all, t.Name)
	}
	return all
}

func firstLine(in io.Reader) string {
	line, _ := bufio.NewReader(in).ReadString('\n')
	return strings.TrimSpace(line)
}

func mentions(t testing.TB, text any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(fmt.Sprint(text), part) {
			t.Errorf("%q is missing from: %v", part, text)
		}
	}
}
