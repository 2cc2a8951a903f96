package templates

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"

	"deepagent/internal/thread"
)

func editOf(before, after string) Viewed {
	_, diff, _ := strings.Cut(udiff.Unified("a", "b", before, after), "+++ b\n")
	return Viewed{Path: "f.py", Text: before, Ask: &thread.Asked{}, Change: thread.View{Diff: diff}}
}

// versionsOf checks each block, and returns the file before and after the edit.
func versionsOf(t *testing.T, blocks []block) (old, now []string) {
	for _, b := range blocks {
		if b.Class != "removed" && b.First != len(now)+1 || b.Class == "removed" && b.First != len(old)+1 {
			t.Fatalf("a block is numbered %d after %d old and %d new lines", b.First, len(old), len(now))
		}
		if strings.Count(b.HTML, "\n")+1 != len(b.Lines) || strings.Contains(b.HTML, "<b>") {
			t.Fatalf("%q is drawn as %q", b.Lines, b.HTML)
		}
		if b.Class != "added" {
			old = append(old, b.Lines...)
		}
		if b.Class != "removed" {
			now = append(now, b.Lines...)
		}
	}
	return old, now
}

func TestAnEditIsShownWithinTheWholeFile(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		var before, after strings.Builder
		end := []string{"\n", "\r\n"}[random.IntN(2)]
		for i := range random.IntN(40) * random.IntN(20) {
			line := []string{"", "-- <b>", "@@ x", fmt.Sprint("n = ", i)}[min(3, random.IntN(9))] + end
			if random.IntN(30) > 0 {
				before.WriteString(line)
			}
			if random.IntN(30) > 0 {
				after.WriteString(line)
			}
		}
		v := editOf(before.String(), strings.TrimSuffix(after.String(), end[:random.IntN(2)*len(end)]))
		if len(v.Text) > 400 {
			v.Path = "f" // highlighting is slow
		}
		blocks, whole := v.blocks()
		old, now := versionsOf(t, blocks)
		if !whole || !slices.Equal(old, SplitLines(v.Text)) || strings.TrimSpace(strings.Join(now, end)) != strings.TrimSpace(after.String()) {
			t.Fatalf("the blocks do not add up to both versions of\n%s", v.Change.Diff)
		}
	}
}

func TestAnEditThatDoesNotFitIsNotLaidOver(t *testing.T) {
	stale, clipped, unreadable := editOf("a\nb\n", "a\nc\n"), editOf("a\n", "a\nb\n"), editOf("", "a\n")
	stale.Text = "a\nchanged since\n"
	clipped.Change.Diff += "\\ 9 more lines of this change not shown\n"
	unreadable.Problem = "It may hold passwords."
	for _, v := range []Viewed{stale, clipped, unreadable} {
		if _, whole := v.blocks(); whole {
			t.Errorf("laid %q over %q", v.Change.Diff, v.Text)
		}
	}
}
