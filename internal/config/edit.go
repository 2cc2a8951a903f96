package config

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// editor changes single keys of a TOML text and leaves every other byte alone.
// After a fault it does nothing more.
type editor struct {
	*document
	eol string
	err error
}

func newEditor(file, text string) *editor {
	e := &editor{document: &document{file: file}, eol: "\n"}
	if strings.Contains(text, "\r\n") {
		e.eol = "\r\n"
	}
	e.splice(0, 0, text)
	return e
}

func (e *editor) splice(start, end int, text string) {
	if e.err != nil {
		return
	}
	doc, line, err := parseDocument(e.file, e.text[:start]+text+e.text[end:])
	if e.document = doc; err != nil {
		e.err = fmt.Errorf("line %d is not valid TOML: %w", line, err)
	}
}

// set gives a key of a table a text value, in the style that the table is
// written in: under a header, as dotted keys or inline.
func (e *editor) set(table key, name, text string) {
	k, value := table.sub(name), quote(text)
	if old, ok := e.last(func(x entry) bool { return x.key == k && !x.header }); ok {
		e.splice(old.value, old.end, value)
		return
	}
	sibling, hasSibling := e.last(func(x entry) bool {
		return !x.header && x.key != table && x.key.within(table) && (x.table == "" || table.within(x.table))
	})
	own, isWritten := e.last(func(x entry) bool { return x.key == table })
	pair := name + " = " + value
	if hasSibling {
		pair = strings.TrimPrefix(string(k), string(sibling.table)+".") + " = " + value
	}
	switch {
	case hasSibling && sibling.inline:
		e.splice(sibling.end, sibling.end, ", "+pair)
	case hasSibling:
		e.insertLine(sibling.end, e.text[e.lineStart(sibling.start):sibling.start]+pair)
	case isWritten && own.header:
		e.insertLine(own.end, pair)
	case isWritten:
		e.splice(own.value+1, own.value+1, " "+pair+" ")
	default:
		e.appendLines("[" + string(table) + "]" + e.eol + pair)
	}
}

// disable turns a key or table into comments, so that nothing typed is lost.
func (e *editor) disable(k key) {
	for e.err == nil {
		x, ok := e.last(func(x entry) bool { return x.key.within(k) && (!x.inline || !x.table.within(k)) })
		if !ok {
			return
		}
		if !x.inline {
			start := e.lineStart(x.start)
			e.splice(start, x.end, commented(e.text[start:x.end]))
			continue
		}
		// An inline table has no room for a comment.
		note := commented(string(x.key) + " = " + e.text[x.value:x.end])
		if after, ok := strings.CutPrefix(strings.TrimLeft(e.text[x.end:], " \t"), ","); ok {
			x.end = len(e.text) - len(strings.TrimLeft(after, " \t"))
		} else {
			x.start = len(strings.TrimSuffix(strings.TrimRight(e.text[:x.start], " \t"), ","))
		}
		e.splice(x.start, x.end, "")
		e.appendLines(note)
	}
}

func (e *editor) last(matches func(entry) bool) (entry, bool) {
	for _, x := range slices.Backward(e.entries) {
		if matches(x) {
			return x, true
		}
	}
	return entry{}, false
}

func (e *editor) lineStart(offset int) int { return strings.LastIndex(e.text[:offset], "\n") + 1 }

// insertLine adds a line below the one that holds offset.
func (e *editor) insertLine(offset int, line string) {
	end := offset + strings.IndexAny(e.text[offset:]+"\n", "\r\n")
	e.splice(end, end, e.eol+line)
}

func (e *editor) appendLines(lines string) {
	if e.text != "" && !strings.HasSuffix(e.text, "\n") {
		lines = e.eol + lines
	}
	if e.text != "" {
		lines = e.eol + lines
	}
	e.splice(len(e.text), len(e.text), lines+e.eol)
}

func commented(text string) string { return "# " + strings.ReplaceAll(text, "\n", "\n# ") }

// quote writes a TOML basic string. Go's own escapes are not all TOML's.
func quote(text string) string {
	var out strings.Builder
	for _, r := range text {
		switch {
		case r == '"' || r == '\\':
			out.WriteString(`\` + string(r))
		case unicode.IsControl(r):
			fmt.Fprintf(&out, `\u%04X`, r)
		default:
			out.WriteRune(r)
		}
	}
	return `"` + out.String() + `"`
}
