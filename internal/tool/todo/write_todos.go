// Package todo is the tool with which an agent keeps its task list.
package todo

import (
	"context"
	_ "embed"
	"fmt"

	"deepagent/internal/thread"
	"deepagent/internal/tool"
)

//go:embed write_todos.md
var description string

type args struct {
	Todos []thread.Todo `json:"todos"`
}

// Tool returns write_todos. It counts as read-only because all that it changes
// is in its own result.
func Tool() tool.Tool {
	return tool.New("write_todos", description, true, func(_ context.Context, _ *tool.Env, args args) (tool.Action, error) {
		summary := fmt.Sprintf("%d of %d done", thread.Completed(args.Todos), len(args.Todos))
		return tool.Answer(thread.Result{Text: "Task list saved: " + summary + ".", Todos: args.Todos, View: thread.View{Summary: summary}}), nil
	})
}
