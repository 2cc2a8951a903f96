// Package code holds the tools that ask language servers about the workspace.
package code

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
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

var (
	//go:embed lsp_definition.md
	definitionText string
	//go:embed lsp_references.md
	referencesText string
	//go:embed lsp_hover.md
	hoverText string
	//go:embed lsp_diagnostics.md
	diagnosticsText string
)

const (
	patience  = 45 * time.Second
	maxListed = 100
)

// symbolArgs are all optional in the schema, which every request pays for, and are checked by hand.
type symbolArgs struct {
	FilePath string `json:"file_path,omitempty"`
	Line     int    `json:"line,omitempty"`
	Symbol   string `json:"symbol,omitempty"`
}

type fileArgs struct {
	FilePath string `json:"file_path"`
}

// source is the file that a call is about.
type source struct {
	servers *lsp.Manager
	env     *tool.Env
	file    string // from the top of the workspace, with links followed
	lines   []string
}

// Tools returns lsp_definition, lsp_references, lsp_hover and lsp_diagnostics.
func Tools(m *lsp.Manager) []tool.Tool {
	return []tool.Tool{
		symbolTool(m, "lsp_definition", definitionText, locating(m.Definition, "definition")),
		symbolTool(m, "lsp_references", referencesText, locating(m.References, "reference")),
		symbolTool(m, "lsp_hover", hoverText, hover),
		tool.New("lsp_diagnostics", diagnosticsText, true, func(_ context.Context, env *tool.Env, args fileArgs) (tool.Action, error) {
			return plan(m, env, args.FilePath, diagnose)
		}),
	}
}

type question func(context.Context, source, lsp.Position) (thread.Result, error)

func symbolTool(m *lsp.Manager, name, description string, ask question) tool.Tool {
	return tool.New(name, description, true, func(_ context.Context, env *tool.Env, args symbolArgs) (tool.Action, error) {
		if args.FilePath == "" || strings.TrimSpace(args.Symbol) == "" {
			return tool.Action{}, errors.New("Give file_path, symbol (a name that is written in that file) and the line that it is on, as read_file numbers it.")
		}
		return plan(m, env, args.FilePath, func(ctx context.Context, s source) (thread.Result, error) {
			at, err := locate(s.lines, args.Line, args.Symbol)
			if err != nil {
				return thread.Result{}, err
			}
			result, err := ask(ctx, s, at)
			if err == nil && at.Line+1 != args.Line {
				result.Text += fmt.Sprintf("\n[This is for the %s on line %d.]", args.Symbol, at.Line+1)
			}
			return result, err
		})
	})
}

func plan(m *lsp.Manager, env *tool.Env, name string, run func(context.Context, source) (thread.Result, error)) (tool.Action, error) {
	node, err := env.Files.Resolve(name)
	if err != nil {
		return tool.Action{}, err
	}
	if node.Area != vfs.Disk {
		return tool.Action{}, fmt.Errorf("%s is not under /workspace/, and language servers see nothing else.", node.Path)
	}
	return tool.Action{Needs: tool.FileNeeds(permission.Read, node), Preview: thread.View{Path: node.Path}, Run: func(ctx context.Context) (thread.Result, error) {
		file := vfs.Rel(vfs.WorkspaceDir, node.Real)
		lines, err := m.Lines(file)
		if errors.Is(err, fs.ErrNotExist) {
			return thread.Result{}, fmt.Errorf("%s does not exist. Use glob to find the file.", node.Path)
		} else if err != nil {
			return thread.Result{}, fmt.Errorf("%s cannot be looked at: %w.", node.Path, err)
		}
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		result, err := run(ctx, source{m, env, file, lines})
		if err != nil && !errors.Is(err, context.Canceled) {
			err = fmt.Errorf("%s You can use grep and read_file instead.", m.Rebase(err.Error(), vfs.WorkspaceDir))
		}
		result.Text, result.View.Path = m.Rebase(result.Text, vfs.WorkspaceDir), node.Path
		return result, err
	}}, nil
}

func hover(ctx context.Context, s source, at lsp.Position) (thread.Result, error) {
	text, err := s.servers.Hover(ctx, s.file, at)
	if text == "" {
		text = "The language server knows nothing about this symbol."
	}
	return thread.Result{Text: text}, err
}

func locating(find func(context.Context, string, lsp.Position) ([]lsp.Location, error), noun string) question {
	return func(ctx context.Context, s source, at lsp.Position) (thread.Result, error) {
		found, err := find(ctx, s.file, at)
		if err != nil {
			return thread.Result{}, err
		}
		var entries []string
		texts := map[string][]string{s.file: s.lines}
		for _, place := range found {
			if len(entries) == maxListed || place.Path != s.file && closed(s.env, place.Path) {
				continue
			}
			entries = append(entries, strings.TrimSpace(label(place)+" "+s.quote(texts, place)))
		}
		return listing(entries, len(found), noun), nil
	}
}

// quote returns the line at a place. texts keeps the files that it has read.
func (s source) quote(texts map[string][]string, place lsp.Location) string {
	if path.IsAbs(place.Path) {
		return "(outside the workspace; lsp_hover shows its docs)"
	}
	if texts[place.Path] == nil {
		texts[place.Path], _ = s.servers.Lines(place.Path) // the place is still of use without its text
	}
	if lines := texts[place.Path]; place.Line >= 0 && place.Line < len(lines) {
		return fmt.Sprintf("%.200s", strings.TrimSpace(lines[place.Line]))
	}
	return ""
}

// closed reports whether a file that the call did not name must stay out of its result.
func closed(env *tool.Env, file string) bool {
	return permission.Secret(file) || !path.IsAbs(file) && env.Hides(file)
}

func label(place lsp.Location) string {
	if !path.IsAbs(place.Path) {
		place.Path = path.Join(vfs.WorkspaceDir, place.Path)
	}
	return fmt.Sprintf("%s:%d:", place.Path, place.Line+1)
}

func listing(entries []string, total int, noun string) thread.Result {
	summary := english.Plural(total, noun, "")
	if total == 0 {
		entries = []string{fmt.Sprintf("No %ss found.", noun)}
	} else if len(entries) < total {
		entries = append(entries, fmt.Sprintf("[Showing %d of %s.]", len(entries), summary))
	}
	return thread.Result{Text: strings.Join(entries, "\n"), View: thread.View{Summary: summary}}
}
