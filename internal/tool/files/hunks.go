package files

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

var errNoLines = errors.New("its unchanged and - lines are not in the file.")

// placeHunks turns hunks into splices of a document, in order. advise words the help for one that is not there.
func placeHunks(d document, hunks []*hunk, advise func(old string) string) ([]splice, error) {
	view := d.view
	if view != "" && !strings.HasSuffix(view, "\n") {
		view += "\n"
	}
	var splices []splice
	from := 0
	for _, h := range hunks {
		if h.empty() {
			continue
		}
		s, err := h.place(view, from)
		if errors.Is(err, errNoLines) {
			err = fmt.Errorf("%w %s", err, advise(joinLines(h.old)))
		}
		if err != nil {
			return nil, fmt.Errorf("the hunk at line %d of the patch does not fit: %w", h.line, err)
		}
		from = s.end
		if s.end > len(d.view) { // the file goes on lacking its last line end
			if s.start == s.end {
				s.text = "\n" + s.text
			}
			s = splice{min(s.start, len(d.view)), len(d.view), strings.TrimSuffix(s.text, "\n")}
		}
		if d.view[s.start:s.end] != s.text {
			splices = append(splices, d.narrow(s)) // so that neighbours may share unchanged lines
		}
	}
	slices.SortStableFunc(splices, func(a, b splice) int { return a.start - b.start })
	for i := 1; i < len(splices); i++ {
		if a, b := splices[i-1], splices[i]; b.start < a.end || a == b {
			return nil, fmt.Errorf("two hunks change %s. Make them one.", lineList(view, splices[i:i+1]))
		}
	}
	return splices, nil
}

// place finds the hunk in a view whose lines all end. It looks from the end of
// the hunk before it, and then from the top, as models do not always keep the order.
func (h *hunk) place(view string, from int) (splice, error) {
	top, pinned, err := h.anchor(view, from)
	if err != nil {
		return splice{}, err
	}
	old, now := joinLines(h.old), joinLines(h.now)
	if old == "" {
		at := len(view)
		if len(h.anchors) > 0 && !h.atEnd {
			if !pinned {
				return splice{}, errors.New("its @@ line is in the file more than once. Add the unchanged lines around the new ones.")
			}
			at = top + strings.IndexByte(view[top:], '\n') + 1
		}
		return splice{at, at, now}, nil
	}
	if h.atEnd {
		top = max(top, lastLines(view, len(h.old)))
	}
	for _, exact := range []bool{true, false} {
		for _, start := range slices.Compact([]int{max(top, from), top}) {
			switch found := lineMatches(view, start, old, now, exact); {
			case len(found) == 0:
			case len(found) == 1, exact && pinned:
				return found[0], nil
			case exact && h.atEnd:
				return found[len(found)-1], nil
			default:
				return splice{}, fmt.Errorf("it matches %s. Add more unchanged lines around the change, or name its function after @@.", lineList(view, found))
			}
		}
	}
	if h.atEnd {
		return splice{}, fmt.Errorf("it is marked %q, but the file does not end with its lines.", eofMark)
	}
	return splice{}, errNoLines
}

// anchor returns the start of the line that the hunk's @@ lines lead to, and whether they can mean only that one.
func (h *hunk) anchor(view string, from int) (top int, pinned bool, err error) {
	for i, anchor := range h.anchors {
		found := anchorLines(view, max(top, from), anchor)
		if len(found) == 0 {
			found = anchorLines(view, top, anchor)
		}
		if len(found) == 0 {
			return 0, false, fmt.Errorf("no line has its @@ text, %q. Copy a line that comes before the change, or write @@ alone.", clip(anchor, 80))
		}
		// An inner anchor means the first such line in the outer one.
		top, from, pinned = found[0], found[0], len(found) == 1 || i > 0 && pinned
	}
	return top, pinned, nil
}

// anchorLines returns the starts of the lines that are the anchor, or else of those that hold it.
func anchorLines(view string, from int, anchor string) []int {
	var whole, partial []int
	end := 0 // of the last line that was taken
	for _, match := range looseMatches(view[from:], anchor, anchor) {
		if from+match.start < end {
			continue
		}
		start := from + strings.LastIndexByte(view[from:from+match.start], '\n') + 1
		line, _, _ := strings.Cut(view[start:], "\n")
		if end = start + len(line); squeezed(strings.TrimSpace(line)) == squeezed(anchor) {
			whole = append(whole, start)
		}
		partial = append(partial, start)
	}
	if whole != nil {
		return whole
	}
	return partial
}

// lastLines returns where the last n lines start, not counting blank ones at the end.
func lastLines(view string, n int) int {
	at := len(strings.TrimRight(view, " \t\n"))
	for ; n > 0 && at >= 0; n-- {
		at = strings.LastIndexByte(view[:at], '\n')
	}
	return at + 1
}

// lineMatches finds old as whole lines. A line end put before it makes a match start a line.
func lineMatches(view string, from int, old, now string, exact bool) []splice {
	var found []splice
	if exact {
		found = exactMatches("\n"+view[from:], "\n"+old, now)
		for i := range found {
			found[i].end--
		}
	} else {
		found = looseMatches(view[from:], "\n"+old, "\n"+now)
	}
	for i := range found {
		found[i].start, found[i].end = found[i].start+from, found[i].end+from
	}
	return found
}
