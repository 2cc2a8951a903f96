package export

import (
	"slices"

	east "github.com/yuin/goldmark/v2/extension/ast"

	"deepagent/internal/markdown"
)

const (
	cellAcross, cellDown = 6.0, 3.5 // padding
	slimmestColumn       = 38.0
)

// table sets a table. Columns that cannot fit side by side go on in another below it.
func (t *typesetter) table(f frame, table *east.Table) {
	var aligns []east.Alignment
	for cell := range table.FirstChild().Children() {
		aligns = append(aligns, cell.(*east.TableCell).Alignment)
	}
	columns := len(aligns)
	f.style.size = min(f.style.size, 9.3, max(7.5, 11.5-0.45*float64(columns)))
	var cells [][][]glyph // by row, then column
	for _, row := range markdown.Rows(table) {
		look := f.style
		look.bold = row.Kind() == east.KindTableHeader
		var across [][]glyph
		for cell := range row.Children() {
			across = append(across, t.fonts.glyphs(t.inlines(nil, cell, look)))
		}
		cells = append(cells, across)
	}
	parts := 1 + (columns-1)/max(int(f.width/slimmestColumn), 1)
	for part := range parts {
		from, to := part*columns/parts, (part+1)*columns/parts
		shown := make([][][]glyph, len(cells))
		for i := range cells {
			shown[i] = cells[i][from:to]
		}
		t.space(blockGap + 2)
		t.grid(f, shown, aligns[from:to])
		t.space(blockGap + 4)
	}
}

func (t *typesetter) grid(f frame, cells [][][]glyph, aligns []east.Alignment) {
	widths := columnWidths(cells, f.width)
	first := len(t.rows)
	t.tableRow(f.over(&box{x: f.x, width: f.width, colour: wash}), cells[0], widths, aligns)
	t.keepFrom(first)
	header, height := slices.Clone(t.rows[first:]), 0.0
	for _, row := range header {
		height += row.height
	}
	first = len(t.rows)
	for _, across := range cells[1:] {
		t.tableRow(f, across, widths, aligns)
	}
	for i := first; i < len(t.rows) && height < textHeight/3; i++ {
		t.rows[i].header = header
	}
}

func (t *typesetter) tableRow(f frame, cells [][]glyph, widths []float64, aligns []east.Alignment) {
	var lines []row
	x := f.x + cellAcross
	for column, cell := range cells {
		room := widths[column] - 2*cellAcross
		for i, line := range wrap(cell, room, 0) {
			if i == len(lines) {
				lines = append(lines, row{height: f.style.size * 1.4, keep: true})
			}
			shift := 0.0
			switch aligns[column] {
			case east.AlignRight:
				shift = room - widthOf(line)
			case east.AlignCenter:
				shift = (room - widthOf(line)) / 2
			}
			lines[i].texts = append(lines[i].texts, text{x + shift, line})
		}
		x += widths[column]
	}
	padding := row{height: cellDown, keep: true}
	for _, line := range slices.Concat([]row{padding}, lines, []row{padding}) {
		t.add(f, line)
	}
	t.line(f, rule)
}

// columnWidths shares out a table's width. Every column first gets room for its
// longest word, and what is left goes to those with most text to wrap. A word is
// broken rather than leave another column's text less than most of an even share.
func columnWidths(cells [][][]glyph, width float64) []float64 {
	least, most := make([]float64, len(cells[0])), make([]float64, len(cells[0]))
	for _, across := range cells {
		for column, cell := range across {
			word, line := extent(cell)
			roomy := min(line+2*cellAcross, 0.75*width/float64(len(across)))
			least[column] = max(least[column], min(word+2*cellAcross, width), roomy)
			most[column] = max(most[column], min(line+2*cellAcross, 2*width))
		}
	}
	if sum(least) > width {
		return level(least, width)
	}
	spare, wanted := width-sum(least), sum(most)-sum(least)
	for column := range least {
		if spare < wanted {
			least[column] += (most[column] - least[column]) * spare / wanted
		} else {
			least[column] = most[column] * width / sum(most)
		}
	}
	return least
}

// level cuts the largest widths down to a common size, so that together they come to total.
func level(widths []float64, total float64) []float64 {
	limit := 0.0
	for i, width := range slices.Sorted(slices.Values(widths)) {
		if limit = total / float64(len(widths)-i); width > limit {
			break
		}
		total -= width
	}
	for i := range widths {
		widths[i] = min(widths[i], limit)
	}
	return widths
}

// extent returns the widths of a cell's longest word and longest line.
func extent(cell []glyph) (longestWord, longestLine float64) {
	word, line := 0.0, 0.0
	for _, g := range cell {
		if word, line = word+g.advance(), line+g.advance(); g.text != " " {
			longestWord, longestLine = max(longestWord, word), max(longestLine, line)
		}
		if g.breaks {
			word = 0
		}
		if g.text == "\n" {
			line = 0
		}
	}
	return longestWord, longestLine
}

func sum(values []float64) (total float64) {
	for _, value := range values {
		total += value
	}
	return total
}
