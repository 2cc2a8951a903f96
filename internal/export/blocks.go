package export

import (
	"slices"
	"strconv"
	"strings"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	east "github.com/yuin/goldmark/v2/extension/ast"

	"deepagent/internal/markdown"
)

// row is a strip across the page: a line of text, or padding. A page can end between any two.
type row struct {
	gap, height float64 // the gap above it is dropped at the top of a page
	texts       []text
	boxes       []*box
	keep        bool   // with the next row, if that can be done
	header      []row  // repeated above it if it starts a page
	bookmark    string // its entry in the PDF's outline
}

type text struct {
	x      float64
	glyphs []glyph
}

// box is a patch of colour behind all the rows that share it.
type box struct {
	x, width, radius float64
	colour           colour
}

// frame is where and how blocks are set.
type frame struct {
	x, width float64
	style    style
	boxes    []*box
	gap      float64 // between its blocks
	lists    int     // that it is inside
}

func (f frame) indented(by float64) frame {
	by = min(by, max(f.width-narrowest, 0))
	f.x, f.width = f.x+by, f.width-by
	return f
}

func (f frame) over(b *box) frame {
	f.boxes = append(slices.Clip(f.boxes), b)
	return f
}

// typesetter turns blocks into rows.
type typesetter struct {
	fonts  *fontSet
	source markdown.Source
	rows   []row
	gap    float64 // owed to the next row
}

func (t *typesetter) space(gap float64) { t.gap = max(t.gap, gap) }

func (t *typesetter) add(f frame, r row) {
	r.gap, r.boxes, t.gap = t.gap, f.boxes, 0
	t.rows = append(t.rows, r)
}

// keepFrom asks for the rows from first on to share a page with the next.
func (t *typesetter) keepFrom(first int) {
	for i := first; i < len(t.rows); i++ {
		t.rows[i].keep = true
	}
}

func (t *typesetter) line(f frame, colour colour) {
	t.add(f.over(&box{x: f.x, width: f.width, colour: colour}), row{height: 0.6})
}

// paragraph sets text, leaving no single line of it alone on a page.
func (t *typesetter) paragraph(f frame, spans ...span) {
	lines := wrap(t.fonts.glyphs(spans), f.width, 0)
	height := min(f.style.size*leading, f.style.size*1.2+4)
	for i, line := range lines {
		t.add(f, row{height: height, texts: []text{{f.x, line}}, keep: len(lines) > 1 && (i == 0 || i == len(lines)-2)})
	}
}

// panel sets content on a padded patch of colour.
func (t *typesetter) panel(f frame, colour colour, content func(frame)) {
	const across, down = 10, 7
	f = f.over(&box{f.x, f.width, 4, colour})
	f.x, f.width = f.x+across, f.width-2*across
	t.add(f, row{height: down, keep: true})
	content(f)
	t.keepFrom(len(t.rows) - 1)
	t.add(f, row{height: down})
}

func (t *typesetter) blocks(f frame, parent ast.Node) {
	for node := range parent.Children() {
		t.block(f, node)
		t.space(f.gap)
	}
}

func (t *typesetter) block(f frame, node ast.Node) {
	switch node := node.(type) {
	case *ast.Paragraph:
		t.paragraph(f, t.inlines(nil, node, f.style)...)
	case *ast.Heading:
		t.heading(f, node)
	case *ast.ThematicBreak:
		t.space(2 * blockGap)
		t.line(f, rule)
		t.space(2 * blockGap)
	case *ast.Blockquote:
		f = f.over(&box{f.x, 2.5, 1.2, rule}).indented(13)
		f.style.colour = muted
		t.blocks(f, node)
	case *ast.List:
		t.list(f, node, node.IsOrdered(), node.Start)
	case *markdown.Footnotes:
		t.space(2 * blockGap)
		t.line(frame{x: f.x, width: f.width / 4}, rule)
		t.keepFrom(len(t.rows) - 1)
		t.space(blockGap)
		f.style.size, f.style.colour = smallSize, muted
		t.list(f, node, true, 1)
	case *ast.CodeBlock:
		t.space(blockGap)
		t.panel(f, wash, func(f frame) { t.code(f, node) })
		t.space(blockGap + 2)
	case *markdown.MathBlock:
		t.displayFormula(f, node)
	case *east.Table:
		t.table(f, node)
	}
}

