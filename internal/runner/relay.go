package runner

import (
	"crypto/rand"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"deepagent/internal/store"
)

// relayPause gathers topics, since PostgreSQL takes one notice at a time.
const relayPause = 10 * time.Millisecond

// The topics that only pass between processes. A thread's key follows the first two.
const (
	mailTopic  = "mail "  // its holder has mail
	watchTopic = "watch " // someone far from its holder wants its drafts
	helloTopic = "hello"
	hereTopic  = "here"
)

// relay carries the doorbell to the other processes on a database. It only
// makes them quick: each also polls, so a lost notice costs a second.
type relay struct {
	*Runner
	id string
	// peers is set once another process has been heard from. Until then nothing is sent.
	peers atomic.Bool
	bell  chan struct{}

	mu     sync.Mutex
	topics map[string]bool
}

func newRelay(r *Runner) *relay {
	relay := &relay{Runner: r, id: rand.Text(), bell: make(chan struct{}, 1), topics: map[string]bool{}}
	if r.store.Shared() {
		r.working.Go(relay.listen)
		r.working.Go(relay.speak)
	}
	return relay
}

// announce rings here and in every other process.
func (r *Runner) announce(topics ...string) {
	for _, topic := range topics {
		r.hub.ring(topic)
		r.relay.send(topic)
	}
}

func (r *relay) send(topic string) {
	if topic != helloTopic && !r.peers.Load() {
		return
	}
	r.mu.Lock()
	r.topics[topic] = true
	r.mu.Unlock()
	signal(r.bell)
}

func (r *relay) speak() {
	for {
		select {
		case <-r.ctx.Done():
			return
		case <-r.bell:
		}
		_ = r.store.Notify(r.ctx, r.notices()) // listen reports a database that is away
		time.Sleep(relayPause)
	}
}

// notices packs the waiting topics as lines, after one that names the sender.
func (r *relay) notices() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	var notices []string
	notice := []byte(r.id)
	for topic := range r.topics {
		if len(notice)+1+len(topic) > store.MostNoticeBytes {
			notices, notice = append(notices, string(notice)), []byte(r.id)
		}
		notice = append(append(notice, '\n'), topic...)
	}
	clear(r.topics)
	return append(notices, string(notice))
}

func (r *relay) listen() {
	for listening := true; ; {
		err := r.store.Listen(r.ctx, func() { listening = true; r.send(helloTopic) }, r.hear)
		if r.ctx.Err() == nil && listening {
			slog.Warn("cannot hear from other servers; trying again each second", "error", err)
		}
		listening = false
		select {
		case <-r.ctx.Done():
			return
		case <-time.After(tick):
		}
	}
}

func (r *relay) hear(notice string) {
	sender, topics, _ := strings.Cut(notice, "\n")
	if sender == r.id {
		return
	}
	r.peers.Store(true)
	for topic := range strings.SplitSeq(topics, "\n") {
		r.hub.ring(topic)
		kind, key, _ := strings.Cut(topic, " ")
		switch d := r.driver(key); {
		case kind == helloTopic:
			r.send(hereTopic)
			r.watchAgain()
		case kind == hereTopic:
			r.watchAgain()
		case kind+" " == mailTopic && d != nil:
			r.working.Go(d.checkMail)
		case kind+" " == watchTopic && d != nil:
			d.sharing.Do(func() { r.working.Go(d.share) })
		case kind+" " == threadTopic && r.hub.heard(topic):
			r.send(watchTopic + key)
		}
	}
}

// watchAgain repeats what could not be heard while either process was not listening.
func (r *relay) watchAgain() {
	for _, key := range r.hub.followed() {
		r.hub.ring(threadTopic + key)
		r.send(watchTopic + key)
	}
}
