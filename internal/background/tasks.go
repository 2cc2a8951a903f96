package background

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"strings"
	"time"

	"github.com/riverqueue/river"

	"deepagent/internal/config"
	"deepagent/internal/store"
	"deepagent/internal/thread"
)

// Tasks is the background tasks of one chat.
type Tasks struct {
	*Service
	chat store.Thread
}

// Of returns a chat's tasks.
func (s *Service) Of(chat store.Thread) Tasks { return Tasks{s, chat} }

// Start begins a task and returns at once.
func (t Tasks) Start(ctx context.Context, subagent config.AsyncSubagent, description string) (_ thread.Task, err error) {
	id := "task_" + strings.ToLower(rand.Text()[:12]) // short enough for a small model to copy
	task := store.Task{Thread: t.chat.Key, ID: id, Agent: subagent.Name, Title: description, Status: thread.TaskPending}
	if subagent.URL == "" {
		_, err = t.store.EnsureThread(ctx, store.Thread{
			Key: id, ID: id, Owner: t.chat.Owner, Parent: t.chat.Key, Agent: subagent.GraphID, Title: subagent.Name, Settings: t.chat.Settings,
		})
	} else if task.RemoteThread, err = clientOf(subagent).CreateThread(ctx); err == nil {
		task.Status = thread.TaskRunning
		task.RemoteRun, err = clientOf(subagent).StartRun(ctx, task.RemoteThread, subagent.GraphID, description)
	}
	if err == nil {
		err = t.save(ctx, task)
	}
	if err == nil {
		err = t.dispatch(task)
	}
	return task.Task, err
}

// List returns the tasks, oldest first.
func (t Tasks) List(ctx context.Context) ([]thread.Task, error) {
	stored, err := t.store.Tasks(ctx, t.chat.Key)
	tasks := make([]thread.Task, len(stored))
	for i, task := range stored {
		tasks[i] = task.Task
	}
	return tasks, err
}

// Find returns one of the tasks.
func (t Tasks) Find(ctx context.Context, id string) (store.Task, error) {
	task, err := t.store.Task(ctx, id)
	if err == nil && task.Thread != t.chat.Key {
		return store.Task{}, store.ErrNotFound
	}
	return task, err
}

// hold returns one of the tasks, which nothing else here changes until unlock.
// Local tasks share their chat's lock, because they share its seats.
func (t Tasks) hold(ctx context.Context, id string) (task store.Task, unlock func(), err error) {
	if task, err = t.Find(ctx, id); err != nil {
		return task, nil, err
	}
	name := task.ID
	if task.RemoteThread == "" {
		name = task.Thread
	}
	unlock = t.locks.lock(name)
	if task, err = t.Find(ctx, id); err != nil {
		unlock()
	}
	return task, unlock, err
}

// Update gives a task new instructions, and starts it again if it had ended.
func (t Tasks) Update(ctx context.Context, id, message string) error {
	task, unlock, err := t.hold(ctx, id)
	if err != nil {
		return err
	}
	defer unlock()
	if task.RemoteThread != "" {
		return t.updateRemote(ctx, task, message)
	}
	return t.updateLocal(ctx, task, message)
}

// Cancel ends a task that is still open.
func (t Tasks) Cancel(ctx context.Context, id string) error {
	task, unlock, err := t.hold(ctx, id)
	if err != nil {
		return err
	}
	defer unlock()
	switch {
	case !task.Status.Open():
		return nil
	case task.RemoteThread != "":
		return t.cancelRemote(ctx, task)
	case task.Status == thread.TaskPending:
		return t.report(ctx, task, rand.Text(), thread.TaskCancelled, "")
	}
	// Its run reports its own end.
	_, err = t.runner.Post(ctx, store.Thread{Key: id}, thread.Mail{Body: &thread.Stop{}})
	return err
}

// Delete erases a chat, and first stops what it has going on other servers.
func (s *Service) Delete(ctx context.Context, chat store.Thread) error {
	if err := s.Of(chat).cancelAllRemote(ctx); err != nil {
		slog.Warn("cannot cancel a deleted chat's remote tasks", "thread", chat.Key, "error", err)
	}
	return s.runner.Delete(ctx, chat)
}

func (t Tasks) cancelAllRemote(ctx context.Context) error {
	tasks, err := t.store.Tasks(ctx, t.chat.Key)
	for _, task := range tasks {
		if task.RemoteThread != "" {
			err = errors.Join(err, t.Cancel(ctx, task.ID))
		}
	}
	return err
}

func (s *Service) save(ctx context.Context, task store.Task) error {
	err := s.store.PutTask(ctx, task)
	s.runner.TasksChanged(task.Thread)
	return err
}

// advance does a task's job once.
func (s *Service) advance(ctx context.Context, job *river.Job[taskJob]) error {
	if job.Args.Run != "" {
		return s.poll(ctx, job)
	}
	waits, err := s.begin(ctx, job.Args.Task)
	if waits {
		return river.JobSnooze(500 * time.Millisecond)
	}
	return err
}

// begin starts a local task that has yet to start, unless it must wait for a seat.
func (s *Service) begin(ctx context.Context, id string) (waits bool, err error) {
	task, err := s.store.Task(ctx, id)
	if err != nil {
		return false, unlessDeleted(err)
	}
	task, unlock, err := s.Of(store.Thread{Key: task.Thread}).hold(ctx, task.ID)
	if err != nil {
		return false, unlessDeleted(err)
	}
	defer unlock()
	if task.Status != thread.TaskPending {
		return false, nil
	}
	if full, err := s.full(ctx, task.Thread); err != nil || full {
		return full, err
	}
	return false, s.send(ctx, task)
}

func unlessDeleted(err error) error {
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	return err
}

// report posts how a run of a task ended to its chat. The run's id makes the
// mail's key, so however often this is called the chat hears it once.
func (s *Service) report(ctx context.Context, task store.Task, run string, status thread.TaskStatus, result string) error {
	task.Status, task.Result = status, s.config().MaskLong(result)
	note := &thread.Noted{Text: task.Result, Task: &thread.Report{ID: task.ID, Agent: task.Agent, Status: string(status)}}
	return s.tell(ctx, task, thread.Mail{Key: "report:" + task.ID + ":" + run, Body: note})
}

// tell delivers mail to a task's chat and stores the task, both or neither.
func (s *Service) tell(ctx context.Context, task store.Task, mail ...thread.Mail) error {
	receipt, err := s.runner.Deliver(ctx, store.Delivery{Thread: store.Thread{Key: task.Thread}, Mail: mail, Task: &task})
	if err == nil && receipt.Accepted == nil { // mail that had come before stores nothing
		return s.save(ctx, task)
	}
	s.runner.TasksChanged(task.Thread)
	return err
}
