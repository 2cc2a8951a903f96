// Package client has the tools that exist because of the program that started a
// run: its own, and the one that changes the state which it shares.
package client

import (
	"context"
	_ "embed"
	"encoding/json"

	"deepagent/internal/thread"
	"deepagent/internal/tool"
)

//go:embed update_state.md
var description string

type args struct {
	Patch map[string]any `json:"patch"`
}

// UpdateState returns update_state. It counts as read-only because all that it
// changes is in its own result.
func UpdateState() tool.Tool {
	return tool.New("update_state", description, true, func(_ context.Context, env *tool.Env, args args) (tool.Action, error) {
		var before thread.Values
		_ = json.Unmarshal(env.State, &before) // nil is the empty state
		patch, err := thread.Encode(args.Patch)
		return tool.Answer(thread.Result{Text: "The shared state is now: " + string(before.Patched(patch).JSON()), State: patch}), err
	})
}
