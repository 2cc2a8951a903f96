package runner

import (
	"slices"
	"sync"

	"deepagent/internal/thread"
)

const foldsKept = 8

// folds keeps the states of the threads that ran last, so that the next message
// in a long chat does not wait for its whole log to be read again.
type folds struct {
	mu   sync.Mutex
	kept []fold // oldest first
}

type fold struct {
	key   string
	state *thread.State
}

func (f *folds) keep(key string, state *thread.State) {
	f.take(key, 0)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.kept = append(slices.Delete(f.kept, 0, max(0, len(f.kept)-foldsKept+1)), fold{key, state})
}

func (f *folds) standing(key string, head int64) (thread.Standing, bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, kept := range f.kept {
		if kept.key == key && kept.state.Head == head {
			return kept.state.Standing, true
		}
	}
	return thread.Standing{}, false
}

// take removes a thread's state, and returns it if it ends at this position.
func (f *folds) take(key string, head int64) (state *thread.State) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.kept = slices.DeleteFunc(f.kept, func(kept fold) bool {
		if kept.key == key && kept.state.Head == head {
			state = kept.state
		}
		return kept.key == key
	})
	return state
}
