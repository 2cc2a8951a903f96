package markdown

import (
	"bytes"
	"slices"

	"github.com/yuin/goldmark/v2/ast"
	east "github.com/yuin/goldmark/v2/extension/ast"
)

// telling is how much of an unfinished line shows what kind of block it starts.
const telling = 32

// window is the source that a stream parsed in one update.
type window struct {
	renderer
	shift int // turns an offset in the window into one in the stream's text
}

func (w window) closedFence(node ast.Node) bool {
	return Fenced(node) && !w.growing(node)
}

func (w window) lineStart(at int) int { return bytes.LastIndexByte(w.Source[:at], '\n') + 1 }

// startOf returns the start of a block's first line, or false if it starts in mid-line.
func (w window) startOf(node ast.Node) (int, bool) {
	at := node.Pos()
	if node.Kind() == ast.KindParagraph { // goldmark gives one of a single line no position
		at = linesOf(node)[0].Start
	}
	if at < 0 || at > len(w.Source) {
		return 0, false
	}
	start := w.lineStart(at)
	return start, at-start < 4 && len(bytes.Trim(w.Source[start:at], " ")) == 0
}

// cutBefore returns where in the text the window could start so as to begin with node.
func (s *Stream) cutBefore(w window, node ast.Node) (int, bool) {
	at, ok := w.startOf(node)
	if at += w.shift; !ok || at <= s.base {
		return 0, false
	}
	line := s.text[at:]
	return at, len(line) >= telling || bytes.IndexByte(line, '\n') >= 0 || w.closedFence(node.PreviousSibling())
}

// settle moves the window past the blocks that can no longer change, and then
// past the finished items, rows or lines of the next.
func (s *Stream) settle(w window, nodes []ast.Node) {
	root := &s.page.root
	for i := len(nodes) - 1; i > 0; i-- {
		if at, ok := s.cutBefore(w, nodes[i]); ok {
			root.settled += i
			s.start, s.base, s.head, nodes = at, at, nil, nodes[i:]
			break
		}
	}
	if len(nodes) == 0 {
		return
	}
	shown := root.children[root.settled]
	switch node := nodes[0].(type) {
	case *ast.List:
		s.settleChildren(w, node, shown)
	case *east.Table:
		body, ok := node.LastChild().(*east.TableBody)
		if base := s.base; ok && s.settleChildren(w, body, shown.last().last()) && s.head == nil {
			s.head = slices.Clone(s.text[base : w.lineStart(body.Pos())+w.shift])
		}
	case *ast.CodeBlock:
		s.settleLines(w, node, shown.last().last())
	}
}

func (s *Stream) settleChildren(w window, parent ast.Node, shown *element) bool {
	for child, open := parent.LastChild(), 1; child != parent.FirstChild(); child, open = child.PreviousSibling(), open+1 {
		if at, ok := s.cutBefore(w, child); ok && open < len(shown.children) {
			s.base, shown.settled = at, len(shown.children)-open
			return true
		}
	}
	return false
}

func (s *Stream) settleLines(w window, fence *ast.CodeBlock, shown *element) {
	lines := fence.Value.Segments()
	if len(lines) < 2 || !Fenced(fence) || !w.growing(fence) {
		return
	}
	if s.head == nil {
		s.head = slices.Clone(s.text[s.base : w.lineStart(lines[0].Start)+w.shift])
	}
	last := lines[len(lines)-1]
	open := appendEscaped(nil, string(bytes.TrimSuffix(last.Bytes(w.Source), []byte("\n"))))
	s.base, shown.settled = w.lineStart(last.Start)+w.shift, len(shown.inner)-len(open)
}
