package markdown

import (
	"bytes"
	"unicode"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/parser"
	"github.com/yuin/goldmark/v2/text"
)

// goldmark takes quadratic time or memory on some input, which a model stuck in
// a loop does write. These guards keep it linear: past a limit, markup stays text.
const (
	maxDepth       = 32
	maxReferences  = 2000 // lines in one paragraph of link definitions
	maxDelimiters  = 512  // waiting to be paired
	maxBackslashes = 256  // at the end of a line
)

// allowance is what one parse may still spend.
type allowance struct {
	parser.Context
	steps      int // on work that does not move the parse forward
	brackets   int // still open
	delimiters int
}

func newAllowance(size int) *allowance {
	return &allowance{Context: parser.NewContext(), steps: 1<<20 + 200*size}
}

func left(pc parser.Context) *allowance { return pc.(*allowance) }

func linesOf(block ast.Node) []text.Segment { return block.(ast.BlockNode).Source() }

// depthGuard keeps containers from nesting without end, by taking the line that would open one as a paragraph.
type depthGuard struct{ parser.BlockParser }

func (depthGuard) Trigger() []byte { return []byte(">[-+*0123456789") }

func (depthGuard) CanInterruptParagraph() bool { return true }

func (p depthGuard) Open(parent ast.Node, reader text.Reader, pc parser.Context) (ast.Node, parser.State) {
	depth := 0
	for node := parent; node != nil; node = node.Parent() {
		depth++
	}
	if depth <= maxDepth || parent.Kind() == ast.KindList {
		return nil, parser.NoChildren
	}
	return p.BlockParser.Open(parent, reader, pc)
}

type referenceGuard struct{ parser.ParagraphTransformer }

func (t referenceGuard) Transform(node *ast.Paragraph, reader text.Reader, pc parser.Context) {
	if len(node.Source()) <= maxReferences {
		t.ParagraphTransformer.Transform(node, reader, pc)
	}
}

// paragraphGuard sets two kinds of paragraph as code. One is a table that would be mostly made-up cells,
// since short rows are filled out. The other has a line that ends in a long run of backslashes,
// which goldmark counts again after each piece of markup in the line.
type paragraphGuard struct{}

func (paragraphGuard) Transform(node *ast.Paragraph, reader text.Reader, _ parser.Context) {
	lines := node.Source()
	size, columns, backslashes := 0, 0, 0
	for _, segment := range lines {
		line := segment.Bytes(reader.Source())
		size += len(line)
		if len(bytes.Trim(line, "|-: \t\n")) == 0 {
			columns = max(columns, bytes.Count(line, []byte("|")))
		}
		if line, ended := bytes.CutSuffix(line, []byte("\n")); ended {
			backslashes = max(backslashes, len(line)-len(bytes.TrimRight(line, `\`)))
		}
	}
	if columns*len(lines) > 2*size || backslashes > maxBackslashes {
		code := ast.NewCodeBlock(ast.CodeBlockKindIndented, text.NewLinesFromSegments(lines))
		node.Parent().ReplaceChild(node, code)
	}
}

// codeGuard charges for backticks that search their block for a partner in vain.
type codeGuard struct{ parser.InlineParser }

func (p codeGuard) Parse(parent ast.Node, block text.Reader, pc parser.Context) ast.Node {
	if left(pc).steps <= 0 {
		return nil
	}
	node := p.InlineParser.Parse(parent, block, pc)
	if unmatched, ok := node.(*ast.Text); ok {
		lines := linesOf(parent)
		left(pc).steps -= lines[len(lines)-1].Stop - unmatched.Value.Index().Stop
	}
	return node
}

// linkGuard charges for each closing bracket, and for the address that a reference repeats.
type linkGuard struct{ parser.InlineParser }

func (p linkGuard) Parse(parent ast.Node, block text.Reader, pc parser.Context) ast.Node {
	budget := left(pc)
	if budget.steps <= 0 {
		return nil
	}
	switch block.Peek() {
	case '[':
		budget.brackets++
	case '!':
		if line, _ := block.PeekLine(); bytes.HasPrefix(line, []byte("![")) {
			budget.brackets++
		}
	case ']':
		budget.brackets = max(budget.brackets-1, 0)
		budget.steps -= len(linesOf(parent))/4 + budget.brackets
	}
	node := p.InlineParser.Parse(parent, block, pc)
	switch source := block.Source(); link := node.(type) {
	case *ast.Link:
		budget.steps -= 20 * (len(link.Destination.Bytes(source)) + len(link.Title.Bytes(source)))
	case *ast.Image:
		budget.steps -= 20 * (len(link.Destination.Bytes(source)) + len(link.Title.Bytes(source)))
	}
	return node
}

func (p linkGuard) CloseBlock(parent ast.Node, block text.Reader, pc parser.Context) {
	left(pc).brackets = 0
	p.InlineParser.(parser.CloseBlocker).CloseBlock(parent, block, pc)
}

// delimiterGuard pairs up the marks of emphasis in batches, between words.
type delimiterGuard struct{ parser.InlineParser }

func (p delimiterGuard) Parse(parent ast.Node, block text.Reader, pc parser.Context) ast.Node {
	budget := left(pc)
	if budget.steps <= 0 {
		return nil
	}
	if budget.delimiters >= maxDelimiters/2 && !pc.IsInLinkLabel() && unicode.IsSpace(block.PrecedingCharacter()) {
		budget.steps -= 20 * parent.ChildCount()
		parser.ProcessDelimiters(nil, pc)
	}
	if pc.LastDelimiter() == nil {
		budget.delimiters = 0
	}
	if budget.delimiters >= maxDelimiters {
		return nil
	}
	budget.delimiters++
	budget.steps -= budget.delimiters
	return p.InlineParser.Parse(parent, block, pc)
}
