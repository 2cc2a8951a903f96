// Package skills is the tool that loads a skill's instructions.
package skills

import (
	"context"
	_ "embed"
	"path"
	"strings"

	"deepagent/internal/skill"
	"deepagent/internal/thread"
	"deepagent/internal/tool"
)

//go:embed skill.md
var description string

type args struct {
	Name string `json:"name"`
}

// Tool returns skill, for these skills.
func Tool(set skill.Set) tool.Tool {
	return tool.New("skill", description, true, func(_ context.Context, _ *tool.Env, args args) (tool.Action, error) {
		found, err := tool.Choose("skill", strings.TrimPrefix(args.Name, "/"), set.Skills, func(s skill.Skill) string { return s.Name })
		if err != nil {
			return tool.Action{}, err
		}
		return tool.Answer(thread.Result{Text: Instructions(found)}), nil
	})
}

// Mounts says where each skill's folder is in the agent's file system.
func Mounts(set skill.Set) map[string]string {
	mounts := map[string]string{}
	for _, s := range set.Skills {
		mounts[folder(s)] = s.Dir
	}
	return mounts
}

func folder(s skill.Skill) string { return path.Join("/skills", s.Name) }

// Instructions returns a skill's body, and where its other files are.
func Instructions(s skill.Skill) string {
	text := s.Body
	if files := s.Files(); len(files) > 0 {
		text += "\n\nThis skill's files, in " + folder(s) + "/:\n" + strings.Join(files, "\n")
	}
	return text
}
