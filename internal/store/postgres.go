package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
)

const (
	schema         = "deepagent"
	connectTimeout = 5 * time.Second
	// setupLock is the advisory lock under which a process changes the schema.
	setupLock  = 0x64656570
	ticketLock = setupLock + 1
	// stallTimeout ends the transaction of a process that has frozen in it, whose
	// row locks would otherwise keep every other server from its threads.
	stallTimeout = "5s"
	bePatient    = "set_config('idle_in_transaction_session_timeout', '0', TRUE)"
)

const ownTexts = `n < $3 AND (thread IN (SELECT key FROM threads WHERE owner = $2 AND parent IS NULL)) IS TRUE ORDER BY n DESC LIMIT $4`

type postgres struct{ *pgxpool.Pool }

func postgresDialect() dialect {
	return dialect{
		name: "postgres", snapshot: sql.LevelRepeatableRead,
		words: strings.NewReplacer(
			"{serial}", "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY",
			"{bytes}", "BYTEA",
			"{now}", "(extract(epoch FROM clock_timestamp()) * 1000)::bigint",
			"{for update}", "FOR UPDATE",
			"{for key share}", "FOR KEY SHARE",
			"{bytewise}", `COLLATE "C"`,
			"{terms as text}", "array_to_string(tsvector_to_array(terms), ' ')",
			"{be patient}", bePatient,
			"{unlogged}", "UNLOGGED",
			"{lock tickets}", fmt.Sprintf("pg_advisory_xact_lock(%d)", ticketLock),
			"{list $1}", "(SELECT json_array_elements_text($1::text::json))",
			"{terms $3}", "array_to_tsvector(string_to_array($3, ' '))",
		),
		match: func(terms []string) string { return "'" + strings.Join(terms, "':* & '") + "':*" },
		// A GIN index gives all matches or none, so a common word is looked for among
		// the latest texts first. OFFSET 0 and IS TRUE leave the planner no join to
		// get wrong when its statistics are stale.
		searches: []string{
			`SELECT thread, n, seq FROM (SELECT * FROM texts ORDER BY n DESC LIMIT 10000) AS latest WHERE terms @@ $1::tsquery AND ` + ownTexts,
			`SELECT thread, n, seq FROM (SELECT thread, n, seq FROM texts WHERE terms @@ $1::tsquery OFFSET 0) AS matching WHERE ` + ownTexts,
		},
	}
}

// OpenPostgres opens the schema "deepagent" of a database, creating it if need be.
func OpenPostgres(ctx context.Context, url string) (*Store, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, errors.New(`DATABASE_URL is not a PostgreSQL address; write it as postgresql://user:password@host:5432/name, or as "memory"`)
	}
	config.ConnConfig.RuntimeParams["search_path"] = schema
	config.ConnConfig.RuntimeParams["idle_in_transaction_session_timeout"] = stallTimeout
	config.MaxConns = max(config.MaxConns, 10)
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = connectTimeout
	}
	connections, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	place := fmt.Sprintf("%s:%d/%s", config.ConnConfig.Host, config.ConnConfig.Port, config.ConnConfig.Database)
	s := &Store{Name: "PostgreSQL", Place: place, dialect: postgresDialect(), postgres: &postgres{connections}}
	s.writer = &pool{db: stdlib.OpenDBFromPool(connections), words: s.dialect.words}
	s.reader = s.writer
	s.closers = []func() error{s.writer.db.Close, func() error { connections.Close(); return nil }}
	if err := s.alone(ctx, s.migrate); err != nil {
		_ = s.Close()
		return nil, explain(place, err)
	}
	return s, nil
}

func explain(place string, err error) error {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return fmt.Errorf("PostgreSQL at %s refused (%s); check the user, password and database in DATABASE_URL", place, refusal.Message)
	}
	if _, ok := errors.AsType[*pgconn.ConnectError](err); ok {
		return fmt.Errorf("cannot connect to PostgreSQL at %s; start it, correct DATABASE_URL, or unset that to use SQLite", place)
	}
	return fmt.Errorf("cannot use PostgreSQL at %s: %w", place, err)
}

// alone is Store.alone, and creates the schema.
func (p *postgres) alone(ctx context.Context, change func(context.Context) error) error {
	lock, err := p.Begin(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = lock.Rollback(ctx) }() // releases the lock
	if _, err := lock.Exec(ctx, "SELECT "+bePatient+", pg_advisory_xact_lock($1)", setupLock); err != nil {
		return err
	}
	// CREATE SCHEMA IF NOT EXISTS needs the right to create one even when it exists.
	_, err = p.Exec(ctx, "DO $$ BEGIN IF to_regnamespace('"+schema+"') IS NULL THEN CREATE SCHEMA "+schema+"; END IF; END $$")
	if err != nil {
		return err
	}
	return change(ctx)
}
