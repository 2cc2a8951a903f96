package runner

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"deepagent/internal/agent"
	"deepagent/internal/config"
	"deepagent/internal/llm"
	"deepagent/internal/llm/scripted"
	"deepagent/internal/store"
	"deepagent/internal/testkit/expect"
	"deepagent/internal/thread"
	"deepagent/internal/tool"
	"deepagent/internal/tool/files"
	"deepagent/internal/tool/todo"
	"deepagent/internal/vfs"
)

const (
	patience = 30 * time.Second
	secret   = "sk-0123456789abcdef"
)

var (
	ctx  = context.Background()
	call = scripted.Call
)

type (
	reply   = scripted.Reply
	request = scripted.Request
	script  = func(context.Context, request) reply
)

// rig is one chat on a real runner, store and workspace. Only the model is scripted.
type rig struct {
	testing.TB
	*Runner
	db      *store.Store
	dir     string
	chat    store.Thread
	model   scripted.Model
	base    agent.Agent
	effects atomic.Int32 // calls of the count tool
	// The hold tools and rig.stall announce themselves on reached. The tools then wait for release.
	reached chan string
	release chan struct{}

	mu       sync.Mutex
	requests []request
}

func newRig(t testing.TB) *rig {
	r := &rig{TB: t, dir: t.TempDir(), reached: make(chan string, 100), release: make(chan struct{})}
	r.db = expect.Must(store.OpenSQLite(ctx, filepath.Join(t.TempDir(), "db")))
	r.chat = expect.Must(r.db.EnsureThread(ctx, store.Thread{Key: "chat", ID: "chat", Owner: "ann"}))
	r.base = agent.Agent{
		Model: &r.model, Settings: config.Model{Name: "scripted", MaxRetries: 2}, Instructions: "Be useful.", MaxSteps: 100, ToolTimeout: patience,
		Files: &vfs.FS{Workspace: expect.Must(vfs.OpenWorkspace(r.dir)), Memories: r.db.Memories("ann"), Scratch: r.db.Scratch("chat")},
		Mask:  func(text string) string { return strings.ReplaceAll(text, secret, "[secret]") },
		Tools: append(files.Tools(), todo.Tool(), r.holder("hold", true), r.holder("hold_effect", false),
			plain("count", false, func(context.Context, string) (string, error) { return fmt.Sprint(r.effects.Add(1)), nil }),
			plain("echo", true, func(_ context.Context, text string) (string, error) { return text, nil })),
	}
	r.Runner = New(r.db, r)
	t.Cleanup(func() {
		r.Close()
		expect.OK(r.base.Files.Workspace.Close())
		expect.OK(r.db.Close())
	})
	return r
}

func plain(name string, readOnly bool, run func(context.Context, string) (string, error)) tool.Tool {
	type args struct {
		Text string `json:"text,omitempty"`
	}
	return tool.New(name, name, readOnly, func(_ context.Context, _ *tool.Env, args args) (tool.Action, error) {
		return tool.Action{Run: func(ctx context.Context) (thread.Result, error) {
			text, err := run(ctx, args.Text)
			return thread.Result{Text: text}, err
		}}, nil
	})
}

func (r *rig) holder(name string, readOnly bool) tool.Tool {
	return plain(name, readOnly, func(ctx context.Context, text string) (string, error) { return text, r.hold(ctx, text) })
}

