// Package markdown turns what a model wrote into safe HTML, all at once or as
// it streams, and lends its parser and highlighter to other formats.
package markdown

import (
	"bufio"
	"bytes"
	"html"
	"net/url"
	"strings"
	"sync"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	east "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/parser"
	goldhtml "github.com/yuin/goldmark/renderer/html"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// dialect is GFM with footnotes and maths. It has no parsers for raw HTML, which so stays text.
var dialect = sync.OnceValue(func() parser.Parser {
	return parser.NewParser(
		parser.WithBlockParsers(inOrder(
			parser.NewSetextHeadingParser(), parser.NewThematicBreakParser(), shallow{parser.NewListParser()},
			parser.NewListItemParser(), parser.NewCodeBlockParser(), parser.NewATXHeadingParser(),
			parser.NewFencedCodeBlockParser(), mathBlockParser{}, shallow{parser.NewBlockquoteParser()},
			footnoteGuard{extension.NewFootnoteBlockParser()}, parser.NewParagraphParser(),
		)...),
		parser.WithInlineParsers(inOrder(
			extension.NewTaskCheckBoxParser(), codeGuard{parser.NewCodeSpanParser()}, mathParser{},
			citationGuard{extension.NewFootnoteParser()}, linkGuard{parser.NewLinkParser()},
			parser.NewAutoLinkParser(), cellBreakParser{},
			delimiterGuard{parser.NewEmphasisParser()}, delimiterGuard{strikeParser{extension.NewStrikethroughParser()}},
			linkifyGuard{extension.NewLinkifyParser()},
		)...),
		parser.WithParagraphTransformers(inOrder(
			referenceGuard{parser.LinkReferenceParagraphTransformer}, tableGuard{extension.NewTableParagraphTransformer()},
		)...),
		parser.WithASTTransformers(inOrder(extension.NewTableASTTransformer(), extension.NewFootnoteASTTransformer())...),
	)
})

func inOrder(values ...any) []util.PrioritizedValue {
	ranked := make([]util.PrioritizedValue, len(values))
	for i, value := range values {
		ranked[i] = util.Prioritized(value, i)
	}
	return ranked
}

// Source is the text that the nodes of a parsed document point into.
type Source []byte

// Parse returns a document of goldmark's core, GFM and footnote nodes, Math and MathBlock.
func Parse(markdown string) (ast.Node, Source) {
	source := Source(Clean(markdown))
	return source.parse(), source
}

func (s Source) parse() ast.Node {
	return dialect().Parse(text.NewReader(s), parser.WithContext(newAllowance(len(s))))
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
		value := node.Segment.Value(s)
		if node.IsRaw() {
			return strings.ReplaceAll(string(value), "\n", " ")
		}
		if node.SoftLineBreak() || node.HardLineBreak() {
			return unescape(value) + "\n"
		}
		return unescape(value)
	case *ast.String:
		return string(node.Value)
	case *ast.AutoLink:
		return string(node.Label(s))
	case *Math:
		return node.TeX
	}
	var words strings.Builder
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		words.WriteString(s.Text(child))
	}
	return words.String()
}

// unescape resolves backslashes and character references. Only goldmark's HTML
// writer does both in one pass, as it must for \&amp; to come out right.
func unescape(value []byte) string {
	if !bytes.ContainsAny(value, `\&`) {
		return string(value)
	}
	var out strings.Builder
	writer := bufio.NewWriterSize(&out, len(value))
	goldhtml.DefaultWriter.Write(writer, value)
	_ = writer.Flush() // a Builder cannot fail
	return Clean(html.UnescapeString(out.String()))
}

// Code returns the content of a block of code or maths, and the language that its fence names.
func (s Source) Code(block ast.Node) (code, language string) {
	if fence, ok := block.(*ast.FencedCodeBlock); ok {
		language = strings.ToLower(unescape(fence.Language(s)))
	}
	return strings.TrimSuffix(string(block.Lines().Value(s)), "\n"), language
}

// URL returns where a link or image points, or nil unless that is a web or mail
// address, or a path on this server.
func (s Source) URL(node ast.Node) *url.URL {
	var address string
	switch node := node.(type) {
	case *ast.Link:
		address = unescape(node.Destination)
	case *ast.Image:
		address = unescape(node.Destination)
	case *ast.AutoLink:
		if address = string(node.URL(s)); node.AutoLinkType == ast.AutoLinkEmail {
			address = "mailto:" + address
		}
	}
	// Escaping first leaves no backslash or control character for a browser to read its own way.
	target, err := url.Parse(string(util.URLEscape([]byte(address), false)))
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
			return ast.NewString([]byte("\n"))
		}
	}
	return nil
}

// strikeParser wants two tildes, since one means "about" or a home folder.
type strikeParser struct{ parser.InlineParser }

func (p strikeParser) Parse(parent ast.Node, block text.Reader, pc parser.Context) ast.Node {
	if line, _ := block.PeekLine(); !bytes.HasPrefix(line, []byte("~~")) {
		return nil
	}
	return p.InlineParser.Parse(parent, block, pc)
}
