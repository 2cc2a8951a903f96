package client

import (
	"cmp"
	"context"
	"encoding/json"

	"deepagent/internal/llm"
	"deepagent/internal/thread"
	"deepagent/internal/tool"
)

// Frontend returns a tool that the client runs. Its call waits as a question
// does, and the client's result is the answer.
func Frontend(declared llm.Tool) tool.Tool {
	return tool.Tool{Tool: declared, ReadOnly: true, Plan: func(_ context.Context, env *tool.Env, _ json.RawMessage) (tool.Action, error) {
		action := tool.Answer(thread.Result{Text: cmp.Or(env.Reply, "The application gave no result."), Failed: env.Declined})
		action.Question = &thread.Question{Frontend: true, Text: "This waits for another application to run its tool " + declared.Name + ". You can give the result in its place."}
		return action, nil
	}}
}
