//go:build linux

package faults

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"deepagent/internal/testkit"
	"deepagent/internal/testkit/expect"
	"deepagent/internal/testkit/rig"
)

var (
	faultCount = flag.Int("faults", 5, "how many faults each harness causes")
	seed       = flag.Uint64("seed", 1, "chooses the faults and the users' messages")
)

const chats = 40

// A fault harms a server or its database, calls wait, and mends it.
type fault struct {
	name    string
	longest time.Duration
	cause   func(t testing.TB, victim *rig.Server, wait func())
}

var (
	kill = fault{"kill -9", time.Second, func(_ testing.TB, victim *rig.Server, wait func()) {
		_ = victim.End(syscall.SIGKILL)
		wait()
		victim.Start()
	}}
	// Some of these outlast a lease.
	freeze = fault{"SIGSTOP", 10 * time.Second, func(t testing.TB, victim *rig.Server, wait func()) {
		expect.NoError(t, victim.Signal(syscall.SIGSTOP))
		wait()
		expect.NoError(t, victim.Signal(syscall.SIGCONT))
	}}
	terminate = fault{"SIGTERM", time.Second, func(t testing.TB, victim *rig.Server, wait func()) {
		expect.NoError(t, victim.End(syscall.SIGTERM))
		wait()
		victim.Start()
	}}
	crashDatabase = fault{"database crash", 3 * time.Second, func(t testing.TB, _ *rig.Server, wait func()) {
		restart := expect.Must(testkit.CrashPostgres())
		wait()
		expect.NoError(t, restart())
	}}
)

func TestTwoReplicasUnderFaults(t *testing.T) {
	w := newWorld(t, testkit.Postgres(t), obey)
	w.suffer([]*rig.Server{w.Serve(), w.Serve()}, kill, kill, freeze, terminate, crashDatabase)
}

func TestOneSQLiteServerUnderFaults(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "", obey)
	w.suffer([]*rig.Server{w.Serve()}, kill, kill, kill, freeze, terminate)
}

// suffer causes faults, in shuffled rounds, while users chat.
func (w *world) suffer(servers []*rig.Server, faults ...fault) {
	ctx, enough := context.WithCancel(w.t.Context())
	var chatting sync.WaitGroup
	defer func() { enough(); chatting.Wait() }()
	users := make([]*user, chats)
	for i := range users {
		users[i] = &user{t: w.t, chat: fmt.Sprint("chat", i), servers: servers, random: rand.New(rand.NewPCG(*seed, uint64(i+1)))}
		chatting.Go(func() { users[i].chatUntil(ctx) })
	}
	random, caused := rand.New(rand.NewPCG(*seed, 0)), map[string]int{}
	upTo := func(longest time.Duration) { time.Sleep(time.Duration(random.Int64N(int64(longest)))) }
	for i := 0; i < *faultCount && !w.t.Failed(); i++ {
		if i%len(faults) == 0 {
			random.Shuffle(len(faults), func(a, b int) { faults[a], faults[b] = faults[b], faults[a] })
		}
		next := faults[i%len(faults)]
		upTo(4 * time.Second)
		next.cause(w.t, servers[random.IntN(len(servers))], func() { upTo(next.longest) })
		caused[next.name]++
	}
	enough()
	chatting.Wait()
	for _, counts := range []map[string]int{caused, w.check(users...)} {
		for _, name := range slices.Sorted(maps.Keys(counts)) {
			w.t.Logf("%6d %s", counts[name], name)
		}
	}
}
