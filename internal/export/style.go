package export

import "github.com/alecthomas/chroma/v3"

// Lengths are in points, on an A4 page.
const (
	pageWidth, pageHeight = 595.28, 841.89
	marginSide, marginTop = 62.0, 62.0
	marginBottom          = 72.0
	textWidth             = pageWidth - 2*marginSide
	textHeight            = pageHeight - marginTop - marginBottom

	bodySize, codeSize, smallSize = 10.5, 8.4, 8.5
	leading                       = 1.5
	blockGap, itemGap             = 8.0, 3.0
	narrowest                     = 140.0 // nesting stops indenting here
)

var headingSizes = [...]float64{1: 17, 2: 13.5, 3: 11.5, 4: bodySize, 5: bodySize, 6: bodySize}

// colour is 0xRRGGBB.
type colour uint32

const (
	ink    colour = 0x1F2328
	muted  colour = 0x59636E
	accent colour = 0x3451B2
	rule   colour = 0xD5DAE0
	wash   colour = 0xF4F5F7
	tint   colour = 0xEDF1FC
	amber  colour = 0xFFF6DC
)

func (c colour) rgb() (r, g, b int) { return int(c >> 16), int(c >> 8 & 0xFF), int(c & 0xFF) }

// style is how a stretch of text looks.
type style struct {
	size         float64
	rise         float64 // above the baseline
	colour       colour
	bold, italic bool
	mono         bool
	chip, struck bool // on a shaded patch; crossed out
	link         string
}

var body = style{size: bodySize, colour: ink}

func (s style) face() face {
	switch {
	case s.mono:
		return mono
	case s.bold && s.italic:
		return boldItalic
	case s.bold:
		return bold
	case s.italic:
		return italic
	}
	return regular
}

// raised returns the style of a superscript, or of a subscript if by is negative.
func (s style) raised(by float64) style {
	s.rise, s.size = s.rise+by*s.size, max(s.size*0.72, 5)
	return s
}

func tokenColour(kind chroma.TokenType) colour {
	switch {
	case kind.InCategory(chroma.Comment), kind == chroma.GenericSubheading:
		return 0x66707B
	case kind.InCategory(chroma.Keyword), kind == chroma.OperatorWord, kind == chroma.GenericDeleted:
		return 0xB4232F
	case kind.InSubCategory(chroma.LiteralString), kind == chroma.GenericInserted:
		return 0x146C2E
	case kind.InCategory(chroma.Literal), kind == chroma.NameBuiltin, kind == chroma.NameTag, kind == chroma.NameConstant:
		return 0x0550AE
	case kind == chroma.NameFunction, kind == chroma.NameClass, kind == chroma.NameDecorator, kind == chroma.NameAttribute:
		return 0x6F42C1
	}
	return ink
}
