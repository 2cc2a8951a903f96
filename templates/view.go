package templates

import (
	"context"
	"slices"

	"deepagent/internal/thread"
)

// View says how one thread's turns are drawn.
type View struct {
	ID   string // the thread's
	Tree thread.Tree
	// ReadOnly is a subagent's thread on a page of its own, and Nested one that
	// is drawn inside its parent's step.
	ReadOnly, Nested bool
	// Active means that steps without a result may still get one.
	Active bool
	// Live steps open as they happen. Others load their content when opened.
	Live bool
}

func (v View) link(ctx context.Context, path string, pairs ...string) string {
	return link(ctx, ChatPath(v.ID)+path, pairs...)
}

// element returns an item's element id.
func (v View) element(id string) string {
	if v.Nested {
		return v.ID + "-" + id
	}
	return id
}

func turnID(turn *thread.Turn) string { return "turn-" + number(turn.Seq) }

func (v View) detailLink(ctx context.Context, item *thread.Item) string {
	return v.link(ctx, "/steps/"+number(item.Seq), "item", item.ID, "end", number(item.EndSeq))
}

// lazy reports whether an item's content is left out until it is opened.
func (v View) lazy(item *thread.Item) bool {
	return !v.Live && !item.KeepOpen && (item.Kind != thread.StepItem || item.Finished != nil || !v.Active)
}

// versions is a switcher: the first event of each version, and which is shown.
type versions struct {
	Firsts []int64
	At     int
}

func (v View) versionsAt(after, shown int64) versions {
	firsts := v.Tree.Versions(after)
	at, _ := slices.BinarySearch(firsts, shown+1)
	return versions{firsts, max(0, at-1)}
}

// Conversation is the end of a thread, as much as the page shows at first.
type Conversation struct {
	View
	*thread.Transcript
	// Older is the position that the turns before these lead to, or zero.
	Older int64
}

// running reports whether this is the turn that is being worked on.
func (c Conversation) running(turn *thread.Turn) bool { return c.Running && turn == c.Current() }
