//go:build linux

package faults

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	_ "deepagent/internal/cli" // so that a change to the program runs these tests again
	"deepagent/internal/llm"
	"deepagent/internal/llm/scripted"
	"deepagent/internal/store"
	"deepagent/internal/testkit/expect"
	"deepagent/internal/testkit/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

const settings = `
[mcp.servers.ledger]
url = %q
[agent]
mcp_servers = ["ledger"]
[permissions]
"ledger_free" = "allow"
"execute/*" = "allow"
[[async_subagents]]
name = "later"
description = "Works in the background."
graph_id = "general-purpose"
`

// ledger is a tool with a side effect, outside every process that the tests harm.
type ledger struct {
	sync.Mutex
	entries map[string]int
}

func (l *ledger) serve(t testing.TB) string {
	l.entries = map[string]int{}
	tools := server.NewMCPServer("ledger", "1")
	for _, name := range []string{"free", "ask"} {
		tools.AddTool(mcp.NewTool(name, mcp.WithString("entry")), func(_ context.Context, call mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			l.Lock()
			l.entries[call.GetString("entry", "")]++
			l.Unlock()
			work()
			return mcp.NewToolResultText("Recorded."), nil
		})
	}
	listener := httptest.NewServer(server.NewStreamableHTTPServer(tools, server.WithStateLess(true)))
	t.Cleanup(func() { listener.CloseClientConnections(); listener.Close() })
	return listener.URL + "/mcp"
}

func (l *ledger) count(entry string) int {
	l.Lock()
	defer l.Unlock()
	return l.entries[entry]
}

// work takes a moment, so that faults land inside tools and model calls too.
func work() { time.Sleep(rand.N(150 * time.Millisecond)) }

var steps = []string{"free", "free", "ask", "read", "task:free", "task:ask", "later:free"}

// obey is a model that reads a message as a name and then steps, one for each
// reply. An entry depends only on its step, so a step that is taken twice shows.
func obey(r scripted.Request) (reply scripted.Reply) {
	name, rest, _ := strings.Cut(r.User, " ")
	reply.Text, reply.Then = "Working ", func(emit func(llm.Delta)) error {
		emit(llm.Delta{Text: "on it. "})
		work()
		return nil
	}
	plan := strings.Fields(rest)
	if len(r.Results) >= len(plan) {
		reply.Text = "Finished " + name + ". "
		return reply
	}
	entry := fmt.Sprint(name, ".", len(r.Results))
	switch step, inner, _ := strings.Cut(plan[len(r.Results)], ":"); step {
	case "read":
		reply.Calls = []llm.Call{scripted.Call("glob", "pattern", entry)}
	case "task":
		reply.Calls = []llm.Call{scripted.Call("task", "subagent_type", "general-purpose", "description", entry+" "+inner)}
	case "later":
		reply.Calls = []llm.Call{scripted.Call("start_async_task", "subagent_type", "later", "description", entry+" "+inner)}
	default:
		reply.Calls = []llm.Call{scripted.Call("ledger_"+step, "entry", entry)}
	}
	return reply
}

// world is a site with its model and its ledger.
type world struct {
	*rig.Site
	ledger ledger
	t      testing.TB
}

func newWorld(t testing.TB, database string, script func(scripted.Request) scripted.Reply) *world {
	w := &world{t: t}
	w.Site = rig.NewSite(t, rig.Model(t, "openai", script)+fmt.Sprintf(settings, w.ledger.serve(t)), database)
	return w
}

func (w *world) openStore() (db *store.Store) {
	if w.Database == "" {
		db = expect.Must(store.OpenSQLite(w.t.Context(), filepath.Join(w.Data, "deepagent.db")))
	} else {
		db = expect.Must(store.OpenPostgres(w.t.Context(), w.Database))
	}
	w.t.Cleanup(func() { _ = db.Close() })
	return db
}
