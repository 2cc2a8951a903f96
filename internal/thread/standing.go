package thread

import "slices"

// Standing is the part of a thread's state that its clients need too. It never
// changes in place, so a copy can be handed to another goroutine.
type Standing struct {
	// Asks are the requests that nobody has answered.
	Asks   []*Asked
	Values Values
}

// After returns the standing once an event has happened.
func (s Standing) After(body Body) Standing {
	s.Values = s.Values.after(body)
	switch body := body.(type) {
	case *Asked:
		s.Asks = append(slices.Clip(s.Asks), body)
	case *Answered:
		s.settle(func(ask *Asked) bool { return ask.ID == body.ID })
	case *ToolFinished:
		s.settle(func(ask *Asked) bool { return ask.Via == body.Call })
	case *Noted:
		s.settle(func(ask *Asked) bool { return body.Task != nil && ask.Task == body.Task.ID })
	}
	return s
}

func (s *Standing) settle(match func(*Asked) bool) {
	s.Asks = slices.DeleteFunc(slices.Clone(s.Asks), match)
}

// Ask returns the unanswered request with this id, or nil.
func (s Standing) Ask(id string) *Asked {
	return find(s.Asks, func(ask *Asked) bool { return ask.ID == id })
}

// Blocking returns the requests that the thread has paused for, which leaves
// out those of its background tasks.
func (s Standing) Blocking() []*Asked {
	s.settle(func(ask *Asked) bool { return ask.Task != "" })
	return s.Asks
}
