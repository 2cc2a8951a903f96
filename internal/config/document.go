package config

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// key is the full name of a value in a TOML file, such as subagents[0].name.
type key string

func (k key) sub(name string) key {
	if name == "" || strings.ContainsAny(name, ".[]\"' \t\r\n") {
		name = strconv.Quote(name)
	}
	if k == "" {
		return key(name)
	}
	return k + "." + key(name)
}

func (k key) item(index int) key { return k + "[" + key(strconv.Itoa(index)) + "]" }

func (k key) parent() key { return k[:max(strings.LastIndexAny(string(k), ".["), 0)] }

func (k key) within(table key) bool {
	return k == table || strings.HasPrefix(string(k), string(table)+".")
}

// document is a parsed TOML file that remembers where everything was written.
type document struct {
	file    string
	text    string
	values  map[string]any
	lines   map[key]int
	entries []entry // in file order

	offset, line int // how far the indexing has counted lines
	tooLarge     bool
}

// entry is a table header or a key with its value. Offsets are into the text.
type entry struct {
	key               key
	table             key // the header or inline table that it is written in
	start, value, end int
	header, inline    bool
}

// Decoding takes time with the square of a table's size, and indexing with the
// square of a key's depth.
const mostValues, longestKey = 5000, 500

var errTooLarge = fmt.Errorf("over the limit of %d values, or of %d bytes in a key", mostValues, longestKey)

// parseDocument returns an empty document, and the line, with a fault.
func parseDocument(file, text string) (*document, int, error) {
	d := &document{file: file, text: text, lines: map[key]int{}, line: 1}
	if d.index(); d.tooLarge {
		return &document{file: file}, d.line, errTooLarge
	}
	err := toml.Unmarshal([]byte(text), &d.values)
	if err == nil {
		return d, 0, nil
	}
	line, message := 0, strings.TrimPrefix(err.Error(), "toml: ")
	if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ = syntax.Position()
		if lines := strings.Split(text, "\n"); line >= 1 && line <= len(lines) && strings.ContainsAny(lines[line-1], "\u00a0“”‘’") {
			message += "; the line has a no-break space or a curly quote, as pasted text often does"
		}
	}
	return &document{file: file}, line, errors.New(message)
}

// at locates a key, or the nearest table around it when it was left out.
func (d *document) at(k key) place {
	known := k
	for known != "" && d.lines[known] == 0 {
		known = known.parent()
	}
	return place{d.file, d.lines[known], string(k)}
}

func (d *document) has(k key) bool { return d.lines[k] != 0 }

func (d *document) index() {
	var parser unstable.Parser
	parser.Reset([]byte(d.text))
	var table key
	lengths := map[key]int{} // of each array of tables so far
	for !d.tooLarge && parser.NextExpression() {
		if node := parser.Expression(); node.Kind == unstable.KeyValue {
			d.indexPair(table, node, false)
		} else {
			table = d.indexHeader(node, lengths)
		}
	}
}

func (d *document) indexHeader(node *unstable.Node, lengths map[key]int) key {
	var k key
	var last unstable.Range
	for parts := node.Key(); !d.tooLarge && parts.Next(); {
		k, last = k.sub(string(parts.Node().Data)), parts.Node().Raw
		d.mark(k, last)
		if node.Kind == unstable.ArrayTable && parts.IsLast() {
			lengths[k]++
		}
		if length := lengths[k]; length > 0 {
			k = k.item(length - 1)
			d.mark(k, last)
		}
	}
	d.entries = append(d.entries, entry{key: k, start: int(last.Offset), end: int(last.Offset + last.Length), header: true})
	return k
}

func (d *document) indexPair(table key, node *unstable.Node, inline bool) {
	k, keyEnd := table, 0
	for parts := node.Key(); !d.tooLarge && parts.Next(); {
		part := parts.Node()
		k, keyEnd = k.sub(string(part.Data)), int(part.Raw.Offset+part.Raw.Length)
		d.mark(k, part.Raw)
	}
	d.entries = append(d.entries, entry{
		key: k, table: table, inline: inline,
		start: int(node.Raw.Offset),
		value: len(d.text) - len(strings.TrimLeft(d.text[keyEnd:], " \t=")),
		end:   int(node.Raw.Offset + node.Raw.Length),
	})
	d.indexValue(k, node.Value())
}

func (d *document) indexValue(k key, node *unstable.Node) {
	children := node.Children()
	for i := 0; !d.tooLarge && children.Next(); i++ {
		switch child := children.Node(); node.Kind {
		case unstable.InlineTable:
			d.indexPair(k, child, true)
		case unstable.Array:
			d.mark(k.item(i), child.Raw)
			d.indexValue(k.item(i), child)
		}
	}
}

// mark notes the line on which a key first appears.
func (d *document) mark(k key, raw unstable.Range) {
	if offset := int(raw.Offset); offset > d.offset {
		d.line += strings.Count(d.text[d.offset:offset], "\n")
		d.offset = offset
	}
	if !d.has(k) {
		d.lines[k] = d.line
	}
	d.tooLarge = d.tooLarge || len(d.lines) > mostValues || len(k) > longestKey
}
