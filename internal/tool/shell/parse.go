package shell

import (
	"errors"
	"io"
	"runtime"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// maxFrames lets a line nest some hundreds of levels deep.
const maxFrames = 10_000

var errTooDeep = errors.New("The line nests too deeply. Write it with fewer brackets inside one another.")

func parse(line string) (*syntax.File, error) {
	return syntax.NewParser().Parse(shallowReader{strings.NewReader(line)}, "")
}

// shallowReader ends a parse that has recursed too far. The parser has no limit
// of its own, and a line of open brackets would take the whole stack, which no
// program survives. It reads a kilobyte at a time, from wherever it has got to.
type shallowReader struct{ io.Reader }

func (r shallowReader) Read(into []byte) (int, error) {
	if runtime.Callers(maxFrames, make([]uintptr, 1)) > 0 {
		return 0, errTooDeep
	}
	return r.Reader.Read(into)
}
