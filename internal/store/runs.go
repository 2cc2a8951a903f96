package store

import (
	"context"
	"database/sql"
	"errors"

	"deepagent/internal/thread"
)

// ErrBusy refuses a delivery that wanted the thread to itself.
var ErrBusy = errors.New("the thread is busy")

// Run is a run that a client can ask about later.
type Run struct {
	ID, Graph, Strategy  string
	Metadata             string // a JSON object
	Status               thread.Status
	Error                string
	First, Last          int64 // its events; zero until it has started, and ended
	CreatedAt, UpdatedAt int64
}

// Open reports whether the run has yet to end.
func (r Run) Open() bool { return r.Status == thread.Pending || r.Status == thread.Running }

const runColumns = `id, graph, strategy, metadata, status, error, first_seq, last_seq, created_at, updated_at`

func scanRun(rows *sql.Rows, r *Run) error {
	return rows.Scan(&r.ID, &r.Graph, &r.Strategy, &r.Metadata, &r.Status, &r.Error, &r.First, &r.Last, &r.CreatedAt, &r.UpdatedAt)
}

// putRun stores a delivery's run. The thread's row is locked by now, so of two
// that both want it to themselves, one sees the other.
func (d Delivery) putRun(ctx context.Context, tx source, receipt *Receipt) (err error) {
	if d.Run == nil {
		return nil
	}
	if d.Alone {
		if open, err := openRuns(ctx, tx, receipt.Thread.Key); err != nil {
			return err
		} else if open != nil || receipt.Thread.Status == thread.Running || receipt.Unread > len(receipt.Accepted) {
			return ErrBusy
		}
	}
	receipt.Run, err = one(ctx, tx, scanRun, `
		INSERT INTO runs (thread, id, graph, strategy, metadata, status, created_at, updated_at)
		VALUES ($1, $2, $3, $4, $5, 'pending', {now}, {now}) RETURNING `+runColumns,
		receipt.Thread.Key, d.Run.ID, d.Run.Graph, d.Run.Strategy, clean(d.Run.Metadata))
	return err
}

// trackRun keeps a run's row in step with the log, in the same transaction.
func trackRun(ctx context.Context, tx source, key, run string, event thread.Event) error {
	switch body := event.Body.(type) {
	case *thread.RunStarted:
		return do(ctx, tx, `UPDATE runs SET status = 'running', first_seq = $3, updated_at = {now} WHERE thread = $1 AND id = $2`, key, run, event.Seq)
	case *thread.RunFinished:
		return do(ctx, tx, `UPDATE runs SET status = $3, error = $4, last_seq = $5, updated_at = {now} WHERE thread = $1 AND id = $2`,
			key, run, string(body.Status), clean(body.Error), event.Seq)
	}
	return nil
}

// Run finds one of a thread's runs.
func (s *Store) Run(ctx context.Context, key, id string) (Run, error) {
	return one(ctx, s.reader, scanRun, `SELECT `+runColumns+` FROM runs WHERE thread = $1 AND id = $2`, key, clean(id))
}

// Runs returns a thread's runs, newest first.
func (s *Store) Runs(ctx context.Context, key string) ([]Run, error) {
	return all(ctx, s.reader, scanRun, `SELECT `+runColumns+` FROM runs WHERE thread = $1 ORDER BY n DESC`, key)
}

// OpenRuns returns those that have yet to end, newest first.
func (s *Store) OpenRuns(ctx context.Context, key string) ([]Run, error) {
	return openRuns(ctx, s.reader, key)
}

func openRuns(ctx context.Context, on source, key string) ([]Run, error) {
	return all(ctx, on, scanRun, `SELECT `+runColumns+` FROM runs WHERE thread = $1 AND last_seq = 0 AND status <> 'stopped' ORDER BY n DESC`, key)
}

// retractRuns marks the runs that a delivery's Stops take back, so that a client
// sees it at once, though the run ahead may go on for long.
func retractRuns(ctx context.Context, tx source, key string, mail []thread.Mail) (err error) {
	for _, letter := range mail {
		if stop, ok := letter.Body.(*thread.Stop); ok && stop.Undo {
			err = errors.Join(err, deleteRun(ctx, tx, key, stop.Run))
		} else if ok && stop.Drop {
			err = errors.Join(err, do(ctx, tx, `UPDATE runs SET status = 'stopped', updated_at = {now} WHERE thread = $1 AND id = $2 AND status = 'pending'`, key, stop.Run))
		}
	}
	return err
}

// DeleteRun forgets a run's row. What it did stays in the log.
func (s *Store) DeleteRun(ctx context.Context, key, id string) error {
	return deleteRun(ctx, s.writer, key, id)
}

func deleteRun(ctx context.Context, on source, key, id string) error {
	return do(ctx, on, `DELETE FROM runs WHERE thread = $1 AND id = $2`, key, id)
}
