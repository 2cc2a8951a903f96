package undo

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"deepagent/internal/permission"
	"deepagent/internal/snapshot"
	"deepagent/internal/thread"
	"deepagent/internal/tool"
	"deepagent/internal/vfs"
)

const (
	keep      = "Keep my changes"
	overwrite = "Overwrite them"
	// A result shows at most so many turns, and so many diffs of each.
	mostTurns = 10
	mostDiffs = 20
)

// Undo returns the command that takes back the latest turn's changes.
func (h History) Undo() tool.Tool { return h.reverser("undo", false) }

// Redo returns the command that takes back the latest undo.
func (h History) Redo() tool.Tool { return h.reverser("redo", true) }

func (h History) reverser(verb string, undone bool) tool.Tool {
	return tool.New(verb, "", false, func(ctx context.Context, env *tool.Env, _ struct{}) (tool.Action, error) {
		turns, err := h.turns(ctx, undone)
		if err != nil || turns == nil {
			return tool.Answer(thread.Result{Text: "There is nothing to " + verb + " in this chat."}), err
		}
		turn := turns[len(turns)-1]
		conflicts, err := h.Snapshots.Conflicts(ctx, turn.Changes)
		action := tool.Action{Run: func(ctx context.Context) (thread.Result, error) {
			if conflicts != nil && env.Reply != keep && env.Reply != overwrite {
				return thread.Result{Text: fmt.Sprintf("Nothing was changed, because /%s needs one of these answers: “%s” or “%s”.", verb, keep, overwrite)}, nil
			}
			return h.reverse(context.WithoutCancel(ctx), verb, turn, env.Reply == overwrite)
		}}
		if conflicts != nil {
			text := fmt.Sprintf("%s changed again since, in the same places. The other files go back either way, and an overwrite can be taken back too.", names(conflicts))
			action.Question = &thread.Question{Text: text, Options: []string{keep, overwrite}, Closed: true}
		}
		return action, err
	})
}

func (h History) reverse(ctx context.Context, verb string, turn Edit, force bool) (thread.Result, error) {
	done, conflicts, err := h.Snapshots.Revert(ctx, turn.Changes, force)
	if err != nil && done == nil {
		return thread.Result{}, err
	}
	// After a failed write the turn stays listed, so that the rest can be tried again.
	if err := errors.Join(err, h.Ledger.Add(ctx, Edit{Turn: turn.Turn, Title: turn.Title, Undone: !turn.Undone, Changes: done}, err == nil)); err != nil {
		return thread.Result{}, err
	}
	result := thread.Result{Text: "No file had to change.", View: thread.View{Past: true, Parts: h.diffs(ctx, done, "")}}
	if done != nil {
		result.Text = fmt.Sprintf("%s the changes made for “%s”.", map[string]string{"undo": "Took back", "redo": "Restored"}[verb], turn.Title)
		result.Tell = fmt.Sprintf("The user ran /%s. %s Read these again before you change them: %s.", verb, result.Text, thread.Clip(names(done), 2000))
	}
	if conflicts != nil {
		result.Text += " Left as you have them: " + names(conflicts) + "."
	}
	return result, nil
}

// List returns the command that shows what each turn changed.
func (h History) List() tool.Tool {
	return tool.New("snapshots", "", true, func(ctx context.Context, _ *tool.Env, _ struct{}) (tool.Action, error) {
		turns, err := h.turns(ctx, false)
		result := thread.Result{Text: "This chat has no changes that can be taken back.", View: thread.View{Past: true}}
		var lines []string
		for _, turn := range slices.Backward(turns[max(0, len(turns)-mostTurns):]) {
			lines = append(lines, fmt.Sprintf("%d. “%s” changed %s", len(lines)+1, turn.Title, thread.Clip(names(turn.Changes), 600)))
			result.View.Parts = append(result.View.Parts, h.diffs(ctx, turn.Changes, fmt.Sprint("snapshot ", len(lines)))...)
		}
		if lines != nil {
			result.Text = "Latest first; /undo takes back the first.\n" + strings.Join(lines, "\n")
		}
		return tool.Answer(result), err
	})
}

func (h History) diffs(ctx context.Context, changes []snapshot.Change, summary string) (views []thread.View) {
	for _, change := range changes[:min(len(changes), mostDiffs)] {
		view := thread.View{
			Path: path.Join(vfs.WorkspaceDir, change.Path), Summary: summary, Diff: "Not shown, since it may hold passwords or keys.",
			Created: change.Before == snapshot.Version{}, Deleted: change.After == snapshot.Version{},
		}
		if !permission.Secret(change.Path) {
			view.Diff = h.Snapshots.Diff(ctx, change)
		}
		views = append(views, view)
	}
	return views
}

func names(changes []snapshot.Change) string {
	var paths []string
	for _, change := range changes {
		paths = append(paths, change.Path)
	}
	slices.Sort(paths)
	return strings.Join(slices.Compact(paths), ", ")
}
