//go:build linux

package faults

import (
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"deepagent/internal/llm"
	"deepagent/internal/llm/scripted"
	"deepagent/internal/store"
	"deepagent/internal/testkit"
	"deepagent/internal/testkit/expect"
	"deepagent/internal/testkit/rig"
	"deepagent/internal/thread"
)

// held is obey, but each model call says that it has come and waits to be let go.
type held struct{ called, release chan struct{} }

func newHeld() held { return held{make(chan struct{}, 1000), make(chan struct{})} }

func (h held) script(r scripted.Request) scripted.Reply {
	h.called <- struct{}{}
	<-h.release
	return obey(r)
}

// aside takes a turn while the test goes on, and returns the function that waits for it.
func (u *user) aside(plan ...string) (wait func()) {
	done := make(chan bool, 1)
	go func() { done <- u.turn(plan...) }()
	return func() { expect.Same(u.t, <-done, true) }
}

// outlast has a database fail in the middle of a run, with a client watching.
func outlast(t *testing.T, database string, fail func(*rig.Server) (mend func())) {
	model := newHeld()
	w := newWorld(t, database, model.script)
	server := w.Serve()
	u := &user{t: t, chat: "c", servers: []*rig.Server{server}}
	wait := u.aside("free", "ask")
	<-model.called
	run, _ := u.request("GET", "/runs", "")
	stream := expect.Must(server.Open(t.Context(), "GET", "/threads/c/runs/"+run.Get("0.run_id").Str+"/stream", ""))
	defer stream.Close()

	mend := fail(server)
	close(model.release)
	_, err := server.Do(t.Context(), "POST", "/chat/other/start", "text=Hello")
	expect.Has(t, fmt.Sprint(err), "503", "database is unreachable or full")
	expect.Has(t, string(expect.Must(io.ReadAll(stream))), "event: error", "The run goes on by itself")
	mend()
	wait()
	expect.Same(t, w.check(u)["side effects"], 2)
}

func TestARunOutlastsItsDatabase(t *testing.T) {
	outlast(t, testkit.Postgres(t), func(*rig.Server) func() {
		restart := expect.Must(testkit.CrashPostgres())
		return func() { expect.NoError(t, restart()) }
	})
}

// A limit on the size of files stands in for the disk, which a test cannot fill.
func TestARunOutlastsAFullDisk(t *testing.T) {
	t.Parallel()
	outlast(t, "", func(server *rig.Server) func() {
		limit := func(bytes uint64) {
			expect.NoError(t, unix.Prlimit(server.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: bytes, Max: math.MaxUint64}, nil))
		}
		limit(uint64(expect.Must(os.Stat(filepath.Join(server.Data, "deepagent.db-wal"))).Size()))
		return func() { limit(math.MaxUint64) }
	})
}

// processesIn returns the command lines of the processes that work in a folder.
func processesIn(dir string) (found []string) {
	for _, link := range expect.Must(filepath.Glob("/proc/[0-9]*/cwd")) {
		if target, _ := os.Readlink(link); target == dir {
			line, _ := os.ReadFile(filepath.Join(link, "..", "cmdline"))
			found = append(found, strings.ReplaceAll(string(line), "\x00", " "))
		}
	}
	return found
}

func TestNoChildOutlivesTheServerAndNoCommandRunsAgain(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, "", func(r scripted.Request) scripted.Reply {
				stubborn := scripted.Call("execute", "command", "sh stubborn.sh")
				return scripted.Steps(r, scripted.Reply{Calls: []llm.Call{stubborn}}, scripted.Reply{Text: "Finished c-0."})
			})
			w.Write("stubborn.sh", "trap '' TERM; echo ran >>runs; sleep 600 & sleep 601")
			server := w.Serve()
			u := &user{t: t, chat: "c", servers: []*rig.Server{server}}
			wait := u.aside()
			expect.Eventually(t, "the command", func() bool { return strings.Contains(fmt.Sprint(processesIn(w.Workspace)), "sleep 601") })
			began, err := time.Now(), server.End(signal)
			t.Log("the server ended after", time.Since(began))
			expect.Same(t, err == nil, signal == syscall.SIGTERM)
			expect.Eventually(t, "the children to end", func() bool { return processesIn(w.Workspace) == nil })
			server.Start()
			wait()
			expect.Same(t, w.check(u)["outcomes reported as unknown"], 1)
			expect.Same(t, string(expect.Must(os.ReadFile(filepath.Join(w.Workspace, "runs")))), "ran\n")
		})
	}
}

func TestATaskWhoseJobWasLostStillStarts(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "", obey)
	u := &user{t: t, chat: "c", servers: []*rig.Server{w.Serve()}}
	u.turn()
	// This is what a server leaves that dies between storing a task and queueing it.
	db := w.openStore()
	chat := expect.Must(db.Thread(t.Context(), "", "c"))
	expect.Must(db.EnsureThread(t.Context(), store.Thread{Key: "lost", ID: "lost", Parent: chat.Key, Agent: "general-purpose"}))
	expect.NoError(t, db.PutTask(t.Context(), store.Task{Thread: chat.Key, ID: "lost", Agent: "later", Title: "lost free", Status: thread.TaskPending}))
	expect.Same(t, w.check(u)["side effects"], 1)
}

// BenchmarkRecovery times a run from a fault until it calls the model again.
func BenchmarkRecovery(b *testing.B) {
	for _, c := range []struct {
		name     string
		replicas bool
		signal   syscall.Signal
	}{
		{"SQLite, killed and started again", false, syscall.SIGKILL}, {"replica killed", true, syscall.SIGKILL},
		{"replica frozen", true, syscall.SIGSTOP}, {"replica terminated", true, syscall.SIGTERM},
	} {
		b.Run(c.name, func(b *testing.B) {
			var worst time.Duration
			for b.Loop() {
				worst = max(worst, timeRecovery(b, c.replicas, c.signal))
			}
			b.ReportMetric(worst.Seconds(), "s-worst")
		})
	}
}

func timeRecovery(b *testing.B, replicas bool, signal syscall.Signal) time.Duration {
	model, database := newHeld(), ""
	defer close(model.release)
	if replicas {
		database = testkit.Postgres(b)
	}
	w := newWorld(b, database, model.script)
	victim := w.Serve()
	if replicas {
		w.Serve()
	}
	expect.Must(victim.Do(b.Context(), "POST", "/chat/c/start", "text=Hello"))
	<-model.called
	began := time.Now()
	expect.NoError(b, victim.Signal(signal))
	if !replicas {
		_ = victim.End(signal)
		victim.Start()
	}
	<-model.called
	return time.Since(began)
}
