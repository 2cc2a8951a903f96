package templates

import (
	"context"
	"fmt"
	"html"
	"slices"
	"strings"

	"deepagent/internal/markdown"
	"deepagent/internal/repo"
	"deepagent/internal/thread"
)

const (
	// A file up to this size arrives highlighted. The blocks of a larger one are
	// highlighted as they come into view.
	highlightedAtOnce = 24 << 10
	// A block ends at the first good place after leastBlock lines.
	leastBlock, mostBlock = 120, 500
	mostEntries           = 2000 // that the tree shows of one folder
)

// workbenchScripts are the modules that workbench.js imports.
var workbenchScripts = []string{"edits", "lines", "panes", "state", "tree", "viewer", "watch"}

// Workbench is the repository beside a chat.
type Workbench struct {
	Repo    repo.Repo
	Graph   repo.Graph
	Missing string // why there are no files to show
}

// RepoPath returns the address under which a repository's parts are, without the root.
func RepoPath(id string) string { return "/repositories/" + id }

// WorkbenchPath returns the address of a new chat in a repository, without the root.
func WorkbenchPath(id string) string { return "/?repo=" + id }

func repoLink(ctx context.Context, id, path string) string { return link(ctx, RepoPath(id)+path) }

// Viewed is a file in the viewer, with the edit to it that waits for an answer, if any.
type Viewed struct {
	Path    string
	Text    string
	Problem string // why there is no Text

	Chat   string
	Ask    *thread.Asked
	Change thread.View
}

// SplitLines returns a text's lines without their ends.
func SplitLines(text string) (lines []string) {
	for line := range strings.Lines(text) {
		lines = append(lines, strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r"))
	}
	return lines
}

// block is a run of lines that are all kept, added or removed.
type block struct {
	Class string
	First int // the number of its first line
	Lines []string
	HTML  string
	Plain bool // it has yet to be highlighted
}

// blocks returns what the viewer shows. It reports false for an edit that
// cannot be laid over the file.
func (v Viewed) blocks() (blocks []block, ok bool) {
	lines := SplitLines(v.Text)
	runs := []block{{First: 1, Lines: lines}}
	if v.Ask != nil {
		if runs, ok = overlay(lines, v.Change.Diff); !ok || v.Problem != "" && !v.Change.Created {
			return nil, false
		}
	}
	for _, run := range runs {
		for len(run.Lines) > 0 {
			n := blockEnd(run.Lines)
			blocks = append(blocks, block{Class: run.Class, First: run.First, Lines: run.Lines[:n]})
			run.First, run.Lines = run.First+n, run.Lines[n:]
		}
	}
	if len(v.Text)+len(v.Change.Diff) > highlightedAtOnce {
		for i, b := range blocks {
			blocks[i].HTML, blocks[i].Plain = html.EscapeString(markdown.Clean(strings.ReplaceAll(strings.Join(b.Lines, "\n"), "\r", "␍"))), true
		}
		return blocks, true
	}
	highlight(blocks, v.Path, "added")
	if v.Ask != nil {
		highlight(blocks, v.Path, "removed")
	}
	return blocks, true
}

// blockEnd prefers to end before a line that starts something new, since each
// block of a large file is highlighted by itself.
func blockEnd(lines []string) int {
	most := min(len(lines), mostBlock)
	for i := leastBlock; i < most; i++ {
		if lines[i-1] == "" && lines[i] != "" && lines[i][0] != ' ' && lines[i][0] != '\t' {
			return i
		}
	}
	return most
}

// highlight colours one version of the file as a whole: the one without a class of lines.
func highlight(blocks []block, name, without string) {
	var source []string
	for _, b := range blocks {
		if b.Class != without {
			source = append(source, b.Lines...)
		}
	}
	marked := strings.Split(markdown.Code(strings.Join(source, "\n"), name), "\n")
	for i, b := range blocks {
		if n := min(len(b.Lines), len(marked)); b.Class != without {
			blocks[i].HTML, marked = strings.Join(marked[:n], "\n"), marked[n:]
		}
	}
}

// overlay lays a unified diff over a file's lines. It reports false unless the
// diff is whole and the file still reads as the diff says.
func overlay(file []string, diff string) (runs []block, ok bool) {
	at, number := 0, 1 // the next line of the file, and its number after the change
	add := func(class string, first int, lines ...string) {
		if last := len(runs) - 1; last >= 0 && runs[last].Class == class {
			runs[last].Lines = append(runs[last].Lines, lines...)
		} else if len(lines) > 0 {
			runs = append(runs, block{Class: class, First: first, Lines: slices.Clone(lines)})
		}
	}
	keep := func(until int) {
		add("", number, file[at:until]...)
		at, number = until, number+until-at
	}
	for _, row := range SplitLines(diff) {
		switch {
		case strings.HasPrefix(row, "@@"):
			start := hunkStart(row)
			if start < at || start > len(file) {
				return nil, false
			}
			keep(start)
		case strings.HasPrefix(row, "+"):
			add("added", number, row[1:])
			number++
		case strings.HasPrefix(row, `\ No newline`):
		case at < len(file) && row == " "+file[at]:
			keep(at + 1)
		case at < len(file) && row == "-"+file[at]:
			add("removed", at+1, file[at])
			at++
		default:
			return nil, false
		}
	}
	keep(len(file))
	return runs, true
}

// hunkStart returns how many of the file's lines come before a hunk.
func hunkStart(header string) int {
	start, count := 0, 1
	_, _ = fmt.Sscanf(header, "@@ -%d,%d", &start, &count) // the count is optional
	if count == 0 {
		return start
	}
	return start - 1
}

func (v Viewed) question() string {
	verb := "Change"
	if v.Change.Created {
		verb = "Create"
	} else if v.Change.Deleted {
		verb = "Delete"
	}
	if others := len(v.Ask.Preview.Parts) - 1; others > 0 {
		return fmt.Sprintf("%s this file, and change %s?", verb, plural(others, "other"))
	}
	return verb + " this file?"
}
