package templates

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"deepagent/internal/llm"
	"deepagent/internal/markdown"
	"deepagent/internal/thread"
)

const (
	// A step shows at most this much, however much its tool returned.
	mostLines = 400
	mostBytes = 64 << 10
)

var toolIcons = map[string]string{
	"ls": "folder", "glob": "folder-search", "grep": "text-search", "read_file": "file-text", "write_file": "file-plus",
	"edit_file": "file-pen", "write_todos": "list-checks", "task": "bot", "skill": "book-open", "find_tools": "search",
	"apply_patch": "file-pen", "execute": "terminal", "question": "message-square", "web_fetch": "globe", "web_search": "globe",
	"lsp_definition": "braces", "lsp_references": "braces", "lsp_hover": "braces", "lsp_diagnostics": "braces",
	"undo": "undo-2", "redo": "redo-2", "snapshots": "clock", "help": "info", "mode": "settings-2",
	"start_async_task": "clock", "check_async_task": "clock", "update_async_task": "clock", "cancel_async_task": "clock", "list_async_tasks": "clock",
}

func toolIcon(name string) string { return cmp.Or(toolIcons[name], "plug") }

// stepState returns a step's state, and the words at the end of its row.
func stepState(item *thread.Item, active bool) (state, words string) {
	result := item.Finished
	switch {
	case result == nil && !active:
		return "skipped", "not finished"
	case result == nil && item.Waiting > 0:
		return "waiting", "waiting for you"
	case result == nil && item.Started:
		return "running", ""
	case result == nil:
		return "queued", "queued"
	case result.Skipped && item.Started:
		return "skipped", "stopped"
	case result.Skipped:
		return "skipped", "not run"
	case result.Failed:
		return "failed", cmp.Or(result.View.Summary, "failed")
	}
	return "done", joined(result.View.Summary, duration(item.Millis))
}

// indented returns JSON for reading.
func indented(data []byte) string {
	var out bytes.Buffer
	if json.Indent(&out, data, "", "  ") != nil {
		return string(data)
	}
	return out.String()
}

func arguments(call llm.Call) string {
	if len(call.Args) <= len("{}") {
		return thread.Clip(call.Raw, mostBytes)
	}
	return thread.Clip(indented(call.Args), mostBytes)
}

// line is one row of a diff or of a file.
type line struct {
	Class  string
	Number string
	Text   string
	HTML   string // highlighted Text, if there is any
}

// diffLines numbers a unified diff by the file's lines.
func diffLines(diff string) (lines []line) {
	var before, after int
	for row := range strings.Lines(diff) {
		row = strings.TrimRight(row, "\r\n")
		switch {
		case strings.HasPrefix(row, "@@"):
			if fields := strings.Fields(row); len(fields) > 2 {
				_, _ = fmt.Sscanf(fields[1], "-%d", &before)
				_, _ = fmt.Sscanf(fields[2], "+%d", &after)
			}
			if lines != nil {
				lines = append(lines, line{Class: "gap", Text: "⋯"})
			}
		case strings.HasPrefix(row, "+"):
			lines = append(lines, line{Class: "added", Number: fmt.Sprint(after), Text: row})
			after++
		case strings.HasPrefix(row, "-"):
			lines = append(lines, line{Class: "removed", Number: fmt.Sprint(before), Text: row})
			before++
		case strings.HasPrefix(row, " "):
			lines = append(lines, line{Number: fmt.Sprint(after), Text: row})
			before, after = before+1, after+1
		default:
			lines = append(lines, line{Class: "gap", Text: row})
		}
	}
	return lines
}

// fileLines splits what read_file returned. Highlighting is slow, so it is left
// for a step that someone opens.
func fileLines(result *thread.ToolFinished, highlight bool) (lines []line) {
	var source []string
	for row := range strings.Lines(result.Text) {
		number, text, numbered := strings.Cut(strings.TrimRight(row, "\n"), "\t")
		if len(lines) == mostLines {
			lines = append(lines, line{Class: "gap", Text: "⋯"})
			break
		}
		if numbered {
			lines, source = append(lines, line{Number: number, Text: text}), append(source, text)
		} else if number != "" {
			lines, source = append(lines, line{Class: "gap", Text: number}), append(source, "")
		}
	}
	if highlight {
		for i, html := range strings.Split(markdown.Code(strings.Join(source, "\n"), result.View.Path), "\n") {
			if i < len(source) && lines[i].Class == "" {
				lines[i].HTML = html
			}
		}
	}
	return lines
}

func listed(text string) []string {
	rows := strings.Split(strings.TrimSpace(text), "\n")
	if len(rows) > mostLines {
		rows = append(rows[:mostLines], fmt.Sprintf("… and %d more", len(rows)-mostLines))
	}
	return rows
}
