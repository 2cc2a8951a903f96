package store

import (
	"context"
	"database/sql"
	"errors"
	"io/fs"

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
	if data == nil {
		data = []byte{} // nil would be NULL
	}
	return do(ctx, on, `
		INSERT INTO `+table+` (scope, path, data) VALUES ($1, $2, $3) ON CONFLICT (scope, path) DO UPDATE SET data = excluded.data`,
		scope, clean(path), data)
}

// List returns every file, in order of path.
func (f Files) List(ctx context.Context) ([]vfs.Entry, error) {
	return all(ctx, f.store.reader, func(rows *sql.Rows, entry *vfs.Entry) error { return rows.Scan(&entry.Path, &entry.Size) },
		`SELECT path, length(data) FROM `+f.table+` WHERE scope = $1 ORDER BY path`, f.scope)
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
	for hash, data := range blobs {
		if err := do(ctx, tx, `INSERT INTO blobs (hash, data) VALUES ($1, $2) ON CONFLICT DO NOTHING`, hash, data); err != nil {
			return err
		}
		if err := do(ctx, tx, `INSERT INTO blob_uses (thread, hash) VALUES ($1, $2) ON CONFLICT DO NOTHING`, key, hash); err != nil {
			return err
		}
	}
	return nil
}

// Blob returns a blob that this thread uses.
func (s *Store) Blob(ctx context.Context, key, hash string) ([]byte, error) {
	return one(ctx, s.reader, column[[]byte], `SELECT data FROM blobs JOIN blob_uses USING (hash) WHERE thread = $1 AND hash = $2`, key, clean(hash))
}
