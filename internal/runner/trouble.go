package runner

import (
	"sync"
	"time"

	"deepagent/internal/store"
	"deepagent/internal/thread"
)

// mostSetbacks is how often a run may break off at one step before it is ended.
// A reply that does not fit on the disk would otherwise be asked for without end.
const mostSetbacks = 3

// trouble remembers the runs that broke off because their log could not be written.
type trouble struct{ threads sync.Map } // key to setback

type setback struct {
	run          string
	steps, count int
	at           time.Time
}

func (t *trouble) of(key string) setback {
	last, _ := t.threads.Load(key)
	found, _ := last.(setback)
	return found
}

func (t *trouble) note(key string, state *thread.State) {
	next := setback{steps: state.Steps, count: 1, at: time.Now()}
	if state.Latest != nil {
		next.run = state.Latest.Run
	}
	if last := t.of(key); last.run == next.run && last.steps == next.steps {
		next.count += last.count
	}
	t.threads.Store(key, next)
}

func (t *trouble) clear(key string) { t.threads.Delete(key) }

// recent holds until the lease has lapsed and someone has had time to take it.
func (t *trouble) recent(key string) bool { return time.Since(t.of(key).at) < store.LeaseTime+2*tick }

func (t *trouble) hopeless(key, run string) bool {
	last := t.of(key)
	return last.run == run && last.count >= mostSetbacks
}

func giveUp(log *journal) (*thread.RunFinished, error) {
	end := &thread.RunFinished{Status: thread.Failed, Error: "This step could not be saved, most likely because the disk is full. The server's log has the reason."}
	return end, log.Append(log.state.Abandon("the server could not write to its database.")...)
}
