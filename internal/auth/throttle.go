package auth

import (
	"fmt"
	"net/netip"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

const (
	// Guesses are counted three ways. The tight count is for one name from one
	// address, so that a stranger cannot lock a user out with a few tries.
	triesPerPair    = 5
	triesPerAddress = 30
	triesPerName    = 100
	throttleWindow  = 5 * time.Minute
	throttleEntries = 10_000
)

// Throttled refuses a sign-in for a while.
type Throttled struct{ Wait time.Duration }

func (t Throttled) Error() string {
	return fmt.Sprintf("Too many failed attempts. Try again in %d min.", int(t.Wait.Minutes())+1)
}

// throttle counts recent attempts, in bounded memory.
type throttle struct {
	mu     sync.Mutex
	counts *simplelru.LRU[string, *count]
}

type count struct {
	tries int
	since time.Time
}

func newThrottle() *throttle {
	counts, _ := simplelru.NewLRU[string, *count](throttleEntries, nil) // fails only for a size below one
	return &throttle{counts: counts}
}

// attempt counts a try before it is checked, so that a burst cannot outrun the
// count. Calling forgive takes it back.
func (t *throttle) attempt(name string, from netip.Addr, now time.Time) (forgive func(), err error) {
	place := from.Unmap().String()
	if network, err := from.Prefix(64); err == nil && from.Unmap().Is6() {
		place = network.String() // one subscriber has the whole of it
	}
	name = digest(name)
	t.mu.Lock()
	defer t.mu.Unlock()
	pair, address, account := t.get(place+name, now), t.get(place, now), t.get(name, now)
	for count, limit := range map[*count]int{pair: triesPerPair, address: triesPerAddress, account: triesPerName} {
		if count.tries >= limit {
			return nil, Throttled{count.since.Add(throttleWindow).Sub(now)}
		}
	}
	pair.tries, address.tries, account.tries = pair.tries+1, address.tries+1, account.tries+1
	t.counts.Add(place+name, pair)
	t.counts.Add(place, address)
	t.counts.Add(name, account)
	return func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		pair.tries, address.tries, account.tries = 0, address.tries-1, account.tries-1
	}, nil
}

// get adds nothing, so that refused attempts cannot push other counts out.
func (t *throttle) get(key string, now time.Time) *count {
	if kept, ok := t.counts.Get(key); ok && now.Sub(kept.since) < throttleWindow {
		return kept
	}
	return &count{since: now}
}
