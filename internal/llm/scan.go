package llm

import "strings"

// scanner is the state of the one pass that splits a reply's content into
// reasoning, answer and printed calls.
type scanner struct {
	zone    zone
	held    strings.Builder // content that cannot be placed yet
	closer  string          // the tag that ends the present thought
	settled bool            // a lone closing tag no longer means anything
	code    codeSpans
}

type zone int

const (
	atStart   zone = iota // nothing but spaces so far
	inThought             // between think tags
	inProse
	inMarkup  // from a printed call on, everything waits for the end
	afterCall // spaces here only separate printed calls
)

// verdict is the answer to "does this text start with…", which may need more text.
type verdict int

const (
	no verdict = iota
	maybe
	yes
)

// lookahead bounds the spaces that are held back, which keeps the pass linear.
const lookahead = 64

var thinkTags = [...][2]string{
	{"<think>", "</think>"}, {"<thinking>", "</thinking>"}, {"<thought>", "</thought>"}, {"[THINK]", "[/THINK]"},
}

func startsWith(text, prefix string) verdict {
	switch {
	case strings.HasPrefix(text, prefix):
		return yes
	case strings.HasPrefix(prefix, text):
		return maybe
	}
	return no
}

// Text adds content, which may hold think tags and printed calls.
func (a *Assembler) Text(piece string) {
	switch {
	case piece == "":
	case a.zone == inMarkup:
		a.held.WriteString(piece)
	default:
		a.scan(a.held.String()+piece, false)
	}
}

// scan places as much of text as it can and holds the rest, unless it is the last.
func (a *Assembler) scan(text string, last bool) {
	for text != "" {
		zone, size := a.zone, len(text)
		switch zone {
		case atStart:
			text = a.scanStart(text, last)
		case inThought:
			text = a.scanThought(text, last)
		case inProse:
			text = a.scanProse(text, last)
		case inMarkup:
			if last {
				text = a.scanMarkup(text)
			}
		case afterCall:
			text, a.zone = strings.TrimLeft(text, spaces), inProse
		}
		if a.zone == zone && len(text) == size {
			break
		}
	}
	a.held.Reset()
	a.held.WriteString(text)
}

func (a *Assembler) scanStart(text string, last bool) string {
	body := strings.TrimLeft(text, spaces)
	// Blank lines go, but the first line keeps its indent.
	indent := text[:len(text)-len(body)]
	indent = indent[max(strings.LastIndexByte(indent, '\n')+1, len(indent)-lookahead):]
	text = text[len(text)-len(body)-len(indent):]
	if body == "" {
		return text
	}
	undecided := false
	for _, tags := range thinkTags {
		if a.settled && strings.HasPrefix(body, tags[1]) { // left over by the server's own parser
			return body[len(tags[1]):]
		}
		if strings.HasPrefix(body, tags[0]) {
			a.settle()
			a.zone, a.closer = inThought, tags[1]
			return body[len(tags[0]):]
		}
		undecided = undecided || startsWith(body, tags[0]) == maybe || startsWith(body, tags[1]) == maybe
	}
	bare := a.opensBareCall(body)
	switch {
	case bare == yes:
		a.zone = inMarkup
		return body
	case last || !undecided && bare == no:
		a.zone = inProse
	}
	return text
}

func (a *Assembler) scanThought(text string, last bool) string {
	if thought, rest, found := strings.Cut(text, a.closer); found {
		a.think(thought)
		a.zone = atStart
		return rest
	}
	end := len(text)
	if i := strings.LastIndexByte(text, a.closer[0]); !last && i >= 0 && startsWith(text[i:], a.closer) == maybe {
		end = i
	}
	a.think(text[:end])
	return text[end:]
}

func (a *Assembler) scanProse(text string, last bool) string {
	for i := range len(text) {
		c := text[i]
		if a.code.step(c) || c != '<' && c != '[' {
			continue
		}
		opener, closer, call := no, no, a.opensCall(text[i:], last)
		if !a.settled {
			opener, closer = startsWith(text[i:], thinkTags[0][0]), startsWith(text[i:], thinkTags[0][1])
		}
		switch {
		case opener == yes: // the answer is about the tags
			a.settle()
		case closer == yes:
			a.say(text[:i])
			a.closeThought()
			a.zone = atStart
			return text[i+len(thinkTags[0][1]):]
		case call == yes:
			a.say(text[:i])
			a.zone = inMarkup
			return text[i:]
		case !last && max(opener, closer, call) == maybe:
			a.say(text[:i])
			return text[i:]
		}
	}
	a.say(text)
	return ""
}

// codeSpans follows Markdown code, inside which tags are only text.
type codeSpans struct {
	mark, open     byte // the character of the present run, and of the run that opened the code
	run, opened    int  // their lengths
	midLine, began bool // the line has text before the run; the code began on this line
}

// step takes the next byte and reports whether it is inside code.
func (s *codeSpans) step(c byte) bool {
	if s.run > 0 && c != s.mark {
		s.endRun()
	}
	switch c {
	case '`', '~':
		s.mark = c
		s.run++
	case '\n':
		s.midLine, s.began = false, false
		if s.opened < 3 { // a stray backtick must not hide the rest of the reply
			s.opened = 0
		}
	case ' ', '\t', '>':
	default:
		s.midLine = true
	}
	return s.opened > 0
}

func (s *codeSpans) endRun() {
	switch {
	case s.opened == 0 && (s.mark == '`' || s.run >= 3 && !s.midLine):
		s.open, s.opened, s.began = s.mark, s.run, true
	case s.mark == s.open && (s.began && s.run == s.opened || !s.midLine && s.run >= s.opened):
		s.opened = 0
	}
	s.run, s.midLine = 0, true
}
