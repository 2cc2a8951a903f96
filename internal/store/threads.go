package store

import (
	"context"
	"database/sql"
	"errors"
	"math"

	"deepagent/internal/thread"
)

// Thread is the row beside a thread's log.
type Thread struct {
	Key   string // ours, and unique everywhere
	Owner string
	ID    string // what users and clients call it; unique per owner
	// Parent is the key of the chat that a subagent works for, and Agent its name.
	Parent string
	Agent  string
	// Repo is the id of the repository that it works in, or empty for a plain chat.
	Repo  string
	Title string
	Settings
	Pinned   bool
	Status   thread.Status // see thread.State.Status
	Running  bool
	Unread   bool  // mail waits in its inbox
	Waiting  bool  // for a person's answer
	Seq      int64 // its last event
	ActiveAt int64 // when the user last wrote
}

// Settings are a chat's own choices. Empty means the configured default.
type Settings struct {
	Model     string
	Reasoning string
	Mode      thread.Mode
	Auto      bool // approve without asking
}

const threadColumns = `threads.key, owner, id, coalesce(parent, ''), agent, repo, title, model, reasoning, mode, auto, pinned, threads.status, lease <> '' AND (threads.status <> 'paused' OR unread > 0), unread > 0, waiting, threads.seq, active_at`

func (t *Thread) fields() []any {
	return []any{&t.Key, &t.Owner, &t.ID, &t.Parent, &t.Agent, &t.Repo, &t.Title, &t.Model, &t.Reasoning, &t.Mode, &t.Auto, &t.Pinned, &t.Status, &t.Running, &t.Unread, &t.Waiting, &t.Seq, &t.ActiveAt}
}

func scanThread(rows *sql.Rows, t *Thread) error { return rows.Scan(t.fields()...) }

// Thread finds one of a user's threads.
func (s *Store) Thread(ctx context.Context, owner, id string) (Thread, error) {
	return findThread(ctx, s.reader, owner, id)
}

func findThread(ctx context.Context, on source, owner, id string) (Thread, error) {
	return one(ctx, on, scanThread, `SELECT `+threadColumns+` FROM threads WHERE owner = $1 AND id = $2`, owner, clean(id))
}

// ThreadByKey finds a thread for the program's own use, whoever owns it.
func (s *Store) ThreadByKey(ctx context.Context, key string) (Thread, error) {
	return one(ctx, s.reader, scanThread, `SELECT `+threadColumns+` FROM threads WHERE key = $1`, clean(key))
}

// EnsureThread creates a thread unless its owner has one with that id, and
// returns the one that is stored.
func (s *Store) EnsureThread(ctx context.Context, t Thread) (stored Thread, err error) {
	err = s.writeInGroup(ctx, func(tx source) error {
		stored, err = ensureThread(ctx, tx, t)
		return err
	})
	return stored, err
}

func ensureThread(ctx context.Context, tx source, t Thread) (Thread, error) {
	if t.Parent != "" { // a subagent works where its chat does
		var err error
		if t.Repo, err = one(ctx, tx, column[string], `SELECT repo FROM threads WHERE key = $1`, t.Parent); err != nil {
			return t, err
		}
	}
	added, err := exec(ctx, tx, `
		INSERT INTO threads (key, owner, id, parent, agent, title, model, reasoning, repo, mode, auto, created_at, active_at, changed_at)
		VALUES ($1, $2, $3, nullif($4, ''), $5, $6, $7, $8, $9, $10, $11, {now}, {now}, {now}) ON CONFLICT DO NOTHING`,
		t.Key, t.Owner, clean(t.ID), t.Parent, t.Agent, clean(t.Title), clean(t.Model), clean(t.Reasoning), t.Repo, string(t.Mode), t.Auto)
	if err != nil || added == 1 {
		return t, err
	}
	return findThread(ctx, tx, t.Owner, t.ID)
}

