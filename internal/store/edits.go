package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"time"

	"deepagent/internal/tool/undo"
)

// Edits is a chat's record of what it changed on disk. It is an undo.Ledger.
type Edits struct {
	store *Store
	chat  string
}

// Edits returns a chat's record.
func (s *Store) Edits(key string) Edits { return Edits{s, key} }

// Add records an edit, in the place of the turn's other edits if it takes them back or redoes them.
func (e Edits) Add(ctx context.Context, edit undo.Edit, replacing bool) error {
	changes, err := json.Marshal(edit.Changes)
	if err != nil {
		return err
	}
	return e.store.write(ctx, func(tx source) error {
		if err := do(ctx, tx, `DELETE FROM edits WHERE thread = $1 AND turn = $2 AND undone <> $3 AND $4`, e.chat, edit.Turn, edit.Undone, replacing); err != nil || len(edit.Changes) == 0 {
			return err
		}
		return do(ctx, tx, `INSERT INTO edits (thread, undone, turn, title, changes, at) VALUES ($1, $2, $3, $4, $5, {now})`,
			e.chat, edit.Undone, edit.Turn, clean(edit.Title), string(changes))
	})
}

// List returns the edits since a time that stand, or that were undone, oldest first.
func (e Edits) List(ctx context.Context, undone bool, since time.Time) ([]undo.Edit, error) {
	return all(ctx, e.store.reader, func(rows *sql.Rows, edit *undo.Edit) error {
		var changes sql.RawBytes
		if err := rows.Scan(&edit.Undone, &edit.Turn, &edit.Title, &changes); err != nil {
			return err
		}
		return json.Unmarshal(changes, &edit.Changes)
	}, `SELECT undone, turn, title, changes FROM edits WHERE thread = $1 AND undone = $2 AND at > $3 ORDER BY n`, e.chat, undone, since.UnixMilli())
}
