package runner

import (
	"context"
	"strings"
	"time"

	"deepagent/internal/store"
	"deepagent/internal/thread"
)

// sharePause is the least time between two copies of a draft.
const sharePause = 50 * time.Millisecond

// shown is a draft as other processes have it, with the position that it follows.
type shown struct {
	thread.Draft
	seq int64
}

// share copies the thread's drafts to the database until the driver ends. It
// starts only when a follower in another process asks.
func (d *driver) share() {
	bell, stop := d.hub.listen(d.topic)
	defer stop()
	// A draft is disposable, so its failures are left for the log's own writes to report.
	defer func() { _ = d.store.DropDrafts(context.WithoutCancel(d.ctx), d.key) }()
	sent := map[*journal]shown{}
	for {
		sent[d.root] = d.copyDraft(d.root, sent[d.root])
		for _, child := range d.children.Range {
			child := child.(*journal)
			sent[child] = d.copyDraft(child, sent[child])
		}
		time.Sleep(sharePause)
		select {
		case <-d.ctx.Done():
			return
		case <-bell:
		}
	}
}

func (d *driver) copyDraft(j *journal, last shown) shown {
	draft, seq := j.latest()
	before := last.Draft
	if seq != last.seq {
		before = thread.Draft{}
	}
	if draft == before {
		return last
	}
	piece := store.Piece{Draft: draft}
	if draft.ID == before.ID {
		piece.ReasoningFrom, piece.TextFrom = len(before.Reasoning), len(before.Text)
		piece.Reasoning, piece.Text = draft.Reasoning[piece.ReasoningFrom:], draft.Text[piece.TextFrom:]
	}
	if d.store.PutPiece(d.ctx, d.key, j.key, seq, piece) != nil {
		return shown{} // the next piece is the whole
	}
	d.relay.send(d.topic)
	return shown{draft, seq}
}

// copied is a draft that is being put together from its pieces.
type copied struct {
	draft           thread.Draft
	reasoning, text *strings.Builder
	n               int64
}

func (c *copied) update(ctx context.Context, db *store.Store, chat, key string, seq int64) (thread.Draft, error) {
	pieces, err := db.Pieces(ctx, chat, key, seq, c.n)
	for _, piece := range pieces {
		c.n = piece.N
		if piece.ReasoningFrom+piece.TextFrom == 0 {
			c.reasoning, c.text = new(strings.Builder), new(strings.Builder)
		} else if piece.ID != c.draft.ID || piece.ReasoningFrom != len(c.draft.Reasoning) || piece.TextFrom != len(c.draft.Text) {
			continue // from a holder that has yet to learn that its lease is gone
		}
		c.reasoning.WriteString(piece.Reasoning)
		c.text.WriteString(piece.Text)
		c.draft = piece.Draft
		c.draft.Reasoning, c.draft.Text = c.reasoning.String(), c.text.String()
	}
	return c.draft, err
}
