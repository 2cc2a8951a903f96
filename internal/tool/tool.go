// Package tool says what a tool is. A call is first planned, which touches
// nothing and tells the agent what to ask about, and then run.
package tool

import (
	"context"
	"encoding/json"

	"deepagent/internal/llm"
	"deepagent/internal/permission"
	"deepagent/internal/thread"
	"deepagent/internal/vfs"
)

// Tool is something that the model can call.
type Tool struct {
	llm.Tool
	// ReadOnly tools run side by side, and run again after a crash.
	ReadOnly bool
	// Untimed tools keep their own time, so the agent's limit does not apply.
	Untimed bool
	// Plan checks the arguments and works out what the call would do. Its
	// error, like Run's, becomes an error result, so it is worded for the model.
	Plan func(ctx context.Context, env *Env, args json.RawMessage) (Action, error)
}

// Action is a planned call.
type Action struct {
	Needs   []permission.Need
	Preview thread.View // shown with an approval request
	// Question, when set, is put to a person. The call is then planned again, with Env.Reply.
	Question *thread.Question
	Run      func(ctx context.Context) (thread.Result, error)
}

// Env is what a call may use of its thread.
type Env struct {
	// Call is the call's id, the same when it runs again after a crash.
	Call string
	// Reply is a person's answer to the call's Question.
	Reply string
	// Declined means that they refused to answer a Pause, or that a client's tool failed.
	Declined bool
	// Memo is that of the Pause which the call goes on from, or nil.
	Memo json.RawMessage
	// State is the thread's shared state as a JSON object, or nil if it has none.
	State json.RawMessage
	// Shown lets a file change although it is not as the thread last read it,
	// because a person sees the diff against what it holds now.
	Shown bool
	Files *vfs.FS
	// Seen returns the hash that a file had when the thread last read or
	// wrote it, or "" if it never did.
	Seen func(path string) string
	// Readable reports whether a search may show a file, given its path from
	// the top of the workspace. It is called from many goroutines. Nil allows all.
	Readable func(path string) bool
	// Budget is how many bytes of text a result may hold. The agent moves a
	// longer result to a file, so only tools that can page need look at it.
	Budget int
	// Output, while a call runs, shows people what it has printed so far. It may
	// be called from any goroutine, with whole runes.
	Output func(more string)
}

// Hides reports whether a search must leave out a file of the workspace.
func (e *Env) Hides(path string) bool { return e.Readable != nil && !e.Readable(path) }

// Answer is the action of a call whose result is known from its plan.
func Answer(result thread.Result) Action {
	return Action{Run: func(context.Context) (thread.Result, error) { return result, nil }}
}

// Around returns a tool whose calls are run by run, which is given each planned action.
func Around(t Tool, run func(context.Context, Action) (thread.Result, error)) Tool {
	plan := t.Plan
	t.Plan = func(ctx context.Context, env *Env, args json.RawMessage) (Action, error) {
		planned, err := plan(ctx, env, args)
		wrapped := planned
		wrapped.Run = func(ctx context.Context) (thread.Result, error) { return run(ctx, planned) }
		return wrapped, err
	}
	return t
}
