package store

import (
	"context"
	"database/sql"
	"encoding/json"

	"deepagent/internal/thread"
)

// Piece is a draft without the start of its reasoning and text, which earlier
// pieces hold. So copying a long reply as it grows costs no more than its length.
type Piece struct {
	thread.Draft
	ReasoningFrom, TextFrom int
	N                       int64 `json:"-"`
}

// PutPiece adds to the draft that follows a position of a chat's own thread, or
// of one of its subagents'. It drops the drafts of earlier positions.
func (s *Store) PutPiece(ctx context.Context, chat, key string, seq int64, piece Piece) error {
	data, err := thread.Encode(piece)
	if err != nil {
		return err
	}
	return do(ctx, s.writer, `
		WITH dropped AS (DELETE FROM drafts WHERE chat = $1 AND thread = $2 AND seq < $3)
		INSERT INTO drafts (chat, thread, seq, data) VALUES ($1, $2, $3, $4)`, chat, key, seq, string(data))
}

// Pieces returns what follows piece n of the draft at a position.
func (s *Store) Pieces(ctx context.Context, chat, key string, seq, n int64) ([]Piece, error) {
	return all(ctx, s.reader, func(rows *sql.Rows, piece *Piece) error {
		var data sql.RawBytes
		if err := rows.Scan(&piece.N, &data); err != nil {
			return err
		}
		return json.Unmarshal(data, piece)
	}, `SELECT n, data FROM drafts WHERE chat = $1 AND thread = $2 AND seq = $3 AND n > $4 ORDER BY n`, chat, key, seq, n)
}

// DropDrafts erases a chat's drafts.
func (s *Store) DropDrafts(ctx context.Context, chat string) error {
	return s.change(ctx, `DELETE FROM drafts WHERE chat = $1`, chat)
}
