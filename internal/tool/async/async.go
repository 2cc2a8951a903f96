// Package async is the five tools with which an agent runs background tasks.
package async

import (
	"context"
	"embed"
	"fmt"
	"strings"

	"deepagent/internal/config"
	"deepagent/internal/thread"
	"deepagent/internal/tool"
)

// The tools' names.
const (
	Start  = "start_async_task"
	Check  = "check_async_task"
	Update = "update_async_task"
	Cancel = "cancel_async_task"
	List   = "list_async_tasks"
)

// Names lists the tools.
var Names = []string{Start, Check, Update, Cancel, List}

//go:embed *.md
var descriptions embed.FS

// Tasks is one chat's background tasks.
type Tasks interface {
	Start(ctx context.Context, subagent config.AsyncSubagent, description string) (thread.Task, error)
	Update(ctx context.Context, id, message string) error
	Cancel(ctx context.Context, id string) error
	List(ctx context.Context) ([]thread.Task, error)
}

type (
	startArgs struct {
		Description  string `json:"description"`
		SubagentType string `json:"subagent_type"`
	}
	taskArgs struct {
		TaskID string `json:"task_id"`
	}
	updateArgs struct {
		TaskID  string `json:"task_id"`
		Message string `json:"message"`
	}
	listArgs struct {
		StatusFilter string `json:"status_filter,omitempty" enum:"running,success,error,cancelled,all"`
	}
)

type toolbox struct {
	subagents []config.AsyncSubagent
	tasks     Tasks
}

// Tools returns the tools, or none if there is no subagent to start.
func Tools(subagents []config.AsyncSubagent, tasks Tasks) []tool.Tool {
	if len(subagents) == 0 {
		return nil
	}
	box := toolbox{subagents, tasks}
	start := define(Start, false, box.start)
	for _, subagent := range subagents {
		start.Description += "\n- " + subagent.Name + ": " + subagent.Description
	}
	return []tool.Tool{start, define(Check, true, box.check), define(Update, false, box.update), define(Cancel, false, box.cancel), define(List, true, box.list)}
}

func define[Args any](name string, readOnly bool, run func(context.Context, Args) (string, error)) tool.Tool {
	description, _ := descriptions.ReadFile(name + ".md")
	return tool.New(name, string(description), readOnly, func(_ context.Context, _ *tool.Env, args Args) (tool.Action, error) {
		return tool.Action{Run: func(ctx context.Context) (thread.Result, error) {
			text, err := run(ctx, args)
			return thread.Result{Text: text}, err
		}}, nil
	})
}

func (b toolbox) start(ctx context.Context, args startArgs) (string, error) {
	subagent, err := tool.Choose("background subagent", args.SubagentType, b.subagents, func(s config.AsyncSubagent) string { return s.Name })
	if err != nil {
		return "", err
	}
	task, err := b.tasks.Start(ctx, subagent, args.Description)
	return "Started in the background. Its result will arrive by itself. task_id: " + task.ID, err
}

func (b toolbox) find(ctx context.Context, id string) (thread.Task, error) {
	tasks, err := b.tasks.List(ctx)
	if err != nil {
		return thread.Task{}, err
	}
	if len(tasks) == 0 {
		return thread.Task{}, fmt.Errorf("There is no task %q: this chat has started none.", id)
	}
	return tool.Choose("task", strings.TrimSpace(id), tasks, func(task thread.Task) string { return task.ID })
}

func (b toolbox) check(ctx context.Context, args taskArgs) (string, error) {
	task, err := b.find(ctx, args.TaskID)
	return strings.TrimSpace(line(task) + "\n" + task.Result), err
}

func (b toolbox) update(ctx context.Context, args updateArgs) (string, error) {
	task, err := b.find(ctx, args.TaskID)
	if err != nil {
		return "", err
	}
	return "Sent. The task goes on under the same task_id: " + task.ID, b.tasks.Update(ctx, task.ID, args.Message)
}

func (b toolbox) cancel(ctx context.Context, args taskArgs) (string, error) {
	task, err := b.find(ctx, args.TaskID)
	if err != nil || !task.Status.Open() {
		return "The task has already ended. " + line(task), err
	}
	return "Cancelled. task_id: " + task.ID, b.tasks.Cancel(ctx, task.ID)
}

func (b toolbox) list(ctx context.Context, args listArgs) (string, error) {
	tasks, err := b.tasks.List(ctx)
	var lines []string
	for _, task := range tasks {
		if filter := args.StatusFilter; filter == "" || filter == "all" || filter == string(task.Status) || filter == "running" && task.Status.Open() {
			lines = append(lines, line(task))
		}
	}
	if lines == nil {
		return "There are no such tasks.", err
	}
	return strings.Join(lines, "\n"), err
}

func line(task thread.Task) string {
	return fmt.Sprintf("task_id: %s  agent: %s  status: %s", task.ID, task.Agent, task.Status)
}
