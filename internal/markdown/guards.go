package markdown

import (
	"bytes"
	"unicode"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
)

// goldmark takes quadratic time or memory on some input, which a model stuck in
// a loop does write. These guards keep it linear: past a limit, markup stays text.
const (
	maxDepth      = 32
	maxFootnotes  = 500
	maxReferences = 2000 // lines in one paragraph of link definitions
	maxDelimiters = 512  // waiting to be paired
)

// allowance is what one parse may still spend.
type allowance struct {
	parser.Context
	steps        int // on work that does not move the parse forward
	footnotes    int
	escapedPipes int
	delimiters   int
}

func newAllowance(size int) *allowance {
	return &allowance{Context: parser.NewContext(), steps: 1<<20 + 200*size}
}

func left(pc parser.Context) *allowance { return pc.(*allowance) }

// shallow keeps a container from nesting without end.
type shallow struct{ parser.BlockParser }

func (p shallow) Open(parent ast.Node, reader text.Reader, pc parser.Context) (ast.Node, parser.State) {
	depth := 0
	for node := parent; node != nil; node = node.Parent() {
		depth++
	}
	if depth > maxDepth && parent.Kind() != ast.KindList {
		return nil, parser.NoChildren
	}
	return p.BlockParser.Open(parent, reader, pc)
}

type footnoteGuard struct{ parser.BlockParser }

func (p footnoteGuard) Open(parent ast.Node, reader text.Reader, pc parser.Context) (ast.Node, parser.State) {
	if parent.Kind() != ast.KindDocument || left(pc).footnotes == maxFootnotes {
		return nil, parser.NoChildren
	}
	node, state := p.BlockParser.Open(parent, reader, pc)
	if node != nil {
		left(pc).footnotes++
	}
	return node, state
}

// citationGuard charges for looking up a footnote.
type citationGuard struct{ parser.InlineParser }

func (p citationGuard) Parse(parent ast.Node, block text.Reader, pc parser.Context) ast.Node {
	budget := left(pc)
	if line, _ := block.PeekLine(); budget.footnotes == 0 || budget.steps <= 0 || !bytes.Contains(line[:min(len(line), 3)], []byte("[^")) {
		return nil
	}
	budget.steps -= parent.Lines().Len() + 4*budget.footnotes
	return p.InlineParser.Parse(parent, block, pc)
}

type referenceGuard struct{ parser.ParagraphTransformer }

func (t referenceGuard) Transform(node *ast.Paragraph, reader text.Reader, pc parser.Context) {
	if node.Lines().Len() <= maxReferences {
		t.ParagraphTransformer.Transform(node, reader, pc)
	}
}

// tableGuard refuses a table that would be mostly made-up cells, since short rows are filled out.
type tableGuard struct{ parser.ParagraphTransformer }

func (t tableGuard) Transform(node *ast.Paragraph, reader text.Reader, pc parser.Context) {
	lines, budget := node.Lines(), left(pc)
	size, columns := 0, 0
	for i := range lines.Len() {
		segment := lines.At(i)
		line := segment.Value(reader.Source())
		size, columns = size+len(line), max(columns, bytes.Count(line, []byte("|")))
		if bytes.IndexByte(line, '`') >= 0 {
			escaped := bytes.Count(line, []byte(`\|`))
			budget.escapedPipes += escaped
			budget.steps -= escaped * budget.escapedPipes
		}
	}
	if columns > 0 && columns*lines.Len() <= 2*size && budget.steps > 0 {
		t.ParagraphTransformer.Transform(node, reader, pc)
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
		left(pc).steps -= parent.Lines().At(parent.Lines().Len()-1).Stop - unmatched.Segment.Stop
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
	line, _ := block.PeekLine()
	node := p.InlineParser.Parse(parent, block, pc)
	switch link := node.(type) {
	case *ast.Link:
		budget.steps -= parent.Lines().Len()/4 + 20*(len(link.Destination)+len(link.Title))
	case *ast.Image:
		budget.steps -= parent.Lines().Len()/4 + 20*(len(link.Destination)+len(link.Title))
	case nil:
		if bytes.HasPrefix(line, []byte("](")) {
			budget.steps -= len(line)
		}
		budget.steps -= parent.Lines().Len() / 4
	}
	return node
}

func (p linkGuard) CloseBlock(parent ast.Node, block text.Reader, pc parser.Context) {
	p.InlineParser.(parser.CloseBlocker).CloseBlock(parent, block, pc)
}

// delimiterGuard pairs up the marks of emphasis in batches, between words.
type delimiterGuard struct{ parser.InlineParser }

func (p delimiterGuard) Parse(parent ast.Node, block text.Reader, pc parser.Context) ast.Node {
	budget := left(pc)
	if budget.steps <= 0 {
		return nil
	}
	if budget.delimiters >= maxDelimiters/2 && !pc.IsInLinkLabel() && unicode.IsSpace(block.PrecendingCharacter()) {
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

// linkifyGuard passes on only words that could be an address, which is also much quicker.
type linkifyGuard struct{ parser.InlineParser }

func (p linkifyGuard) Parse(parent ast.Node, block text.Reader, pc parser.Context) ast.Node {
	const longestMailbox = 66
	line, _ := block.PeekLine()
	word, _, _ := bytes.Cut(line[1:min(len(line), longestMailbox)], []byte(" "))
	if bytes.IndexByte(word, '@') < 0 && !bytes.Contains(word, []byte("://")) && !bytes.Contains(word, []byte("ww.")) || left(pc).steps <= 0 {
		return nil
	}
	left(pc).steps -= 2000
	return p.InlineParser.Parse(parent, block, pc)
}
