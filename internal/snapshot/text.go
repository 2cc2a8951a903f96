package snapshot

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/aymanbagabas/go-udiff/lcs"
)

const (
	maxText = 8 << 20   // the largest file that is compared line by line
	maxDiff = 256 << 10 // the most that a page is given to show

	longEdit  = 20 // lines
	maxRounds = 200
)

// Diff returns the hunks of a unified diff. Where there are none to show, as
// for a binary file, it returns a sentence, which never starts with "@@".
func (s *Store) Diff(ctx context.Context, change Change) string {
	before, beforeErr := s.content(change.Before)
	after, afterErr := s.content(change.After)
	if err := cmp.Or(beforeErr, afterErr, ctx.Err()); err != nil {
		return err.Error()
	}
	verb := "changed"
	if change.Before == (Version{}) {
		verb = "created"
	} else if change.After == (Version{}) {
		verb = "deleted"
	}
	switch {
	case change.Before.Hash == change.After.Hash:
		return fmt.Sprintf("The mode changed from %o to %o.", change.Before.Mode&0o777, change.After.Mode&0o777)
	case len(before)+len(after) == 0:
		return "An empty file was " + verb + "."
	case max(len(before), len(after)) > maxText:
		return "A file too large to compare was " + verb + "."
	case !isText(before) || !isText(after):
		return "A binary file was " + verb + "."
	}
	return unified(before, after)
}

func unified(before, after []byte) string {
	lines := linesOf(before)
	offsets := make([]int, len(lines)+1)
	for i, line := range lines {
		offsets[i+1] = offsets[i] + len(line)
	}
	var edits []udiff.Edit
	for _, e := range editsOf(lines, linesOf(after)) {
		edits = append(edits, udiff.Edit{Start: offsets[e.start], End: offsets[e.end], New: e.text})
	}
	diff, _ := udiff.ToUnified("", "", string(before), edits, udiff.DefaultContextLines) // the edits are of this text
	diff = diff[max(strings.Index(diff, "@@"), 0):]
	if len(diff) > maxDiff {
		diff = diff[:strings.LastIndexByte(diff[:maxDiff], '\n')+1] + "\\ The rest of this change is not shown\n"
	}
	return strings.ToValidUTF8(diff, "\uFFFD")
}

func isText(data []byte) bool { return len(data) <= maxText && bytes.IndexByte(data, 0) < 0 }

// edit replaces the lines from start to end of a text.
type edit struct {
	start, end int
	text       string
}

func linesOf(data []byte) []string { return slices.Collect(strings.Lines(string(data))) }

// editsOf compares two texts. Package lcs gives up after about a hundred
// differences and calls the rest one edit, so long edits are compared again.
func editsOf(base, other []string) (edits []edit) {
	rounds := 0
	var compare func(start int, base, other []string)
	compare = func(start int, base, other []string) {
		rounds++
		for _, d := range lcs.DiffLines(base, other) {
			old, now := base[d.Start:d.End], other[d.ReplStart:d.ReplEnd]
			if min(len(old), len(now)) > longEdit && len(old)+len(now) < len(base)+len(other) && rounds < maxRounds {
				compare(start+d.Start, old, now)
			} else {
				edits = append(edits, edit{start + d.Start, start + d.End, strings.Join(now, "")})
			}
		}
	}
	compare(0, base, other)
	return edits
}

// merge applies to base both what made ours of it and what made theirs,
// unless the two touch the same lines.
func merge(base, ours, theirs []byte) (merged []byte, ok bool) {
	if !isText(base) || !isText(ours) || !isText(theirs) {
		return nil, false
	}
	lines := linesOf(base)
	edits := append(editsOf(lines, linesOf(ours)), editsOf(lines, linesOf(theirs))...)
	slices.SortFunc(edits, func(a, b edit) int { return cmp.Or(a.start-b.start, a.end-b.end) })
	add := func(text string) {
		if text != "" && len(merged) > 0 && merged[len(merged)-1] != '\n' {
			merged = append(merged, '\n') // what was the last line no longer is
		}
		merged = append(merged, text...)
	}
	last := edit{start: -1}
	for _, e := range slices.Compact(edits) {
		if e.start < last.end || e.start == last.start && e.end == last.end {
			return nil, false
		}
		add(strings.Join(lines[last.end:e.start], ""))
		add(e.text)
		last = e
	}
	add(strings.Join(lines[last.end:], ""))
	return merged, true
}
