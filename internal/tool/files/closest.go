package files

import (
	"fmt"
	"strings"
)

// trigrams is a set of three-byte sequences, by hash.
type trigrams [1 << 16]bool

func trigram(text string, at int) uint16 {
	return uint16((uint32(text[at])<<16 | uint32(text[at+1])<<8 | uint32(text[at+2])) * 2654435761 >> 16)
}

// closest advises a model whose old text is not in view, showing the lines most like it.
func closest(view, old, now string, room int) string {
	const telling = 20 // a shorter text could be there by chance
	advice := ""
	if len(now) >= telling && strings.Contains(view, now) && !strings.Contains(old, now) {
		advice = "new_string is already there, so this edit may be done. "
	}
	lines := strings.Split(strings.TrimSuffix(view, "\n"), "\n")
	span := min(len(lines), strings.Count(strings.TrimSpace(old), "\n")+1)
	start, likeness := likest(lines, span, old)
	if likeness < 0.3 {
		return advice + "Nothing there is like it. Read the file again, and copy the text exactly."
	}
	advice += "The closest lines follow; copy from them exactly, without the numbers."
	for i := max(start-1, 0); i < min(start+span+1, len(lines)); i++ {
		line := fmt.Sprintf("\n%d\t%s", i+1, clip(lines[i], 2*excerptSize))
		if len(advice)+len(line) > room {
			break
		}
		advice += line
	}
	return advice
}

// likest returns the start of the span of lines that shares most with text, and how much, from 0 to 1.
func likest(lines []string, span int, text string) (start int, likeness float64) {
	var wanted trigrams
	size := 0
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		for at := range len(line) - 2 {
			wanted[trigram(line, at)] = true
			size++
		}
	}
	shared, all := make([]int, len(lines)+1), make([]int, len(lines)+1) // running totals
	for i, line := range lines {
		line = strings.TrimSpace(line)
		shared[i+1], all[i+1] = shared[i], all[i]+max(len(line)-2, 0)
		for at := range len(line) - 2 {
			if wanted[trigram(line, at)] {
				shared[i+1]++
			}
		}
		if first := i + 1 - span; first >= 0 {
			score := 2 * float64(min(shared[i+1]-shared[first], size)) / float64(all[i+1]-all[first]+size+1)
			if score > likeness {
				start, likeness = first, score
			}
		}
	}
	return start, likeness
}
