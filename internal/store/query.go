package store

import (
	"context"
	"database/sql"
	"strings"
	"sync"
)

// pool is a database handle.
type pool struct {
	db    *sql.DB
	words *strings.Replacer
	// embedded is set for SQLite. Each query is then prepared once, which pgx
	// does by itself. And cancellation is hidden: queries are short, and watching
	// a context costs a goroutine for each.
	embedded bool
	prepared sync.Map // query to *sql.Stmt
}

func (p *pool) context(ctx context.Context) context.Context {
	if p.embedded {
		return context.WithoutCancel(ctx)
	}
	return ctx
}

// source is where a query runs: a pool or a transaction.
type source interface {
	statement(ctx context.Context, query string) (statement, error)
	context(context.Context) context.Context
}

type statement interface {
	ExecContext(context.Context, ...any) (sql.Result, error)
	QueryContext(context.Context, ...any) (*sql.Rows, error)
}

// unprepared is a statement that is sent as text.
type unprepared struct {
	on interface {
		ExecContext(context.Context, string, ...any) (sql.Result, error)
		QueryContext(context.Context, string, ...any) (*sql.Rows, error)
	}
	query string
}

func (u unprepared) ExecContext(ctx context.Context, args ...any) (sql.Result, error) {
	return u.on.ExecContext(ctx, u.query, args...)
}

func (u unprepared) QueryContext(ctx context.Context, args ...any) (*sql.Rows, error) {
	return u.on.QueryContext(ctx, u.query, args...) //nolint:sqlclosecheck // the caller's to close
}

func (p *pool) statement(ctx context.Context, query string) (statement, error) {
	if !p.embedded {
		return unprepared{p.db, p.words.Replace(query)}, nil
	}
	if kept, ok := p.prepared.Load(query); ok {
		return kept.(*sql.Stmt), nil
	}
	made, err := p.db.PrepareContext(ctx, p.words.Replace(query))
	if err != nil {
		return nil, err
	}
	kept, raced := p.prepared.LoadOrStore(query, made)
	if raced {
		_ = made.Close() //nolint:sqlclosecheck // otherwise the pool keeps it
	}
	return kept.(*sql.Stmt), nil
}

type transaction struct {
	*pool
	tx *sql.Tx
	// fresh queries are prepared on the pool afterwards: doing it now would wait
	// for the very connection that this transaction holds.
	fresh []string
}

func (t *transaction) statement(ctx context.Context, query string) (statement, error) {
	if kept, ok := t.prepared.Load(query); ok {
		return t.tx.StmtContext(ctx, kept.(*sql.Stmt)), nil //nolint:sqlclosecheck // ends with the transaction
	}
	if t.embedded {
		t.fresh = append(t.fresh, query)
	}
	return unprepared{t.tx, t.words.Replace(query)}, nil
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
	for _, query := range open.fresh {
		_, _ = s.writer.statement(ctx, query) // a failure only costs speed
	}
	return nil
}

// exec runs a statement and returns how many rows it changed.
func exec(ctx context.Context, on source, query string, args ...any) (int64, error) {
	ctx = on.context(ctx)
	statement, err := on.statement(ctx, query)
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

// change is do in a transaction of its own.
func (s *Store) change(ctx context.Context, query string, args ...any) error {
	return do(ctx, s.writer, query, args...)
}

// each runs a query and calls read for each row, until it says to stop.
func each(ctx context.Context, on source, read func(*sql.Rows) (more bool, err error), query string, args ...any) error {
	ctx = on.context(ctx)
	statement, err := on.statement(ctx, query)
	if err != nil {
		return err
	}
	rows, err := statement.QueryContext(ctx, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if more, err := read(rows); !more || err != nil {
			return err
		}
	}
	return rows.Err()
}

// all runs a query and reads each row with scan.
func all[T any](ctx context.Context, on source, scan func(*sql.Rows, *T) error, query string, args ...any) (list []T, err error) {
	err = each(ctx, on, func(rows *sql.Rows) (bool, error) {
		list = append(list, *new(T))
		return true, scan(rows, &list[len(list)-1])
	}, query, args...)
	if err != nil {
		return nil, err
	}
	return list, nil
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
