package store

import (
	"context"
	"database/sql"
	"errors"
	"math"
	"slices"

	"deepagent/internal/thread"
)

// Batch is one atomic addition to a log.
type Batch struct {
	// Thread is the log: the leased thread's own, or that of one of its subagents.
	Thread string
	Events []thread.Event
	Blobs  map[string][]byte // by hash
	Taken  []string          // keys of the mail that this batch uses up
	// Release gives the lease up, unless more mail has come. Waiting says whether
	// the thread needs a person; a subagent's batch leaves that as it is.
	Release, Waiting bool
	Status           thread.Status
	// Listed is the id of the run that the events belong to, if it has a row.
	Listed string
}

// Append adds a batch if the lease still holds, and returns how much mail is
// unread. With Release, zero means that the lease is gone.
func (s *Store) Append(ctx context.Context, lease Lease, batch Batch) (unread int, err error) {
	own, last := batch.Thread == lease.Thread, sql.NullInt64{}
	if count := len(batch.Events); count > 0 {
		last = sql.NullInt64{Int64: batch.Events[count-1].Seq, Valid: true}
	}
	err = s.writeInGroup(ctx, func(tx source) error {
		unread, err = one(ctx, tx, column[int], `
			UPDATE threads SET unread = unread - $3, lease_until = {now} + $4, changed_at = {now},
				lease = CASE WHEN $5 AND unread = $3 THEN '' ELSE lease END,
				waiting = CASE WHEN $6 THEN $7 ELSE waiting END,
				status = CASE WHEN $6 THEN $9 ELSE status END,
				seq = CASE WHEN $6 THEN coalesce($8, seq) ELSE seq END
			WHERE key = $1 AND lease = $2 RETURNING unread`,
			lease.Thread, lease.Token, len(batch.Taken), LeaseTime.Milliseconds(), batch.Release, own, batch.Waiting, last, string(batch.Status))
		if errors.Is(err, ErrNotFound) {
			return ErrLeaseLost
		} else if err != nil {
			return err
		}
		if !own && last.Valid {
			if err := do(ctx, tx, `UPDATE threads SET seq = $2 WHERE key = $1`, batch.Thread, last); err != nil {
				return err
			}
		}
		if err := takeMail(ctx, tx, lease.Thread, batch.Taken); err != nil {
			return err
		}
		if err := putBlobs(ctx, tx, batch.Thread, batch.Blobs); err != nil {
			return err
		}
		return appendEvents(ctx, tx, batch, own)
	})
	return unread, err
}

func appendEvents(ctx context.Context, tx source, batch Batch, searchable bool) error {
	key := batch.Thread
	for _, event := range batch.Events {
		if batch.Listed != "" {
			if err := trackRun(ctx, tx, key, batch.Listed, event); err != nil {
				return err
			}
		}
		if err := insertEvent(ctx, tx, key, event); err != nil {
			return err
		}
		if searchable {
			if err := index(ctx, tx, key, event.Seq, spoken(event.Body)); err != nil {
				return err
			}
		}
	}
	return nil
}

func insertEvent(ctx context.Context, tx source, key string, event thread.Event) error {
	data, err := thread.Encode(event.Body)
	if err != nil {
		return err
	}
	jump := sql.NullInt64{Int64: event.After(), Valid: event.After() != event.Seq-1}
	result, _ := event.Body.(*thread.ToolFinished)
	return do(ctx, tx, `INSERT INTO events (thread, seq, kind, version, at, after_seq, todos, data) VALUES ($1, $2, $3, $4, $5, $6, $7, $8)`,
		key, event.Seq, event.Body.Kind(), thread.Version, event.At, jump, result != nil && result.Todos != nil, string(data))
}

func scanEvent(rows *sql.Rows, event *thread.Event) (err error) {
	var kind string
	var version int
	var data sql.RawBytes
	if err := rows.Scan(&event.Seq, &event.At, &kind, &version, &data); err != nil {
		return err
	}
	event.Body, err = thread.Decode(kind, version, data)
	return err
}

// Events returns a span of a log, in order.
func (s *Store) Events(ctx context.Context, key string, span thread.Span) ([]thread.Event, error) {
	return all(ctx, s.reader, scanEvent, `
		SELECT seq, at, kind, version, data FROM events WHERE thread = $1 AND seq BETWEEN $2 AND $3 ORDER BY seq`, key, span.First, span.Last)
}

// EventsAfter returns everything in a log past a position.
func (s *Store) EventsAfter(ctx context.Context, key string, seq int64) ([]thread.Event, error) {
	return s.Events(ctx, key, thread.Span{First: seq + 1, Last: math.MaxInt64})
}

// Event returns one event.
func (s *Store) Event(ctx context.Context, key string, seq int64) (thread.Event, error) {
	return one(ctx, s.reader, scanEvent, `SELECT seq, at, kind, version, data FROM events WHERE thread = $1 AND seq = $2`, key, seq)
}

// Tree returns the shape of a log as far as t.Seq.
func (s *Store) Tree(ctx context.Context, t Thread) (tree thread.Tree, err error) {
	if tree.Last = t.Seq; t.Seq == 0 {
		return tree, nil
	}
	tree.Jumps, err = all(ctx, s.reader, func(rows *sql.Rows, jump *thread.Jump) error { return rows.Scan(&jump.Seq, &jump.After) },
		`SELECT seq, after_seq FROM events WHERE thread = $1 AND after_seq IS NOT NULL AND seq <= $2 ORDER BY seq`, t.Key, t.Seq)
	return tree, err
}

// Path returns the events that lead to a position.
func (s *Store) Path(ctx context.Context, t Thread, head int64) (path []thread.Event, err error) {
	tree, err := s.Tree(ctx, t)
	if err != nil {
		return nil, err
	}
	for _, span := range tree.Path(head) {
		events, err := s.Events(ctx, t.Key, span)
		if err != nil {
			return nil, err
		}
		path = append(path, events...)
	}
	return path, nil
}

// Tail returns the end of a path: its last few turns, from the start of the run
// that opens the first of them. It reads backwards, so a long chat costs no
// more than a short one.
func (s *Store) Tail(ctx context.Context, key string, spans []thread.Span, turns int) ([]thread.Event, error) {
	chunk := int64(8 * max(turns, 4))
	var tail []thread.Event // newest first
	for _, span := range slices.Backward(spans) {
		for last := span.Last; last >= span.First; last -= chunk {
			events, err := s.Events(ctx, key, thread.Span{First: max(span.First, last-chunk+1), Last: last})
			if err != nil {
				return nil, err
			}
			for _, event := range slices.Backward(events) {
				tail = append(tail, event)
				if said, ok := event.Body.(*thread.Said); ok && !said.Queued {
					turns--
				} else if _, ok := event.Body.(*thread.RunStarted); ok && turns <= 0 {
					slices.Reverse(tail)
					return tail, nil
				}
			}
		}
	}
	slices.Reverse(tail)
	return tail, nil
}

// Todos returns the latest task list on a path.
func (s *Store) Todos(ctx context.Context, key string, spans []thread.Span) ([]thread.Todo, error) {
	for _, span := range slices.Backward(spans) {
		event, err := one(ctx, s.reader, scanEvent, `
			SELECT seq, at, kind, version, data FROM events WHERE thread = $1 AND seq = (
				SELECT max(seq) FROM events WHERE thread = $1 AND todos AND seq BETWEEN $2 AND $3)`, key, span.First, span.Last)
		if err == nil {
			return event.Body.(*thread.ToolFinished).Todos, nil
		} else if !errors.Is(err, ErrNotFound) {
			return nil, err
		}
	}
	return nil, nil
}
