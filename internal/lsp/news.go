package lsp

import (
	"context"
	"encoding/json"
	"sync"
	"time"

	"github.com/sourcegraph/jsonrpc2"
)

// How long a silence means that a server is done: once it has reported on
// every changed file, and when it has not, as some say nothing if nothing is new.
const (
	shortSilence = 400 * time.Millisecond
	longSilence  = 2 * time.Second
)

// news is what a server has said without being asked.
type news struct {
	dir     string
	arrived chan struct{}

	mu      sync.Mutex
	found   map[string][]Diagnostic
	working map[string]bool // by progress token
	awaited map[string]bool // files
	last    time.Time
}

func newNews(dir string) *news {
	return &news{dir: dir, arrived: make(chan struct{}, 1), found: map[string][]Diagnostic{}, working: map[string]bool{}, awaited: map[string]bool{}}
}

// Handle takes a message from the server.
func (n *news) Handle(ctx context.Context, conn *jsonrpc2.Conn, message *jsonrpc2.Request) {
	var params struct {
		publication
		Token json.RawMessage
		Value struct{ Kind string }
		Items []any
	}
	if message.Params != nil {
		_ = json.Unmarshal(*message.Params, &params) // other messages use these names for other things
	}
	if !message.Notif {
		go reply(ctx, conn, message, len(params.Items)) // the server may not read until we do
		return
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	switch {
	case message.Method == "textDocument/publishDiagnostics":
		n.publish(params.publication)
	case message.Method == "$/progress" && params.Value.Kind == "begin":
		n.working[string(params.Token)] = true
	case message.Method == "$/progress" && params.Value.Kind == "end":
		delete(n.working, string(params.Token))
	default:
		return
	}
	n.last = time.Now()
	select {
	case n.arrived <- struct{}{}:
	default:
	}
}

// reply agrees to what costs nothing, and refuses the rest, such as edits.
func reply(ctx context.Context, conn *jsonrpc2.Conn, request *jsonrpc2.Request, items int) {
	switch request.Method { // a failure to send shows in the next call
	case "window/workDoneProgress/create", "window/showMessageRequest", "client/registerCapability", "client/unregisterCapability":
		_ = conn.Reply(ctx, request.ID, nil)
	case "workspace/configuration":
		_ = conn.Reply(ctx, request.ID, make([]any, items))
	default:
		_ = conn.ReplyWithError(ctx, request.ID, &jsonrpc2.Error{Code: jsonrpc2.CodeMethodNotFound, Message: "not supported"})
	}
}

func (n *news) publish(p publication) {
	file := pathOf(n.dir, p.URI)
	delete(n.awaited, file)
	delete(n.found, file)
	for _, d := range p.Diagnostics {
		if d.Severity <= severityWarning {
			n.found[file] = append(n.found[file], Diagnostic{Location{file, d.Range.Start.Line}, d.Severity == severityWarning, d.Message})
		}
	}
}

// expect notes that the server has been told of a change, to a file that it has open or, with "", to others.
func (n *news) expect(file string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.last = time.Now(); file != "" {
		n.awaited[file] = true
	}
}

func (n *news) forget(file string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	delete(n.found, file)
}

// patience returns how much longer to wait if nothing more arrives.
func (n *news) patience(announces bool) time.Duration {
	n.mu.Lock()
	defer n.mu.Unlock()
	silence := time.Since(n.last)
	switch {
	case len(n.working) > 0:
		return stuckAfter
	case announces:
		return 0
	case len(n.awaited) > 0 && silence < longSilence:
		return longSilence - silence
	}
	clear(n.awaited)
	return shortSilence - silence
}

func (n *news) diagnostics() (all []Diagnostic) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, found := range n.found {
		all = append(all, found...)
	}
	return all
}
