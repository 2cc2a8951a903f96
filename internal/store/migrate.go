package store

import (
	"context"
	"database/sql"
	"embed"
	"fmt"

	"github.com/gofrs/flock"
	"github.com/pressly/goose/v3"
)

// formatVersion is the newest migration. Migration n is n.sql followed by
// n.sqlite.sql or n.postgres.sql.
const formatVersion = 2

//go:embed migrations
var migrations embed.FS

// alone runs a change of schema while no other process does. SQLite's own lock
// is not enough: the version is read before the transaction that raises it.
func (s *Store) alone(ctx context.Context, change func(context.Context) error) error {
	if s.postgres != nil {
		return s.postgres.alone(ctx, change)
	}
	if s.file != "" {
		lock := flock.New(s.file + "-setup")
		if err := lock.Lock(); err != nil {
			return err
		}
		defer lock.Close()
	}
	return change(ctx)
}

func (s *Store) migrate(ctx context.Context) error {
	var steps []*goose.Migration
	for version := int64(1); version <= formatVersion; version++ {
		steps = append(steps, goose.NewGoMigration(version, &goose.GoFunc{RunTx: s.migration(version)}, nil))
	}
	kind := goose.DialectSQLite3
	if s.postgres != nil {
		kind = goose.DialectPostgres
	}
	provider, err := goose.NewProvider(kind, s.writer.db, nil, goose.WithGoMigrations(steps...), goose.WithTableName("migrations"))
	if err != nil {
		return err
	}
	stored, err := provider.GetDBVersion(ctx)
	switch {
	case err != nil || stored == formatVersion:
		return err
	case stored > formatVersion:
		return fmt.Errorf("it has format %d, and this deepagent knows up to %d; upgrade deepagent", stored, formatVersion)
	}
	_, err = provider.Up(ctx)
	return err
}

func (s *Store) migration(version int64) func(context.Context, *sql.Tx) error {
	return func(ctx context.Context, tx *sql.Tx) error {
		for _, ending := range []string{"sql", s.dialect.name + ".sql"} {
			script, err := migrations.ReadFile(fmt.Sprintf("migrations/%d.%s", version, ending))
			if err != nil {
				continue // nothing differs by database
			}
			if _, err := tx.ExecContext(ctx, s.dialect.words.Replace(string(script))); err != nil {
				return err
			}
		}
		return nil
	}
}
