package store

import (
	"context"
	"database/sql"
	"errors"
	"io/fs"
	"maps"
	"slices"

	"deepagent/internal/vfs"
)

// Files is a set of files kept in the database. It is a vfs.Table.
type Files struct {
	store *Store
	table string
	scope string
}

// Memories returns the files that last across a user's threads.
func (s *Store) Memories(owner string) Files { return Files{s, "memories", owner} }

// Scratch returns the files that belong to one thread.
func (s *Store) Scratch(key string) Files { return Files{s, "scratch", key} }

func (f Files) Read(ctx context.Context, path string) ([]byte, error) {
	data, err := one(ctx, f.store.reader, column[[]byte], `SELECT data FROM `+f.table+` WHERE scope = $1 AND path = $2`, f.scope, clean(path))
	if errors.Is(err, ErrNotFound) {
		return nil, fs.ErrNotExist
	}
	return data, err
}

func (f Files) Write(ctx context.Context, path string, data []byte) error {
	return putFile(ctx, f.store.writer, f.table, f.scope, path, data)
}

func putFile(ctx context.Context, on source, table, scope, path string, data []byte) error {
	return do(ctx, on, `
		INSERT INTO `+table+` (scope, path, data) VALUES ($1, $2, $3) ON CONFLICT (scope, path) DO UPDATE SET data = excluded.data`,
		scope, clean(path), notNull(data))
}

// List returns every file, in order of path.
func (f Files) List(ctx context.Context) ([]vfs.Entry, error) {
	return all(ctx, f.store.reader, func(rows *sql.Rows, entry *vfs.Entry) error { return rows.Scan(&entry.Path, &entry.Size) },
		`SELECT path, length(data) FROM `+f.table+` WHERE scope = $1 ORDER BY path {bytewise}`, f.scope)
}

// Delete erases a file.
func (f Files) Delete(ctx context.Context, path string) error {
	if err := do(ctx, f.store.writer, `DELETE FROM `+f.table+` WHERE scope = $1 AND path = $2`, f.scope, clean(path)); err != nil {
		return err
	}
	return f.store.scrub(ctx)
}

// putBlobs stores each blob once, however many threads use it.
func putBlobs(ctx context.Context, tx source, key string, blobs map[string][]byte) error {
	for _, hash := range slices.Sorted(maps.Keys(blobs)) {
		if err := putBlob(ctx, tx, key, hash, blobs[hash]); err != nil {
			return err
		}
	}
	return nil
}

// putBlob locks a blob that exists against dropBlobs. Most chats begin with the
// same prompt, so it first tries without the data, and with a lock that they can share.
func putBlob(ctx context.Context, tx source, key, hash string, data []byte) error {
	const use = `INSERT INTO blob_uses (thread, hash) SELECT $1, hash FROM blobs WHERE hash = $2 {for key share} ON CONFLICT DO NOTHING`
	if added, err := exec(ctx, tx, use, key, hash); err != nil || added == 1 {
		return err
	}
	if err := do(ctx, tx, `INSERT INTO blobs (hash, data) VALUES ($1, $2) ON CONFLICT (hash) DO UPDATE SET data = blobs.data WHERE FALSE`, hash, notNull(data)); err != nil {
		return err
	}
	return do(ctx, tx, use, key, hash)
}

// dropBlobs deletes those of these blobs that no thread uses. It locks each
// first, so that it sees the use that another transaction is adding.
func dropBlobs(ctx context.Context, tx source, hashes []string) error {
	for _, hash := range hashes {
		if err := do(ctx, tx, `SELECT 1 FROM blobs WHERE hash = $1 {for update}`, hash); err != nil {
			return err
		}
		if err := do(ctx, tx, `DELETE FROM blobs WHERE hash = $1 AND NOT EXISTS (SELECT 1 FROM blob_uses WHERE hash = $1)`, hash); err != nil {
			return err
		}
	}
	return nil
}

func notNull(data []byte) []byte {
	if data == nil {
		return []byte{}
	}
	return data
}

// Blob returns a blob that this thread uses.
func (s *Store) Blob(ctx context.Context, key, hash string) ([]byte, error) {
	return one(ctx, s.reader, column[[]byte], `SELECT data FROM blobs JOIN blob_uses USING (hash) WHERE thread = $1 AND hash = $2`, key, clean(hash))
}
