package store

import (
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"

	_ "modernc.org/sqlite" // the driver
)

const sqliteReaders = 4

// Immediate transactions wait for the write lock up front; deferred ones fail
// at once when another process writes. Secure delete overwrites deleted chats.
const sqliteOptions = "_txlock=immediate&_pragma=busy_timeout(10000)&_pragma=foreign_keys(1)&_pragma=secure_delete(1)"

func sqliteDialect() dialect {
	return dialect{
		name: "sqlite",
		words: strings.NewReplacer(
			"{serial}", "INTEGER PRIMARY KEY",
			"{bytes}", "BLOB",
			"{now}", "CAST(unixepoch('subsec') * 1000 AS INTEGER)",
			"{for update}", "",
			"{for key share}", "",
			"{bytewise}", "",
			"{terms $3}", "$3",
			"{terms as text}", "terms",
			"{be patient}", "1",
			"{unlogged}", "",
			"{lock tickets}", "1",
			"{list $1}", "(SELECT value FROM json_each($1))",
		),
		match: func(terms []string) string { return `"` + strings.Join(terms, `"* "`) + `"*` },
		searches: []string{`
			SELECT thread, n, texts.seq FROM text_index CROSS JOIN texts ON n = text_index.rowid CROSS JOIN threads ON key = thread
			WHERE text_index MATCH $1 AND owner = $2 AND parent IS NULL AND text_index.rowid < $3 ORDER BY text_index.rowid DESC LIMIT $4`},
	}
}

// OpenSQLite opens the database in a file, creating it if need be.
func OpenSQLite(ctx context.Context, file string) (*Store, error) {
	// A short write-ahead log is soon written over, which syncs in half the time that growing it does.
	address, err := sqliteAddress(file, sqliteOptions+"&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)&_pragma=wal_autocheckpoint(256)")
	if err != nil {
		return nil, err
	}
	s := &Store{Name: "SQLite", dialect: sqliteDialect(), file: file, group: group{turn: make(chan struct{}, 1)}}
	s.reader = s.sqlitePool(address, sqliteReaders)
	s.writer = s.sqlitePool(address, 1)
	if err := s.alone(ctx, s.migrate); err != nil {
		_ = s.Close()
		return nil, fmt.Errorf("cannot open the database %s: %w", file, err)
	}
	return s, nil
}

func sqliteAddress(file, options string) (string, error) {
	file, err := filepath.Abs(file)
	address := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(file), "/"), RawQuery: options}
	return address.String(), err
}

// OpenMemory opens a database that ends with the process.
func OpenMemory(ctx context.Context) (*Store, error) {
	address := "file:/" + rand.Text() + "?vfs=memdb&" + sqliteOptions
	s := &Store{Name: "memory", dialect: sqliteDialect(), group: group{turn: make(chan struct{}, 1)}}
	s.writer = s.sqlitePool(address, 1)
	s.reader = s.writer
	// The data lives as long as any connection does, and a pool may replace its own.
	err := s.sqlitePool(address, 1).db.PingContext(ctx)
	if err == nil {
		err = s.migrate(ctx)
	}
	if err != nil {
		_ = s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Store) sqlitePool(address string, connections int) *pool {
	db, _ := sql.Open("sqlite", address) // fails only for an unknown driver
	db.SetMaxOpenConns(connections)
	db.SetMaxIdleConns(connections)
	s.closers = append(s.closers, db.Close)
	return &pool{db: db, words: s.dialect.words, embedded: true}
}

// scrub empties SQLite's write-ahead log, which still holds what was deleted.
func (s *Store) scrub(ctx context.Context) error {
	if s.postgres != nil {
		return nil
	}
	return do(ctx, s.writer, "PRAGMA wal_checkpoint(TRUNCATE)")
}
