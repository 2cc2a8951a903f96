package shell

import (
	"bytes"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// keep is how much is kept of each end of a command's output.
const keep = 1 << 20

// output turns what a command prints into plain text of a bounded size.
type output struct {
	io.WriteCloser // takes any bytes, and hands whole runes on to the transcript
	transcript     *transcript
}

func newOutput(live func(string)) output {
	t := &transcript{live: live}
	return output{transform.NewWriter(t, unicode.UTF8.NewDecoder()), t}
}

// finish returns the text, which is empty or ends a line.
func (o output) finish() string {
	_ = o.Close() // a transcript takes everything
	t := o.transcript
	t.trim()
	text := string(t.head)
	if t.dropped > 0 {
		text += fmt.Sprintf("\n[%d bytes of output left out]\n", t.dropped)
	}
	text += strings.ToValidUTF8(string(t.tail), "") // the cut may have split a rune
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	return text
}

// transcript keeps the start and the end of the text, and shows the start as it comes.
type transcript struct {
	live       func(string)
	filter     filter
	head, tail []byte
	dropped    int
}

func (t *transcript) Write(raw []byte) (int, error) {
	if len(t.head) >= keep {
		if t.tail = t.filter.append(t.tail, raw); len(t.tail) > 2*keep {
			t.trim()
		}
		return len(raw), nil
	}
	shown := len(t.head)
	t.head = t.filter.append(t.head, raw)
	if t.live != nil && len(t.head) > shown {
		t.live(string(t.head[shown:]))
		if len(t.head) >= keep {
			t.live("\n[The end of the output is shown when the command has finished.]\n")
		}
	}
	return len(raw), nil
}

func (t *transcript) trim() {
	if extra := len(t.tail) - keep; extra > 0 {
		t.tail, t.dropped = t.tail[:copy(t.tail, t.tail[extra:])], t.dropped+extra
	}
}

// filter removes terminal control sequences (ECMA-48), wherever the writes split them.
type filter int

const (
	inText     filter = iota
	afterCR           // a carriage return ends the line, unless a line feed does
	inEscape          // after ESC
	inSequence        // after ESC [
	inString          // after ESC ] and its like, as in a title or link
)

const escape, bell, del = 0x1b, 0x07, 0x7f

func (f *filter) append(text, raw []byte) []byte {
	for _, c := range raw {
		switch {
		case c == escape:
			if *f == afterCR {
				text = append(text, '\n')
			}
			*f = inEscape
		case *f >= inEscape && f.swallows(c):
		case c == '\r':
			*f = afterCR
		case c >= ' ' && c != del || c == '\n' || c == '\t':
			if *f == afterCR && c != '\n' {
				text = append(text, '\n')
			}
			text, *f = append(text, c), inText
		}
	}
	return text
}

// swallows reports whether a byte belongs to the sequence under way. No
// sequence runs past its line, so a broken one hides little.
func (f *filter) swallows(c byte) bool {
	switch {
	case c == '\n' || c > del && *f != inString:
		*f = inText
		return false
	case *f == inEscape && c == '[':
		*f = inSequence
	case *f == inEscape && bytes.IndexByte([]byte("]PX^_"), c) >= 0:
		*f = inString
	case *f == inEscape && c >= '0', *f == inSequence && c >= '@', *f == inString && c == bell:
		*f = inText
	}
	return true
}
