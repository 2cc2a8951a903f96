package mcp

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"deepagent/internal/config"
	"deepagent/internal/testkit/expect"
)

func TestEveryTransport(t *testing.T) {
	for _, kind := range append(remoteKinds, "stdio") {
		t.Run(kind, func(t *testing.T) {
			pool := poolOf(t, peerOf(t, kind, nil))
			expect.Same(t, pool.Status()[0].State, Idle)
			tools, notices := pool.Tools(t.Context(), []string{"s"})
			expect.Same(t, notices, nil)
			expect.Same(t, names(tools), []string{"s_ask", "s_count", "s_crash", "s_echo", "s_env", "s_grow", "s_hang", "s_pid", "s_state", "s_wait"})
			expect.Same(t, call(t, pool, "s_echo", `{"n": "2", "text": "é\n"}`).Text, `{"n":2,"text":"é\n"}`)
			large := `{"text":"` + strings.Repeat("x", 200_000) + `"}`
			expect.Same(t, call(t, pool, "echo", large).Text == large, true)
			expect.Eventually(t, "the new tool", func() bool {
				call(t, pool, "grow", "{}") // again, in case the stream of notices was not yet open
				_, err := pool.Lookup(t.Context(), "", "s_grown")
				return err == nil
			})
			_, err := pool.Lookup(t.Context(), "s", "s_ecko")
			mentions(t, err, `Did you mean "s_echo"?`)
		})
	}
}

func TestStoppingACallStopsTheServersWork(t *testing.T) {
	for _, kind := range remoteKinds {
		t.Run(kind, func(t *testing.T) {
			events := make(chan string, 2)
			pool := poolOf(t, peerOf(t, kind, events))
			ctx, stop := context.WithCancel(t.Context())
			go func() { <-events; stop() }()
			_, err := run(ctx, lookup(t, pool, "hang"), "{}")
			expect.Same(t, errors.Is(err, context.Canceled), true)
			expect.Same(t, <-events, "stopped")
			expect.Same(t, call(t, pool, "count", "{}").Text, "1")
		})
	}
}

func TestCrashedServerComesBack(t *testing.T) {
	pool := poolOf(t, stdioPeer())
	count := lookup(t, pool, "count")
	expect.Same(t, call(t, pool, "count", "{}").Text, "1")
	_, err := run(t.Context(), lookup(t, pool, "crash"), "{}")
	mentions(t, err, "exit status 3", "TypeError: boom", "may or may not")
	expect.Eventually(t, "a restart", func() bool { return pool.Status()[0].State == Ready })
	result, err := run(t.Context(), count, "{}")
	expect.NoError(t, err)
	expect.Same(t, result.Text, "1")
	status := pool.Status()[0]
	mentions(t, status.Error, "exit status 3")
	expect.Same(t, len(status.Stderr) > 4000 && len(status.Stderr) <= 4096, true)

	pool.Reconnect("s")
	expect.Same(t, call(t, pool, "count", "{}").Text, "1")
}

func TestExpiredSessionIsRenewedAndEachCallRunsOnce(t *testing.T) {
	for _, status := range []int{404, 400, 401} {
		t.Run(fmt.Sprint(status), func(t *testing.T) {
			var latest, expired atomic.Value
			handler := handlerOf("http", newPeer(nil))
			pool := poolOf(t, serve(t, "http", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				id := r.Header.Get("Mcp-Session-Id")
				if latest.Store(id); id == expired.Load() {
					http.Error(w, `{"jsonrpc":"2.0","id":null,"error":{"code":-32001,"message":"Session not found"}}`, status)
					return
				}
				handler.ServeHTTP(w, r)
			})))
			count := lookup(t, pool, "count")
			expired.Store(latest.Load())
			var calls sync.WaitGroup
			for range 8 {
				calls.Go(func() {
					if _, err := run(t.Context(), count, "{}"); err != nil {
						t.Error(err)
					}
				})
			}
			calls.Wait()
			expect.Same(t, call(t, pool, "count", "{}").Text, "9")
		})
	}
}

func TestCallOfUnknownOutcomeIsNotSentAgain(t *testing.T) {
	var cut atomic.Bool
	handler := handlerOf("http", newPeer(nil))
	pool := poolOf(t, serve(t, "http", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost && cut.Swap(false) {
			handler.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		}
		handler.ServeHTTP(w, r)
	})))
	count := lookup(t, pool, "count")
	cut.Store(true)
	_, err := run(t.Context(), count, "{}")
	mentions(t, err, "may or may not")
	expect.Same(t, call(t, pool, "count", "{}").Text, "2")
}

func TestDroppedStreamIsReopened(t *testing.T) {
	for _, kind := range []string{"sse", "websocket"} {
		t.Run(kind, func(t *testing.T) {
			drops := make(chan context.CancelFunc, 10)
			handler := handlerOf(kind, newPeer(nil))
			pool := poolOf(t, serve(t, kind, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				ctx, drop := context.WithCancel(r.Context())
				defer drop()
				if r.Method == http.MethodGet {
					drops <- drop
				}
				handler.ServeHTTP(w, r.WithContext(ctx))
			})))
			count := lookup(t, pool, "count")
			(<-drops)()
			<-drops
			result, err := run(t.Context(), count, "{}")
			expect.NoError(t, err)
			expect.Same(t, result.Text, "1")
		})
	}
}

