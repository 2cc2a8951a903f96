package markdown

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/yuin/goldmark/v2/ast"
)

const (
	// smallWindow is the most source that is parsed on every update. A larger
	// window waits until updates have earned it, and meanwhile grows as plain text.
	smallWindow   = 4096
	earnedPerByte = 4
	earnedPerCall = 384

	// A last line of only these characters is held back, up to maxHeld bytes of
	// it, as it may turn out to be a rule, a bullet or the end of a fence.
	markers = " \t-=*_+#>|:`~$\\"
	maxHeld = 256
)

// Stream renders an answer while it is written, at a cost per update that does
// not grow with the answer. It parses only a window at the end of the text, and
// sends only what differs from the page.
type Stream struct {
	page page

	read    int    // bytes taken from the caller's text
	text    []byte // those bytes, cleaned
	scanned int    // where the held-back line starts
	end     int    // of the text on show, which has no trailing space

	start int    // of the first block that may still change
	base  int    // of the window: past start once that block is partly settled
	head  []byte // the lines that reopen that block, such as a table's header

	credit int // bytes that may be parsed beyond small windows
	parsed int // bytes parsed so far
}

// NewStream starts a stream into the empty element with this id. The ids that it makes start with id + "-".
func NewStream(id string) *Stream { return &Stream{page: page{root: element{id: id}}} }

// Update returns the patches that show whole, which must start with the text of the last call.
func (s *Stream) Update(whole string) []Patch {
	from := s.end
	if s.take(whole); s.end == from {
		return nil
	}
	added := s.text[from:s.end]
	s.credit += earnedPerCall + earnedPerByte*len(added)
	mayClose := bytes.Contains(added, []byte("\n\n")) || bytes.Contains(added, []byte("```"))
	for urgent := mayClose; s.afford(urgent); urgent = true {
		if s.render() {
			return s.page.flush()
		}
	}
	s.appendPlain(string(added))
	return s.page.flush()
}

// Finish returns the patches that make the content equal to Render(whole), apart from ids.
func (s *Stream) Finish(whole string) []Patch {
	document, source := Parse(whole)
	s.page.root.unsettle()
	s.page.update(&s.page.root, holding("", "", renderer{Source: source}.blocks(document)...))
	return s.page.flush()
}

// take adds the new part of whole to the text, and moves end as far as can be shown.
func (s *Stream) take(whole string) {
	fresh := strings.TrimSuffix(whole[min(s.read, len(whole)):], "\r")
	for cut := len(fresh) - 1; cut >= max(0, len(fresh)-utf8.UTFMax); cut-- {
		if !utf8.FullRuneInString(fresh[cut:]) {
			fresh = fresh[:cut]
		}
	}
	s.read += len(fresh)
	s.text = append(s.text, Clean(fresh)...)

	limit := len(s.text)
	recent := s.text[max(0, limit-maxHeld):]
	if rest := bytes.TrimRight(recent, markers); bytes.HasSuffix(rest, []byte("\n")) || len(rest) == 0 && limit <= maxHeld {
		limit = max(s.scanned, limit-len(recent)+len(rest))
	}
	if words := bytes.TrimRight(s.text[s.scanned:limit], " \t\n"); len(words) > 0 {
		s.end = s.scanned + len(words)
	}
	s.scanned = limit
}

// afford pays for parsing the window, if it can. An urgent parse may leave a debt.
func (s *Stream) afford(urgent bool) bool {
	cost := len(s.head) + s.end - s.base
	switch {
	case cost <= smallWindow:
		s.credit = min(s.credit, 0)
	case s.credit >= cost || urgent && s.credit >= 0:
		s.credit = min(s.credit-cost, 0)
	default:
		return false
	}
	return true
}

// render parses the window and updates the page. If the partly settled block
// must be drawn afresh, it widens the window to hold all of it and returns false.
func (s *Stream) render() bool {
	w := window{renderer{slices.Concat(s.head, s.text[s.base:s.end]), true}, s.base - len(s.head)}
	s.parsed += len(w.Source)
	var nodes []ast.Node
	var blocks []*element
	for node := w.parse().FirstChild(); node != nil; node = node.NextSibling() {
		if block := w.block(node); block != nil {
			nodes, blocks = append(nodes, node), append(blocks, block)
		}
	}
	root := &s.page.root
	if s.base > s.start {
		if shown := root.children[root.settled]; len(nodes) == 0 || w.closedFence(nodes[0]) || !continues(shown, blocks[0]) {
			shown.unsettle()
			s.base, s.head = s.start, nil
			return false
		}
	}
	s.page.update(root, holding("", "", blocks...))
	s.settle(w, nodes)
	return true
}

// appendPlain adds text as it is to the last paragraph or code on the page.
func (s *Stream) appendPlain(text string) {
	root := &s.page.root
	last := root
	for last.last() != nil {
		last = last.last()
	}
	switch {
	case len(root.children) == root.settled:
	case last.tag == "code":
		s.page.extend(last, appendEscaped(nil, text))
	case last.tag == "p":
		s.page.extend(last, appendProse(nil, text))
	}
}
