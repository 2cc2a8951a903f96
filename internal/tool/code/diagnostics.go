package code

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"deepagent/internal/lsp"
	"deepagent/internal/permission"
	"deepagent/internal/thread"
	"deepagent/internal/tool"
	"deepagent/internal/vfs"
)

const (
	// editPatience is how long a change waits for a server, before it is made and again after.
	editPatience = 3 * time.Second
	maxNew       = 10
)

func diagnose(ctx context.Context, s source) (thread.Result, error) {
	all, err := s.servers.Diagnostics(ctx, s.file)
	var entries []string
	elsewhere, first := 0, ""
	for _, d := range all {
		switch {
		case d.Path == s.file:
			entries = append(entries, describe(d))
		case shown(s.env, d):
			if elsewhere++; first == "" {
				first = describe(d)
			}
		}
	}
	result := listing(entries[:min(len(entries), maxListed)], len(entries), "problem")
	if elsewhere > 0 {
		result.Text += fmt.Sprintf("\n[Other files have %s. The first: %s]", english.Plural(elsewhere, "error", ""), first)
	}
	return result, err
}

// shown reports whether a diagnostic is worth telling of unasked, and may be.
func shown(env *tool.Env, d lsp.Diagnostic) bool {
	return !d.Warning && !path.IsAbs(d.Path) && !closed(env, d.Path)
}

func describe(d lsp.Diagnostic) string {
	kind := "error"
	if d.Warning {
		kind = "warning"
	}
	return fmt.Sprintf("%s %s: %.400s", label(d.Location), kind, strings.Join(strings.Fields(d.Message), " "))
}

// WithDiagnostics makes a tool that changes files also report the errors that
// a change has caused, in any file. A server that is slow or dead never fails the change.
func WithDiagnostics(t tool.Tool, m *lsp.Manager) tool.Tool {
	return withDiagnostics(t, m, editPatience)
}

func withDiagnostics(t tool.Tool, m *lsp.Manager, patience time.Duration) tool.Tool {
	plan := t.Plan
	t.Plan = func(ctx context.Context, env *tool.Env, args json.RawMessage) (tool.Action, error) {
		action, err := plan(ctx, env, args)
		w := watch{servers: m, env: env, patience: patience, change: action.Run}
		for _, need := range action.Needs {
			if need.Kind == permission.Write && !path.IsAbs(need.Target) && m.Serves(need.Target) {
				w.files = append(w.files, need.Target)
			}
		}
		if w.files != nil {
			action.Run = w.run
		}
		return action, err
	}
	return t
}

// watch compares the errors on either side of a change.
type watch struct {
	servers  *lsp.Manager
	env      *tool.Env
	patience time.Duration
	files    []string
	change   func(context.Context) (thread.Result, error)
}

func (w watch) run(ctx context.Context) (thread.Result, error) {
	before, unchecked := w.look(ctx)
	if err := ctx.Err(); err != nil {
		return thread.Result{}, err
	}
	result, err := w.change(ctx)
	if err != nil || result.Failed {
		return result, err
	}
	var after []lsp.Diagnostic
	if unchecked == nil {
		after, unchecked = w.look(ctx)
	}
	if errors.Is(unchecked, lsp.ErrBusy) {
		result.Text += "\n[Not checked for errors, as the language server is busy. lsp_diagnostics waits for it.]"
	}
	if caused := w.caused(before, after); caused != nil {
		list := listing(caused[:min(len(caused), maxNew)], len(caused), "new error")
		result.Text += fmt.Sprintf("\n\nThe change was made, and caused %s:\n%s", list.View.Summary, w.servers.Rebase(list.Text, vfs.WorkspaceDir))
	}
	return result, nil
}

func (w watch) look(ctx context.Context) ([]lsp.Diagnostic, error) {
	ctx, cancel := context.WithTimeout(ctx, w.patience)
	defer cancel()
	return w.servers.Diagnostics(ctx, w.files...)
}

// caused describes the errors that were not there before. One that has only moved to another line is not new.
func (w watch) caused(before, after []lsp.Diagnostic) (entries []string) {
	anywhere := func(d lsp.Diagnostic) lsp.Diagnostic {
		d.Line = -1
		return d
	}
	old := map[lsp.Diagnostic]int{}
	for _, d := range before {
		old[d]++
		old[anywhere(d)]++
	}
	var moved []lsp.Diagnostic
	for _, d := range after {
		if old[d] > 0 {
			old[d]--
			old[anywhere(d)]--
		} else {
			moved = append(moved, d)
		}
	}
	for _, d := range moved {
		if old[anywhere(d)]--; old[anywhere(d)] < 0 && shown(w.env, d) {
			entries = append(entries, describe(d))
		}
	}
	return entries
}
