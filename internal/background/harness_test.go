package background

import (
	"context"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"deepagent/internal/agent"
	"deepagent/internal/config"
	"deepagent/internal/llm"
	"deepagent/internal/llm/scripted"
	"deepagent/internal/runner"
	"deepagent/internal/store"
	"deepagent/internal/testkit"
	"deepagent/internal/testkit/expect"
	"deepagent/internal/thread"
	"deepagent/internal/tool/async"
	"deepagent/internal/tool/files"
	"deepagent/internal/vfs"
)

const (
	patience = 60 * time.Second
	secret   = "sk-0123456789abcdef"
)

var (
	ctx   = context.Background()
	local = config.AsyncSubagent{Name: "researcher", GraphID: "async-researcher"}
)

// rig is a chat on a real service, runner and store. Its tasks' model holds on
// "slow", writes a file on "write", and otherwise repeats what it was told.
type rig struct {
	*testing.T
	Tasks
	db       *store.Store
	settings *config.Config
	disk     *vfs.Workspace
	reached  chan struct{}
	release  chan struct{}
}

func everywhere(t *testing.T, test func(*rig)) {
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) { test(onSQLite(t)) })
	t.Run("postgres", func(t *testing.T) { test(newRig(t, expect.Must(store.OpenPostgres(ctx, testkit.Postgres(t))))) })
}

func onSQLite(t *testing.T, remote ...config.AsyncSubagent) *rig {
	return newRig(t, expect.Must(store.OpenSQLite(ctx, filepath.Join(t.TempDir(), "db"))), remote...)
}

func newRig(t *testing.T, db *store.Store, remote ...config.AsyncSubagent) *rig {
	r := &rig{T: t, db: db, disk: expect.Must(vfs.OpenWorkspace(t.TempDir())), reached: make(chan struct{}, 100), release: make(chan struct{})}
	r.settings = &config.Config{AsyncSubagents: append(remote, local), AsyncPoll: time.Millisecond, Secrets: []string{secret}}
	r.chat = expect.Must(db.EnsureThread(ctx, store.Thread{Key: "chat", ID: "chat", Owner: "ann"}))
	r.boot()
	t.Cleanup(func() {
		r.shutDown()
		expect.OK(r.disk.Close())
		expect.OK(db.Close())
	})
	return r
}

func (r *rig) boot() {
	r.Service = New(r.db, runner.New(r.db, r), func() *config.Config { return r.settings })
	r.Sweep()
}

func (r *rig) shutDown() {
	r.Close()
	r.runner.Close()
}

func (r *rig) restart() {
	r.shutDown()
	r.boot()
}

func (r *rig) Agent(_ context.Context, t store.Thread, _ agent.Log) (*agent.Agent, error) {
	return &agent.Agent{
		Model: &scripted.Model{Script: r.script}, MaxSteps: 10, ToolTimeout: patience, Mask: r.settings.MaskLong,
		Tools: append(files.Tools(), async.Tools(r.settings.AsyncSubagents, r.Of(t))...),
		Files: &vfs.FS{Workspace: r.disk, Memories: r.db.Memories("ann"), Scratch: r.db.Scratch("chat")},
	}, nil
}

func (r *rig) script(ctx context.Context, asked scripted.Request) scripted.Reply {
	switch {
	case asked.User == "slow":
		r.reached <- struct{}{}
		select {
		case <-r.release:
		case <-ctx.Done():
		}
	case asked.User == "write" && asked.Results == nil:
		return scripted.Reply{Calls: []llm.Call{scripted.Call("write_file", "file_path", "a", "content", "new")}}
	case asked.User == "fail":
		return scripted.Reply{}
	}
	return scripted.Reply{Text: "echo: " + asked.User}
}

func (r *rig) start(subagent config.AsyncSubagent, description string) string {
	return expect.Must(r.Start(ctx, subagent, description)).ID
}

// use has the chat's agent call a tool, and returns the result.
func (r *rig) use(name string, args ...any) string {
	call := scripted.Call(name, args...)
	call.ID = llm.NewID("call")
	expect.Must(r.runner.Post(ctx, r.chat, (&thread.Said{ID: call.ID, Text: name, Call: &call, Direct: true}).Mail()))
	var results []*thread.ToolFinished
	r.until(func() bool {
		results = logged[*thread.ToolFinished](r)
		return len(results) > 0 && results[len(results)-1].Call == call.ID
	})
	return results[len(results)-1].Text
}

func (r *rig) until(holds func() bool) {
	r.Helper()
	bell, stop := r.runner.WatchAround("ann", r.chat.Key)
	defer stop()
	for !holds() {
		r.receive(bell)
	}
}

func (r *rig) receive(from <-chan struct{}) {
	r.Helper()
	select {
	case <-from:
	case <-time.After(patience):
		r.Fatalf("waited in vain, with the tasks at %+v", expect.Must(r.List(ctx)))
	}
}

// reports waits for the chat to hear of this many ends and for all work to rest,
// and returns everything that it has heard.
func (r *rig) reports(count int) (texts []string) {
	r.Helper()
	r.until(func() bool {
		return len(logged[*thread.Noted](r)) >= count && !r.row(r.chat.Key).Running && !slices.ContainsFunc(expect.Must(r.List(ctx)), func(task thread.Task) bool {
			row, _ := r.db.ThreadByKey(ctx, task.ID) // a remote task has none
			return row.Running
		})
	})
	for _, note := range logged[*thread.Noted](r) {
		texts = append(texts, strings.TrimSpace(note.Task.Status+" "+note.Text))
	}
	return texts
}

func (r *rig) row(key string) store.Thread { return expect.Must(r.db.ThreadByKey(ctx, key)) }
func (r *rig) state() *thread.State        { return expect.Must(r.runner.State(ctx, r.row(r.chat.Key))) }

func logged[T thread.Body](r *rig) (bodies []T) {
	for _, event := range expect.Must(r.db.EventsAfter(ctx, r.chat.Key, 0)) {
		if body, ok := event.Body.(T); ok {
			bodies = append(bodies, body)
		}
	}
	return bodies
}

func (r *rig) same(got, want any) {
	r.Helper()
	if !reflect.DeepEqual(got, want) {
		r.Fatalf("got  %+v\nwant %+v", got, want)
	}
}

func (r *rig) holds(text, part string) {
	r.Helper()
	if !strings.Contains(text, part) {
		r.Fatalf("%q lacks %q", text, part)
	}
}
