package mcp

import (
	"context"
	"maps"
	"slices"
)

// State is where a server stands.
type State string

// The states of a server.
const (
	Off        State = "off"  // its settings cannot be used
	Idle       State = "idle" // it starts when an agent first needs it
	Connecting State = "connecting"
	Ready      State = "ready"
	Failed     State = "failed" // it is tried again when an agent needs it
)

// Status describes one server. Its text comes from the server and is not masked.
type Status struct {
	Name      string
	Transport string
	State     State
	Tools     []ToolStatus
	Warnings  []string
	Error     string // why it is off, or why its last session ended, even if it has recovered
	Stderr    string // the last 4 KB
}

// ToolStatus describes one tool.
type ToolStatus struct {
	Name        string
	Description string
	ReadOnly    bool
}

// Status describes every server, sorted by name. It starts none.
func (p *Pool) Status() []Status {
	p.mu.Lock()
	defer p.mu.Unlock()
	var all []Status
	for _, name := range slices.Sorted(maps.Keys(p.servers)) {
		all = append(all, p.servers[name].status())
	}
	return all
}

func (s *server) status() Status {
	status := Status{Name: s.settings.Name, Transport: s.settings.Transport, State: s.state(), Stderr: s.stderr.String()}
	if problem := s.problem(); problem != nil {
		status.Error = problem.Error()
	}
	if status.State == Ready {
		offers := s.offers()
		assignNames(offers, s.pool.reserved)
		for _, offer := range offers {
			status.Tools = append(status.Tools, ToolStatus{offer.name, offer.Description, offer.readOnly})
		}
		status.Warnings = s.session.catalog.Load().warnings
	}
	return status
}

func (s *server) state() State {
	switch {
	case s.ctx.Err() != nil:
		return Off
	case s.session != nil && s.session.isReady():
		return Ready
	case s.session != nil:
		return Connecting
	case s.lastError != nil:
		return Failed
	}
	return Idle
}

func (s *server) problem() error {
	if s.ctx.Err() != nil {
		return context.Cause(s.ctx)
	}
	return s.lastError
}
