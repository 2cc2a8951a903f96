// Package undo records what tools change in the workspace, and takes it back.
package undo

import (
	"context"
	"log/slog"
	"path"
	"path/filepath"
	"slices"
	"time"

	"deepagent/internal/permission"
	"deepagent/internal/snapshot"
	"deepagent/internal/thread"
	"deepagent/internal/tool"
	"deepagent/internal/vfs"
)

// mostNamed is how many changed files a command's result names for the page.
const mostNamed = 20

// Edit is what one call changed, or what taking a turn back changed.
type Edit struct {
	Turn, Title string // the user's message that it came from
	Undone      bool
	Changes     []snapshot.Change
}

// Ledger is where one chat's edits are kept.
type Ledger interface {
	Add(ctx context.Context, edit Edit, replacing bool) error
	List(ctx context.Context, undone bool, since time.Time) ([]Edit, error)
}

// History is one chat's changes to one workspace.
type History struct {
	Snapshots *snapshot.Store
	Ledger    Ledger
	Keep      time.Duration
	// Turn and Title name the message that is being worked on.
	Turn, Title string
}

// Record makes a tool snapshot the workspace around each call that may change it.
func (h History) Record(t tool.Tool) tool.Tool {
	if t.ReadOnly {
		return t
	}
	return tool.Around(t, func(ctx context.Context, action tool.Action) (thread.Result, error) {
		take, wide := h.scope(action.Needs)
		if take == nil {
			return action.Run(ctx)
		}
		before, failure := take(ctx)
		if failure != nil && (!wide || ctx.Err() != nil) {
			return thread.Result{}, failure // a file is not changed unless it was saved first
		}
		result, err := action.Run(ctx)
		if failure == nil {
			failure = h.note(context.WithoutCancel(ctx), take, before, wide, &result) // a stopped command has changed things too
		}
		if failure != nil {
			slog.Warn("a change was not recorded", "error", failure)
			result.View.Caution = "/undo cannot take this back. " + failure.Error()
		}
		return result, err
	})
}

type taker func(context.Context) (string, error)

// scope returns how to snapshot what a call may touch: the files that it names,
// or the whole workspace for a command, and for an MCP tool that names any part
// of it. Other MCP calls are spared the cost.
func (h History) scope(needs []permission.Need) (take taker, wide bool) {
	var files []string
	var command, effect bool
	for _, need := range needs {
		switch need.Kind {
		case permission.Write:
			if filepath.IsLocal(need.Target) {
				files = append(files, filepath.ToSlash(need.Target))
			}
		case permission.Run, permission.Unclear:
			command = true
		case permission.Effect:
			effect = true
		}
	}
	switch {
	case command || effect && files != nil:
		return func(ctx context.Context) (string, error) { return h.Snapshots.Take(ctx, files...) }, true
	case files != nil:
		return func(ctx context.Context) (string, error) { return h.Snapshots.TakeFiles(ctx, files...) }, false
	}
	return nil, false
}

func (h History) note(ctx context.Context, take taker, before string, wide bool, result *thread.Result) error {
	after, err := take(ctx)
	if err != nil {
		return err
	}
	changes, err := h.Snapshots.Changes(ctx, before, after)
	if err != nil || changes == nil {
		return err
	}
	for _, change := range changes {
		if wide && len(result.View.Files) < mostNamed && change.After != (snapshot.Version{}) {
			result.View.Files = append(result.View.Files, path.Join(vfs.WorkspaceDir, change.Path))
		}
	}
	return h.Ledger.Add(ctx, Edit{Turn: h.Turn, Title: h.Title, Changes: changes}, false)
}

// turns returns the edits that stand, or that were undone, joined by turn, latest last.
func (h History) turns(ctx context.Context, undone bool) (turns []Edit, err error) {
	edits, err := h.Ledger.List(ctx, undone, time.Now().Add(-h.Keep))
	for _, edit := range edits {
		if i := slices.IndexFunc(turns, func(turn Edit) bool { return turn.Turn == edit.Turn }); i >= 0 {
			edit.Changes = append(turns[i].Changes, edit.Changes...)
			turns = slices.Delete(turns, i, i+1)
		}
		turns = append(turns, edit)
	}
	return turns, err
}
