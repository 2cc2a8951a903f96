package background

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/riverqueue/river"

	"deepagent/internal/agentproto"
	"deepagent/internal/config"
	"deepagent/internal/store"
	"deepagent/internal/thread"
)

// giveUpAfter is how long after its start a remote run may still be waited for
// on a server that does not answer.
const giveUpAfter = 24 * time.Hour

func clientOf(subagent config.AsyncSubagent) agentproto.Client {
	return agentproto.Client{URL: subagent.URL, Headers: subagent.Headers}
}

// remote looks a task's server up in the present settings, so that its headers
// are never stored.
func (s *Service) remote(task store.Task) (config.AsyncSubagent, error) {
	subagents := s.config().AsyncSubagents
	i := slices.IndexFunc(subagents, func(a config.AsyncSubagent) bool { return a.Name == task.Agent && a.URL != "" })
	if i < 0 {
		return config.AsyncSubagent{}, fmt.Errorf("%s is no longer a remote subagent in deepagent.toml", task.Agent)
	}
	return subagents[i], nil
}

// poll asks once how a remote run is doing. A server that is down is asked
// again, since it may only be restarting.
func (s *Service) poll(ctx context.Context, job *river.Job[taskJob]) (err error) {
	if s.superseded(job) {
		return nil
	}
	defer func() {
		if err == nil { // no snooze, so this was the last poll
			s.mu.Lock()
			defer s.mu.Unlock()
			delete(s.pollers, job.Args)
		}
	}()
	task, err := s.store.Task(ctx, job.Args.Task)
	if err != nil || task.RemoteRun != job.Args.Run || !task.Status.Open() {
		return unlessDeleted(err)
	}
	subagent, err := s.remote(task)
	if err != nil {
		return s.settle(ctx, task, thread.TaskError, err.Error())
	}
	status, result, err := clientOf(subagent).Outcome(ctx, task.RemoteThread, task.RemoteRun)
	if ctx.Err() != nil {
		return river.JobSnooze(0) // shutting down, which is not the server's fault
	}
	if errors.Is(err, agentproto.ErrGone) || err != nil && time.Since(job.CreatedAt) > giveUpAfter {
		status, result, err = thread.TaskError, "The task was lost: "+err.Error(), nil
	}
	if err != nil {
		status, result = thread.TaskRunning, s.config().Mask("Still trying: "+err.Error())
	}
	return s.settle(ctx, task, status, result)
}

// superseded keeps restarts, which each add a job, from multiplying the polls.
func (s *Service) superseded(job *river.Job[taskJob]) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pollers[job.Args] = max(s.pollers[job.Args], job.ID)
	return s.pollers[job.Args] > job.ID
}

// settle acts on a poll, unless the task was updated or cancelled meanwhile:
// either makes the polled run end as interrupted, which is no news.
func (s *Service) settle(ctx context.Context, polled store.Task, status thread.TaskStatus, result string) error {
	defer s.locks.lock(polled.ID)()
	task, err := s.store.Task(ctx, polled.ID)
	switch {
	case err != nil || task.RemoteRun != polled.RemoteRun || !task.Status.Open():
		return unlessDeleted(err)
	case !status.Open():
		return s.report(ctx, task, task.RemoteRun, status, result)
	case task.Result != result:
		task.Result = result
		if err := s.save(ctx, task); err != nil {
			return err
		}
	}
	return river.JobSnooze(s.config().AsyncPoll)
}

func (s *Service) updateRemote(ctx context.Context, task store.Task, message string) error {
	subagent, err := s.remote(task)
	if err != nil {
		return err
	}
	if task.RemoteRun, err = clientOf(subagent).StartRun(ctx, task.RemoteThread, subagent.GraphID, message); err != nil {
		return err
	}
	task.Status, task.Result = thread.TaskRunning, ""
	if err := s.save(ctx, task); err != nil {
		return err
	}
	return s.dispatch(task)
}

// cancelRemote ends the task here even if its server cannot be told.
func (s *Service) cancelRemote(ctx context.Context, task store.Task) error {
	subagent, err := s.remote(task)
	if err == nil {
		err = clientOf(subagent).Cancel(ctx, task.RemoteThread, task.RemoteRun)
	}
	result := ""
	if err != nil {
		slog.Warn("cannot cancel a remote task", "task", task.ID, "error", s.config().Mask(err.Error()))
		result = "Its server could not be told, so it may still be running there: " + s.config().Mask(err.Error())
	}
	return s.report(ctx, task, task.RemoteRun, thread.TaskCancelled, result)
}

// Messages fetches a remote task's conversation.
func (t Tasks) Messages(ctx context.Context, task store.Task) ([]agentproto.Message, error) {
	subagent, err := t.remote(task)
	if err != nil {
		return nil, err
	}
	remote, err := clientOf(subagent).Thread(ctx, task.RemoteThread)
	return remote.Values.Messages, err
}