func TestNoticesSayWhy(t *testing.T) {
	var leaked atomic.Bool
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { leaked.Store(true) }))
	defer other.Close()
	keyless := func(kind string) config.MCPServer {
		settings := peerOf(t, kind, nil)
		settings.Headers, settings.URL = nil, settings.URL+"?key=hunter2"
		return settings
	}
	for _, c := range []struct {
		settings config.MCPServer
		reason   string
	}{
		{config.MCPServer{Transport: "stdio", Command: "no-such-program"}, "no-such-program was not found"},
		{config.MCPServer{Transport: "stdio", Command: "x", Dir: "/no/such/folder"}, "does not exist"},
		{config.MCPServer{Transport: "http", Off: "the variable TOKEN is not set"}, "TOKEN is not set"},
		{keyless("http"), "HTTP 401"},
		{keyless("sse"), "HTTP 401"},
		{keyless("websocket"), "HTTP 401"},
		{serve(t, "http", http.NotFoundHandler()), "HTTP 404"},
		{serve(t, "http", handlerOf("sse", newPeer(nil))), "transport"},
		{serve(t, "http", http.RedirectHandler(other.URL, http.StatusTemporaryRedirect)), "redirects"},
	} {
		tools, notices := poolOf(t, c.settings).Tools(t.Context(), []string{"s"})
		expect.Same(t, []any{len(tools), len(notices), strings.Contains(fmt.Sprint(notices), "hunter2")}, []any{0, 1, false})
		mentions(t, notices, `The MCP server "s" is unavailable`, c.reason)
	}
	expect.Same(t, leaked.Load(), false)
}

func TestSlowServerJoinsLater(t *testing.T) {
	wake := make(chan struct{})
	handler := handlerOf("http", newPeer(nil))
	servers := map[string]config.MCPServer{"s": peerOf(t, "http", nil), "slow": serve(t, "http", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		<-wake
		handler.ServeHTTP(w, r)
	}))}
	pool := poolOf(t, servers["s"])
	pool.Configure(servers, nil)
	lookup(t, pool, "echo")
	pool.patience = time.Millisecond
	tools, notices := pool.Tools(t.Context(), []string{"slow", "s"})
	expect.Same(t, len(tools), 10)
	mentions(t, notices, `"slow" is still connecting`)
	close(wake)
	expect.Eventually(t, "both servers' tools", func() bool {
		tools, notices = pool.Tools(t.Context(), []string{"slow", "s"})
		return len(tools) == 20 && notices == nil
	})
}

func TestReloadLeavesRunningTurnsAlone(t *testing.T) {
	settings := stdioPeer()
	settings.Dir = t.TempDir()
	pool := poolOf(t, settings)
	turn, endTurn := context.WithCancel(t.Context())
	pid := func() string {
		found, err := pool.Lookup(turn, "s", "pid")
		expect.NoError(t, err)
		result, err := run(turn, found, "{}")
		expect.NoError(t, err)
		return result.Text
	}
	first := pid()
	held, err := pool.Lookup(turn, "s", "pid")
	expect.NoError(t, err)

	settings.Prefix = false
	pool.Configure(map[string]config.MCPServer{"s": settings}, []string{"s"})
	expect.Same(t, []string{pid(), pool.Status()[0].Tools[0].Name}, []string{first, "ask"})

	settings.Args = []string{"changed"}
	pool.Configure(map[string]config.MCPServer{"s": settings}, []string{"s"})
	expect.Same(t, pid() != first, true)
	result, err := run(turn, held, "{}")
	expect.NoError(t, err)
	expect.Same(t, result.Text, first)

	endTurn()
	expect.Eventually(t, "the old server's end", func() bool {
		_, err := run(t.Context(), held, "{}")
		return strings.Contains(fmt.Sprint(err), "unavailable: its settings have changed")
	})
}

func TestServersGetNoSecretsOfOurs(t *testing.T) {
	for _, name := range []string{"DEEPAGENT_MODEL_API_KEY", "DATABASE_URL", "OPENAI_API_KEY", "npm_config__authToken", "ANYTHING"} {
		t.Setenv(name, "hunter2")
	}
	t.Setenv("npm_config_loglevel", "warn")
	variables := strings.Split(call(t, poolOf(t, stdioPeer()), "env", "{}").Text, "\n")
	expect.Same(t, slices.Contains(variables, "npm_config_loglevel=warn"), true)
	expect.Same(t, strings.Contains(fmt.Sprint(variables), "hunter2"), false)
}

// BenchmarkCall includes the time of the server, which does next to nothing.
func BenchmarkCall(b *testing.B) {
	for _, kind := range append(remoteKinds, "stdio") {
		b.Run(kind, func(b *testing.B) {
			echo := lookup(b, poolOf(b, peerOf(b, kind, nil)), "echo")
			for b.Loop() {
				_, err := run(b.Context(), echo, `{"path": "/workspace/docs/a.md", "n": 1}`)
				expect.NoError(b, err)
			}
		})
	}
}

func BenchmarkTools(b *testing.B) {
	pool := poolOf(b, stdioPeer())
	lookup(b, pool, "echo")
	for b.Loop() {
		ctx, cancel := context.WithCancel(b.Context())
		pool.Tools(ctx, []string{"s"})
		cancel()
	}
}
