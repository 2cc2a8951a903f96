package export

import (
	"fmt"
	"slices"
	"strings"

	"github.com/yuin/goldmark/v2/ast"

	"deepagent/internal/markdown"
)

var wholePage = frame{x: marginSide, width: textWidth, style: body, gap: blockGap}

// Typesetting holds every page in memory, at about a hundred times the size of its text.
const mostBytes, mostLines = 2 << 20, 50_000

// PDF typesets a document as selectable text. It says on its first page if there is anything that it cannot show.
func PDF(document Document) (file []byte, err error) {
	defer func() {
		if fault := recover(); fault != nil { // gofpdf panics on what it does not expect
			err = fmt.Errorf("%v", fault)
		}
	}()
	size, lines := 0, 0
	for _, section := range document.Sections {
		size, lines = size+len(section.Text), lines+strings.Count(markdown.Clean(section.Text), "\n")
	}
	if size > mostBytes || lines > mostLines {
		return nil, fmt.Errorf("its text is over the limit of %d MB or %d lines", mostBytes>>20, mostLines)
	}
	fonts := new(fontSet)
	return paint(paginate(typeset(document, fonts)), oneLine(document.Title), fonts)
}

func typeset(document Document, fonts *fontSet) []row {
	top, rest := typesetter{fonts: fonts}, typesetter{fonts: fonts, gap: 2 * blockGap}
	top.title(oneLine(document.Title))
	scripts := Unshaped(document.Title)
	for _, section := range document.Sections {
		rest.section(section)
		for _, script := range Unshaped(section.Text) {
			if !slices.Contains(scripts, script) {
				scripts = append(scripts, script)
			}
		}
	}
	if note := shortcomings(scripts, fonts.missing); note != "" {
		f := wholePage
		f.style.size = smallSize
		top.space(1.5 * blockGap)
		top.panel(f, amber, func(f frame) { top.paragraph(f, span{note, f.style}) })
	}
	return append(top.rows, rest.rows...)
}

func shortcomings(scripts []string, missing []rune) string {
	const examples = 6
	var notes, codes []string
	if len(scripts) > 0 {
		notes = append(notes, "This PDF cannot set "+strings.Join(scripts, " or ")+" text properly.")
	}
	for _, r := range slices.Compact(slices.Sorted(slices.Values(missing))) {
		if len(Unshaped(string(r))) == 0 && len(codes) < examples {
			codes = append(codes, fmt.Sprintf("%U", r))
		}
	}
	if len(codes) > 0 && len(scripts) == 0 {
		notes = append(notes, "Characters that this PDF has no font for, such as "+strings.Join(codes, ", ")+", appear as \uFFFD.")
	} else if len(missing) > 0 {
		notes = append(notes, "Characters that it has no font for appear as \uFFFD.")
	}
	if len(notes) == 0 {
		return ""
	}
	return strings.Join(notes, " ") + " For a faithful copy, print the chat from your browser."
}

func (t *typesetter) title(title string) {
	if title == "" {
		return
	}
	f := wholePage
	f.style.size, f.style.bold = 20, true
	if len(title) > 100 {
		f.style.size = 14
	}
	t.paragraph(f, span{title, f.style})
	t.space(blockGap)
	t.line(f, accent)
}

func (t *typesetter) section(section Section) {
	f, first := wholePage, len(t.rows)
	if section.Heading != "" {
		label := f
		label.style = style{size: smallSize, colour: accent, bold: true}
		t.paragraph(label, span{oneLine(section.Heading), label.style})
		t.keepFrom(first)
		t.space(itemGap)
	}
	if section.Plain {
		typed := strings.Trim(markdown.Clean(section.Text), "\n")
		t.panel(f, tint, func(f frame) { t.paragraph(f, span{typed, f.style}) })
		t.rows[first].bookmark, _, _ = strings.Cut(typed, "\n")
	} else {
		var document ast.Node
		document, t.source = markdown.Parse(section.Text)
		t.blocks(f, document)
	}
	t.space(2 * blockGap)
}

// placed is a row with its distance from the top of its page.
type placed struct {
	*row
	top float64
}

// paginate always returns at least one page.
func paginate(rows []row) [][]placed {
	pages, used := [][]placed{nil}, 0.0
	place := func(r *row) {
		page := &pages[len(pages)-1]
		if len(*page) > 0 {
			used += r.gap
		}
		*page = append(*page, placed{r, marginTop + used})
		used += r.height
	}
	for i := range rows {
		needed := rows[i].gap + rows[i].height
		if i == 0 || !rows[i-1].keep {
			needed = max(needed, keptHeight(rows[i:]))
		}
		if used+needed > textHeight && used > 0 {
			pages, used = append(pages, nil), 0
			for h := range rows[i].header {
				place(&rows[i].header[h])
			}
		}
		place(&rows[i])
	}
	return pages
}

// keptHeight returns the room needed by the first rows, which want to stay
// together. If they would leave too large a hole, it asks only for a good start.
func keptHeight(rows []row) (height float64) {
	for _, r := range rows {
		if height += r.gap + r.height; height > textHeight/3 {
			return textHeight / 10
		}
		if !r.keep {
			break
		}
	}
	return height
}
