// Package background carries everything that waits: subagents that work while
// the chat goes on, here or on another server, and runs whose lease has lapsed.
// River dispatches that work. Its jobs are short, because a job has no
// heartbeat: a run's own lease is what survives a crash.
package background

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/riverqueue/river"

	"deepagent/internal/config"
	"deepagent/internal/runner"
	"deepagent/internal/store"
)

const (
	sweepEvery = time.Second
	jobTimeout = 45 * time.Second
	workers    = 16
	// Polls have workers of their own, which servers that hang can use up.
	pollQueue = "polls"
)

// Service runs background work. It is safe for concurrent use.
type Service struct {
	store  *store.Store
	runner *runner.Runner
	config func() *config.Config

	ctx      context.Context
	cancel   context.CancelFunc
	sweeping sync.WaitGroup

	mu    sync.Mutex
	queue store.Queue // nil until there is work, so that most servers never pay for it
	locks locks       // see hold
	// pollers has the newest job that polls each remote run.
	pollers map[taskJob]int64
}

// New returns a service, which must be closed.
func New(db *store.Store, runs *runner.Runner, settings func() *config.Config) *Service {
	s := &Service{store: db, runner: runs, config: settings, pollers: map[taskJob]int64{}}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	return s
}

// Sweep takes up what other processes left unfinished, from now until Close.
func (s *Service) Sweep() {
	s.sweeping.Go(func() {
		resumed := false
		for ticker := time.NewTicker(sweepEvery); s.ctx.Err() == nil; {
			resumed = resumed || s.attempt(s.resumeTasks)
			s.attempt(s.recoverRuns)
			s.attempt(s.beginOverdue)
			select {
			case <-ticker.C:
			case <-s.ctx.Done():
			}
		}
	})
}

func (s *Service) attempt(chore func() error) (done bool) {
	err := chore()
	if err != nil && s.ctx.Err() == nil {
		slog.Warn("cannot look for unfinished work", "error", err)
	}
	return err == nil
}

// Close stops the queue. Its jobs stay in the database.
func (s *Service) Close() {
	s.cancel()
	s.sweeping.Wait()
	s.mu.Lock()
	queue := s.queue
	s.mu.Unlock()
	if queue != nil {
		_ = queue.StopAndCancel(context.Background()) // fails only when its context ends
	}
}

// recoverJob takes up a thread whose lease has lapsed.
type recoverJob struct {
	Thread string `json:"thread"`
}

func (recoverJob) Kind() string { return "recover" }

// taskJob starts a task that runs here, or polls one run of a remote task.
type taskJob struct {
	Task string `json:"task"`
	Run  string `json:"run,omitempty"`
}

func (taskJob) Kind() string { return "task" }

func (s *Service) recoverRuns() error {
	keys, err := s.store.Lapsed(s.ctx)
	for _, key := range keys {
		// Not unique against a running job: that may be the one that died.
		if err := s.enqueue(recoverJob{key}, nil); err != nil {
			return err
		}
	}
	return err
}

func (s *Service) resumeTasks() error {
	tasks, err := s.store.OpenTasks(s.ctx)
	for _, task := range tasks {
		if err := s.dispatch(task); err != nil {
			return err
		}
	}
	return err
}

// beginOverdue starts the tasks whose job may have died with another process,
// which River would take over a minute to notice.
func (s *Service) beginOverdue() error {
	ids, err := s.store.OverdueTasks(s.ctx)
	for _, id := range ids {
		_, failed := s.begin(s.ctx, id)
		err = errors.Join(err, failed)
	}
	return err
}

// dispatch adds a job even if the task has one, which may have died with its process.
func (s *Service) dispatch(task store.Task) error {
	options := &river.InsertOpts{}
	if task.RemoteRun != "" {
		options.Queue = pollQueue
	}
	return s.enqueue(taskJob{task.ID, task.RemoteRun}, options)
}

func (s *Service) enqueue(job river.JobArgs, options *river.InsertOpts) error {
	queue, err := s.open()
	if err == nil {
		_, err = queue.Insert(s.ctx, job, options)
	}
	return err
}

func (s *Service) open() (store.Queue, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.queue != nil || s.ctx.Err() != nil {
		return s.queue, s.ctx.Err()
	}
	work := river.NewWorkers()
	river.AddWorker(work, river.WorkFunc(func(ctx context.Context, job *river.Job[recoverJob]) error {
		return s.runner.Recover(ctx, job.Args.Thread)
	}))
	river.AddWorker(work, river.WorkFunc(s.advance))
	queue, err := s.store.Queue(s.ctx, &river.Config{
		Workers: work, Queues: map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: workers}, pollQueue: {MaxWorkers: workers}},
		FetchCooldown: 5 * time.Millisecond, FetchPollInterval: 500 * time.Millisecond,
		JobTimeout: jobTimeout, RescueStuckJobsAfter: jobTimeout, CompletedJobRetentionPeriod: time.Hour,
		Logger: slog.New(errorsOnly{slog.Default().Handler()}),
	})
	if err == nil {
		err = queue.Start(context.WithoutCancel(s.ctx))
	}
	if err == nil {
		s.queue = queue
	}
	return queue, err
}

// errorsOnly keeps River's routine reports out of the user's terminal.
type errorsOnly struct{ slog.Handler }

func (errorsOnly) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelError }
