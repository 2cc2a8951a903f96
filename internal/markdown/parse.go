// Package markdown turns what a model wrote into safe HTML, all at once or as
// it streams, and lends its parser and highlighter to other formats.
package markdown

import (
	"bytes"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	east "github.com/yuin/goldmark/v2/extension/ast"
	"github.com/yuin/goldmark/v2/parser"
	"github.com/yuin/goldmark/v2/text"
	"github.com/yuin/goldmark/v2/util"
)

// dialect is GFM with footnotes and maths. It has no parsers for raw HTML, which so stays text.
var dialect = sync.OnceValue(func() parser.Parser {
	return parser.New(
		parser.WithDefaultParsers(false),
		// These have goldmark's own priorities, which the lists below are placed around.
		parser.WithExtensions(extension.NewTableParser(), extension.NewTaskListItemParser(), extension.NewFootnoteParser(), linkifier()),
		parser.WithBlockParsers(inOrder[parser.BlockParser](0,
			parser.NewSetextHeadingParser(), parser.NewThematicBreakParser(), depthGuard{parser.NewParagraphParser()},
			parser.NewListParser(), parser.NewListItemParser(), parser.NewCodeBlockParser(), parser.NewATXHeadingParser(),
			parser.NewFencedCodeBlockParser(), mathBlockParser{}, parser.NewBlockquoteParser(), parser.NewParagraphParser(),
		)...),
		parser.WithInlineParsers(inOrder[parser.InlineParser](afterFootnotes,
			codeGuard{parser.NewCodeSpanParser()}, mathParser{}, linkGuard{parser.NewLinkParser()}, parser.NewAutoLinkParser(),
			cellBreakParser{}, delimiterGuard{parser.NewEmphasisParser()}, delimiterGuard{strikeParser{}},
		)...),
		parser.WithParagraphTransformers(inOrder[parser.ParagraphTransformer](0, referenceGuard{parser.LinkReferenceParagraphTransformer}, paragraphGuard{})...),
		parser.WithASTTransformers(inOrder[parser.ASTTransformer](1, footnoteGatherer{})...),
	)
})

// afterFootnotes is a priority between those of footnotes and bare addresses.
const afterFootnotes = 200

func inOrder[T any](first int, values ...T) []util.PrioritizedValue[T] {
	ranked := make([]util.PrioritizedValue[T], len(values))
	for i, value := range values {
		ranked[i] = util.Prioritized(value, first+i)
	}
	return ranked
}

// linkifier ends a bare address at the first character that is not typical of one. By default it
// runs on to a space, which in Chinese or Japanese takes in the rest of the sentence.
func linkifier() parser.Extension {
	const address = `[[:alnum:]][\w.-]*(?::\d+)?(?:[/#?][-\w@:%+.~#$!?&/=();,'"^{}[\]]*)?`
	return extension.NewLinkifyParser(
		extension.WithURLRegexp(regexp.MustCompile(`^(?:https?|ftp)://(?:[\w.~%:-]+@)?`+address)),
		extension.WithWWWRegexp(regexp.MustCompile(`^www\.[\w-]+\.`+address)),
	)
}

// Source is the text that the nodes of a parsed document point into.
type Source []byte

// Parse returns a document of goldmark's core, GFM and footnote nodes, Math, MathBlock and Footnotes.
func Parse(markdown string) (ast.Node, Source) {
	source := Source(Clean(markdown))
	return source.parse(), source
}

func (s Source) parse() ast.Node {
	return dialect().Parse(s, parser.WithContext(newAllowance(len(s))))
}

// Clean returns valid UTF-8 with \n for line ends, and no NUL or byte order mark.
func Clean(text string) string {
	text = strings.ToValidUTF8(strings.TrimPrefix(text, "\uFEFF"), "\uFFFD")
	text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
	return strings.ReplaceAll(text, "\x00", "\uFFFD")
}

