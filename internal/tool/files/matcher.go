package files

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"regexp/syntax"
	"strings"
	"sync"
)

const (
	chunkSize = 128 << 10
	// maxLine bounds memory. A longer line is searched in pieces of this size.
	maxLine = 32 << 20
)

// matcher finds the lines that match a pattern. The pattern is tried only on
// lines holding a clue: text that every match must contain.
type matcher struct {
	regexp   *regexp.Regexp // nil when finding the clue is enough
	automata sync.Pool      // of the same pattern
	clues    []clue         // a match holds one of these; none means that any line may match
	folded   bool           // clues are looked for in lower-cased text
}

func newMatcher(pattern string, isRegex bool) (*matcher, error) {
	pattern = strings.TrimRight(pattern, "\r\n")
	switch {
	case pattern == "":
		return nil, errors.New("pattern is empty. Give the text to search for, or use glob to list files.")
	case strings.Contains(pattern, "\n"):
		return nil, errors.New("grep matches one line at a time. Search for a single line of that text.")
	case !isRegex:
		return &matcher{clues: []clue{newClue(pattern)}}, nil
	}
	compiled, err := regexp.Compile(pattern)
	if err != nil {
		return nil, fmt.Errorf("%w. Use RE2 syntax (no lookaround or backreferences), or leave regex out to search for exact text.", err)
	}
	tree, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return nil, err
	}
	program, err := syntax.Compile(tree.Simplify())
	if err != nil {
		return nil, err
	}
	m := &matcher{regexp: compiled, folded: ignoresCase(tree)}
	m.automata.New = func() any { return newAutomaton(program) }
	for _, text := range required(tree, m.folded) {
		m.clues = append(m.clues, newClue(text))
	}
	return m, nil
}

// index returns where the first match in a matching line starts.
func (m *matcher) index(line []byte) int {
	if m.regexp == nil {
		return m.clues[0].index(line)
	}
	return m.regexp.FindIndex(line)[0]
}

func (m *matcher) matches(quick *automaton, line []byte) bool {
	matches, known := quick.match(line)
	return matches || !known && m.regexp.Match(line)
}

// scanner is the memory that searching one file needs.
type scanner struct {
	reader       *bufio.Reader
	chunk, lower []byte
}

var scanners = sync.Pool{New: func() any {
	return &scanner{reader: bufio.NewReaderSize(nil, sniffSize), chunk: make([]byte, chunkSize)}
}}

// scan calls found for each matching line until it returns false. A binary file has no lines.
func (m *matcher) scan(ctx context.Context, file io.Reader, found func(number int, line []byte) bool) error {
	s := scanners.Get().(*scanner)
	defer scanners.Put(s)
	s.reader.Reset(file)
	text := decoded(s.reader)
	chunk, held, number := s.chunk, 0, 1
	for first := true; ctx.Err() == nil; first = false {
		read, err := io.ReadFull(text, chunk[held:])
		held += read
		last := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
		if err != nil && !last {
			return err
		}
		if first && isBinary(chunk[:held]) {
			return nil
		}
		end := held
		if !last {
			if cut := bytes.LastIndexByte(chunk, '\n'); cut >= 0 {
				end = cut + 1
			} else if len(chunk) < maxLine {
				chunk = append(chunk[:held:held], make([]byte, held)...)
				continue
			}
		}
		if !m.scanLines(s, chunk[:end], number, found) || last {
			return nil
		}
		number += bytes.Count(chunk[:end], []byte{'\n'})
		held = copy(chunk, chunk[end:held])
	}
	return ctx.Err()
}

func (m *matcher) scanLines(s *scanner, text []byte, number int, found func(int, []byte) bool) bool {
	haystack := text
	if m.folded && len(m.clues) > 0 {
		s.lower = lowerASCII(s.lower, text)
		haystack = s.lower
	}
	quick, _ := m.automata.Get().(*automaton) // nil without a regexp
	if quick != nil {
		defer m.automata.Put(quick)
	}
	next := make([]int, len(m.clues))
	for counted, from := 0, 0; from < len(text); {
		at := nextClue(m.clues, next, haystack, from)
		if at == len(text) {
			break
		}
		start := from + bytes.LastIndexByte(text[from:at], '\n') + 1
		line, _, _ := bytes.Cut(text[start:], []byte{'\n'})
		from = start + len(line) + 1
		line = bytes.TrimSuffix(line, []byte{'\r'})
		if quick != nil && !m.matches(quick, line) {
			continue
		}
		number += bytes.Count(text[counted:start], []byte{'\n'})
		counted = start
		if !found(number, line) {
			return false
		}
	}
	return true
}
