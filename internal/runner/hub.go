package runner

import (
	"strings"
	"sync"
)

// hub is a doorbell. It carries no data, so a ring is never lost and never
// waits: a reader that is slow simply finds more to read.
type hub struct {
	mu    sync.RWMutex
	bells map[string]map[chan struct{}]struct{} // by topic
}

// The topics. A thread's key, or an owner, follows all but the last.
const (
	threadTopic   = "thread "
	tasksTopic    = "tasks "
	historyTopic  = "history "
	settingsTopic = "settings"
)

// listen returns one bell for some topics, and the function that takes it down.
func (h *hub) listen(topics ...string) (chan struct{}, func()) {
	bell := make(chan struct{}, 1)
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.bells == nil {
		h.bells = map[string]map[chan struct{}]struct{}{}
	}
	for _, topic := range topics {
		if h.bells[topic] == nil {
			h.bells[topic] = map[chan struct{}]struct{}{}
		}
		h.bells[topic][bell] = struct{}{}
	}
	return bell, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		for _, topic := range topics {
			if delete(h.bells[topic], bell); len(h.bells[topic]) == 0 {
				delete(h.bells, topic)
			}
		}
	}
}

func (h *hub) ring(topic string) {
	h.mu.RLock()
	defer h.mu.RUnlock()
	for bell := range h.bells[topic] {
		signal(bell)
	}
}

// followed returns the keys of the threads that someone here is listening to.
func (h *hub) followed() (keys []string) {
	h.mu.RLock()
	defer h.mu.RUnlock()
	for topic := range h.bells {
		if key, ok := strings.CutPrefix(topic, threadTopic); ok {
			keys = append(keys, key)
		}
	}
	return keys
}

func (h *hub) heard(topic string) bool {
	h.mu.RLock()
	defer h.mu.RUnlock()
	return len(h.bells[topic]) > 0
}

func (h *hub) silent() bool {
	h.mu.RLock()
	defer h.mu.RUnlock()
	return len(h.bells) == 0
}

func signal(bell chan struct{}) {
	select {
	case bell <- struct{}{}:
	default:
	}
}