// Text returns the words of an inline node and its children, with escapes
// resolved. Every line end in the source is a line break, as people expect in a chat.
func (s Source) Text(node ast.Node) string {
	switch node := node.(type) {
	case *ast.Text:
		if node.SoftLineBreak() || node.HardLineBreak() {
			return s.decoded(node.Value) + "\n"
		}
		return s.decoded(node.Value)
	case *ast.CodeSpan:
		return node.Value.Value(s)
	case *ast.AutoLink:
		return node.Label.Value(s)
	case *Math:
		return node.TeX
	}
	var words strings.Builder
	for child := range node.Children() {
		words.WriteString(s.Text(child))
	}
	return words.String()
}

// decoded resolves backslashes and character references, which can spell what Clean removes.
func (s Source) decoded[V text.Value](value V) string {
	words := value.Value(s)
	if len(words) == len(value.Bytes(s)) {
		return words
	}
	return Clean(words)
}

// Code returns the content of a block of code or maths, and the language that its fence names.
func (s Source) Code(block ast.Node) (code, language string) {
	if block, ok := block.(*ast.CodeBlock); ok {
		language, _ = block.Language(s)
	}
	return strings.TrimSuffix(rawLines(block).Str(s), "\n"), strings.ToLower(Clean(language))
}

func rawLines(block ast.Node) text.Lines {
	if formula, ok := block.(*MathBlock); ok {
		return formula.tex
	}
	return block.(*ast.CodeBlock).Value
}

// Fenced reports whether node is code between fences.
func Fenced(node ast.Node) bool {
	code, ok := node.(*ast.CodeBlock)
	return ok && code.CodeBlockKind == ast.CodeBlockKindFenced
}

// Rows returns a table's header and then its other rows.
func Rows(table *east.Table) []ast.Node {
	rows := []ast.Node{table.FirstChild()}
	if body, ok := table.LastChild().(*east.TableBody); ok {
		rows = slices.AppendSeq(rows, body.Children())
	}
	return rows
}

// URL returns where a link or image points, or nil unless that is a web or mail
// address, or a path on this server.
func (s Source) URL(node ast.Node) *url.URL {
	var address string
	switch node := node.(type) {
	case *ast.Link:
		address = s.decoded(node.Destination)
	case *ast.Image:
		address = s.decoded(node.Destination)
	case *ast.AutoLink:
		address = node.Destination.Value(s)
	}
	// Escaping first leaves no backslash or control character for a browser to read its own way.
	// goldmark escapes & for HTML as well, which is for the caller to do.
	target, err := url.Parse(strings.ReplaceAll(string(util.URLEscape([]byte(address))), "&amp;", "&"))
	switch {
	case err != nil || address == "":
	case target.Scheme == "mailto",
		target.Host != "" && (target.Scheme == "http" || target.Scheme == "https"),
		target.Scheme == "" && !strings.HasPrefix(address, "//"):
		return target
	}
	return nil
}

// cellBreakParser honours <br> in a table cell, which has no other way to break a line.
type cellBreakParser struct{}

func (cellBreakParser) Trigger() []byte { return []byte{'<'} }

func (cellBreakParser) Parse(parent ast.Node, block text.Reader, _ parser.Context) ast.Node {
	line, _ := block.PeekLine()
	for _, tag := range []string{"<br>", "<br/>", "<br />"} {
		if parent.Kind() == east.KindTableCell && bytes.EqualFold(line[:min(len(line), len(tag))], []byte(tag)) {
			block.Advance(len(tag))
			return ast.NewText(text.NewSingleLineValue("\n", text.IdentityDecoder))
		}
	}
	return nil
}

// strikeParser wants two tildes, since one means "about" or a home folder.
type strikeParser struct{}

func (strikeParser) Trigger() []byte { return []byte{'~'} }

func (p strikeParser) Parse(_ ast.Node, block text.Reader, pc parser.Context) ast.Node {
	if line, _ := block.PeekLine(); block.PrecedingCharacter() == '~' || bytes.HasPrefix(line, []byte("~~~")) {
		return nil
	}
	return parser.ParseDelimiter(block, 2, p, pc)
}

func (strikeParser) IsDelimiter(b byte) bool { return b == '~' }

func (strikeParser) CanOpenCloser(opener, closer *parser.Delimiter) bool {
	return opener.Char == closer.Char
}

func (strikeParser) OnMatch(int) ast.Node { return east.NewStrikethrough() }
