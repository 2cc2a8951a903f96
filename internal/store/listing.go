package store

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
)

// ErrExists refuses a second thread with one id.
var ErrExists = errors.New("it exists already")

// Listing is a chat with what only the Agent Protocol shows of it.
type Listing struct {
	Thread
	Metadata             string // a JSON object
	Graph                string // of its latest listed run, or empty
	CreatedAt, UpdatedAt int64
}

const selectListings = `
	SELECT ` + threadColumns + `, metadata, created_at, changed_at,
		coalesce((SELECT graph FROM runs WHERE thread = threads.key ORDER BY n DESC LIMIT 1), '')
	FROM threads WHERE owner = $1 AND parent IS NULL`

func scanListing(rows *sql.Rows, l *Listing) error {
	return rows.Scan(append(l.fields(), &l.Metadata, &l.CreatedAt, &l.UpdatedAt, &l.Graph)...)
}

// Listing finds one of a user's chats.
func (s *Store) Listing(ctx context.Context, owner, id string) (Listing, error) {
	return one(ctx, s.reader, scanListing, selectListings+` AND id = $2`, owner, clean(id))
}

// Listings returns all of a user's chats, in no order.
func (s *Store) Listings(ctx context.Context, owner string) ([]Listing, error) {
	return all(ctx, s.reader, scanListing, selectListings, owner)
}

// CreateThread makes an empty chat. It has no title, which keeps it out of the
// history until its first message.
func (s *Store) CreateThread(ctx context.Context, owner, id, metadata string) error {
	return s.write(ctx, func(tx source) error {
		key := rand.Text()
		t, err := ensureThread(ctx, tx, Thread{Key: key, Owner: owner, ID: id})
		if err != nil {
			return err
		} else if t.Key != key {
			return ErrExists
		}
		return setMetadata(ctx, tx, key, metadata)
	})
}

// EditMetadata replaces a chat's metadata with what edit makes of it.
func (s *Store) EditMetadata(ctx context.Context, key string, edit func(string) (string, error)) error {
	return s.write(ctx, func(tx source) error {
		metadata, err := one(ctx, tx, column[string], `SELECT metadata FROM threads WHERE key = $1 {for update}`, key)
		if err == nil {
			metadata, err = edit(metadata)
		}
		if err != nil {
			return err
		}
		return setMetadata(ctx, tx, key, metadata)
	})
}

func setMetadata(ctx context.Context, tx source, key, metadata string) error {
	return do(ctx, tx, `UPDATE threads SET metadata = $2, changed_at = {now} WHERE key = $1`, key, clean(metadata))
}
