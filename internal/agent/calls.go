package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"slices"
	"time"

	"deepagent/internal/thread"
	"deepagent/internal/tool"
)

// batch works through the calls of one reply. Read-only calls run side by
// side; any other waits for those before it and holds up those after it. All
// requests for approval are raised at once, so a person is interrupted once.
type batch struct {
	*run
	running map[string]bool
	checked map[string]bool // already looked at ahead of their turn
	done    chan outcome
	slow    <-chan time.Time // see quickCall
}

// quickCall is how long a read-only call may run before its start is stored. It
// can run again after a crash, so one that is quicker shares its result's commit.
const quickCall = 10 * time.Millisecond

type outcome struct {
	call   *thread.Call
	result thread.Result
	err    error
	took   time.Duration
}

// callTools returns when every open call has finished or waits for a person.
func (r *run) callTools(ctx context.Context) (paused bool, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	b := &batch{run: r, running: map[string]bool{}, checked: map[string]bool{}, done: make(chan outcome)}
	for {
		if err == nil && ctx.Err() == nil {
			err = b.schedule(ctx)
		}
		if err != nil {
			cancel() // the log is lost, but no tool may outlive the run
		}
		if len(b.running) == 0 {
			return err == nil && ctx.Err() == nil && slices.ContainsFunc(r.state.Calls, (*thread.Call).Waiting), err
		}
		err = cmp.Or(err, b.wait(ctx))
	}
}

func (b *batch) wait(ctx context.Context) error {
	select {
	case <-b.slow:
		return b.log.Append()
	case ask := <-b.asks:
		if _, known := b.state.Call(ask.Via).Asked[ask.ID]; known {
			return nil
		}
		return b.log.Append(ask)
	case <-b.log.Mail():
		if ctx.Err() != nil {
			return nil //nolint:nilerr // the mail is for the next run
		}
		return b.log.Collect()
	case out := <-b.done:
		delete(b.running, out.call.ID)
		if pause, ok := errors.AsType[*tool.Pause](out.err); ok {
			return b.interrupt(out.call, pause)
		}
		if out.err != nil && out.result.Text != "" && !errors.Is(out.err, errPaused) && errors.Is(context.Cause(ctx), ErrStopped) {
			out.err = cutShort(out.result.Text)
		} else if errors.Is(out.err, errPaused) || out.err != nil && ctx.Err() != nil {
			return nil //nolint:nilerr // the call stays open, to be resumed or abandoned
		}
		if cause, ok := errors.AsType[brokenOff](out.err); ok {
			return cause.error
		}
		return b.finish(ctx, out)
	}
}

// interrupt logs the question with which a running call has stopped.
func (b *batch) interrupt(call *thread.Call, pause *tool.Pause) error {
	pause.Question.Text = b.Mask(pause.Question.Text)
	ask := &thread.Asked{ID: nextAskID(call), Via: call.ID, Tool: call.Name, Args: call.Arguments(), Question: &pause.Question, Memo: pause.Memo, Held: pause.Held}
	if ask.Memo == nil {
		ask.Memo = []byte("{}")
	}
	defer b.forward(ask)
	return b.log.Append(ask)
}

// cutShort is what a call had printed when the user stopped it.
type cutShort string

func (output cutShort) Error() string {
	return string(output) + "[The user stopped this call, so it may have done only part of its work.]"
}

// schedule moves every call on as far as it can go now.
func (b *batch) schedule(ctx context.Context) error {
	var anyOpen, writerOpen bool
	for _, call := range b.state.Calls {
		readOnly := b.tools[call.Name].ReadOnly
		if call.Finished == nil && !b.running[call.ID] && !call.Waiting() {
			if err := b.advance(ctx, call, !writerOpen && (readOnly || !anyOpen)); err != nil {
				return err
			}
		}
		if call.Finished == nil {
			anyOpen, writerOpen = true, writerOpen || !readOnly
		}
	}
	return nil
}

func (b *batch) launch(ctx context.Context, call *thread.Call, action tool.Action) error {
	child := b.delegates(call)
	if !call.Started {
		b.log.Stage(&thread.ToolStarted{Call: call.ID, Child: child})
	}
	if b.tools[call.Name].ReadOnly && !child {
		b.slow = time.After(quickCall)
	} else if err := b.log.Append(); err != nil {
		return err
	}
	b.running[call.ID] = true
	go func() {
		out, began := outcome{call: call}, time.Now()
		defer func() {
			out.took = time.Since(began)
			b.done <- out
		}()
		defer contain(call.Name, &out.err)
		if child || b.tools[call.Name].Untimed {
			out.result, out.err = action.Run(ctx)
		} else {
			out.result, out.err = b.timed(ctx, action)
		}
	}()
	return nil
}

func (b *batch) timed(ctx context.Context, action tool.Action) (thread.Result, error) {
	ctx, cancel := context.WithTimeout(ctx, b.ToolTimeout)
	defer cancel()
	result, err := action.Run(ctx)
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		err = fmt.Errorf("The call timed out after %s ([agent].tool_timeout_seconds), and may have done part of its work.", b.ToolTimeout)
	}
	return result, err
}

// contain turns a tool's panic into its error.
func contain(name string, err *error) {
	if cause := recover(); cause != nil {
		slog.Error("a tool panicked", "tool", name, "panic", cause, "stack", string(debug.Stack()))
		*err = fmt.Errorf("The tool %s crashed. Try another way.", name)
	}
}
