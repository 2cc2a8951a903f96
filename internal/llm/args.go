package llm

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"
)

const (
	noArgs = "{}"

	faultCut      = "The call was cut off before its arguments ended, so it was not run. Make it again, and send long content in smaller pieces."
	faultNoObject = "The arguments must be one JSON object of named values, so the call was not run. Make it again."
	faultNoName   = "The call named no tool, so it was not run. Make it again with the tool's name."
	faultDeep     = "The arguments nest lists and objects too deeply, so the call was not run. Make it again with flatter values."

	// deepest is far below the depth at which JSON stops decoding, so that the
	// event which holds a call can always be read back.
	deepest = 100
)

// nesting follows JSON as it arrives, far enough to tell where a value ends.
type nesting struct {
	depth             int
	inString, escaped bool
	closed            bool // an object or array has ended
}

func (n *nesting) step(c byte) {
	switch {
	case n.escaped:
		n.escaped = false
	case n.inString:
		n.inString, n.escaped = c != '"', c == '\\'
	case c == '"':
		n.inString = true
	case c == '{' || c == '[':
		n.depth++
	case c == '}' || c == ']':
		n.depth--
		n.closed = n.closed || n.depth == 0
	}
}

// feed returns the length of text up to the end of the first value, or -1.
func (n *nesting) feed(text string) int {
	for i := 0; i < len(text) && !n.closed; i++ {
		if n.step(text[i]); n.closed {
			return i + 1
		}
	}
	return -1
}

// TooDeep reports whether JSON nests further than any real value does.
func TooDeep(text string) bool {
	var nest nesting
	for i := 0; i < len(text) && nest.depth <= deepest; i++ {
		nest.step(text[i])
	}
	return nest.depth > deepest
}

// parseArgs turns a model's arguments into an object, or says what is wrong.
func parseArgs(text string) (args json.RawMessage, fault string) {
	text = strings.TrimSpace(strings.ToValidUTF8(text, "\uFFFD"))
	if text == "" || text == "null" {
		return json.RawMessage(noArgs), ""
	}
	if TooDeep(text) {
		return json.RawMessage(noArgs), faultDeep
	}
	if args, ok := object([]byte(text)); ok {
		return args, ""
	}
	var nest nesting
	switch nest.feed(text); {
	case !nest.closed && (nest.depth > 0 || nest.inString):
		return json.RawMessage(noArgs), faultCut
	case text[0] == '"' && json.Valid([]byte(text)): // encoded twice
		return parseArgs(gjson.Parse(text).Str)
	case text[0] != '{':
		return json.RawMessage(noArgs), faultNoObject
	}
	mended := mend(text)
	if args, ok := object(mended); ok {
		return args, ""
	}
	err := json.Unmarshal(mended, new(struct{}))
	return json.RawMessage(noArgs), "The arguments are not valid JSON (" + err.Error() + "), so the call was not run. Make it again."
}

// mend fixes the two slips that have only one reading: a raw line break or tab
// inside a string, and a trailing comma. Guessing further could change what a
// call writes or runs.
func mend(text string) []byte {
	out := make([]byte, 0, len(text))
	var nest nesting
	for i := range len(text) {
		c := text[i]
		switch escape := strings.IndexByte("\n\r\t", c); {
		case nest.inString && !nest.escaped && escape >= 0:
			out = append(out, '\\', "nrt"[escape])
		case !nest.inString && (c == '}' || c == ']'):
			out = append(bytes.TrimSuffix(bytes.TrimRight(out, spaces), []byte(",")), c)
		default:
			out = append(out, c)
		}
		nest.step(c)
	}
	return out
}

func object(raw []byte) (json.RawMessage, bool) {
	out, ok := canonical(raw)
	return out, ok && out[0] == '{'
}

// canonical undoes what storing JSON may do to it, which is to drop spaces and
// escape HTML, so that a thread read back from the log sends the same bytes.
func canonical(raw []byte) (json.RawMessage, bool) {
	var compact bytes.Buffer
	if json.Compact(&compact, raw) != nil {
		return nil, false
	}
	rest := compact.Bytes()
	out := rest[:0] // never longer than what has been read
	for {
		i := bytes.IndexByte(rest, '\\')
		if i < 0 {
			return append(out, rest...), true
		}
		if plain := htmlEscapes(rest[i:min(i+6, len(rest))]); plain != "" {
			out, rest = append(append(out, rest[:i]...), plain...), rest[i+6:]
		} else {
			out, rest = append(out, rest[:i+2]...), rest[i+2:]
		}
	}
}

func htmlEscapes(escape []byte) string {
	switch string(escape) {
	case `\u003c`:
		return "<"
	case `\u003e`:
		return ">"
	case `\u0026`:
		return "&"
	case `\u2028`:
		return "\u2028"
	case `\u2029`:
		return "\u2029"
	}
	return ""
}
