package files

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// sniffSize is how much of a file is looked at to tell text from binary, as in git.
const sniffSize = 8000

func isBinary(text []byte) bool {
	return bytes.IndexByte(text[:min(len(text), sniffSize)], 0) >= 0
}

// encodingOf returns the encoding that a file's byte order mark names. Without
// one the bytes are left alone, so that those that are not UTF-8 survive an edit.
func encodingOf(head []byte) encoding.Encoding {
	switch {
	case bytes.HasPrefix(head, []byte("\xEF\xBB\xBF")):
		return unicode.UTF8BOM
	case bytes.HasPrefix(head, []byte("\xFF\xFE")):
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case bytes.HasPrefix(head, []byte("\xFE\xFF")):
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	}
	return encoding.Nop
}

// decoded returns a file's text as a stream.
func decoded(file *bufio.Reader) io.Reader {
	head, _ := file.Peek(3) // an error comes again with the next read
	if marked := encodingOf(head); marked != encoding.Nop {
		return transform.NewReader(file, marked.NewDecoder())
	}
	return file
}

// viewOf returns text as the model sees it: with \n for line ends, and U+FFFD
// for each byte that is not UTF-8.
func viewOf(text string) string {
	if !utf8.ValidString(text) {
		text = string([]rune(text))
	}
	return strings.ReplaceAll(text, "\r\n", "\n")
}

// document is a file that is about to change. Changes are made to its view and
// then spliced into its text, so that every other byte stays as it was.
type document struct {
	raw  []byte // nil if there is no file yet
	text string
	view string
}

func newDocument(raw []byte) document {
	text, _ := encodingOf(raw).NewDecoder().Bytes(raw) // these decoders replace what they cannot read
	return document{raw: raw, text: string(text), view: viewOf(string(text))}
}

// splice replaces view[start:end] with text.
type splice struct {
	start, end int
	text       string
}

var errEncoding = errors.New("is not valid Unicode, and this change would damage its other characters. Change only ASCII text, or ask the user to save it as UTF-8.")

// apply returns the file's bytes after splices, which are in order.
func (d document) apply(splices []splice) ([]byte, error) {
	var out strings.Builder
	at := cursor{text: d.text, lineEnd: firstLineEnd(d.text)}
	foreign, lossy := false, false
	for _, s := range splices {
		s = d.narrow(s)
		out.WriteString(at.advance(s.start))
		replaced := at.advance(s.end)
		at.writeLines(&out, s.text, replaced)
		foreign = foreign || utf8.RuneCountInString(s.text) < len(s.text)
		lossy = lossy || strings.Contains(s.text, "\uFFFD") && !utf8.ValidString(replaced)
	}
	out.WriteString(d.text[at.raw:])
	encoder := encodingOf(d.raw).NewEncoder()
	if again, _ := encoder.String(d.text); lossy || foreign && !utf8.ValidString(out.String()) || d.text != "" && again != string(d.raw) {
		return nil, errEncoding
	}
	return encoder.Bytes([]byte(out.String()))
}

// narrow drops the characters at either end of a splice that it does not change.
func (d document) narrow(s splice) splice {
	for s.start < s.end && s.text != "" {
		_, size := utf8.DecodeRuneInString(s.text)
		if !strings.HasPrefix(d.view[s.start:s.end], s.text[:size]) {
			break
		}
		s.start, s.text = s.start+size, s.text[size:]
	}
	for s.start < s.end && s.text != "" {
		_, size := utf8.DecodeLastRuneInString(s.text)
		keep := len(s.text) - size
		if !strings.HasSuffix(d.view[s.start:s.end], s.text[keep:]) {
			break
		}
		s.end, s.text = s.end-size, s.text[:keep]
	}
	return s
}

// cursor walks a text and its view in step.
type cursor struct {
	text      string
	raw, view int
	lineEnd   string // the last one passed
}

// advance moves to an offset in the view, and returns the text passed over.
func (c *cursor) advance(to int) string {
	from := c.raw
	for c.view < to {
		r, size := utf8.DecodeRuneInString(c.text[c.raw:])
		if strings.HasPrefix(c.text[c.raw:], "\r\n") {
			r, size = '\n', 2
		}
		if r == '\n' {
			c.lineEnd = c.text[c.raw : c.raw+size]
		}
		c.raw, c.view = c.raw+size, c.view+utf8.RuneLen(r)
	}
	return c.text[from:c.raw]
}

// writeLines writes text with the line ends of what it replaces, in turn, and
// after those with the last one passed.
func (c *cursor) writeLines(out *strings.Builder, text, replaced string) {
	for line := range strings.Lines(text) {
		line, ended := strings.CutSuffix(line, "\n")
		out.WriteString(line)
		if !ended {
			break
		}
		if next := strings.IndexByte(replaced, '\n'); next >= 0 {
			out.WriteString(firstLineEnd(replaced))
			replaced = replaced[next+1:]
		} else {
			out.WriteString(c.lineEnd)
		}
	}
}

func firstLineEnd(text string) string {
	if at := strings.IndexByte(text, '\n'); at > 0 && text[at-1] == '\r' {
		return "\r\n"
	}
	return "\n"
}
