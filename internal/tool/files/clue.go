package files

import (
	"bytes"
	"encoding/binary"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"
)

// maxClues is where looking for each clue stops being quicker than package regexp.
const maxClues = 32

// commonBytes is roughly the order of frequency in source code and prose.
const commonBytes = " e\tt\nraniso,0cl)(d/upf.m_1g=x\"h2vb:yESTA{}RIC-wONkPLDM"

// clue is text to look for. The search hops between copies of its rarest
// byte, which the processor finds many times faster than a string.
type clue struct {
	text []byte
	rare int
}

func newClue(text string) clue {
	rarity := func(at int) uint { return uint(strings.IndexByte(commonBytes, text[at])) }
	c := clue{text: []byte(text)}
	for at := range len(text) {
		if rarity(at) >= rarity(c.rare) {
			c.rare = at
		}
	}
	return c
}

// index returns where the clue first is in text, or len(text).
func (c clue) index(text []byte) int {
	for from, misses := 0, 0; from+len(c.text) <= len(text); from, misses = from+1, misses+1 {
		if misses > 8+from/32 { // the byte is not rare here
			if at := bytes.Index(text[from:], c.text); at >= 0 {
				return from + at
			}
			break
		}
		hop := bytes.IndexByte(text[from+c.rare:], c.text[c.rare])
		if hop < 0 {
			break
		}
		if from += hop; bytes.HasPrefix(text[from:], c.text) {
			return from
		}
	}
	return len(text)
}

// nextClue returns the first place at or after from that holds a clue, or
// len(text). next remembers each clue's place between calls.
func nextClue(clues []clue, next []int, text []byte, from int) int {
	if len(clues) == 0 {
		return from
	}
	for i, clue := range clues {
		if next[i] <= from {
			next[i] = from + clue.index(text[from:])
		}
	}
	return slices.Min(next)
}

func ignoresCase(re *syntax.Regexp) bool {
	return re.Op == syntax.OpLiteral && re.Flags&syntax.FoldCase != 0 || slices.ContainsFunc(re.Sub, ignoresCase)
}

// required returns strings of which every match holds at least one, or nil if it knows none.
func required(re *syntax.Regexp, folded bool) []string {
	switch re.Op {
	case syntax.OpLiteral:
		return literalClues(string(re.Rune), folded)
	case syntax.OpCapture, syntax.OpPlus:
		return required(re.Sub[0], folded)
	case syntax.OpRepeat:
		if re.Min > 0 {
			return required(re.Sub[0], folded)
		}
	case syntax.OpConcat:
		var best []string
		for _, sub := range re.Sub {
			if clues := required(sub, folded); shortest(clues) > shortest(best) {
				best = clues
			}
		}
		return best
	case syntax.OpAlternate:
		var all []string
		for _, sub := range re.Sub {
			clues := required(sub, folded)
			if all = append(all, clues...); clues == nil || len(all) > maxClues {
				return nil
			}
		}
		return all
	}
	return nil
}

func literalClues(text string, folded bool) []string {
	// U+FFFD also matches any invalid byte, and only ASCII is lower-cased.
	parts := strings.FieldsFunc(text, func(r rune) bool { return r == utf8.RuneError || folded && r >= utf8.RuneSelf })
	if len(parts) == 0 {
		return nil
	}
	longest := slices.MaxFunc(parts, func(a, b string) int { return len(a) - len(b) })
	if !folded {
		return []string{longest}
	}
	clues := []string{strings.ToLower(longest)}
	for letter, twin := range map[string]string{"k": "\u212A", "s": "\u017F"} { // the Kelvin sign and the long s
		if strings.Contains(clues[0], letter) {
			clues = append(clues, twin)
		}
	}
	return clues
}

// shortest is the length of the weakest ASCII clue; others are rare whatever their length.
func shortest(clues []string) int {
	if len(clues) == 0 {
		return 0
	}
	least := len(clues[0])
	for _, clue := range clues {
		if clue[0] < utf8.RuneSelf {
			least = min(least, len(clue))
		}
	}
	return least
}

// lowerASCII copies text into buffer with A to Z lowered, eight bytes at a time.
func lowerASCII(buffer, text []byte) []byte {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	buffer = append(append(buffer[:0], text...), "padding"...)
	for rest := buffer; len(rest) >= 8; rest = rest[8:] {
		word := binary.LittleEndian.Uint64(rest)
		low := word &^ highs
		upper := (low + (0x80-'A')*ones) &^ (low + (0x7F-'Z')*ones) &^ word & highs
		binary.LittleEndian.PutUint64(rest, word|upper>>2)
	}
	return buffer[:len(text)]
}
