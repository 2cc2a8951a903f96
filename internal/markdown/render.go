package markdown

import (
	"cmp"
	"fmt"
	"html"
	"strconv"
	"strings"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	east "github.com/yuin/goldmark/v2/extension/ast"
)

// Render returns Markdown as HTML that is safe to put in a page: it runs
// nothing, loads nothing, and has no ids or inline styles.
func Render(markdown string) string {
	document, source := Parse(markdown)
	var out []byte
	for _, block := range (renderer{Source: source}).blocks(document) {
		out = block.appendHTML(out)
	}
	return string(out)
}

// renderer turns parsed blocks into elements. How a block looks never depends
// on its neighbours, so a stream can render it alone.
type renderer struct {
	Source
	streaming bool
}

func (r renderer) blocks(parent ast.Node) []*element {
	var blocks []*element
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		if block := r.block(node); block != nil {
			blocks = append(blocks, block)
		}
	}
	return blocks
}

func (r renderer) block(node ast.Node) *element {
	switch node := node.(type) {
	case *ast.Paragraph:
		return &element{tag: "p", inner: r.inlines(checkbox(node), node, false)}
	case *ast.Heading:
		return &element{tag: "h" + strconv.Itoa(node.Level), inner: r.inlines(checkbox(node), node, false)}
	case *ast.ThematicBreak:
		return &element{tag: "hr"}
	case *ast.Blockquote:
		return holding("blockquote", "", r.blocks(node)...)
	case *ast.List:
		return r.list(node)
	case *ast.ListItem, *east.FootnoteDefinition:
		if extension.IsTask(node) {
			return holding("li", ` class="task"`, r.blocks(node)...)
		}
		return holding("li", "", r.blocks(node)...)
	case *ast.CodeBlock:
		return r.code(node)
	case *MathBlock:
		return r.formula(node)
	case *east.Table:
		return r.table(node)
	case *Footnotes:
		if !r.streaming { // their numbers are not known until the end
			return holding("ol", ` class="footnotes"`, r.blocks(node)...)
		}
	}
	return nil
}

// checkbox returns the box that the first block of a task starts with.
func checkbox(block ast.Node) []byte {
	switch status, ok := extension.TaskStatusOf(block.Parent()); {
	case !ok || block.PreviousSibling() != nil:
		return nil
	case status == extension.TaskStatusCompleted:
		return []byte(`<input type="checkbox" aria-label="Done" disabled checked> `)
	}
	return []byte(`<input type="checkbox" aria-label="To do" disabled> `)
}

func (r renderer) list(list *ast.List) *element {
	switch {
	case !list.IsOrdered():
		return holding("ul", "", r.blocks(list)...)
	case list.Start == 1:
		return holding("ol", "", r.blocks(list)...)
	}
	return holding("ol", attribute("start", strconv.Itoa(list.Start)), r.blocks(list)...)
}

// growing reports whether a stream may yet add lines to a block of code or maths.
func (r renderer) growing(block ast.Node) bool {
	lines := rawLines(block).Segments()
	return r.streaming && (len(lines) == 0 || lines[len(lines)-1].Stop >= len(r.Source))
}

func (r renderer) code(block ast.Node) *element {
	code, language := r.Code(block)
	inner := &element{tag: "code", attributes: ` class="chroma"`}
	if r.growing(block) || language == "mermaid" {
		inner.inner = appendEscaped(nil, code)
	} else {
		inner.inner = []byte(highlight(code, lexerNamed(language)))
	}
	return holding("div", ` class="code"`+attribute("data-lang", language), holding("pre", ` tabindex="0"`, inner))
}

// formula leaves an unfinished one as text: the page typesets .math in place, after which it cannot be added to.
func (r renderer) formula(block *MathBlock) *element {
	tex, _ := r.Code(block)
	formula := &element{tag: "div", attributes: ` class="math display"`, inner: appendEscaped(nil, strings.TrimSpace(tex))}
	if block.closer != nil && r.growing(block) {
		formula.tag, formula.attributes = "p", ""
	}
	return formula
}

func (r renderer) table(table *east.Table) *element {
	var rows []*element
	for _, row := range Rows(table) {
		tag := "td"
		if row.Kind() == east.KindTableHeader {
			tag = "th"
		}
		var cells []byte
		for cell := row.FirstChild(); cell != nil; cell = cell.NextSibling() {
			cells = append(append(cells, '<'), tag...)
			if align := cell.(*east.TableCell).Alignment; align != east.AlignNone {
				cells = append(cells, attribute("class", "align-"+align.String())...)
			}
			cells = append(r.inlines(append(cells, '>'), cell, false), "</"+tag+">"...)
		}
		rows = append(rows, &element{tag: "tr", inner: cells})
	}
	parts := holding("table", "", holding("thead", "", rows[0]), holding("tbody", "", rows[1:]...))
	return holding("div", ` class="table" tabindex="0"`, parts)
}

func (r renderer) inlines(out []byte, parent ast.Node, inLink bool) []byte {
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		switch node := node.(type) {
		case *ast.Emphasis:
			out = append(r.inlines(append(out, "<em>"...), node, inLink), "</em>"...)
		case *ast.Strong:
			out = append(r.inlines(append(out, "<strong>"...), node, inLink), "</strong>"...)
		case *east.Strikethrough:
			out = append(r.inlines(append(out, "<del>"...), node, inLink), "</del>"...)
		case *ast.CodeSpan:
			out = append(appendEscaped(append(out, "<code>"...), r.Text(node)), "</code>"...)
		case *ast.Link, *ast.AutoLink:
			out = r.link(out, node, inLink)
		case *ast.Image:
			out = r.image(out, node, inLink)
		case *Math:
			class := "math"
			if node.Display {
				class = "math display"
			}
			out = fmt.Appendf(out, `<span class="%s">%s</span>`, class, html.EscapeString(node.TeX))
		case *east.FootnoteReference:
			out = fmt.Appendf(out, `<sup class="footnote">%d</sup>`, node.Index)
		default:
			out = appendProse(out, r.Text(node))
		}
	}
	return out
}

func (r renderer) link(out []byte, link ast.Node, inLink bool) []byte {
	target := r.URL(link)
	linked := target != nil && !inLink
	if linked {
		out = append(out, "<a"+attribute("href", target.String())...)
		if inline, ok := link.(*ast.Link); ok && !inline.Title.IsEmpty() {
			out = append(out, attribute("title", r.decoded(inline.Title))...)
		}
		if target.IsAbs() {
			out = append(out, ` target="_blank" rel="noopener noreferrer"`...)
		}
		out = append(out, '>')
	}
	switch {
	case link.HasChildren():
		out = r.inlines(out, link, inLink || linked)
	case link.Kind() == ast.KindAutoLink:
		out = appendEscaped(out, r.Text(link))
	case linked:
		out = appendEscaped(out, target.String())
	}
	if linked {
		out = append(out, "</a>"...)
	}
	return out
}

// image loads nothing until it is clicked, since its address could carry the conversation away.
func (r renderer) image(out []byte, image *ast.Image, inLink bool) []byte {
	alt, target := r.Text(image), r.URL(image)
	if target == nil || target.Host == "" || inLink {
		return appendProse(out, cmp.Or(alt, "image"))
	}
	label := "Load image from " + target.Hostname()
	if alt != "" {
		label += ": " + alt
	}
	return fmt.Appendf(out, `<button type="button" class="remote-image"%s%s>%s</button>`,
		attribute("data-src", target.String()), attribute("data-alt", alt), html.EscapeString(label))
}
