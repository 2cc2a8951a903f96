package background

import "sync"

// locks has a mutex for each name in use, so that a slow server holds up only
// its own task.
type locks struct {
	mu   sync.Mutex
	held map[string]chan struct{} // closed on unlocking
}

func (l *locks) lock(name string) (unlock func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for freed := l.held[name]; freed != nil; freed = l.held[name] {
		l.mu.Unlock()
		<-freed
		l.mu.Lock()
	}
	if l.held == nil {
		l.held = map[string]chan struct{}{}
	}
	freed := make(chan struct{})
	l.held[name] = freed
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.held, name)
		close(freed)
	}
}
