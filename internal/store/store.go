// Package store holds all SQL. One set of queries serves SQLite and
// PostgreSQL; the few differences are named in braces and filled in by dialect.
package store

import (
	"context"
	"database/sql"
	"errors"
	"strings"
	"sync"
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
	dialect dialect
	// SQLite has one writing connection, so that writers queue here instead of
	// polling a lock. In PostgreSQL both are the same pool.
	reader, writer *pool
	closers        []func() error
	postgres       *postgres // nil for SQLite
}

type dialect struct {
	name  string
	words *strings.Replacer
	// match writes a full-text query that needs a prefix of every term.
	match func(terms []string) string
}

// Close closes the database.
func (s *Store) Close() (err error) {
	for _, closer := range s.closers {
		err = errors.Join(err, closer())
	}
	return err
}

// Ping reports whether the database answers.
func (s *Store) Ping(ctx context.Context) error { return s.reader.db.PingContext(ctx) }

// pool is a database handle that prepares each query once.
type pool struct {
	db       *sql.DB
	words    *strings.Replacer
	prepared sync.Map // query to *sql.Stmt
	// detached hides cancellation from SQLite. Its queries are short, and
	// watching a context costs a goroutine for each.
	detached bool
}

func (p *pool) context(ctx context.Context) context.Context {
	if p.detached {
		return context.WithoutCancel(ctx)
	}
	return ctx
}

// source is where a query runs: a pool or a transaction.
type source interface {
	statement(ctx context.Context, query string) (*sql.Stmt, error)
	context(context.Context) context.Context
}

func (p *pool) statement(ctx context.Context, query string) (*sql.Stmt, error) {
	if statement, ok := p.prepared.Load(query); ok {
		return statement.(*sql.Stmt), nil
	}
	statement, err := p.db.PrepareContext(ctx, p.words.Replace(query))
	if err != nil {
		return nil, err
	}
	kept, raced := p.prepared.LoadOrStore(query, statement)
	if raced {
		_ = statement.Close()
	}
	return kept.(*sql.Stmt), nil
}

type transaction struct {
	*pool
	tx *sql.Tx
	// unprepared are prepared on the pool afterwards: doing it now would wait
	// for the very connection that this transaction holds.
	unprepared []string
}

func (t *transaction) statement(ctx context.Context, query string) (*sql.Stmt, error) {
	if statement, ok := t.prepared.Load(query); ok {
		return t.tx.StmtContext(ctx, statement.(*sql.Stmt)), nil
	}
	t.unprepared = append(t.unprepared, query)
	return t.tx.PrepareContext(ctx, t.words.Replace(query))
}

// write runs change in a transaction.
func (s *Store) write(ctx context.Context, change func(source) error) error {
	ctx = s.writer.context(ctx)
	tx, err := s.writer.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // does nothing after a commit
	open := &transaction{pool: s.writer, tx: tx}
	if err := change(open); err != nil {
		return err
	}
	if err := tx.Commit(); err != nil {
		return err
	}
	for _, query := range open.unprepared {
		_, _ = s.writer.statement(ctx, query) //nolint:sqlclosecheck // kept by the pool; a failure only costs speed
	}
	return nil
}

// exec runs a statement and returns how many rows it changed.
func exec(ctx context.Context, on source, query string, args ...any) (int64, error) {
	ctx = on.context(ctx)
	statement, err := on.statement(ctx, query) //nolint:sqlclosecheck // kept by the pool
	if err != nil {
		return 0, err
	}
	result, err := statement.ExecContext(ctx, args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// do is exec for callers that need no count.
func do(ctx context.Context, on source, query string, args ...any) error {
	_, err := exec(ctx, on, query, args...)
	return err
}

// all runs a query and reads each row with scan.
func all[T any](ctx context.Context, on source, scan func(*sql.Rows, *T) error, query string, args ...any) ([]T, error) {
	ctx = on.context(ctx)
	statement, err := on.statement(ctx, query) //nolint:sqlclosecheck // kept by the pool
	if err != nil {
		return nil, err
	}
	rows, err := statement.QueryContext(ctx, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var list []T
	for rows.Next() {
		list = append(list, *new(T))
		if err := scan(rows, &list[len(list)-1]); err != nil {
			return nil, err
		}
	}
	return list, rows.Err()
}

// one is all for a single row; none is ErrNotFound.
func one[T any](ctx context.Context, on source, scan func(*sql.Rows, *T) error, query string, args ...any) (row T, err error) {
	list, err := all(ctx, on, scan, query, args...)
	if err != nil {
		return row, err
	}
	if len(list) == 0 {
		return row, ErrNotFound
	}
	return list[0], nil
}

// column scans a row of one column.
func column[T any](rows *sql.Rows, into *T) error { return rows.Scan(into) }

// clean makes any text storable: PostgreSQL refuses NUL and bad UTF-8.
func clean(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}
