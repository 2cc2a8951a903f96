package files

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"deepagent/internal/permission"
	"deepagent/internal/thread"
	"deepagent/internal/tool"
	"deepagent/internal/vfs"
)

//go:embed grep.md
var grepText string

type grepArgs struct {
	Pattern    string `json:"pattern"`
	Path       string `json:"path,omitempty"`
	Glob       string `json:"glob,omitempty" doc:"Only these files, such as *.py"`
	OutputMode string `json:"output_mode,omitempty" enum:"content,files_with_matches,count"`
	Regex      bool   `json:"regex,omitempty"`
}

// excerptSize is how much of a long matching line is shown.
const excerptSize = 300

func planGrep(_ context.Context, env *tool.Env, args grepArgs) (tool.Action, error) {
	matcher, err := newMatcher(args.Pattern, args.Regex)
	if err != nil {
		return tool.Action{}, err
	}
	scope, err := newScope(env.Files, args.Path, args.Glob)
	if err != nil {
		return tool.Action{}, err
	}
	return reading(func(ctx context.Context) (thread.Result, error) {
		s := &search{grepArgs: args, env: env, matcher: matcher, list: listing{room: room(env)}}
		note, err := scope.each(ctx, func(node vfs.Node, name string, file vfs.Found) { s.file(ctx, node, name, file) })
		if err := errors.Join(err, ctx.Err()); err != nil {
			return thread.Result{}, err
		}
		result := s.result(scope.nodes[0].Path)
		result.Text += note
		return result, nil
	}, scope.nodes...), nil
}

// search is one run of grep.
type search struct {
	grepArgs
	env     *tool.Env
	matcher *matcher
	list    listing
	skipped atomic.Int64 // files that are secret, are closed by a rule or could not be read
}

func (s *search) showsLines() bool { return s.OutputMode == "" || s.OutputMode == "content" }

func (s *search) file(ctx context.Context, node vfs.Node, name string, file vfs.Found) {
	if file.Open == nil {
		return
	}
	if onHost(node) && (permission.Secret(file.Path) || name != file.Path && permission.Secret(name)) || closed(s.env, node, name, file) {
		s.skipped.Add(1)
		return
	}
	content, err := file.Open()
	if err != nil {
		s.skipped.Add(1)
		return
	}
	defer content.Close()
	var lines []string
	matches, size := 0, 0
	err = s.matcher.scan(ctx, content, func(number int, line []byte) bool {
		matches++
		if s.showsLines() && size <= s.list.room && s.list.wants(name) {
			lines = append(lines, fmt.Sprintf("%s:%d: %s", oneLine(name), number, s.excerpt(line)))
			size += len(lines[len(lines)-1]) + 1
		}
		return s.OutputMode != "files_with_matches"
	})
	if err != nil {
		s.skipped.Add(1)
	}
	switch {
	case matches == 0:
	case s.showsLines():
		s.list.add(name, matches, lines...)
	case s.OutputMode == "count":
		s.list.add(name, 1, fmt.Sprintf("%s: %d", oneLine(name), matches))
	default:
		s.list.add(name, 1, oneLine(name))
	}
}

// excerpt returns a line, or the part of a long one around its match.
func (s *search) excerpt(line []byte) string {
	lead := ""
	if len(line) > excerptSize {
		if start := s.matcher.index(line) - excerptSize/3; start > 0 {
			lead, line = "…", line[runeStart(line, start):]
		}
		line = line[:min(len(line), 2*excerptSize)]
	}
	return lead + clip(string(bytes.ToValidUTF8(line, []byte("\uFFFD"))), excerptSize)
}

func (s *search) result(where string) thread.Result {
	noun := "file"
	if s.showsLines() {
		noun = "match"
	}
	text := s.list.text(noun, "Narrow the pattern, path or glob.")
	if s.list.total == 0 {
		text = fmt.Sprintf("No matches in %s.", where)
		if !s.Regex && strings.ContainsAny(s.Pattern, `|\^$*+?[`) {
			text += " The pattern was taken as exact text; set regex to true if it is a regular expression."
		} else if !strings.Contains(s.Pattern, "(?i") {
			text += " Case matters; to ignore it, set regex to true and start the pattern with (?i)."
		}
	}
	if skipped := int(s.skipped.Load()); skipped > 0 {
		text += fmt.Sprintf("\n[Skipped %s.]", count(skipped, "secret or unreadable file"))
	}
	return thread.Result{Text: text, View: thread.View{Summary: count(s.list.total, noun)}}
}