func (r *rig) hold(ctx context.Context, name string) error {
	r.reached <- name
	select {
	case <-r.release:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// stall is a reply that hangs after its text.
func (r *rig) stall(ctx context.Context, text string) reply {
	return reply{Text: text, Then: func(func(llm.Delta)) error { return r.hold(ctx, "model") }}
}

func (r *rig) Agent(context.Context, store.Thread, agent.Log) (*agent.Agent, error) {
	main, helper := r.base, r.base
	main.Subagents = []agent.Subagent{{Name: "helper", Build: func(context.Context, agent.Log) *agent.Agent { return &helper }}}
	return &main, nil
}

func (*rig) Progress(context.Context, store.Lease, *thread.State, *thread.RunFinished) error {
	return nil
}

// follow sets the model's script, and has every request checked and kept.
func (r *rig) follow(next script) *rig {
	r.model.Script = func(ctx context.Context, asked request) reply {
		if fault := unpaired(asked.Messages); fault != "" {
			r.Error(fault)
		}
		r.mu.Lock()
		r.requests = append(r.requests, asked)
		r.mu.Unlock()
		return next(ctx, asked)
	}
	return r
}

// plan answers each message with its steps, and then with "done".
func (r *rig) plan(steps map[string][]reply) *rig {
	return r.follow(func(_ context.Context, asked request) reply {
		return scripted.Steps(asked, append(slices.Clone(steps[asked.User]), reply{Text: "done"})...)
	})
}

// does plans one reply with these calls for the message "go".
func (r *rig) does(list ...llm.Call) *rig { return r.plan(map[string][]reply{"go": calls(list...)}) }

func calls(list ...llm.Call) []reply { return []reply{{Calls: list}} }
func write(path string) llm.Call     { return call("write_file", "file_path", path, "content", "new") }
func task(text string) llm.Call      { return call("task", "description", text, "subagent_type", "helper") }

func unpaired(messages []llm.Message) string {
	var open []llm.Call
	for _, message := range append(slices.Clone(messages), llm.Message{}) {
		if message.Role == llm.Result && len(open) > 0 && open[0].ID == message.CallID {
			open = open[1:]
		} else if message.Role == llm.Result || len(open) > 0 {
			return fmt.Sprintf("calls and results are not paired at %+v", message)
		} else {
			open = message.Calls
		}
	}
	return ""
}

// post reports whether the mail was new.
func (r *rig) post(mail ...thread.Mail) bool {
	return expect.Must(r.Post(ctx, r.chat, mail...)).Accepted != nil
}

func said(text string) thread.Mail { return (&thread.Said{ID: llm.NewID("msg"), Text: text}).Mail() }
func stop() thread.Mail            { return thread.Mail{Body: &thread.Stop{}} }
func resume() thread.Mail          { return thread.Mail{Body: &thread.Resume{}} }
func approve(ask *thread.Asked) thread.Mail {
	return (&thread.Answered{ID: ask.ID, Approved: true}).Mail()
}

// run posts mail, waits until the thread is idle, and returns its latest turn.
func (r *rig) run(want thread.Status, mail ...thread.Mail) *thread.Turn {
	r.Helper()
	if mail != nil {
		r.post(mail...)
	}
	r.until(func(thread.Update) bool { return !r.row().Running })
	turn := r.transcript().Current()
	if turn.End == nil || turn.End.Status != want {
		r.Fatalf("the turn ended as %+v, want %s", turn.End, want)
	}
	return turn
}

// until follows the chat until something holds.
func (r *rig) until(holds func(thread.Update) bool) {
	r.Helper()
	follower := r.Follow(r.chat.Key, r.row().Seq)
	defer follower.Close()
	for receive(r, follower.Bell); !holds(expect.Must(follower.Read(ctx))[0]); {
		receive(r, follower.Bell)
	}
}

func receive[T any](t testing.TB, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(patience):
		t.Fatal("waited in vain")
	}
	return value
}

// restart closes the runner, and has a new one take up what it left.
func (r *rig) restart() {
	r.Close()
	r.Runner = New(r.db, r)
	for _, key := range expect.Must(r.db.Lapsed(ctx)) {
		expect.OK(r.Recover(ctx, key))
	}
}

func (r *rig) row() store.Thread     { return expect.Must(r.db.ThreadByKey(ctx, r.chat.Key)) }
func (r *rig) asks() []*thread.Asked { return expect.Must(r.State(ctx, r.row())).Asks }
func (r *rig) path() []thread.Event {
	row := r.row()
	return expect.Must(r.db.Path(ctx, row, row.Seq))
}
func (r *rig) transcript() *thread.Transcript { return thread.NewTranscript(r.path()) }

func (r *rig) last() request {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.requests[len(r.requests)-1]
}

// heard checks that the messages of the latest request begin with these texts.
func (r *rig) heard(want ...string) {
	r.Helper()
	var texts []string
	for _, message := range r.last().Messages {
		texts = append(texts, message.Text)
	}
	if !slices.EqualFunc(texts, want, strings.HasPrefix) {
		r.Fatalf("the model heard %q\nwant %q", texts, want)
	}
}

func (r *rig) put(name, text string) {
	expect.OK(os.WriteFile(filepath.Join(r.dir, name), []byte(text), 0o600))
}
func (r *rig) file(name string) string {
	data, _ := os.ReadFile(filepath.Join(r.dir, name))
	return string(data)
}

func logged[T thread.Body](events []thread.Event) (bodies []T) {
	for _, event := range events {
		if body, ok := event.Body.(T); ok {
			bodies = append(bodies, body)
		}
	}
	return bodies
}
