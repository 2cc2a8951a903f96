package export

import (
	"embed"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/image/font"
	"golang.org/x/image/font/sfnt"
	"golang.org/x/image/math/fixed"
)

// The fonts are unchanged but for `zstd -19`. Each PDF unpacks those that it
// needs, in a millisecond or two each: gofpdf writes into a font's bytes, so they cannot be shared.
//
//go:embed fonts
var fontFiles embed.FS

type face uint8

const (
	regular face = iota
	bold
	italic
	boldItalic
	mono
	emoji
	cjk
	faces
)

var faceFiles = [faces]string{
	"DejaVuSansCondensed", "DejaVuSansCondensed-Bold", "DejaVuSansCondensed-Oblique", "DejaVuSansCondensed-BoldOblique",
	"DejaVuSansMono", "NotoEmoji", "DroidSansFallback",
}

// gofpdf cannot write characters above U+FFFF, where most emoji are. So the
// emoji font is given to it with glyph n at privateUse + n.
const privateUse = 0xE000

// shape is how a character is drawn.
type shape struct {
	face  face
	code  rune    // the character to give gofpdf
	width float64 // in ems
}

// fontSet is the fonts of one PDF.
type fontSet struct {
	data    [faces][]byte
	parsed  [faces]*sfnt.Font
	shapes  [faces]map[rune]shape // by the face that was asked for
	buffer  sfnt.Buffer
	missing []rune // characters that no font has
}

// open panics if a font is broken, which can only be a fault of the build.
func (s *fontSet) open(f face) *sfnt.Font {
	if s.parsed[f] != nil {
		return s.parsed[f]
	}
	packed, err := fontFiles.ReadFile("fonts/" + faceFiles[f] + ".ttf.zst")
	if err == nil {
		s.data[f], err = zstd.DecodeTo(nil, packed)
	}
	if err == nil {
		s.parsed[f], err = sfnt.Parse(s.data[f])
	}
	if err != nil {
		panic(fmt.Errorf("font %s: %w", faceFiles[f], err))
	}
	return s.parsed[f]
}

// shape finds a character in the wanted face, or else in another.
func (s *fontSet) shape(r rune, wanted face) shape {
	found, ok := s.shapes[wanted][r]
	if ok {
		return found
	}
	for _, f := range []face{wanted, regular, emoji, cjk} {
		if found, ok = s.lookUp(r, f); ok {
			break
		}
	}
	if !ok {
		found, _ = s.lookUp('\uFFFD', regular)
		s.missing = append(s.missing, r)
	}
	if s.shapes[wanted] == nil {
		s.shapes[wanted] = map[rune]shape{}
	}
	s.shapes[wanted][r] = found
	return found
}

func (s *fontSet) lookUp(r rune, f face) (shape, bool) {
	if r < ' ' || r >= 0xFFFF && f != emoji {
		return shape{}, false
	}
	const em = 1000 // the unit to which a PDF rounds widths
	glyph, _ := s.open(f).GlyphIndex(&s.buffer, r)
	advance, err := s.open(f).GlyphAdvance(&s.buffer, glyph, fixed.I(em), font.HintingFull)
	if f == emoji {
		r = privateUse + rune(glyph)
	}
	return shape{f, r, float64(advance.Round()) / em}, glyph != 0 && err == nil
}

// embeddable returns a font as gofpdf is to see it.
func (s *fontSet) embeddable(f face) []byte {
	glyphs := uint16(s.open(f).NumGlyphs())
	if f != emoji {
		return s.data[f]
	}
	// An OpenType cmap with one format 4 subtable: our segment, and the closing one that the format requires.
	cmap, _ := binary.Append(nil, binary.BigEndian, []uint16{
		0, 1, 3, 1, 0, 12, // version, subtables, platform, encoding, offset
		4, 32, 0, 4, 4, 1, 0, // format, length, language, twice the segments, search hints
		privateUse + glyphs - 1, 0xFFFF, 0, privateUse, 0xFFFF, // ends, padding, starts
		0x10000 - privateUse, 1, 0, 0, // deltas, range offsets
	})
	data := slices.Clone(s.data[f])
	const directory, entrySize = 12, 16
	for entry := range slices.Chunk(data[directory:], entrySize) {
		if string(entry[:4]) == "cmap" {
			copy(data[binary.BigEndian.Uint32(entry[8:]):], cmap)
			break
		}
	}
	return data
}
