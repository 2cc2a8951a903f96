package store

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// MostNoticeBytes is the longest notice that PostgreSQL carries.
const MostNoticeBytes = 7999

// Shared reports whether other servers may use this database, and so whether
// Notify and Listen work.
func (s *Store) Shared() bool { return s.postgres != nil }

// Notify sends notices to every process that listens, this one included.
func (s *Store) Notify(ctx context.Context, notices []string) error {
	_, err := s.postgres.Exec(ctx, `SELECT pg_notify($1, notice) FROM unnest($2::text[]) AS notice`, schema, notices)
	return err
}

// Listen calls ready once it is listening, and then hear with each notice, until
// ctx ends or the connection breaks.
func (s *Store) Listen(ctx context.Context, ready func(), hear func(string)) error {
	connection, err := pgx.ConnectConfig(ctx, s.postgres.Config().ConnConfig)
	if err != nil {
		return err
	}
	defer connection.Close(context.WithoutCancel(ctx))
	if _, err := connection.Exec(ctx, "LISTEN "+schema); err != nil {
		return err
	}
	for ready(); ; {
		notice, err := connection.WaitForNotification(ctx)
		if err != nil {
			return err
		}
		hear(notice.Payload)
	}
}
