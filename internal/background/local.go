package background

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"

	"deepagent/internal/agent"
	"deepagent/internal/store"
	"deepagent/internal/thread"
)

// seated reports whether a task that runs here takes one of its chat's seats.
// It keeps the seat while it waits, since an approval lets it go on at once.
func seated(task store.Task) bool {
	return task.RemoteThread == "" && (task.Status == thread.TaskRunning || task.Status == thread.TaskWaiting)
}

func (s *Service) full(ctx context.Context, chat string) (bool, error) {
	tasks, err := s.store.Tasks(ctx, chat)
	taken := 0
	for _, task := range tasks {
		if seated(task) {
			taken++
		}
	}
	return taken >= agent.MostSubagents, err
}

func (s *Service) updateLocal(ctx context.Context, task store.Task, message string) error {
	if full, err := s.full(ctx, task.Thread); err != nil {
		return err
	} else if full && !seated(task) {
		return fmt.Errorf("This task is not running, and %d others are, which is the limit. Send this again when one has ended.", agent.MostSubagents)
	}
	if task.Status == thread.TaskWaiting {
		if err := s.withdraw(ctx, task); err != nil {
			return err
		}
	}
	return s.send(ctx, task, (&thread.Said{ID: rand.Text(), Text: message}).Mail())
}

// withdraw takes a task's requests for approval off its chat.
func (s *Service) withdraw(ctx context.Context, task store.Task) error {
	t, err := s.store.ThreadByKey(ctx, task.ID)
	if err != nil {
		return err
	}
	state, err := s.runner.State(ctx, t)
	if err != nil {
		return err
	}
	var mail []thread.Mail
	for _, ask := range state.Asks {
		mail = append(mail, (&thread.Answered{ID: ask.ID, Withdrawn: true}).Mail())
	}
	_, err = s.runner.Post(ctx, store.Thread{Key: task.Thread}, mail...)
	return err
}

// send delivers mail to a task's thread, behind its description if it has not
// had that yet.
func (s *Service) send(ctx context.Context, task store.Task, more ...thread.Mail) error {
	task.Status, task.Result = thread.TaskRunning, ""
	mail := append([]thread.Mail{(&thread.Said{ID: task.ID, Text: task.Title}).Mail()}, more...)
	_, err := s.runner.Deliver(ctx, store.Delivery{Thread: store.Thread{Key: task.ID}, Mail: mail, Task: &task})
	s.runner.TasksChanged(task.Thread)
	return err
}

// Progress keeps a task's chat told about its thread's runs: see runner.Host.
func (s *Service) Progress(ctx context.Context, lease store.Lease, state *thread.State, end *thread.RunFinished) error {
	task, err := s.store.Task(ctx, lease.Thread)
	if err != nil {
		return err
	}
	if task.Under = lease.Token; end == nil {
		task.Status, task.Result = thread.TaskRunning, ""
		return s.save(ctx, task)
	}
	switch end.Status {
	case thread.Paused:
		return s.relay(ctx, task, state.Asks)
	case thread.Done:
		return s.report(ctx, task, state.Run.Run, thread.TaskSuccess, state.Answer)
	case thread.Stopped:
		return s.report(ctx, task, state.Run.Run, thread.TaskCancelled, "")
	}
	return s.report(ctx, task, state.Run.Run, thread.TaskError, strings.TrimSpace(end.Error+"\n\n"+state.Answer))
}

// relay shows a task's requests for approval in its chat.
func (s *Service) relay(ctx context.Context, task store.Task, asks []*thread.Asked) error {
	var mail []thread.Mail
	for _, ask := range asks {
		up := *ask
		up.Via, up.Task, up.Agent = "", task.ID, task.Agent
		mail = append(mail, thread.Mail{Key: "ask:" + ask.ID, Body: &up})
	}
	task.Status = thread.TaskWaiting
	return s.tell(ctx, task, mail...)
}
