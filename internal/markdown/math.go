package markdown

import (
	"bytes"
	"strings"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/parser"
	"github.com/yuin/goldmark/v2/text"
	"github.com/yuin/goldmark/v2/util"
)

var (
	kindMath      = ast.NewNodeKind("Math")
	kindMathBlock = ast.NewNodeKind("MathBlock")
)

// Math is a formula within a line of text.
type Math struct {
	ast.BaseInline
	TeX     string
	Display bool // written between $$ or \[ \]
}

// Kind implements ast.Node.
func (*Math) Kind() ast.NodeKind { return kindMath }

// Dump implements ast.Node.
func (m *Math) Dump([]byte) *ast.NodeDump { return ast.NewNodeDump(m, nil) }

// MathBlock is a formula on lines of its own. Source.Code returns its TeX.
type MathBlock struct {
	ast.BaseBlock
	tex    text.Lines
	closer []byte // nil once it has been met
}

// Kind implements ast.Node.
func (*MathBlock) Kind() ast.NodeKind { return kindMathBlock }

// Dump implements ast.Node.
func (m *MathBlock) Dump([]byte) *ast.NodeDump { return ast.NewNodeDump(m, nil) }

// closerOf returns what ends the formula that a line starts with, or "". It is as long as the opener.
func closerOf(line []byte) string {
	if bytes.HasPrefix(line, []byte("$$$")) {
		return ""
	}
	switch string(line[:min(len(line), 2)]) {
	case "$$":
		return "$$"
	case `\[`:
		return `\]`
	case `\(`:
		return `\)`
	}
	if len(line) > 0 && line[0] == '$' {
		return "$"
	}
	return ""
}

// looksLikeTeX tells a formula from words in escaped brackets, or after a stray $$.
func looksLikeTeX(tex []byte) bool {
	bare := bytes.TrimSpace(tex)
	return bytes.ContainsAny(bare, `\^_=+<>{(*/`) || len(bare) == 1 && !util.IsNumeric(bare[0])
}

type mathParser struct{}

func (mathParser) Trigger() []byte { return []byte{'$', '\\'} }

func (mathParser) Parse(_ ast.Node, block text.Reader, _ parser.Context) ast.Node {
	line, _ := block.PeekLine()
	closer, before := closerOf(line), block.PrecedingCharacter()
	if closer == "" || line[0] == '$' && before == '$' || closer == "$" && before < 128 && util.IsAlphaNumeric(byte(before)) {
		return nil
	}
	opener := line[:len(closer)]
	block.Advance(len(opener))
	tex, ok := readUntil(block, opener, []byte(closer))
	if !ok || util.IsBlank(tex) || closer == "$" && !betweenDollars(tex, block.Peek()) || closer == `\]` && !looksLikeTeX(tex) {
		return nil
	}
	node := &Math{TeX: strings.TrimSpace(string(tex)), Display: closer == "$$" || closer == `\]`}
	node.Init(node)
	return node
}

// readUntil reads past closer. It gives up at code or another opener, so no text is searched twice.
func readUntil(block text.Reader, opener, closer []byte) (tex []byte, ok bool) {
	for line, _ := block.PeekLine(); line != nil; line, _ = block.PeekLine() {
		for at := 0; at < len(line); at++ {
			switch {
			case bytes.HasPrefix(line[at:], closer):
				block.Advance(at + len(closer))
				return append(tex, line[:at]...), true
			case line[at] == '`' || bytes.HasPrefix(line[at:], opener):
				return nil, false
			case line[at] == '\\':
				at++
			}
		}
		if len(closer) == 1 {
			break
		}
		tex = append(tex, line...)
		block.AdvanceLine()
	}
	return nil, false
}

// betweenDollars tells a formula from the text between two prices or shell variables.
func betweenDollars(tex []byte, after byte) bool {
	first, last := tex[0], tex[len(tex)-1]
	switch {
	case util.IsSpace(first) || util.IsSpace(last) || util.IsNumeric(after):
		return false
	case util.IsNumeric(first) && bytes.Contains(tex, []byte("**")):
		return false
	case after == '{' || after == '(' && last == ')' && first == '(':
		return false
	}
	return !util.IsAlphaNumeric(after) || strings.IndexByte(`/:;,.-_="'(`, last) < 0
}

type mathBlockParser struct{}

func (mathBlockParser) Trigger() []byte { return []byte{'$', '\\'} }

func (mathBlockParser) Open(_ ast.Node, reader text.Reader, pc parser.Context) (ast.Node, parser.State) {
	line, segment := reader.PeekLine()
	at := pc.BlockOffset()
	if at < 0 {
		return nil, parser.NoChildren
	}
	closer := closerOf(line[at:])
	if closer != "$$" && closer != `\]` {
		return nil, parser.NoChildren
	}
	tex, after, closed := bytes.Cut(line[at+2:], []byte(closer))
	blank := util.IsBlank(tex)
	if !util.IsBlank(after) || closed && blank || !blank && (!closed || closer != "$$") && !looksLikeTeX(tex) {
		return nil, parser.NoChildren
	}
	node := &MathBlock{}
	node.Init(node)
	if !closed {
		node.closer = []byte(closer)
	}
	if start := segment.Start - segment.Padding + at + 2; !blank {
		node.tex.AppendSegment(text.NewSegment(start, start+len(tex)))
	}
	reader.AdvanceToEOL()
	return node, parser.NoChildren
}

// Continue stops at a blank line too, so that a formula left open does not swallow the answer.
func (mathBlockParser) Continue(node ast.Node, reader text.Reader, _ parser.Context) parser.State {
	block := node.(*MathBlock)
	line, segment := reader.PeekLine()
	if block.closer == nil || util.IsBlank(line) && len(block.tex.Segments()) > 0 {
		return parser.Close
	}
	tex, _, closed := bytes.Cut(line, block.closer)
	block.tex.AppendSegment(text.NewSegment(segment.Start, segment.Start+len(tex)-segment.Padding))
	if closed {
		reader.Advance(len(tex) + len(block.closer))
		return parser.Close
	}
	reader.AdvanceToEOL()
	return parser.Continue | parser.NoChildren
}

func (mathBlockParser) Close(ast.Node, text.Reader, parser.Context) {}

func (mathBlockParser) CanInterruptParagraph() bool { return true }

func (mathBlockParser) CanAcceptIndentedLine() bool { return false }
