// Package question is the tool with which an agent asks its user.
package question

import (
	"context"
	_ "embed"
	"errors"
	"strings"

	"deepagent/internal/thread"
	"deepagent/internal/tool"
)

//go:embed question.md
var description string

type args struct {
	Question string   `json:"question"`
	Options  []string `json:"options,omitempty"`
}

// Tool returns question. It waits as an approval does, so it survives a restart.
func Tool() tool.Tool {
	return tool.New("question", description, true, func(_ context.Context, env *tool.Env, args args) (tool.Action, error) {
		if strings.TrimSpace(args.Question) == "" {
			return tool.Action{}, errors.New("The question is empty.")
		}
		action := tool.Answer(thread.Result{Text: "The user answered: " + env.Reply, View: thread.View{Summary: "answered"}})
		if env.Reply == "" {
			action = tool.Answer(thread.Result{Text: "The user gave no answer. Use your own judgement."})
		}
		action.Question = &thread.Question{Text: args.Question, Options: args.Options}
		return action, nil
	})
}
