// Package store holds all SQL. One set of queries serves SQLite and
// PostgreSQL; the few differences are named in braces and filled in by dialect.
package store

import (
	"database/sql"
	"encoding/json"
	"errors"
	"strings"
)

// The errors that callers act on.
var (
	ErrNotFound  = errors.New("not found")
	ErrLeaseLost = errors.New("another process has taken over this thread")
)

// Store is an open database. It is safe for concurrent use.
type Store struct {
	// Name says where the data is, without credentials.
	Name    string
	Place   string // PostgreSQL's host, port and database
	dialect dialect
	// SQLite has one writing connection, so that writers queue here instead of
	// polling a lock. In PostgreSQL both are the same pool.
	reader, writer *pool
	group          group
	closers        []func() error
	postgres       *postgres // nil for SQLite
	file           string    // SQLite's, unless it is in memory
}

type dialect struct {
	name     string
	words    *strings.Replacer
	snapshot sql.IsolationLevel // reads everything as it stood at one moment
	// match writes a full-text query that needs a prefix of every term.
	match func(terms []string) string
	// searches find the thread, n and seq of at most $4 texts of the owner $2 that
	// match $1, newest first, before the text $3. Each goes on from the one before.
	searches []string
}

// Close closes the database.
func (s *Store) Close() (err error) {
	for _, closer := range s.closers {
		err = errors.Join(err, closer())
	}
	return err
}

// list writes texts as the parameter of {list $1}.
func list(texts []string) string {
	data, _ := json.Marshal(append([]string{}, texts...)) // strings always encode
	return string(data)
}

// clean makes any text storable: PostgreSQL refuses NUL and bad UTF-8.
func clean(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}
