package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"

	"deepagent/internal/llm"
	"deepagent/internal/thread"
	"deepagent/internal/tool"
)

// TaskTool is the name of the tool that hands work to a subagent.
const TaskTool = "task"

// MostSubagents is how many subagents work at once for one thread. More wait.
const MostSubagents = 8

// errPaused ends a call for now: its subagent waits for a person. The call runs
// again when they have answered, and the subagent goes on from its own log.
var errPaused = errors.New("paused")

// brokenOff is a subagent's failure to use the database. It interrupts the parent's
// run too, so that both go on later, instead of failing the call.
type brokenOff struct{ error }

// Subagent is an agent that another can hand a task to.
type Subagent struct {
	Name, Description string
	// Build makes the agent when it is needed, showing any wait on its log.
	Build func(context.Context, Log) *Agent
}

// TaskArgs are the arguments of the task tool.
type TaskArgs struct {
	Description  string `json:"description"`
	SubagentType string `json:"subagent_type"`
}

// delegation returns the task tool, if the agent has subagents. It counts as
// read-only because it only resumes a child, whose own calls are checked.
func (r *run) delegation() []tool.Tool {
	if len(r.Subagents) == 0 {
		return nil
	}
	r.asks, r.seats = make(chan *thread.Asked), make(chan struct{}, MostSubagents)
	var description strings.Builder
	description.WriteString("Hand a task to a subagent and get its report. It sees only the description, so say everything. Subagent types:")
	for _, subagent := range r.Subagents {
		description.WriteString("\n- " + subagent.Name + ": " + subagent.Description)
	}
	return []tool.Tool{tool.New(TaskTool, description.String(), true, r.planTask)}
}

func (r *run) delegates(call *thread.Call) bool { return call.Name == TaskTool && r.seats != nil }

func (r *run) planTask(_ context.Context, env *tool.Env, args TaskArgs) (tool.Action, error) {
	subagent, err := tool.Choose("subagent", args.SubagentType, r.Subagents, func(s Subagent) string { return s.Name })
	if err != nil {
		return tool.Action{}, err
	}
	answers, shared := maps.Clone(r.state.Call(env.Call).Asked), r.state.Values
	return tool.Action{Run: func(ctx context.Context) (thread.Result, error) {
		select {
		case r.seats <- struct{}{}:
			defer func() { <-r.seats }()
		case <-ctx.Done():
			return thread.Result{}, ctx.Err()
		}
		log, err := r.log.Child(env.Call, subagent.Name)
		if err == nil {
			err = open(log, args.Description, shared, answers)
		}
		if err != nil {
			return thread.Result{}, brokenOff{err}
		}
		return r.supervise(ctx, subagent, env.Call, log)
	}}, nil
}

// open starts a subagent's next run, with its task or with the answers that it paused for.
func open(log Log, task string, shared thread.Values, answers map[string]*thread.Answered) error {
	state := log.State()
	var events []thread.Body
	if state.Run == nil {
		events = append(events, &thread.RunStarted{Run: llm.NewID("run"), After: state.Head})
	}
	if state.Head == 0 {
		if len(shared) > 0 {
			events = append(events, &thread.Shared{Set: shared, Inherited: true})
		}
		events = append(events, &thread.Said{ID: llm.NewID("msg"), Text: task})
	}
	for _, ask := range state.Asks {
		if answer := answers[ask.ID]; answer != nil {
			events = append(events, answer)
		}
	}
	return log.Append(events...)
}

func (r *run) supervise(ctx context.Context, subagent Subagent, call string, log Log) (thread.Result, error) {
	forward := func(ask *thread.Asked) {
		up := *ask
		up.Via, up.Agent = call, subagent.Name
		r.asks <- &up
	}
	end, err := subagent.Build(ctx, log).start(log, forward).loop(ctx)
	if err == nil {
		err = log.Append(end)
	}
	if err != nil {
		return thread.Result{}, brokenOff{err}
	}
	state := log.State()
	result := thread.Result{Text: state.Answer, View: thread.View{Files: state.ChangedSince(0)}, State: state.Values.PatchFrom(state.Inherited)}
	switch end.Status {
	case thread.Paused:
		for _, ask := range state.Asks {
			forward(ask) // a crash may have come between asking and forwarding
		}
		return result, errPaused
	case thread.Done:
	default:
		result.Failed = true
		result.Text = strings.TrimSpace(fmt.Sprintf("The subagent did not finish. %s\n%s", cmp.Or(end.Error, "It was stopped."), state.Answer))
	}
	return result, nil
}
