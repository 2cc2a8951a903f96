package store

import (
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

const (
	longestTerm   = 40         // letters; a longer word is found by its start
	mostTermBytes = 1023 << 10 // per text, which keeps it within a PostgreSQL tsvector
	snippetBytes  = 600        // enough for the letters that a snippet shows on either side
)

// Text is split into terms here, not by the database, so that both databases
// find the same things. Case and accents are folded. Scripts without spaces
// between words become overlapping pairs of characters, and as every query
// term is a prefix, that finds single characters too.

// terms returns the distinct terms of a text.
func terms(text string) (list []string) {
	seen, size := map[string]bool{}, 0
	eachTerm(text, func(term string, _ int) bool {
		if !seen[term] {
			seen[term] = true
			list, size = append(list, term), size+len(term)
		}
		return size < mostTermBytes
	})
	return list
}

// eachTerm yields each term with the offset at which it starts.
func eachTerm(text string, yield func(term string, at int) bool) {
	var word []rune
	start, unspaced := 0, false
	for at, r := range text + " " {
		if unicode.Is(unicode.Mn, r) && !unspaced {
			continue
		}
		letter, alone := unicode.IsLetter(r) || unicode.IsNumber(r) || unicode.IsMark(r), isUnspaced(r)
		if len(word) > 0 && (!letter || alone || unspaced) {
			if letter && alone && unspaced {
				word = append(word, r)
			}
			if !yield(string(word), start) {
				return
			}
			word = word[:0]
		}
		if len(word) == 0 {
			start = at
		}
		if unspaced = alone; letter && len(word) < longestTerm {
			word = append(word, fold(r, alone))
		}
	}
}

func isUnspaced(r rune) bool {
	return r >= 0xe00 && (r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai, unicode.Lao, unicode.Khmer))
}

func fold(r rune, unspaced bool) rune {
	if r > unicode.MaxASCII && !unspaced {
		if parts := []rune(norm.NFKD.String(string(r))); unicode.IsLetter(parts[0]) || unicode.IsNumber(parts[0]) {
			r = parts[0]
		}
	}
	return unicode.ToLower(unicode.ToUpper(r))
}

// Snippet is the part of a text around what a search found.
type Snippet struct{ Before, Match, After string }

func snippet(text string, wanted []string) (found Snippet) {
	eachTerm(text, func(term string, at int) bool {
		for _, prefix := range wanted {
			if strings.HasPrefix(term, prefix) {
				before, rest := []rune(text[max(0, at-snippetBytes):at]), []rune(text[at:min(len(text), at+snippetBytes)])
				length := min(len([]rune(prefix)), len(rest))
				found = Snippet{string(before[max(0, len(before)-24):]), string(rest[:length]), string(rest[length:min(len(rest), length+90)])}
				if len(before) > 24 {
					found.Before = "…" + found.Before
				}
				return false
			}
		}
		return true
	})
	return found
}
