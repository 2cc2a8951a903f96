package files

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"strings"

	"deepagent/internal/thread"
)

// maxRow is the longest line that is shown in one piece.
const maxRow = 4096

// pager cuts a page out of a text. It counts rows: a row is a line, or a piece
// of a line too long for one. So an offset can point anywhere in a huge line.
type pager struct {
	skip, limit int
	room        int
	countRest   bool // read on past the page, to say how many lines there are

	out         strings.Builder
	shown       int // rows
	first, last int // line numbers
	more        bool
	split       bool // a line on or before the page took several rows
}

func (p *pager) read(ctx context.Context, text *bufio.Reader) (thread.Result, error) {
	// Rounding to a power of two keeps offsets meaning the same when the budget shifts.
	const numberWidth = 12
	width := min(maxRow, 1<<(bits.Len(uint(p.room-numberWidth))-1))
	rows, lines, ended := 0, 0, true
	for ; !p.more || p.countRest; rows++ {
		if rows%4096 == 0 && ctx.Err() != nil {
			return thread.Result{}, ctx.Err()
		}
		row, endsLine, err := nextRow(text, width)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return thread.Result{}, err
		}
		if ended {
			lines++
		}
		ended = endsLine
		p.split = p.split || !ended && !p.more
		if rows >= p.skip && !p.more {
			p.add(lines, row)
		}
	}
	return p.result(rows, lines)
}

// nextRow returns at most width bytes of a line, without its line end.
func nextRow(text *bufio.Reader, width int) (row []byte, endsLine bool, err error) {
	row, err = text.Peek(width + len("\r\n"))
	if len(row) == 0 || err != nil && !errors.Is(err, io.EOF) {
		return nil, false, err
	}
	taken := len(row)
	if end := bytes.IndexByte(row, '\n'); end >= 0 {
		row, taken = bytes.TrimSuffix(row[:end], []byte{'\r'}), end+1
	}
	if endsLine = len(row) <= width; !endsLine {
		taken = runeStart(row, width)
		row = row[:taken]
	}
	_, err = text.Discard(taken)
	return row, endsLine, err
}

func (p *pager) add(number int, row []byte) {
	line := fmt.Sprintf("%d\t%s\n", number, viewOf(string(row)))
	if p.shown == p.limit || p.shown > 0 && p.out.Len()+len(line) > p.room {
		p.more = true
		return
	}
	if p.shown == 0 {
		p.first = number
	}
	p.out.WriteString(line)
	p.shown, p.last = p.shown+1, number
}

func (p *pager) result(rows, lines int) (thread.Result, error) {
	if rows == 0 {
		return thread.Result{Text: "[The file is empty.]", View: thread.View{Summary: "empty"}}, nil
	}
	if p.shown == 0 {
		return thread.Result{}, fmt.Errorf("offset %d is past the end. The file has %s; use an offset below %d.", p.skip, count(lines, "line"), rows)
	}
	var notes []string
	switch {
	case p.more && p.countRest:
		notes = append(notes, fmt.Sprintf("Lines %d-%d of %d.", p.first, p.last, lines))
	case p.more:
		notes = append(notes, fmt.Sprintf("Lines %d-%d of a very large file.", p.first, p.last))
	case p.skip > 0:
		notes = append(notes, "End of file.")
	}
	if p.split {
		notes = append(notes, "Very long lines are split into rows with the same number; offset counts each row.")
	}
	if p.more {
		notes = append(notes, fmt.Sprintf("To go on, use offset=%d.", p.skip+p.shown))
	}
	text := strings.TrimSuffix(p.out.String(), "\n")
	if len(notes) > 0 {
		text += "\n[" + strings.Join(notes, " ") + "]"
	}
	return thread.Result{Text: text, View: thread.View{Summary: count(p.last-p.first+1, "line")}}, nil
}
