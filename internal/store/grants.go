package store

import (
	"context"
	"database/sql"
)

// Grant is a rule that a user asked to have remembered, for one folder.
type Grant struct {
	Repo    string // empty for the server's own workspace
	Pattern string
}

// Grants returns a user's remembered rules.
func (s *Store) Grants(ctx context.Context, owner string) ([]Grant, error) {
	return all(ctx, s.reader, func(rows *sql.Rows, g *Grant) error { return rows.Scan(&g.Repo, &g.Pattern) },
		`SELECT repo, pattern FROM grants WHERE owner = $1 ORDER BY repo, pattern`, owner)
}

// Grant remembers a rule.
func (s *Store) Grant(ctx context.Context, owner string, g Grant) error {
	return do(ctx, s.writer, `INSERT INTO grants (owner, repo, pattern) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`, owner, g.Repo, clean(g.Pattern))
}

// Revoke forgets one.
func (s *Store) Revoke(ctx context.Context, owner string, g Grant) error {
	return do(ctx, s.writer, `DELETE FROM grants WHERE owner = $1 AND repo = $2 AND pattern = $3`, owner, clean(g.Repo), clean(g.Pattern))
}