func (t *typesetter) heading(f frame, heading *ast.Heading) {
	f.style.size, f.style.bold = headingSizes[heading.Level], true
	if first := len(t.rows); first == 0 || !t.rows[first-1].keep {
		t.space(f.style.size * 1.15)
	}
	first := len(t.rows)
	t.paragraph(f, t.inlines(nil, heading, f.style)...)
	t.keepFrom(first)
	if heading.Level <= 2 {
		t.rows[first].bookmark = t.source.Text(heading)
	}
}

func (t *typesetter) list(f frame, list ast.Node, ordered bool, number int) {
	const markerGap = 6
	look := f.style
	look.colour = muted
	indent := 17.0
	if ordered {
		indent = max(indent, widthOf(t.fonts.glyphs([]span{{strconv.Itoa(number+list.ChildCount()-1) + ".", look}}))+markerGap+2)
	}
	inner := f.indented(indent)
	inner.gap, inner.lists = itemGap, f.lists+1
	for item := list.FirstChild(); item != nil; item, number = item.NextSibling(), number+1 {
		first := len(t.rows)
		if t.blocks(inner, item); len(t.rows) == first {
			t.paragraph(inner)
		}
		for first+1 < len(t.rows) && t.rows[first].texts == nil {
			first++
		}
		label := checkbox(item)
		if ordered {
			label = strings.TrimSpace(label + " " + strconv.Itoa(number) + ".")
		} else if label == "" {
			label = []string{"•", "◦", "▪"}[f.lists%3]
		}
		marker := t.fonts.glyphs([]span{{label, look}})
		t.rows[first].texts = slices.Insert(t.rows[first].texts, 0, text{inner.x - markerGap - widthOf(marker), marker})
	}
}

func checkbox(item ast.Node) string {
	switch status, ok := extension.TaskStatusOf(item); {
	case !ok:
		return ""
	case status == extension.TaskStatusCompleted:
		return "☑"
	}
	return "☐"
}

// code wraps long lines under their own indentation.
func (t *typesetter) code(f frame, block ast.Node) {
	var spans []span
	for _, token := range markdown.Tokens(t.source.Code(block)) {
		spans = append(spans, span{token.Value, style{size: codeSize, colour: tokenColour(token.Type), mono: true}})
	}
	first, glyphs := len(t.rows), t.fonts.glyphs(spans)
	for len(glyphs) > 0 {
		end := slices.IndexFunc(glyphs, func(g glyph) bool { return g.text == "\n" }) + 1
		if end == 0 {
			end = len(glyphs)
		}
		spaces := max(slices.IndexFunc(glyphs[:end], func(g glyph) bool { return g.text != " " }), 0)
		hang := min(widthOf(glyphs[:spaces])+2*codeSize, f.width/2)
		for i, line := range wrap(glyphs[:end], f.width, hang) {
			t.add(f, row{height: codeSize * leading, texts: []text{{f.x + hang*float64(min(i, 1)), line}}, keep: len(t.rows) < first+2})
		}
		glyphs = glyphs[end:]
	}
	t.keepFrom(max(first, len(t.rows)-3))
}

func (t *typesetter) displayFormula(f frame, block ast.Node) {
	tex, _ := t.source.Code(block)
	f.style.size *= 1.1
	first, spans := len(t.rows), formula(strings.TrimSpace(tex), f.style)
	if len(spans) == 1 && spans[0].style.chip {
		t.panel(f, wash, func(f frame) { t.code(f, block) })
		return
	}
	t.paragraph(f, spans...)
	for _, row := range t.rows[first:] {
		row.texts[0].x += (f.width - widthOf(row.texts[0].glyphs)) / 2
	}
}
