package auth

import (
	"fmt"
	"net/netip"
	"testing"
	"time"
)

func TestThrottleCounts(t *testing.T) {
	now := time.Now()
	for name, c := range map[string]struct {
		name, address string // formats that take the attempt's number
		want          int
	}{
		"one name from one network":    {"ann%.0s", "2001:db8::%s", triesPerPair},
		"many names from one address":  {"user%s", "::ffff:192.0.2.1%.0s", triesPerAddress},
		"one name from many addresses": {"ann%.0s", "2001:db8:%s::1", triesPerName},
		"all different":                {"user%s", "2001:db8:%s::1", throttleEntries},
	} {
		throttle, allowed := newThrottle(), 0
		attempt := func(i int, at time.Time) error {
			number := fmt.Sprintf("%x", i)
			_, err := throttle.attempt(fmt.Sprintf(c.name, number), netip.MustParseAddr(fmt.Sprintf(c.address, number)), at)
			return err
		}
		for i := range throttleEntries {
			if attempt(i, now) == nil {
				allowed++
			}
		}
		if later := attempt(0, now.Add(throttleWindow)); allowed != c.want || later != nil || throttle.counts.Len() > throttleEntries {
			t.Errorf("%s: %d allowed, want %d; later: %v; %d entries", name, allowed, c.want, later, throttle.counts.Len())
		}
	}
}
