package store

import (
	"cmp"
	"context"
	"database/sql"

	"deepagent/internal/thread"
)

// Task is a background task of a chat. One that runs in this server has a
// thread whose key is the task's id.
type Task struct {
	thread.Task
	Thread       string // the chat's key
	RemoteThread string
	RemoteRun    string
	// Under, if set, is the lease on the task's own thread that storing it needs, so
	// that a stalled server cannot undo what the next holder has reported.
	Under string
}

const taskColumns = `id, thread, agent, title, remote_thread, remote_run, status, result`

func scanTask(rows *sql.Rows, t *Task) error {
	return rows.Scan(&t.ID, &t.Thread, &t.Agent, &t.Title, &t.RemoteThread, &t.RemoteRun, &t.Status, &t.Result)
}

// PutTask stores a new task or a task's progress.
func (s *Store) PutTask(ctx context.Context, task Task) error {
	return s.write(ctx, func(tx source) error {
		if err := touch(ctx, tx, task.Thread); err != nil {
			return err
		}
		return putTask(ctx, tx, task)
	})
}

func putTask(ctx context.Context, tx source, t Task) error {
	if t.Under != "" {
		held, err := all(ctx, tx, column[string], `SELECT key FROM threads WHERE key = $1 AND lease = $2 {for update}`, t.ID, t.Under)
		if held == nil {
			return cmp.Or(err, ErrLeaseLost)
		}
	}
	return do(ctx, tx, `
		INSERT INTO tasks (`+taskColumns+`, created_at) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, {now})
		ON CONFLICT (id) DO UPDATE SET remote_run = excluded.remote_run, status = excluded.status, result = excluded.result`,
		t.ID, t.Thread, t.Agent, clean(t.Title), clean(t.RemoteThread), clean(t.RemoteRun), string(t.Status), clean(t.Result))
}

// Task finds a task by its id.
func (s *Store) Task(ctx context.Context, id string) (Task, error) {
	return one(ctx, s.reader, scanTask, `SELECT `+taskColumns+` FROM tasks WHERE id = $1`, clean(id))
}

// Tasks returns a chat's tasks, oldest first.
func (s *Store) Tasks(ctx context.Context, key string) ([]Task, error) {
	return all(ctx, s.reader, scanTask, `SELECT `+taskColumns+` FROM tasks WHERE thread = $1 ORDER BY created_at, id`, key)
}

// OpenTasks returns every task that is waiting to start or running.
func (s *Store) OpenTasks(ctx context.Context) ([]Task, error) {
	return all(ctx, s.reader, scanTask, `SELECT `+taskColumns+` FROM tasks WHERE status IN ('pending', 'running')`)
}

// OverdueTasks returns the ids of those that have waited longer than a lease to start.
func (s *Store) OverdueTasks(ctx context.Context) ([]string, error) {
	return all(ctx, s.reader, column[string], `
		SELECT id FROM tasks WHERE status IN ('pending', 'running') AND status = 'pending' AND created_at < {now} - $1 ORDER BY created_at`, LeaseTime.Milliseconds())
}
