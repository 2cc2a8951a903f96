package store

import (
	"context"
	"database/sql"

	"deepagent/internal/repo"
)

// Repos returns the repositories that are open, newest first.
func (s *Store) Repos(ctx context.Context) ([]repo.Repo, error) {
	return all(ctx, s.reader, func(rows *sql.Rows, r *repo.Repo) error { return rows.Scan(&r.ID, &r.Name, &r.Dir, &r.Source) },
		`SELECT id, name, dir, source FROM repos ORDER BY n DESC`)
}

// AddRepo lists a repository, and reports false if its id or folder already is.
func (s *Store) AddRepo(ctx context.Context, r repo.Repo) (bool, error) {
	added, err := exec(ctx, s.writer, `INSERT INTO repos (id, name, dir, source) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`,
		r.ID, clean(r.Name), r.Dir, clean(r.Source))
	return added == 1, err
}

// RemoveRepo takes a repository off the list. Its chats stay.
func (s *Store) RemoveRepo(ctx context.Context, id string) error {
	return do(ctx, s.writer, `DELETE FROM repos WHERE id = $1`, id)
}

// RepoChats returns a user's newest chats in a repository.
func (s *Store) RepoChats(ctx context.Context, owner, id string, limit int) ([]Thread, error) {
	return all(ctx, s.reader, scanThread, `
		SELECT `+threadColumns+` FROM threads
		WHERE owner = $1 AND repo = $2 AND repo <> '' AND parent IS NULL
		ORDER BY active_at DESC, key DESC LIMIT $3`, owner, id, limit)
}
