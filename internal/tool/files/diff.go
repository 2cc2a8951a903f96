package files

import (
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"
)

const (
	diffContext = 3
	// maxDiff bounds what a page must show, and maxDiffLine what one line may take of that.
	maxDiff     = 256 << 10
	maxDiffLine = 8 << 10
)

func linesOf(text string) []string {
	return slices.AppendSeq(make([]string, 0, strings.Count(text, "\n")+1), strings.Lines(text))
}

// diffLines returns the runs of lines that differ. Package lcs bounds its time
// by giving up after about a hundred differences, so it is given only the
// stretches between anchors.
func diffLines(old, now []string) []lcs.Diff {
	var changes []lcs.Diff
	x, y := 0, 0
	for _, anchor := range append(anchors(old, now), pair{len(old), len(now)}) {
		if a, b := old[x:anchor.old], now[y:anchor.now]; !slices.Equal(a, b) {
			for _, d := range lcs.DiffLines(a, b) {
				changes = append(changes, lcs.Diff{Start: x + d.Start, End: x + d.End, ReplStart: y + d.ReplStart, ReplEnd: y + d.ReplEnd})
			}
		}
		x, y = anchor.old+1, anchor.now+1
	}
	return changes
}

type pair struct{ old, now int }

// anchors returns the longest run, in the same order on both sides, of the lines that each side has once.
func anchors(old, now []string) []pair {
	const absent, repeated = -1, -2
	places := make(map[string]pair, min(len(old), 1<<16)) // a huge file may have few different lines
	for i, line := range old {
		if _, ok := places[line]; ok {
			i = repeated
		}
		places[line] = pair{i, absent}
	}
	for i, line := range now {
		if place, ok := places[line]; ok {
			if place.now != absent {
				i = repeated
			}
			places[line] = pair{place.old, i}
		}
	}
	var unique []pair
	var ends, previous []int // ends[n] closes the best run of n+1 pairs
	for _, line := range old {
		place := places[line]
		if place.old < 0 || place.now < 0 {
			continue
		}
		n := sort.Search(len(ends), func(n int) bool { return unique[ends[n]].now > place.now })
		if n == len(ends) {
			ends = append(ends, 0)
		}
		ends[n] = len(unique)
		unique, previous = append(unique, place), append(previous, ends[max(n-1, 0)])
	}
	run := make([]pair, len(ends))
	for n := len(ends) - 1; n >= 0; n-- {
		run[n] = unique[ends[n]]
		ends[max(n-1, 0)] = previous[ends[n]]
	}
	return run
}

// tally counts the lines of a change.
type tally struct{ added, removed int }

func (t tally) String() string { return fmt.Sprintf("+%d −%d", t.added, t.removed) }

// unified returns the hunks of a unified diff, and their size.
func unified(before, after string) (string, tally) {
	old, now := linesOf(before), linesOf(after)
	changes := diffLines(old, now)
	var out diffWriter
	added, removed, first := 0, 0, 0
	for i, change := range changes {
		added, removed = added+change.ReplEnd-change.ReplStart, removed+change.End-change.Start
		if i+1 == len(changes) || changes[i+1].Start-change.End > 2*diffContext {
			out.hunk(old, now, changes[first:i+1])
			first = i + 1
		}
	}
	if out.omitted > 0 {
		fmt.Fprintf(&out, "\\ %s of this change not shown\n", count(out.omitted, "more line"))
	}
	return out.String(), tally{added, removed}
}

type diffWriter struct {
	strings.Builder
	omitted int
}

func (w *diffWriter) hunk(old, now []string, changes []lcs.Diff) {
	first, last := changes[0], changes[len(changes)-1]
	lead, trail := min(diffContext, first.Start), min(diffContext, len(old)-last.End)
	if w.Len() < maxDiff {
		fmt.Fprintf(w, "@@ -%s +%s @@\n", lineRange(first.Start-lead, last.End+trail), lineRange(first.ReplStart-lead, last.ReplEnd+trail))
	}
	at := first.Start - lead
	for _, change := range changes {
		w.lines(' ', old[at:change.Start])
		w.lines('-', old[change.Start:change.End])
		w.lines('+', now[change.ReplStart:change.ReplEnd])
		at = change.End
	}
	w.lines(' ', old[at:at+trail])
}

func lineRange(start, end int) string {
	if start == end {
		return fmt.Sprintf("%d,0", start)
	}
	return fmt.Sprintf("%d,%d", start+1, end-start)
}

func (w *diffWriter) lines(mark byte, lines []string) {
	for i, line := range lines {
		if w.Len() >= maxDiff {
			w.omitted += len(lines) - i
			return
		}
		line, ended := strings.CutSuffix(line, "\n")
		fmt.Fprintf(w, "%c%s\n", mark, clip(line, maxDiffLine))
		if len(line) > maxDiffLine {
			w.WriteString("\\ The rest of this line is not shown\n")
		} else if !ended {
			w.WriteString("\\ No newline at end of file\n")
		}
	}
}
