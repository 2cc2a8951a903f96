package export

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rivo/uniseg"
	"golang.org/x/text/unicode/norm"
)

// span is text in one style.
type span struct {
	text  string
	style style
}

// glyph is a character that is ready to draw.
type glyph struct {
	shape
	text   string // what it stands for, which is what a reader copies
	style  *style
	breaks bool // a line may end after it
}

func (g glyph) advance() float64 { return g.width * g.style.size }

// invisible reports whether a character only modifies its neighbours. Emoji
// are drawn plain, so that includes their skin tones and the key cap round a digit.
func invisible(r rune) bool {
	return r >= 0xAD && (unicode.In(r, unicode.Cf, unicode.Variation_Selector) || r >= 0x1F3FB && r <= 0x1F3FF || r == 0x20E3)
}

// glyphs picks a font for each character, and marks where Unicode lets a line break.
func (s *fontSet) glyphs(spans []span) []glyph {
	var whole strings.Builder
	for i := range spans {
		spans[i].text = norm.NFC.String(strings.ReplaceAll(spans[i].text, "\t", "    "))
		whole.WriteString(spans[i].text)
	}
	glyphs := make([]glyph, 0, utf8.RuneCountInString(whole.String()))
	rest, state, ahead := whole.String(), -1, 0 // ahead is the distance to the next break
	for i := range spans {
		for text := spans[i].text; text != ""; {
			next := s.glyph(text, &spans[i].style)
			text = text[len(next.text):]
			for ahead -= len(next.text); ahead < 0; {
				var segment string
				segment, rest, _, state = uniseg.FirstLineSegmentInString(rest, state)
				ahead += len(segment)
			}
			next.breaks = ahead == 0
			glyphs = append(glyphs, next)
		}
	}
	return glyphs
}

// glyph takes the first character of text, with the invisible ones that follow it.
func (s *fontSet) glyph(text string, style *style) glyph {
	r, size := utf8.DecodeRuneInString(text)
	if r == '\n' {
		return glyph{text: "\n", style: style}
	}
	end := len(text) - len(strings.TrimLeftFunc(text[size:], invisible))
	wanted := style.face()
	switch {
	case invisible(r):
		r, wanted = '\u200B', regular
	case r >= 0x1F000 && r < 0x1FB00 || r > unicode.MaxASCII && strings.HasPrefix(text[size:], "\uFE0F"):
		wanted = emoji
	case r >= 0x1D400 && r < 0x1D800: // mathematical letters, which are ordinary ones in other faces
		r, _ = utf8.DecodeRuneInString(norm.NFKC.String(text[:size]))
	case r > unicode.MaxASCII && unicode.In(r, unicode.Zl, unicode.Zp):
		r = ' '
	}
	return glyph{shape: s.shape(r, wanted), text: text[:end], style: style}
}

// wrap breaks glyphs into lines. Lines that carry on from another are shorter by hang.
func wrap(glyphs []glyph, width, hang float64) [][]glyph {
	var lines [][]glyph
	for room := width; len(glyphs) > 0 || len(lines) == 0; {
		end := lineEnd(glyphs, room)
		line := glyphs[:end]
		glyphs, room = glyphs[end:], width-hang
		for len(line) > 0 && (line[len(line)-1].text == " " || line[len(line)-1].text == "\n") {
			line = line[:len(line)-1]
		}
		lines = append(lines, inReadingOrder(line))
	}
	return lines
}

// lineEnd returns how many glyphs go on the next line: at least one, and part of a word if need be.
func lineEnd(glyphs []glyph, room float64) int {
	const slack = 0.01 // for rounding, when text is given just the room that it asked for
	lastBreak, inked := 0, false
	for i, g := range glyphs {
		if g.text == "\n" {
			return i + 1
		}
		if room -= g.advance(); room < -slack && i > 0 && g.text != " " && g.width > 0 {
			if lastBreak > 0 {
				return lastBreak
			}
			return i
		}
		if inked = inked || g.text != " "; g.breaks && inked {
			lastBreak = i + 1
		}
	}
	return len(glyphs)
}

// inReadingOrder reverses each stretch of Hebrew or Arabic. That falls short of
// setting them properly, but lets a word be read and searched for.
func inReadingOrder(line []glyph) []glyph {
	rightToLeft := func(g glyph) bool { return g.code >= 0x0591 && g.code < 0x0660 || g.code >= 0x066E && g.code < 0x06F0 }
	for start := 0; start < len(line); start++ {
		if !rightToLeft(line[start]) {
			continue
		}
		last := start
		for i := start; i < len(line) && (rightToLeft(line[i]) || strings.Contains(" ,.-", line[i].text)); i++ {
			if rightToLeft(line[i]) {
				last = i
			}
		}
		slices.Reverse(line[start : last+1])
		start = last
	}
	return line
}

func widthOf(glyphs []glyph) (width float64) {
	for _, g := range glyphs {
		width += g.advance()
	}
	return width
}