// touch locks a thread's row, and tells other processes to look at it.
func touch(ctx context.Context, tx source, key string) error {
	count, err := exec(ctx, tx, `UPDATE threads SET changed_at = {now} WHERE key = $1`, key)
	if err == nil && count == 0 {
		return ErrNotFound
	}
	return err
}

// Cursor marks the last chat of a page of history. The zero value is the top.
type Cursor struct {
	ActiveAt int64
	Key      string
}

// History returns a user's pinned or other chats, newest first.
func (s *Store) History(ctx context.Context, owner string, pinned bool, after Cursor, limit int) ([]Thread, error) {
	if after.ActiveAt == 0 {
		after.ActiveAt = math.MaxInt64
	}
	return all(ctx, s.reader, scanThread, `
		SELECT `+threadColumns+` FROM threads
		WHERE owner = $1 AND pinned = $2 AND parent IS NULL AND title <> '' AND (active_at, key) < ($3, $4)
		ORDER BY active_at DESC, key DESC LIMIT $5`, owner, pinned, after.ActiveAt, clean(after.Key), limit)
}

// Rename sets a chat's title, which search then finds too.
func (s *Store) Rename(ctx context.Context, key, title string) error {
	return s.write(ctx, func(tx source) error {
		return errors.Join(
			do(ctx, tx, `UPDATE threads SET title = $2, changed_at = {now} WHERE key = $1`, key, clean(title)),
			do(ctx, tx, `DELETE FROM texts WHERE thread = $1 AND seq = 0`, key),
			index(ctx, tx, key, 0, title),
		)
	})
}

// Pin keeps a chat at the top of the history, or lets it go.
func (s *Store) Pin(ctx context.Context, key string, pinned bool) error {
	return do(ctx, s.writer, `UPDATE threads SET pinned = $2, changed_at = {now} WHERE key = $1`, key, pinned)
}

// Configure stores a chat's settings, which its next run uses.
func (s *Store) Configure(ctx context.Context, key string, settings Settings) error {
	return do(ctx, s.writer, `UPDATE threads SET model = $2, reasoning = $3, mode = $4, auto = $5, changed_at = {now} WHERE key = $1`,
		key, clean(settings.Model), clean(settings.Reasoning), string(settings.Mode), settings.Auto)
}

// DeleteThread erases a chat with its subagents' threads, files and index.
func (s *Store) DeleteThread(ctx context.Context, key string) error {
	err := s.write(ctx, func(tx source) error {
		hashes, err := all(ctx, tx, column[string], `
			WITH RECURSIVE family (key) AS (
				SELECT key FROM threads WHERE key = $1
				UNION ALL SELECT threads.key FROM threads JOIN family ON threads.parent = family.key)
			SELECT DISTINCT hash FROM blob_uses JOIN family ON thread = family.key ORDER BY hash`, key)
		if err != nil {
			return err
		}
		if err := do(ctx, tx, `DELETE FROM threads WHERE key = $1`, key); err != nil {
			return err
		}
		if err := do(ctx, tx, `DELETE FROM drafts WHERE chat = $1`, key); err != nil {
			return err
		}
		return dropBlobs(ctx, tx, hashes)
	})
	if err != nil {
		return err
	}
	return s.scrub(ctx)
}

// Change says that some process has changed a thread.
type Change struct {
	Key, Owner string
	Lease      string
	At         int64
}

// ChangedSince lists the threads that changed after a time of the database's
// clock, and returns that clock's present reading.
func (s *Store) ChangedSince(ctx context.Context, since int64) ([]Change, int64, error) {
	now, err := one(ctx, s.reader, column[int64], `SELECT {now}`)
	if err != nil {
		return nil, since, err
	}
	changes, err := all(ctx, s.reader, func(rows *sql.Rows, c *Change) error { return rows.Scan(&c.Key, &c.Owner, &c.Lease, &c.At) },
		`SELECT key, owner, lease, changed_at FROM threads WHERE changed_at > $1`, since)
	return changes, now, err
}
