package wire

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"

	"github.com/tidwall/gjson"
)

// maxFrame is the most that one frame may hold.
const maxFrame = 64 << 20

var (
	// ErrCut is a stream that ended before the server said that it had.
	ErrCut = errors.New("the stream ended early")

	errNotStream = errors.New("not a model's stream")
	errHuge      = errors.New("frame too large")
)

// Frames reads the JSON objects of a response, whether they come as server-sent
// events, as lines, or as one whole body. A last event needs no blank line after it.
type Frames struct {
	Done bool // the stream said [DONE]

	reader  *bufio.Reader
	line    []byte // a line longer than the reader's buffer
	partial []byte // the lines so far of a frame that has several
	any     bool
}

// NewFrames starts reading a response body.
func NewFrames(body io.Reader) *Frames { return &Frames{reader: bufio.NewReader(body)} }

// Next returns the next frame, or io.EOF after the last.
func (f *Frames) Next() (gjson.Result, error) {
	for !f.Done {
		line, err := f.readLine()
		if err != nil && !errors.Is(err, io.EOF) {
			return gjson.Result{}, err
		}
		frame, fault := f.take(bytes.TrimSpace(line), err != nil)
		if frame != nil {
			f.any = true
			return gjson.Parse(string(frame)), nil
		}
		if fault != nil {
			return gjson.Result{}, fault
		}
		if err != nil {
			break
		}
	}
	return gjson.Result{}, io.EOF
}

// take returns a frame if this line completes one.
func (f *Frames) take(line []byte, last bool) ([]byte, error) {
	line = bytes.TrimPrefix(line, []byte("\uFEFF"))
	data, isData := bytes.CutPrefix(line, []byte("data:"))
	data = bytes.TrimSpace(data)
	switch {
	case len(f.partial) > 0:
		if !bytes.HasPrefix(line, []byte(":")) {
			f.partial = append(append(f.partial, '\n'), data...)
		}
	case bytes.HasPrefix(data, []byte("{")):
		if valid(data) {
			return data, nil
		}
		f.partial = append(f.partial, data...)
	case isData:
		f.Done = string(data) == "[DONE]"
	case bytes.HasPrefix(line, []byte("error:")): // older llama.cpp
		return nil, ParseFailure(string(line[len("error:"):]))
	case !f.any && bytes.HasPrefix(line, []byte("<")):
		return nil, errNotStream
	}
	if len(f.partial) == 0 || len(line) > 0 && !last {
		return nil, nil
	}
	frame := f.partial
	if f.partial = nil; !valid(frame) {
		return nil, ErrCut
	}
	return frame, nil
}

// valid leaves a long frame to the slower check, which has a limit on nesting.
func valid(frame []byte) bool {
	if len(frame) < 4096 {
		return gjson.ValidBytes(frame)
	}
	return json.Valid(frame)
}

func (f *Frames) readLine() ([]byte, error) {
	f.line = f.line[:0]
	for {
		piece, err := f.reader.ReadSlice('\n')
		full := errors.Is(err, bufio.ErrBufferFull)
		if len(f.line)+len(f.partial) > maxFrame {
			return nil, errHuge
		}
		if !full && len(f.line) == 0 {
			return piece, err
		}
		if f.line = append(f.line, piece...); !full {
			return f.line, err
		}
	}
}
