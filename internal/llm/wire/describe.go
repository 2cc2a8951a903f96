package wire

import (
	"cmp"
	"context"
	"errors"
	"net/netip"
	"slices"
	"strings"
	"time"

	"deepagent/internal/llm"
)

const (
	localWindow  = 32768
	remoteWindow = 128000

	probeWait  = 2 * time.Second // how long a turn waits for a probe
	probeLimit = 30 * time.Second
)

// Facts are what a server says about a model. Zero means that it does not say.
type Facts struct {
	Dialect   string
	Window    int
	Limit     int // the most that the window can be
	MaxTokens int // sent when the settings give none
	Quirks    []string
	Cold      bool
	Unloads   time.Duration // after this much idleness the model is cold again
	AskAgain  bool          // the window is known only once the model is loaded
}

// probe is one attempt to get the facts, shared by everyone who needs them.
type probe struct {
	done     chan struct{}
	patience time.Time // nobody waits past this
	err      error
}

// Describe implements llm.Model.
func (m *Model) Describe(ctx context.Context) (llm.Info, error) {
	err := m.awaitFacts(ctx)
	m.mu.Lock()
	defer m.mu.Unlock()
	has := func(quirk string) bool {
		return slices.Contains(m.facts.Quirks, quirk) || slices.Contains(m.lessons.quirks, quirk)
	}
	cold := m.facts.Cold || m.facts.Unloads > 0 && time.Since(m.lastUsed) > m.facts.Unloads
	return llm.Info{Window: m.window(), Vision: !has(Blind), NoTools: has(NoTools), Cold: cold}, err
}

func (m *Model) window() int {
	fallback := remoteWindow
	if m.local {
		fallback = localWindow
	}
	window := cmp.Or(m.settings.ContextWindow, m.lessons.window, m.facts.Window, fallback)
	return least(window, m.lessons.window, m.facts.Limit)
}

func (m *Model) awaitFacts(ctx context.Context) error {
	m.mu.Lock()
	if !m.known && m.probe == nil && !time.Now().Before(m.nextProbe) {
		m.probe = &probe{done: make(chan struct{})}
		if m.backoff == 0 {
			m.probe.patience = time.Now().Add(probeWait)
		}
		go m.runProbe(context.WithoutCancel(ctx), m.probe)
	}
	p := m.probe
	m.mu.Unlock()
	if p == nil {
		return nil
	}
	select {
	case <-p.done:
		return p.err
	case <-time.After(time.Until(p.patience)):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// runProbe reports only a failure that a call would certainly share. After any
// other, calls go on with what is known, and later probes are not waited for.
func (m *Model) runProbe(ctx context.Context, p *probe) {
	defer close(p.done)
	ctx, cancel := context.WithTimeout(ctx, probeLimit)
	defer cancel()
	facts, err := m.format.Probe(ctx)
	err = m.Explain(ctx, err)

	m.mu.Lock()
	defer m.mu.Unlock()
	m.probe = nil
	var failed *llm.Error
	switch {
	case err == nil:
		facts.Cold = facts.Cold && !m.answered
		m.facts, m.known, m.lastUsed = facts, true, time.Now()
	case errors.As(err, &failed) && (failed.Cause == llm.Unreachable || failed.Cause == llm.NoModel):
		p.err = err
	default:
		m.backoff = min(max(2*m.backoff, time.Second), 10*time.Minute)
		m.nextProbe = time.Now().Add(m.backoff)
	}
}

// noteLoaded records that the model has just answered. The caller holds the lock.
func (m *Model) noteLoaded() {
	if !m.answered && (m.facts.AskAgain || !m.known) {
		m.known, m.nextProbe = false, time.Time{}
	}
	m.answered, m.facts.Cold, m.lastUsed = true, false, time.Now()
}

func isLocal(host string) bool {
	if ip, err := netip.ParseAddr(host); err == nil {
		ip = ip.Unmap()
		return !ip.IsGlobalUnicast() || ip.IsPrivate() || netip.MustParsePrefix("100.64.0.0/10").Contains(ip)
	}
	last := host[strings.LastIndexByte(host, '.')+1:]
	return last == host || slices.Contains([]string{"localhost", "local", "lan", "internal", "home", "arpa"}, last)
}

// least is the smallest of the numbers that are not zero.
func least(numbers ...int) int {
	result := 0
	for _, number := range numbers {
		if number > 0 && (result == 0 || number < result) {
			result = number
		}
	}
	return result
}
