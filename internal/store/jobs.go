package store

import (
	"context"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	"github.com/riverqueue/river/rivermigrate"
	"github.com/riverqueue/river/rivertype"
)

// Queue is a River client, whichever database it runs on.
type Queue interface {
	Start(context.Context) error
	StopAndCancel(context.Context) error
	Insert(context.Context, river.JobArgs, *river.InsertOpts) (*rivertype.JobInsertResult, error)
}

// Queue returns a job queue in this database, creating its tables if need be.
func (s *Store) Queue(ctx context.Context, config *river.Config) (Queue, error) {
	if s.postgres == nil {
		return openQueue(ctx, s, riversqlite.New(s.writer.db), config)
	}
	config.Schema = schema
	return openQueue(ctx, s, riverpgxv5.New(s.postgres.Pool), config)
}

func openQueue[Tx any](ctx context.Context, s *Store, driver riverdriver.Driver[Tx], config *river.Config) (Queue, error) {
	migrator, err := rivermigrate.New(driver, &rivermigrate.Config{Logger: config.Logger, Schema: config.Schema})
	if err != nil {
		return nil, err
	}
	err = s.alone(ctx, func(ctx context.Context) error {
		_, err := migrator.Migrate(ctx, rivermigrate.DirectionUp, nil)
		return err
	})
	if err != nil {
		return nil, err
	}
	return river.NewClient(driver, config)
}
