package markdown

import (
	"bytes"
	"maps"
	"slices"

	"github.com/yuin/goldmark/v2/ast"
	east "github.com/yuin/goldmark/v2/extension/ast"
	"github.com/yuin/goldmark/v2/parser"
	"github.com/yuin/goldmark/v2/text"
)

var kindFootnotes = ast.NewNodeKind("Footnotes")

// Footnotes ends a document that cites any. It holds their definitions, in the order of their numbers.
type Footnotes struct{ ast.BaseBlock }

// Kind implements ast.Node.
func (*Footnotes) Kind() ast.NodeKind { return kindFootnotes }

// Dump implements ast.Node.
func (f *Footnotes) Dump([]byte) *ast.NodeDump { return ast.NewNodeDump(f, nil) }

// footnoteGatherer moves the definitions that are cited into Footnotes, and drops the rest.
type footnoteGatherer struct{}

func (footnoteGatherer) Transform(document *ast.Document, reader text.Reader, _ parser.Context) {
	source := reader.Source()
	if !bytes.Contains(source, []byte("[^")) {
		return
	}
	var definitions []*east.FootnoteDefinition
	cited := map[int]string{} // labels by number
	_ = ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		switch node := node.(type) {
		case *east.FootnoteDefinition:
			if entering {
				definitions = append(definitions, node)
			}
		case *east.FootnoteReference:
			cited[node.Index] = node.Label.Str(source)
		}
		return ast.WalkContinue, nil
	})
	defined := map[string]ast.Node{}
	for _, definition := range slices.Backward(definitions) { // so that the first of a label wins
		defined[definition.Label.Str(source)] = definition
		definition.Parent().RemoveChild(definition)
	}
	if len(cited) == 0 {
		return
	}
	list := &Footnotes{}
	list.Init(list)
	for _, number := range slices.Sorted(maps.Keys(cited)) {
		list.AppendChild(defined[cited[number]])
	}
	document.AppendChild(list)
}
