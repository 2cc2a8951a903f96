// Package agent is the loop: see what the log says is due, do it, append what
// came of it. Starting, resuming after an approval and recovering from a crash
// are the same code, because the loop keeps nothing that the log lacks.
package agent

import (
	"context"
	"errors"
	"fmt"
	"time"

	"deepagent/internal/config"
	"deepagent/internal/llm"
	"deepagent/internal/permission"
	"deepagent/internal/thread"
	"deepagent/internal/tool"
	"deepagent/internal/vfs"
)

// ErrStopped is the cause with which a person's Stop cancels a run. After any
// other cancellation the run stays open, for a later process to take up.
var ErrStopped = errors.New("stopped by the user")

// Agent is a model with instructions and tools.
type Agent struct {
	Model        llm.Model
	Settings     config.Model
	Instructions string
	Tools        []tool.Tool
	// Deferred tools can be called, but are offered only once a result loads them.
	Deferred  []tool.Tool
	Subagents []Subagent
	Files     *vfs.FS
	Policy    permission.Policy
	Mode      thread.Mode
	// Consent, if set, is asked before each call, so that what a
	// person changes in mid-run holds from the next call on.
	Consent func(context.Context) (Consent, error)
	Notices []string // for people, such as an MCP server that is down

	MaxSteps    int
	MaxCalls    int // to the model at once, by all agents together; zero is no limit
	ToolTimeout time.Duration
	// Mask hides the server's secrets in tool results.
	Mask func(string) string
}

// Consent is what the user has said about calls in general.
type Consent struct {
	Mode  thread.Mode
	Auto  bool
	Rules []permission.Rule // remembered by "Always allow"
}

// Log is one thread, held for writing. Only the loop's goroutine uses it.
type Log interface {
	// State is the fold of everything appended so far.
	State() *thread.State
	Append(bodies ...thread.Body) error
	// Stage folds an event now and stores it with the next Append, even an empty one.
	Stage(thread.Body)
	// Collect appends the mail that may join the run, and Mail signals that
	// there could be some.
	Collect() error
	Mail() <-chan struct{}
	// Show tells followers about the reply that is being written.
	Show(thread.Draft)
	// Keep stores a blob with the next append, and returns its name.
	Keep(data []byte) string
	Blob(name string) ([]byte, error)
	// Path reads the events that State was folded from. It and Child may be
	// called from any goroutine.
	Path() ([]thread.Event, error)
	// Queue waits until fewer than limit model calls are going, anywhere, and it is
	// this one's turn. It shows each new place in the queue, counted from 1.
	Queue(ctx context.Context, limit int, show func(place int)) (leave func(), err error)
	// Child opens the thread of the subagent that a call runs.
	Child(call, agent string) (Log, error)
}

// run is one agent at work on one log.
type run struct {
	*Agent
	log   Log
	state *thread.State
	tools map[string]tool.Tool
	// forward passes a subagent's requests for approval up to its parent.
	forward func(*thread.Asked)

	info     llm.Info
	prompt   prompt
	answered bool // the model has replied during this run
	// ceiling is what the window has proved to be under, or zero.
	ceiling int
	// dense is set once a result has proved too long in tokens, though not in bytes.
	dense bool
	// asks carries requests up from subagents, and seats bounds how many run.
	asks  chan *thread.Asked
	seats chan struct{}
}

// Run carries the log's open run on until it ends, and returns the event that
// says how. The caller appends that event.
func (a *Agent) Run(ctx context.Context, log Log) (*thread.RunFinished, error) {
	return a.start(log, func(*thread.Asked) {}).loop(ctx)
}

func (a *Agent) start(log Log, forward func(*thread.Asked)) *run {
	r := &run{Agent: a, log: log, state: log.State(), forward: forward, tools: map[string]tool.Tool{}}
	for _, tools := range [][]tool.Tool{a.Deferred, a.Tools, r.delegation()} {
		for _, t := range tools {
			r.tools[t.Name] = t
		}
	}
	return r
}

func (r *run) loop(ctx context.Context) (end *thread.RunFinished, err error) {
	err = errors.Join(r.noteMode(), r.notify(r.Notices...))
	for end == nil && err == nil {
		if ctx.Err() != nil {
			return r.interrupted(ctx)
		}
		if err = r.log.Collect(); err == nil {
			end, err = r.step(ctx)
		}
	}
	if failure, ok := errors.AsType[*llm.Error](err); ok {
		return &thread.RunFinished{Status: thread.Failed, Error: r.Mask(failure.Message), Cause: failure.Cause}, nil
	}
	if err != nil && ctx.Err() != nil {
		return r.interrupted(ctx)
	}
	return end, err
}

// step does the one thing that is due. It returns an end when nothing is.
func (r *run) step(ctx context.Context) (*thread.RunFinished, error) {
	r.describe(ctx)
	switch {
	case r.state.Calls != nil:
		if paused, err := r.callTools(ctx); !paused {
			return nil, err
		}
		return &thread.RunFinished{Status: thread.Paused}, nil
	case r.state.Run.Compact:
		return &thread.RunFinished{Status: thread.Done}, r.compactNow(ctx)
	case !r.state.Due || r.state.Run.Aside:
		return &thread.RunFinished{Status: thread.Done}, nil
	case r.state.Steps >= r.MaxSteps:
		return halted(fmt.Sprintf("The agent has taken %d steps, the limit for one run ([agent].recursion_limit).", r.MaxSteps)), nil
	case r.state.Cycles.Rounds() >= haltRounds:
		return halted("The agent keeps making the same calls and getting the same results."), nil
	}
	return nil, r.reply(ctx)
}

func (r *run) noteMode() error {
	if r.Mode == "" || r.Mode == r.state.Mode || r.state.Calls != nil {
		return nil
	}
	return r.log.Append(&thread.ModeChanged{Mode: r.Mode})
}

func halted(why string) *thread.RunFinished {
	return &thread.RunFinished{Status: thread.Halted, Error: why}
}

func (r *run) interrupted(ctx context.Context) (*thread.RunFinished, error) {
	if cause := context.Cause(ctx); !errors.Is(cause, ErrStopped) {
		return nil, errors.Join(cause, r.log.Append())
	}
	return &thread.RunFinished{Status: thread.Stopped}, r.log.Append(r.state.Abandon("the user stopped the run.")...)
}
