package export

import (
	"cmp"
	"strconv"

	"github.com/yuin/goldmark/v2/ast"
	east "github.com/yuin/goldmark/v2/extension/ast"

	"deepagent/internal/markdown"
)

// inlines appends the styled text of a node's children.
func (t *typesetter) inlines(spans []span, parent ast.Node, base style) []span {
	for node := range parent.Children() {
		look := base
		switch node := node.(type) {
		case *ast.Emphasis:
			look.italic = true
			spans = t.inlines(spans, node, look)
		case *ast.Strong:
			look.bold = true
			spans = t.inlines(spans, node, look)
		case *east.Strikethrough:
			look.struck = true
			spans = t.inlines(spans, node, look)
		case *ast.CodeSpan:
			spans = append(spans, span{t.source.Text(node), codeStyle(base)})
		case *ast.Link:
			spans = t.inlines(spans, node, t.linked(node, base))
		case *ast.AutoLink:
			spans = append(spans, span{t.source.Text(node), t.linked(node, base)})
		case *ast.Image: // never fetched, since its address could carry the conversation away
			spans = append(spans, span{"[Image: " + cmp.Or(t.source.Text(node), "untitled") + "]", t.linked(node, base)})
		case *markdown.Math:
			spans = append(spans, formula(node.TeX, base)...)
		case *east.FootnoteReference:
			look.colour = accent
			spans = append(spans, span{strconv.Itoa(node.Index), look.raised(0.35)})
		default:
			spans = append(spans, span{t.source.Text(node), base})
		}
	}
	return spans
}

func codeStyle(base style) style {
	base.mono, base.chip, base.size = true, true, base.size*0.86
	return base
}

func (t *typesetter) linked(node ast.Node, base style) style {
	if target := t.source.URL(node); target != nil && target.IsAbs() {
		base.link, base.colour = target.String(), accent
	}
	return base
}
