package runner

import (
	"log/slog"
	"math"
	"slices"
	"time"

	"deepagent/internal/store"
)

const (
	tick = time.Second
	// lookBack covers a change that was stamped before a poll and committed after it.
	lookBack = 2 * time.Second
)

// keepTime renews this process's leases, and notices what other processes do.
func (r *Runner) keepTime() {
	poll := poller{Runner: r, since: math.MaxInt64}
	for ticker := time.NewTicker(tick); ; {
		select {
		case <-r.ctx.Done():
			return
		case <-ticker.C:
		}
		r.keys.forgetIdle(r.active())
		for _, chore := range []func() error{r.renew, poll.ringChanged, poll.findOrphans} {
			if err := chore(); err != nil && r.ctx.Err() == nil {
				slog.Warn("the database does not answer", "error", err)
			}
		}
	}
}

func (r *Runner) renew() error {
	drivers := r.active()
	if drivers == nil {
		return nil
	}
	leases := make([]store.Lease, len(drivers))
	for i, d := range drivers {
		leases[i] = d.lease
	}
	held, err := r.store.Renew(r.ctx, leases)
	if err != nil {
		return err
	}
	for _, d := range drivers {
		if unread, ok := held[d.lease]; !ok {
			d.cancel(store.ErrLeaseLost)
		} else if unread > 0 {
			d.checkMail()
		}
	}
	return nil
}

// poller rings the bells of threads that another process has changed.
type poller struct {
	*Runner
	since int64
	rung  map[store.Change]bool
	// failures counts the polls in a row that the database did not answer.
	failures int
}

func (p *poller) ringChanged() error {
	if p.hub.silent() {
		p.since = math.MaxInt64
		return nil
	}
	if p.since == math.MaxInt64 {
		p.since = time.Now().Add(-tick - lookBack).UnixMilli()
	}
	changes, now, err := p.store.ChangedSince(p.ctx, p.since)
	if err != nil {
		if p.failures++; p.failures == 2 {
			for _, key := range p.hub.followed() {
				p.hub.ring(threadTopic + key) // followers of another process would otherwise just hear nothing
			}
		}
		return err
	}
	p.failures = 0
	rung := map[store.Change]bool{}
	for _, change := range changes {
		if rung[change] = true; !p.rung[change] && p.driver(change.Key) == nil {
			p.hub.ring(threadTopic + change.Key)
			p.hub.ring(historyTopic + change.Owner)
		}
	}
	p.since, p.rung = now-lookBack.Milliseconds(), rung
	return nil
}

// findOrphans tells followers of the runs whose holder has missed several renewals.
func (p *poller) findOrphans() error {
	var keys []string
	var err error
	if !p.hub.silent() && p.failures == 0 {
		keys, err = p.store.Lapsing(p.ctx, store.LeaseTime/2)
	}
	for key := range p.orphans.Range {
		if key := key.(string); !slices.Contains(keys, key) {
			p.orphans.Delete(key)
			p.hub.ring(threadTopic + key)
		}
	}
	for _, key := range keys {
		if _, known := p.orphans.Swap(key, true); !known {
			p.hub.ring(threadTopic + key)
		}
	}
	return err
}
