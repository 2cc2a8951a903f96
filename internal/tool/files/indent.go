package files

import (
	"cmp"
	"strings"
)

// reindent rewrites the indentation of now as matched rewrote that of old. The
// lines of old and matched that are not blank correspond one to one.
func reindent(now, old, matched string) string {
	theirs, ours := filledLines(old), filledLines(matched)
	shift := indentShift{known: map[string]string{}, from: indentUnit(old + "\n" + now), to: indentUnit(matched)}
	if shift.to == "" && strings.HasPrefix(ours[0], "\t") {
		shift.to = "\t"
	}
	places := map[string][]int{}
	for i, line := range theirs {
		places[line] = append(places[line], i)
		shift.learn(theirs[len(theirs)-1-i], ours[len(theirs)-1-i]) // backwards, so that the earliest line wins
	}
	var out strings.Builder
	for line := range strings.Lines(now) {
		text := strings.TrimSuffix(line, "\n")
		ending := line[len(text):]
		if same := places[text]; len(same) > 0 {
			// A line that the model did not change stays as the file has it.
			at := same[0]
			shift.learn(theirs[at], ours[at])
			text, places[text] = ours[at], same[1:]
		} else if strings.TrimSpace(text) != "" {
			text = shift.apply(indentOf(text)) + text[len(indentOf(text)):]
		}
		out.WriteString(text + ending)
	}
	return out.String()
}

// indentShift turns the model's indentation into the file's.
type indentShift struct {
	known    map[string]string
	from, to string // one level of each, if known
}

func (s indentShift) learn(theirs, ours string) { s.known[indentOf(theirs)] = indentOf(ours) }

// apply goes from the nearest known indentation, in or out by as many levels.
func (s indentShift) apply(indent string) string {
	nearest, distance := "", -1
	for theirs := range s.known {
		apart := 2 * (len(indent) - len(theirs))
		if apart < 0 {
			apart = 1 - apart
		}
		if distance < 0 || apart < distance || apart == distance && theirs < nearest {
			nearest, distance = theirs, apart
		}
	}
	levels := func(space string) string {
		if s.from == "" {
			return space
		}
		return strings.ReplaceAll(space, s.from, cmp.Or(s.to, s.from))
	}
	ours := s.known[nearest]
	if len(indent) >= len(nearest) {
		return ours + levels(indent[len(nearest):])
	}
	return ours[:max(0, len(ours)-len(levels(nearest[len(indent):])))]
}

// indentUnit returns the smallest step by which one line is indented past its neighbour.
func indentUnit(text string) (unit string) {
	lines := filledLines(text)
	for i := 1; i < len(lines); i++ {
		outer, inner := indentOf(lines[i-1]), indentOf(lines[i])
		if len(outer) > len(inner) {
			outer, inner = inner, outer
		}
		// A step of one space is alignment, as in a block comment.
		if step := inner[len(outer):]; step != "" && step != " " && (unit == "" || len(step) < len(unit)) {
			unit = step
		}
	}
	return unit
}

func indentOf(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " \t"))] }

func filledLines(text string) (lines []string) {
	for line := range strings.SplitSeq(text, "\n") {
		if strings.TrimSpace(line) != "" {
			lines = append(lines, line)
		}
	}
	return lines
}
