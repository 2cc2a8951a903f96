package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// An export is a SQLite database of the current format, so it needs no format of
// its own: an old one is brought up to date by the same migrations.

// Export writes everything to a file that does not exist yet, readable by its owner alone.
func (s *Store) Export(ctx context.Context, file string) (moved Moved, err error) {
	if _, err := os.Lstat(file); err == nil {
		return moved, fmt.Errorf("%s exists already; name a new file", file)
	}
	err = withScratchFile(filepath.Dir(file), func(draft string) error {
		copied, err := OpenSQLite(ctx, draft)
		if err != nil {
			return err
		}
		if moved, err = s.CopyTo(ctx, copied); err == nil {
			err = errors.Join(copied.reader.db.Close(), do(ctx, copied.writer, "PRAGMA journal_mode = DELETE")) // one file, which opens on a read-only disk
		}
		if err := errors.Join(err, copied.Close()); err != nil {
			return err
		}
		return os.Rename(draft, file)
	})
	return moved, err
}

// Import adds what an export, or another data folder's database, holds. That file
// is only read: a copy of it in scratchDir is brought up to the current format.
func (s *Store) Import(ctx context.Context, file, scratchDir string) (moved Moved, err error) {
	if _, err := ChatsIn(ctx, file); err != nil {
		return moved, err
	}
	err = withScratchFile(scratchDir, func(draft string) error {
		if err := readSQLite(file, func(db *pool) error { return do(ctx, db, "VACUUM INTO $1", draft) }); err != nil {
			return fmt.Errorf("cannot read %s: %w", file, err)
		}
		source, err := OpenSQLite(ctx, draft)
		if err != nil {
			return fmt.Errorf("cannot use %s: %w", file, errors.Unwrap(err))
		}
		moved, err = source.CopyTo(ctx, s)
		return errors.Join(err, source.Close())
	})
	return moved, err
}

// ChatsIn counts the chats in a SQLite file, without changing it.
func ChatsIn(ctx context.Context, file string) (chats int, err error) {
	if _, err := os.Stat(file); err != nil {
		return 0, fmt.Errorf("cannot open %s: %w", file, errors.Unwrap(err))
	}
	err = readSQLite(file, func(db *pool) error {
		chats, err = one(ctx, db, column[int], `SELECT count(*) FROM threads WHERE parent IS NULL`)
		return err
	})
	if err != nil {
		return 0, fmt.Errorf("%s is not a deepagent export or database, or is damaged (%w)", file, err)
	}
	return chats, nil
}

// Empty reports whether the store has no chats.
func (s *Store) Empty(ctx context.Context) (bool, error) {
	return one(ctx, s.reader, column[bool], `SELECT NOT EXISTS (SELECT 1 FROM threads)`)
}

func readSQLite(file string, read func(*pool) error) error {
	address, err := sqliteAddress(file, "mode=ro&_pragma=busy_timeout(10000)")
	if err != nil {
		return err
	}
	s := &Store{dialect: sqliteDialect()}
	return errors.Join(read(s.sqlitePool(address, 1)), s.Close())
}

// withScratchFile lends an empty private file, in a folder that is then removed.
func withScratchFile(parent string, use func(file string) error) error {
	dir, err := os.MkdirTemp(parent, ".deepagent-")
	if err != nil {
		return fmt.Errorf("cannot write in %s: %w", parent, errors.Unwrap(err))
	}
	defer os.RemoveAll(dir)
	file := filepath.Join(dir, "copy.db")
	if err := os.WriteFile(file, nil, 0o600); err != nil {
		return err
	}
	return use(file)
}
