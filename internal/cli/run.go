package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"deepagent/internal/app"
	"deepagent/internal/llm"
	"deepagent/internal/roster"
	"deepagent/internal/runner"
	"deepagent/internal/store"
	"deepagent/internal/thread"
	"deepagent/internal/tool/async"
)

type runCommand struct {
	Prompt []string
	Thread string
	Yes    bool
	JSON   bool
}

// turn is one message, followed to its end.
type turn struct {
	runCommand
	host  *Host
	app   *app.App
	ctx   context.Context // outlives an interrupt, which only stops the run
	chat  store.Thread
	steps stepPrinter

	run        string
	transcript *thread.Transcript // nil until the run has started
	answered   map[string]bool
}

func (c runCommand) Run(host *Host, places Places) error {
	text, err := c.message(host)
	if err != nil {
		return err
	}
	settings, err := host.load(host.options(places), places.Trust)
	if err != nil {
		return err
	}
	t := &turn{runCommand: c, host: host, ctx: context.WithoutCancel(host.Context), steps: newStepPrinter(host.Err), run: llm.NewID("run"), answered: map[string]bool{}}
	if t.app, err = app.Open(host.Context, settings, nil); err != nil {
		return err
	}
	defer t.app.Close()
	if err := t.send(text, places.Mode != ""); err != nil {
		return err
	}
	end, err := t.follow()
	if err != nil {
		return err
	}
	return t.conclude(end)
}

func (c runCommand) message(host *Host) (string, error) {
	text := strings.Join(c.Prompt, " ")
	if !host.Terminal {
		piped, err := host.piped(text != "")
		if err != nil {
			return "", err
		}
		if text != "" && len(piped) > 0 {
			text += "\n\n"
		}
		text += piped
	}
	if len(text) > roster.MostMessageBytes {
		return "", errors.New("the message is over the limit of 1 MB; put the text in the workspace and name the file instead")
	}
	if strings.TrimSpace(text) == "" {
		return "", errors.New(`say what to do, as in: deepagent run "Summarise README.md"`)
	}
	return text, nil
}

func (t *turn) send(text string, modeGiven bool) error {
	user, err := t.app.Auth.Administrator(t.ctx)
	if err != nil {
		return err
	}
	mail, err := t.app.Roster.Current().Interpret(&thread.Said{ID: llm.NewID("msg"), Text: text})
	if err != nil {
		return err
	}
	mail.Run = t.run
	id := cmp.Or(t.Thread, uuid.NewString())
	if t.chat, err = t.app.Store.Thread(t.ctx, user.Name, id); errors.Is(err, store.ErrNotFound) {
		if !thread.ValidID(id) {
			return errors.New("--thread " + thread.IDRule)
		}
		t.chat = runner.NewThread(user.Name, id, []thread.Mail{mail})
	} else if err != nil {
		return err
	} else if t.chat.Parent != "" {
		return errors.New("--thread names a subagent's thread, which only its parent can write to")
	}
	// --mode outranks what the thread chose before, and stays with it.
	if modeGiven {
		t.chat.Mode = thread.Mode(t.app.Roster.Current().Config.Agent.Mode)
		if err := t.app.Store.Configure(t.ctx, t.chat.Key, t.chat.Settings); err != nil {
			return err
		}
	}
	t.ctx = runner.WithKey(t.ctx, t.app.Config.OwnersKey())
	receipt, err := t.app.Runner.Post(t.ctx, t.chat, mail)
	t.chat = receipt.Thread
	return err
}

// follow prints the steps until the turn has ended, and with it the background
// tasks that it started, which would otherwise stop with this process.
func (t *turn) follow() (end *thread.RunFinished, err error) {
	follower := t.app.Runner.Follow(t.chat.Key, t.chat.Seq)
	defer follower.Close()
	interrupt, tick := t.host.Context.Done(), time.Tick(time.Second)
	for done := false; !done && err == nil; {
		select {
		case <-interrupt:
			if interrupt = nil; end != nil || t.transcript == nil {
				return &thread.RunFinished{Status: thread.Stopped}, t.stop()
			}
			err = t.stop()
		case <-tick:
			err = t.app.Runner.Recover(t.ctx, t.chat.Key) // in case the process that had it has died
		case <-follower.Bell:
			if end, err = t.read(follower); end != nil && err == nil {
				done, err = t.settled()
			}
		}
	}
	return end, err
}

func (t *turn) stop() error {
	_, err := t.app.Runner.Post(t.ctx, t.chat, thread.Mail{Body: &thread.Stop{}})
	return err
}

// read returns how the turn ended, or nil while it goes on.
func (t *turn) read(follower *runner.Follower) (*thread.RunFinished, error) {
	updates, err := follower.Read(t.ctx)
	if err != nil {
		return nil, err
	}
	for _, update := range updates[1:] {
		t.steps.print(update.Events, "  ")
	}
	events := updates[0].Events
	if t.transcript == nil {
		start := slices.IndexFunc(events, func(event thread.Event) bool {
			started, ok := event.Body.(*thread.RunStarted)
			return ok && started.Run == t.run
		})
		if start < 0 {
			return nil, nil
		}
		events, t.transcript = events[start:], thread.NewTranscript([]thread.Event{{Body: &thread.Said{}}}) // a command may bring no message
	}
	t.steps.print(events, "")
	for _, event := range events {
		t.transcript.Apply(event)
	}
	if err := t.answerAsks(); err != nil || t.transcript.Running || t.transcript.Current().End.Status == thread.Paused {
		return nil, err
	}
	return t.transcript.Current().End, nil
}

// settled reports whether every task that this turn began has reported back.
func (t *turn) settled() (bool, error) {
	tasks, err := t.app.Store.Tasks(t.ctx, t.chat.Key)
	return t.host.Context.Err() != nil || !slices.ContainsFunc(tasks, func(task store.Task) bool {
		var began, reported bool
		for _, item := range t.transcript.Current().Items {
			began = began || item.Finished != nil && !item.Finished.Failed && item.Call.Name == async.Start && strings.Contains(item.Finished.Text, task.ID)
			reported = reported || item.Report != nil && item.Report.ID == task.ID
		}
		return began && !reported
	}), err
}

func (t *turn) conclude(end *thread.RunFinished) error {
	result := struct {
		Thread string        `json:"thread"`
		Status thread.Status `json:"status"`
		Answer string        `json:"answer"`
		Error  string        `json:"error,omitempty"`
	}{Thread: t.chat.ID, Status: end.Status, Error: end.Error}
	if t.transcript != nil {
		result.Answer = answerOf(t.transcript.Current())
	}
	switch {
	case t.JSON:
		if err := json.NewEncoder(t.host.Out).Encode(result); err != nil {
			return err
		}
	case result.Answer != "":
		fmt.Fprintln(t.host.Out, printable(strings.TrimRight(result.Answer, "\n")))
	}
	if end.Status == thread.Done {
		return nil
	}
	return fmt.Errorf("%s The message is kept in thread %s.", printable(cmp.Or(end.Error, "Stopped.")), t.chat.ID)
}

// answerOf returns the model's answer with what came without it: a command's
// direct result, and the reports of background tasks.
func answerOf(turn *thread.Turn) string {
	answer := turn.Answer()
	for _, item := range turn.Items {
		if item.KeepOpen && item.Finished != nil {
			answer = strings.TrimSuffix(item.Finished.Text+"\n"+diffs(item.Finished.View), "\n")
		} else if item.Report != nil {
			answer += fmt.Sprintf("\n\n%s (%s):\n%s", item.Report.Agent, item.Report.Status, item.Text)
		}
	}
	return answer
}
