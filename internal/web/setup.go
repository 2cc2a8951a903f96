package web

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/a-h/templ"

	"deepagent/internal/config"
	"deepagent/internal/edge"
	"deepagent/internal/llm"
	"deepagent/templates"
)

func (r *request) setup() templates.Setup {
	settings := r.roster.Config
	model := config.Model{Provider: settings.Agent.Model.Provider, BaseURL: settings.Agent.Model.BaseURL, Name: settings.Agent.Model.Name}
	return templates.Setup{Model: model, File: filepath.Base(settings.Path), Overrides: settings.ModelOverrides(), Back: local(r.c.Query("back"))}
}

// probe tells a new chat whether its model is there, before anything is typed,
// and an administrator where the chats are, if they seem to have gone.
func (r *request) probe() error {
	var news []templ.Component
	if _, fault := r.roster.Probe(r.ctx, r.roster.Config.Agent.Model); fault != nil {
		news = append(news, templates.Probe(&llm.Error{Cause: fault.Cause, Message: r.roster.Config.Mask(fault.Message)}, r.setup()))
	}
	if r.user.Admin {
		news = append(news, templates.EarlierChats(r.Earlier(r.ctx)))
	}
	return r.render(news...)
}

func (r *request) setupPage() error {
	return r.page(func(frame templates.Frame) templ.Component { return templates.SetupPage(frame, r.setup()) })
}

func (r *request) form(name string) string { return strings.TrimSpace(r.c.FormValue(name)) }

func (r *request) setupModels() error {
	candidate, err := r.roster.Config.Candidate(r.form("provider"), r.form("base_url"), r.form("key"))
	if err != nil {
		return r.render(templates.SetupFault(err.Error()))
	}
	names, fault := r.Roster.Models.Probe(r.ctx, candidate)
	if fault != nil && fault.Cause != llm.NoModel {
		return r.render(templates.SetupFault(r.roster.Config.Mask(fault.Message)))
	}
	return r.render(templates.SetupModels(names, candidate.API == config.Ollama))
}

func (r *request) saveSetup() error {
	name, back := cmp.Or(r.form("other"), r.form("name")), local(r.form("back"))
	if err := config.SaveModel(r.roster.Config, r.form("provider"), r.form("base_url"), name, r.form("key")); err != nil {
		return refuse("The choice could not be saved: " + err.Error())
	}
	r.Roster.Reload()
	if _, fault := r.Roster.Models.Probe(r.ctx, r.Roster.Current().Config.Agent.Model); fault != nil && fault.Cause == llm.NoModel {
		return r.render(templates.Partial("#setup-models", "innerHTML", templates.Pull(back)))
	}
	return r.goTo(back)
}

// pullStream reports a download. Leaving the page stops it, and Ollama goes on
// from there the next time.
type pullStream struct {
	ctx      context.Context
	cancel   context.CancelFunc
	out      bytes.Buffer
	progress atomic.Pointer[templ.Component]
	ended    chan templ.Component
}

func (r *request) pull() error {
	model, back, mask := r.roster.Config.Agent.Model, local(r.c.Query("back")), r.roster.Config.Mask
	if model.API != config.Ollama {
		return refuse("Only Ollama can download a model.")
	}
	s := &pullStream{ended: make(chan templ.Component, 1)}
	s.ctx, s.cancel = context.WithCancel(r.ctx)
	report := func(status string, done, total int64) {
		s.progress.Store(new(templates.PullProgress(status, done, total)))
	}
	report("Starting", 0, 0)
	go func() {
		if err := r.Roster.Models.Pull(s.ctx, model, report); err != nil {
			s.ended <- templates.SetupFault(mask(err.Error()))
		} else {
			s.ended <- templates.PullDone(model.Name, back)
		}
	}()
	return edge.Stream(r.c, &s.out, s)
}

func (s *pullStream) Fill() (err error) {
	var shown templ.Component
	select {
	case shown = <-s.ended:
		err = io.EOF
	case <-time.After(2 * frame):
		shown = *s.progress.Load()
	}
	var html bytes.Buffer
	if err := shown.Render(s.ctx, &html); err != nil {
		return io.EOF // the server is shutting down
	}
	templates.Event(&s.out, html.Bytes())
	return err
}

func (s *pullStream) Close() { s.cancel() }
