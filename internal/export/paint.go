package export

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/jung-kurt/gofpdf"
	"golang.org/x/text/encoding/unicode"
)

// painter draws finished pages. It uses none of gofpdf's own layout, which
// loses characters where lines wrap and takes quadratic time.
type painter struct {
	pdf    *gofpdf.Fpdf
	fonts  *fontSet
	added  [faces]bool
	face   face
	size   float64
	linked int // bytes of addresses so far
}

// mostLinked bounds the addresses in a PDF, which holds one anew for each piece of a link's text.
const mostLinked = 8 << 20

func paint(pages [][]placed, title string, fonts *fontSet) ([]byte, error) {
	p := painter{pdf: gofpdf.New("P", "pt", "A4", ""), fonts: fonts}
	p.pdf.SetAutoPageBreak(false, 0)
	p.pdf.SetTitle(utf16(title), false)
	p.pdf.SetCreator("deepagent", false)
	small := style{size: 8, colour: muted}
	running := fonts.glyphs([]span{{title, small}})
	if end := lineEnd(running, textWidth*0.8); end < len(running) {
		running = append(running[:end], fonts.glyphs([]span{{"…", small}})...)
	}
	running = inReadingOrder(running)
	for i, page := range pages {
		p.pdf.AddPage()
		p.setFont(regular, bodySize)
		p.boxes(page)
		for _, row := range page {
			p.row(row)
		}
		const footer = pageHeight - marginBottom/2
		if i > 0 {
			p.text(running, marginSide, footer)
		}
		number := fonts.glyphs([]span{{fmt.Sprintf("%d of %d", i+1, len(pages)), small}})
		p.text(number, pageWidth-marginSide-widthOf(number), footer)
	}
	var file bytes.Buffer
	err := p.pdf.Output(&file)
	return file.Bytes(), err
}

func utf16(text string) string {
	encoded, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(text) // it replaces what it cannot encode
	return encoded
}

// boxes draws each box once, behind all of its rows on this page.
func (p *painter) boxes(page []placed) {
	var order []*box
	extents := map[*box][2]float64{}
	for _, row := range page {
		for _, b := range row.boxes {
			extent, ok := extents[b]
			if !ok {
				order, extent[0] = append(order, b), row.top
			}
			extents[b] = [2]float64{extent[0], row.top + row.height}
		}
	}
	for _, b := range order {
		p.fill(*b, extents[b][0], extents[b][1]-extents[b][0])
	}
}

func (p *painter) fill(b box, top, height float64) {
	p.pdf.SetFillColor(b.colour.rgb())
	if b.radius == 0 {
		p.pdf.Rect(b.x, top, b.width, height, "F")
		return
	}
	// gofpdf's RoundedRect saves the graphics state and never restores it.
	p.pdf.ClipRoundedRect(b.x, top, b.width, height, min(b.radius, height/2), false)
	p.pdf.Rect(b.x, top, b.width, height, "F")
	p.pdf.ClipEnd()
}

func (p *painter) row(row placed) {
	if row.bookmark != "" {
		const most = 80
		name := slices.DeleteFunc([]rune(oneLine(row.bookmark)), func(r rune) bool { return r > 0xFFFF })
		p.pdf.Bookmark(string(name[:min(len(name), most)]), 0, row.top)
	}
	const baseline = 0.73 // of the way down a row
	for _, text := range row.texts {
		p.text(text.glyphs, text.x, row.top+row.height*baseline)
	}
}

// text draws glyphs in runs of one font and style.
func (p *painter) text(glyphs []glyph, x, baseline float64) {
	for len(glyphs) > 0 {
		first, end := glyphs[0], 1
		for end < len(glyphs) && first.literal() && glyphs[end].literal() && glyphs[end].face == first.face &&
			(glyphs[end].style == first.style || *glyphs[end].style == *first.style) {
			end++
		}
		width := widthOf(glyphs[:end])
		p.decorate(first.style, x, baseline, width)
		p.run(glyphs[:end], x, baseline-first.style.rise)
		x, glyphs = x+width, glyphs[end:]
	}
}

// literal reports whether a glyph is drawn as just the character that it stands for.
func (g glyph) literal() bool { return g.text == string(g.code) }

func (p *painter) decorate(look *style, x, baseline, width float64) {
	if look.chip {
		p.fill(box{x - 1, width + 2, 2, 0xEEF0F3}, baseline-look.size*0.95, look.size*1.3)
	}
	if look.struck {
		p.fill(box{x: x, width: width, colour: look.colour}, baseline-look.size*0.3, 0.5)
	}
	if look.link != "" {
		p.fill(box{x: x, width: width, colour: look.colour}, baseline+look.size*0.15, 0.35)
		if p.linked += len(look.link); p.linked <= mostLinked {
			p.pdf.LinkString(x, baseline-look.size, width, look.size*1.3, look.link)
		}
	}
}

func (p *painter) run(glyphs []glyph, x, y float64) {
	first, look := glyphs[0], glyphs[0].style
	var codes strings.Builder
	for _, g := range glyphs {
		codes.WriteRune(g.code)
	}
	p.setFont(first.face, look.size)
	p.pdf.SetTextColor(look.colour.rgb())
	if look.bold && first.face >= mono { // these fonts have no bold, so their outlines are stroked too
		p.pdf.SetDrawColor(look.colour.rgb())
		p.pdf.SetLineWidth(look.size / 40)
		p.pdf.RawWriteStr("2 Tr")
		defer p.pdf.RawWriteStr("0 Tr")
	}
	if !first.literal() { // tells a reader what to copy and search
		p.pdf.RawWriteStr(fmt.Sprintf("/Span <</ActualText <%X>>> BDC", utf16(first.text)))
		defer p.pdf.RawWriteStr("EMC")
	}
	p.pdf.Text(x, y, codes.String())
}

func (p *painter) setFont(f face, size float64) {
	if !p.added[f] {
		p.added[f] = true
		p.pdf.AddUTF8FontFromBytes(faceFiles[f], "", p.fonts.embeddable(f))
	}
	if f != p.face || size != p.size {
		p.face, p.size = f, size
		p.pdf.SetFont(faceFiles[f], "", size)
	}
}
