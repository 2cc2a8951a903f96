package templates

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/a-h/templ"

	"deepagent/internal/markdown"
	"deepagent/internal/thread"
)

// Live keeps one open page in step with its thread. It remembers what it has
// drawn, and writes only the difference, as server-sent events for htmx.
type Live struct {
	screen
	root     *pane
	children map[string]*pane

	turns   map[int64]int // the revision drawn of each turn's end
	running bool
	gauge   thread.Gauge
	queued  []*thread.Said
}

// screen writes patches. htmx finds all of one event's targets before it swaps
// any, so a patch to something new must go in a later event.
type screen struct {
	ctx     context.Context
	out     *bytes.Buffer
	message bytes.Buffer
}

func (s *screen) patch(target, swap string, content templ.Component) {
	_ = Partial(target, swap, content).Render(s.ctx, &s.message) // a buffer takes anything
}

func (s *screen) send() {
	if s.message.Len() > 0 {
		Event(s.out, s.message.Bytes())
		s.message = bytes.Buffer{}
	}
}

func (s *screen) swap(id, swap string, content templ.Component) {
	s.patch("#"+id, swap, content)
	s.send()
}

// markdown sends patches as one event for writing.js.
func (s *screen) markdown(patches []markdown.Patch) {
	if len(patches) == 0 {
		return
	}
	rows := make([][3]string, len(patches))
	for i, patch := range patches {
		rows[i] = [3]string{patch.Target, patch.Swap, patch.HTML}
	}
	s.out.WriteString("event: write\ndata: ")
	encoder := json.NewEncoder(s.out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(rows) // strings, into a buffer
	s.out.WriteByte('\n')
}

// Event writes HTML as one server-sent event. A carriage return would end a
// line of the stream, so it travels as an entity.
func Event(out *bytes.Buffer, html []byte) {
	for line := range bytes.SplitSeq(bytes.ReplaceAll(html, []byte("\r"), []byte("&#13;")), []byte("\n")) {
		out.WriteString("data: ")
		out.Write(line)
		out.WriteByte('\n')
	}
	out.WriteByte('\n')
}

// Cursor is what a page shows: its last event, and the first of the turns that
// may still change. A page sends it when it connects.
type Cursor struct{ Head, Turn int64 }

func (c Cursor) String() string { return fmt.Sprintf("%d-%d", c.Head, c.Turn) }

// ParseCursor reads a cursor. Anything else is that of an empty page.
func ParseCursor(text string) (c Cursor) {
	_, _ = fmt.Sscanf(text, "%d-%d", &c.Head, &c.Turn)
	return c
}

// Cursor returns the cursor of a page that shows this conversation.
func (c Conversation) Cursor() Cursor {
	for _, turn := range slices.Backward(c.Turns) {
		if !turn.Said.Queued {
			return Cursor{c.Head, turn.Seq}
		}
	}
	return Cursor{Head: c.Head}
}

// NewLive takes over a page that shows shown, and brings it up to c.
func NewLive(ctx context.Context, out *bytes.Buffer, c Conversation, shown Cursor) *Live {
	l := &Live{ctx: ctx, out: out, children: map[string]*pane{}, turns: map[int64]int{}, running: c.Running, gauge: c.Gauge}
	// Appends cannot be repeated, so whatever may have been in flight is redrawn.
	if shown.Head != c.Head || c.Running {
		l.redraw(c, shown)
	}
	c.Forget()
	c.Live = true
	l.root = newPane(c.View, c.Transcript, "activity")
	for _, turn := range c.Turns {
		l.turns[turn.Seq] = turn.Rev
		for _, item := range turn.Items {
			l.root.drawn[item.ID] = drawnOf(item)
		}
	}
	l.swap("queued", "innerHTML", templ.NopComponent)
	l.mark()
	return l
}

func (l *Live) redraw(c Conversation, shown Cursor) {
	from := slices.IndexFunc(c.Turns, func(turn *thread.Turn) bool { return turn.Seq == shown.Turn })
	if from < 0 || c.Tree.JumpedSince(shown.Head) {
		l.patch("#turns", "innerHTML", Turns(c))
	} else {
		l.patch(fmt.Sprintf("#%s ~ .turn, #%[1]s", turnID(c.Turns[from])), "delete", templ.NopComponent)
		for _, turn := range c.Turns[from:] {
			l.patch("#turns", "beforeend", turnView(c.View, turn, c.running(turn)))
		}
	}
	l.patch("#stop", "innerHTML", stopButton(c.View, c.Running))
	l.patch("#gauge", "innerHTML", gaugeView(c.Gauge))
	l.send()
}

func (l *Live) conversation() Conversation {
	return Conversation{View: l.root.view, Transcript: l.root.transcript}
}

// Cursor returns what the page shows now.
func (l *Live) Cursor() Cursor { return l.conversation().Cursor() }

// mark tells the page its cursor.
func (l *Live) mark() { fmt.Fprintf(l.out, "event: cursor\nid: %s\n\n", l.Cursor()) }

// OpenChildren returns the calls whose subagents have not finished.
func (l *Live) OpenChildren() (calls []string) {
	for _, turn := range l.root.transcript.Turns {
		for _, item := range turn.Items {
			if item.Child && item.Finished == nil {
				calls = append(calls, item.ID)
			}
		}
	}
	return calls
}

// Apply draws what a follower has read. The updates must hold no jump.
func (l *Live) Apply(updates []thread.Update, queued []*thread.Said) {
	own := updates[0]
	for _, event := range own.Events {
		l.root.transcript.Apply(event)
	}
	if len(own.Events) > 0 {
		l.drawTurns()
	}
	for _, update := range updates[1:] {
		l.drawChild(update)
	}
	if turn := l.root.transcript.Current(); turn != nil {
		l.root.drawDraft(&l.screen, turnID(turn)+"-items", own.Draft)
	}
	l.drawControls(queued)
	if len(own.Events) > 0 {
		l.forget()
		l.mark()
	}
}

func (l *Live) drawTurns() {
	c := l.conversation()
	for _, turn := range c.Turns {
		rev, drawn := l.turns[turn.Seq]
		if !drawn {
			shell := *turn
			shell.Items = nil
			l.swap("turns", "beforeend", turnView(c.View, &shell, true))
		}
		l.root.drawItems(&l.screen, turnID(turn)+"-items", turn)
		if l.turns[turn.Seq] = turn.Rev; rev != turn.Rev {
			l.swap(turnID(turn)+"-end", "innerHTML", turnEnd(c.View, turn, c.running(turn)))
		}
	}
}

func (l *Live) drawChild(update thread.Update) {
	child := l.children[update.Child]
	if child == nil {
		child = newPane(View{ID: update.Child, Nested: true, Active: true, Live: true}, thread.NewTranscript(nil), update.Child+"-activity")
		l.children[update.Child] = child
		l.swap(update.Child+"-items", "innerHTML", templ.NopComponent)
	}
	for _, event := range update.Events {
		child.transcript.Apply(event)
	}
	if turn := child.transcript.Current(); turn != nil {
		if child.view.Active = l.root.drawn[update.Child].open; len(update.Events) > 0 || !child.view.Active {
			child.drawItems(&l.screen, update.Child+"-items", turn)
		}
		child.drawDraft(&l.screen, update.Child+"-items", update.Draft)
	}
}

func (l *Live) drawControls(queued []*thread.Said) {
	c := l.conversation()
	if l.running != c.Running {
		l.patch("#stop", "innerHTML", stopButton(c.View, c.Running))
	}
	if l.gauge != c.Gauge {
		l.patch("#gauge", "innerHTML", gaugeView(c.Gauge))
	}
	if !slices.EqualFunc(l.queued, queued, func(a, b *thread.Said) bool { return a.ID == b.ID }) {
		l.patch("#queued", "innerHTML", queuedView(queued))
	}
	l.running, l.gauge, l.queued = c.Running, c.Gauge, queued
	l.send()
}

// forget lets go of what can no longer change, so that a tab that stays open
// for a thousand turns holds no more than one.
func (l *Live) forget() {
	for call := range l.children {
		if !l.root.drawn[call].open {
			delete(l.children, call)
		}
	}
	before := slices.Clone(l.root.transcript.Turns)
	l.root.transcript.Forget()
	for _, turn := range before[:len(before)-len(l.root.transcript.Turns)] {
		delete(l.turns, turn.Seq)
		for _, item := range turn.Items {
			delete(l.root.drawn, item.ID)
		}
	}
}

// activityOf names what a thread is doing when nothing else on the page shows it.
func activityOf(t *thread.Transcript, draft thread.Draft) (Activity, int64) {
	now := time.Now().UnixMilli()
	switch wait := draft.Wait; {
	case !t.Running && t.Asking():
		return Activity{Words: "Waiting for you"}, 0
	case !t.Running:
		return Activity{}, 0
	case wait.Until != 0:
		return Activity{Words: wait.For, Busy: true, Millis: min(-1, now-wait.Until)}, wait.Until
	case wait.Since != 0:
		return Activity{Words: wait.For, Busy: true, Millis: max(1, now-wait.Since)}, wait.Since
	case wait.For != "":
		return Activity{Words: wait.For, Busy: true}, 0
	case draft.Call != "":
		return Activity{Words: strings.TrimSuffix(joined("Preparing "+draft.Call, size(int64(draft.CallBytes))), " · 0 B"), Busy: true}, 0
	}
	return Activity{}, 0
}
