package store

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"deepagent/internal/auth"
)

// optional is one for lookups where finding nothing is no error.
func optional[T any](ctx context.Context, on source, scan func(*sql.Rows, *T) error, query string, args ...any) (*T, error) {
	list, err := all(ctx, on, scan, query, args...)
	if len(list) == 0 {
		return nil, err
	}
	return &list[0], err
}

func scanAccount(rows *sql.Rows, a *auth.Account) error {
	return rows.Scan(&a.Name, &a.Password, &a.Replaces, &a.Admin, &a.Removed)
}

// Accounts returns every account, oldest first.
func (s *Store) Accounts(ctx context.Context) ([]auth.Account, error) {
	return all(ctx, s.reader, scanAccount, `SELECT name, password, replaces, admin, removed FROM users ORDER BY n`)
}

// Account returns one account, or nil.
func (s *Store) Account(ctx context.Context, name string) (*auth.Account, error) {
	return optional(ctx, s.reader, scanAccount, `SELECT name, password, replaces, admin, removed FROM users WHERE name = $1`, clean(name))
}

// PutAccount stores an account. A removed one loses its tokens.
func (s *Store) PutAccount(ctx context.Context, a auth.Account) error {
	return s.write(ctx, func(tx source) error {
		return errors.Join(
			do(ctx, tx, `
				INSERT INTO users (name, password, replaces, admin, removed) VALUES ($1, $2, $3, $4, $5) ON CONFLICT (name) DO UPDATE
				SET password = excluded.password, replaces = excluded.replaces, admin = excluded.admin, removed = excluded.removed`,
				a.Name, a.Password, a.Replaces, a.Admin, a.Removed),
			do(ctx, tx, `DELETE FROM tokens WHERE name = $1 AND $2`, a.Name, a.Removed),
		)
	})
}

// Adopt gives a user the threads, memories and items that have no owner. Where the
// user already has one of the same name, the adopted one gets a longer name.
func (s *Store) Adopt(ctx context.Context, name string) error {
	return s.write(ctx, func(tx source) error {
		return errors.Join(
			do(ctx, tx, `
				UPDATE threads SET owner = $1, id = CASE WHEN id IN (SELECT id FROM threads WHERE owner = $1) THEN id || '-' || key ELSE id END
				WHERE owner = ''`, name),
			do(ctx, tx, `
				UPDATE memories SET scope = $1, path = CASE WHEN path IN (SELECT path FROM memories WHERE scope = $1) THEN path || '.' || {now} ELSE path END
				WHERE scope = ''`, name),
			do(ctx, tx, `
				UPDATE items SET owner = $1, key = CASE WHEN (namespace, key) IN (SELECT namespace, key FROM items WHERE owner = $1) THEN key || '.' || {now} ELSE key END
				WHERE owner = ''`, name),
			do(ctx, tx, `INSERT INTO grants SELECT $1, repo, pattern FROM grants WHERE owner = '' ON CONFLICT DO NOTHING`, name),
			do(ctx, tx, `DELETE FROM grants WHERE owner = ''`),
		)
	})
}

// Session returns a session, or nil.
func (s *Store) Session(ctx context.Context, hash string) (*auth.Session, error) {
	return optional(ctx, s.reader, func(rows *sql.Rows, session *auth.Session) error {
		return rows.Scan(&session.Hash, &session.Name, &session.Proof, (*millis)(&session.Expires))
	}, `SELECT hash, name, proof, expires_at FROM sessions WHERE hash = $1`, hash)
}

// PutSession stores a session, and drops those that have expired.
func (s *Store) PutSession(ctx context.Context, session auth.Session) error {
	return errors.Join(
		do(ctx, s.writer, `DELETE FROM sessions WHERE expires_at < {now}`),
		do(ctx, s.writer, `INSERT INTO sessions (hash, name, proof, expires_at) VALUES ($1, $2, $3, $4)`,
			session.Hash, session.Name, session.Proof, session.Expires.UnixMilli()),
	)
}

// DeleteSession ends a session.
func (s *Store) DeleteSession(ctx context.Context, hash string) error {
	return do(ctx, s.writer, `DELETE FROM sessions WHERE hash = $1`, hash)
}

func scanToken(rows *sql.Rows, token *auth.Token) error {
	return rows.Scan(&token.ID, &token.Hash, &token.Name, &token.Label, (*millis)(&token.Created))
}

// Token returns an API token, or nil.
func (s *Store) Token(ctx context.Context, hash string) (*auth.Token, error) {
	return optional(ctx, s.reader, scanToken, `SELECT id, hash, name, label, created_at FROM tokens WHERE hash = $1`, hash)
}

// Tokens returns every API token, oldest first.
func (s *Store) Tokens(ctx context.Context) ([]auth.Token, error) {
	return all(ctx, s.reader, scanToken, `SELECT id, hash, name, label, created_at FROM tokens ORDER BY created_at, id`)
}

// PutToken stores an API token.
func (s *Store) PutToken(ctx context.Context, token auth.Token) error {
	return do(ctx, s.writer, `INSERT INTO tokens (id, hash, name, label, created_at) VALUES ($1, $2, $3, $4, $5)`,
		token.ID, token.Hash, token.Name, clean(token.Label), token.Created.UnixMilli())
}

// RevokeToken deletes an API token.
func (s *Store) RevokeToken(ctx context.Context, id string) error {
	deleted, err := exec(ctx, s.writer, `DELETE FROM tokens WHERE id = $1`, clean(id))
	if err == nil && deleted == 0 {
		return ErrNotFound
	}
	return err
}

// millis scans a time that is stored as Unix milliseconds.
type millis time.Time

func (m *millis) Scan(value any) error {
	var stored sql.NullInt64
	err := stored.Scan(value)
	*m = millis(time.UnixMilli(stored.Int64))
	return err
}
