// Package mcp keeps sessions with MCP servers alive, shares them between
// chats, and presents what they offer as tools.
package mcp

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"deepagent/internal/config"
	"deepagent/internal/tool"
)

// Pool is the servers of one process. It is safe for concurrent use.
type Pool struct {
	workspace string
	reserved  []string
	patience  time.Duration // how long after a server began connecting a turn still waits for it
	heldFor   time.Duration // how long a parked call waits for its answer
	doubt     time.Duration // how long a question waits to learn which call it belongs to

	ctx      context.Context
	cancel   context.CancelCauseFunc
	sessions sync.WaitGroup

	mu      sync.Mutex // also guards every server's changing fields
	servers map[string]*server
	parked  map[string]*parkedCall
}

// NewPool returns a pool without servers. No tool will get a reserved name.
func NewPool(workspace string, reserved []string) *Pool {
	p := &Pool{
		workspace: config.RealPath(workspace),
		// Permission rules use "write" and "shell" for built-in tools.
		reserved: slices.Concat(reserved, []string{FinderName, "write", "shell"}),
		patience: 10 * time.Second, heldFor: tool.HeldFor, doubt: 3 * time.Second,
		parked: map[string]*parkedCall{},
	}
	p.ctx, p.cancel = context.WithCancelCause(context.Background())
	return p
}

// Configure replaces the set of servers, and starts the eager ones without
// waiting for them. An unchanged server keeps its session. A changed or removed
// one stops once no turn holds its tools.
func (p *Pool) Configure(servers map[string]config.MCPServer, eager []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	next := map[string]*server{}
	for name, settings := range servers {
		prefixed := settings.Prefix
		settings.Name, settings.Prefix = name, false // a new prefix needs no new session
		s := p.servers[name]
		if s == nil || !reflect.DeepEqual(s.settings, settings) {
			s = newServer(p, settings)
		}
		s.holders++
		s.prefixed, next[name] = prefixed, s
	}
	for _, s := range p.servers {
		s.release()
	}
	p.servers = next
	for _, name := range eager {
		if s := next[name]; s != nil {
			s.start(false)
		}
	}
}

// Tools returns the tools of the named servers, which work until ctx ends. It
// starts servers that are not running, and waits for each at most until 10 s
// after it began connecting. Each notice is a sentence about one that is missing.
func (p *Pool) Tools(ctx context.Context, servers []string) (tools []tool.Tool, notices []string) {
	offers, notices := p.offers(ctx, servers)
	for _, offer := range offers {
		tools = append(tools, offer.tool())
	}
	return tools, notices
}

// Lookup finds a tool by its prefixed or bare name, on any server if server is
// empty. The tool works until ctx ends.
func (p *Pool) Lookup(ctx context.Context, server, name string) (tool.Tool, error) {
	servers := []string{server}
	if server == "" {
		servers = p.likelyServers(name)
	}
	offers, notices := p.offers(ctx, servers)
	var names []string
	for _, offer := range offers {
		if offer.name == name {
			return offer.tool(), nil
		}
		names = append(names, offer.name)
	}
	for _, offer := range offers {
		if offer.Name == name || offer.prefixedName() == name {
			return offer.tool(), nil
		}
	}
	if notices != nil {
		return tool.Tool{}, errors.New(strings.Join(notices, " "))
	}
	if nearest := config.Nearest(name, names); nearest != "" {
		return tool.Tool{}, fmt.Errorf("There is no MCP tool %q. Did you mean %q?", name, nearest)
	}
	return tool.Tool{}, fmt.Errorf("There is no MCP tool %q.", name)
}

// likelyServers spares starting every server for a name that has a prefix.
func (p *Pool) likelyServers(toolName string) []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	all := slices.Sorted(maps.Keys(p.servers))
	named := slices.DeleteFunc(slices.Clone(all), func(name string) bool {
		return !p.servers[name].prefixed || !strings.HasPrefix(toolName, name+"_")
	})
	if len(named) > 0 {
		return named
	}
	return all
}

func (p *Pool) offers(ctx context.Context, names []string) (offers []offer, notices []string) {
	servers, sessions, notices := p.hold(ctx, names)
	for _, session := range sessions {
		session.awaitUntil(ctx, session.waitUntil)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, s := range servers {
		switch s.state() {
		case Ready:
			offers = append(offers, s.offers()...)
		case Connecting:
			notices = append(notices, fmt.Sprintf("The MCP server %q is still connecting, so its tools are not available yet.", s.settings.Name))
		default:
			notices = append(notices, unavailable(s.settings.Name, s.problem()).Error())
		}
	}
	assignNames(offers, p.reserved)
	return offers, notices
}

// hold starts the servers side by side, and keeps them until ctx ends.
func (p *Pool) hold(ctx context.Context, names []string) (servers []*server, sessions []*session, notices []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		s := p.servers[name]
		if s == nil {
			notices = append(notices, fmt.Sprintf("The MCP server %q is not configured.", name))
			continue
		}
		s.holders++
		servers = append(servers, s)
		if session := s.start(false); session != nil {
			sessions = append(sessions, session)
		}
	}
	context.AfterFunc(ctx, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		for _, s := range servers {
			s.release()
		}
	})
	return servers, sessions, notices
}

// Reconnect drops a server's session, calls in progress included, and starts a
// new one without waiting for it.
func (p *Pool) Reconnect(name string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if s := p.servers[name]; s != nil {
		if s.session != nil {
			s.session.cancel(errors.New("it was told to reconnect"))
		}
		s.session, s.failures, s.unreachable = nil, 0, false
		s.start(true)
	}
}

// Close ends every session, and returns when the servers' processes are gone.
func (p *Pool) Close() {
	p.mu.Lock()
	p.cancel(errors.New("deepagent is shutting down"))
	p.mu.Unlock()
	p.sessions.Wait()
}
