package thread

import (
	"slices"
	"sort"
)

// Tree is the shape of a log. Every event follows the one before it except at
// a jump, so the few jumps describe all versions without reading the events.
// The current version is always the one that ends at Last.
type Tree struct {
	Jumps []Jump // in order of Seq
	Last  int64
}

// Jump says that event Seq continues from After instead of from Seq-1.
type Jump struct{ Seq, After int64 }

// Span is the events First to Last, both included.
type Span struct{ First, Last int64 }

// Path returns the events that lead to head, oldest first.
func (t Tree) Path(head int64) (spans []Span) {
	for head > 0 {
		jump := Jump{Seq: 1}
		if i := t.jumpsUpTo(head); i > 0 {
			jump = t.Jumps[i-1]
		}
		spans = append(spans, Span{jump.Seq, head})
		head = jump.After
	}
	slices.Reverse(spans)
	return spans
}

// jumpsUpTo counts the jumps at or before a position.
func (t Tree) jumpsUpTo(seq int64) int {
	return sort.Search(len(t.Jumps), func(i int) bool { return t.Jumps[i].Seq > seq })
}

// JumpedSince reports whether the version changed after a position.
func (t Tree) JumpedSince(seq int64) bool { return t.jumpsUpTo(seq) < len(t.Jumps) }

// Versions returns the first event of each version that continues from a
// position, oldest first.
func (t Tree) Versions(after int64) (firsts []int64) {
	if after < t.Last && t.jumpsUpTo(after) == t.jumpsUpTo(after+1) {
		firsts = append(firsts, after+1)
	}
	for _, jump := range t.Jumps {
		if jump.After == after {
			firsts = append(firsts, jump.Seq)
		}
	}
	return firsts
}

// Leaf returns the newest event that descends from this one.
func (t Tree) Leaf(seq int64) int64 {
	spans := []Span{t.spanFrom(seq)}
	for _, jump := range t.Jumps[t.jumpsUpTo(seq):] {
		if slices.ContainsFunc(spans, func(span Span) bool { return span.First <= jump.After && jump.After <= span.Last }) {
			spans = append(spans, t.spanFrom(jump.Seq))
		}
	}
	return spans[len(spans)-1].Last
}

// spanFrom returns the events from seq up to the next jump.
func (t Tree) spanFrom(seq int64) Span {
	if i := t.jumpsUpTo(seq); i < len(t.Jumps) {
		return Span{seq, t.Jumps[i].Seq - 1}
	}
	return Span{seq, t.Last}
}
