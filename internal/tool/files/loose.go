package files

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"
)

// squeeze yields the characters of text that matter when spacing does not, with
// their offsets. A run of space counts as one line end if it holds any, as one
// space between two words, and otherwise not at all.
func squeeze(text string) iter.Seq2[int, rune] {
	return func(yield func(int, rune) bool) {
		var previous, gap rune
		for at, r := range text {
			if unicode.IsSpace(r) {
				if gap != '\n' {
					gap = ' '
				}
				if r == '\n' {
					gap = r
				}
				continue
			}
			if (gap == '\n' || gap == ' ' && isWord(previous) && isWord(r)) && !yield(at, gap) || !yield(at, r) {
				return
			}
			previous, gap = r, 0
		}
	}
}

func squeezed(text string) string {
	var out strings.Builder
	for _, r := range squeeze(text) {
		out.WriteRune(r)
	}
	return out.String()
}

func isWord(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }

// looseMatches finds old in view whatever the spacing. Only a lone match is given its replacement.
func looseMatches(view, old, now string) []splice {
	core := strings.TrimSpace(old)
	lead, trail, _ := strings.Cut(old, core)
	haystack, needle := squeezed(view), squeezed(core)
	var places []int
	for _, at := range occurrences(haystack, needle) {
		before, _ := utf8.DecodeLastRuneInString(haystack[:at])
		first, _ := utf8.DecodeRuneInString(needle)
		last, _ := utf8.DecodeLastRuneInString(needle)
		after, _ := utf8.DecodeRuneInString(haystack[at+len(needle):])
		if (at == 0 || isEdge(before, first, lead)) && (at+len(needle) == len(haystack) || isEdge(after, last, trail)) {
			places = append(places, at)
		}
	}
	found := unsqueeze(view, places, len(needle))
	if len(found) == 1 {
		found[0] = fit(view, found[0], lead, core, trail, now)
	}
	return found
}

// isEdge reports whether a match may stop between two characters, given the space that old had there.
func isEdge(outside, inside rune, space string) bool {
	if strings.Contains(space, "\n") {
		return outside == '\n'
	}
	return !isWord(outside) || !isWord(inside)
}

// unsqueeze turns matches in the squeezed view into spans of the view.
func unsqueeze(view string, places []int, length int) []splice {
	found := make([]splice, len(places))
	started, ended, offset := 0, 0, 0
	for at, r := range squeeze(view) {
		if started < len(places) && offset == places[started] {
			found[started].start = at
			started++
		}
		offset += utf8.RuneLen(r)
		if ended < started && offset == places[ended]+length {
			found[ended].end = at + utf8.RuneLen(r)
			ended++
		}
		if ended == len(places) {
			break
		}
	}
	return found
}

// fit widens a match of core over the space that old had around it, and gives
// the replacement the file's indentation.
func fit(view string, s splice, lead, core, trail, now string) splice {
	const blank = " \t"
	oldIndent := lead[strings.LastIndexByte(lead, '\n')+1:]
	for range strings.Count(lead, "\n") {
		now = trimBlankLine(now)
	}
	if before := strings.TrimRight(view[:s.start], blank); before == "" || strings.HasSuffix(before, "\n") {
		s.start = len(before)
	} else {
		now, oldIndent = strings.TrimPrefix(now, oldIndent), ""
	}
	if tail := trail[strings.LastIndexByte(trail, '\n')+1:]; tail != "" {
		now = strings.TrimRight(now, blank)
	}
	matched := view[s.start:s.end]
	for range strings.Count(trail, "\n") {
		if rest := trimBlankLine(view[s.end:]); len(rest) < len(view)-s.end {
			s.end = len(view) - len(rest)
		} else {
			now = strings.TrimSuffix(now, "\n")
		}
	}
	s.text = reindent(now, oldIndent+core, matched)
	return s
}

// trimBlankLine removes the first line of text if there is nothing on it.
func trimBlankLine(text string) string {
	if rest, ok := strings.CutPrefix(strings.TrimLeft(text, " \t"), "\n"); ok {
		return rest
	}
	return text
}
