package web

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/a-h/templ"
	"github.com/gofiber/fiber/v2"

	"deepagent/internal/form"
	"deepagent/internal/roster"
	"deepagent/internal/store"
	"deepagent/internal/thread"
	"deepagent/internal/trust"
	"deepagent/templates"
)

const mostReasonBytes = 16 << 10

var errSettled = fiber.NewError(fiber.StatusConflict, "This request has already been answered.")

func (r *request) answer() error {
	state, err := r.Runner.State(r.ctx, r.chat)
	if err != nil {
		return err
	}
	ask := state.Ask(r.param("ask"))
	if ask == nil {
		return errSettled
	}
	answer, err := r.answerTo(ask)
	if err != nil {
		return err
	}
	// Before the answer, so that the very next call finds the rule.
	if r.form("decision") == "always" {
		if answer.Args != nil {
			return refuse("The rule is for the call as it was proposed. Use Approve to run it with your changes.")
		}
		for _, rule := range ask.Rules {
			if err := r.Store.Grant(r.ctx, r.user.Name, store.Grant{Repo: roster.GrantScope(r.chat), Pattern: rule}); err != nil {
				return err
			}
		}
	}
	receipt, err := r.Runner.Post(r.ctx, r.chat, answer.Mail())
	if err != nil {
		return err
	}
	if receipt.Accepted == nil {
		return errSettled
	}
	if r.form("decision") == "always" {
		err = r.approveOpen(func(other *thread.Asked) bool {
			return other.ID != ask.ID && other.Rules != nil && !slices.ContainsFunc(other.Rules, func(rule string) bool { return !slices.Contains(ask.Rules, rule) })
		})
	}
	if err != nil {
		return err
	}
	return r.done()
}

// approveOpen answers the open requests that would not be made now that the
// user allows more.
func (r *request) approveOpen(allowed func(*thread.Asked) bool) error {
	state, err := r.Runner.State(r.ctx, r.chat)
	if err != nil {
		return err
	}
	for _, ask := range state.Asks {
		if ask.Question != nil || ask.Guard != "" || ask.Again || !allowed(ask) {
			continue
		}
		if _, err := r.Runner.Post(r.ctx, r.chat, (&thread.Answered{ID: ask.ID, Approved: true}).Mail()); err != nil {
			return err
		}
	}
	return nil
}

func (r *request) answerTo(ask *thread.Asked) (answer *thread.Answered, err error) {
	decision := r.form("decision")
	answer = &thread.Answered{ID: ask.ID, Approved: decision == "approve" || decision == "always", Admin: r.user.Admin}
	switch words := thread.Clip(cmp.Or(r.form("option"), r.form("reason")), mostReasonBytes); {
	case ask.Question != nil && ask.Question.Schema != nil && words == "":
		if answer.Approved {
			answer.Reason, err = r.filledIn(form.Parse(ask.Question.Schema))
		}
	case ask.Question != nil && words == "":
		err = refuse("Type an answer, or pick one.")
	case ask.Question != nil || !answer.Approved:
		answer.Reason, answer.Approved = words, ask.Question != nil
	case ask.Guard != "" && !r.user.Admin:
		err = fiber.NewError(fiber.StatusForbidden, "Only an administrator can approve this.")
	default:
		answer.Args, err = r.editedArguments(ask.Args)
	}
	return answer, err
}

// filledIn returns a form's values as a JSON object. Checking them here keeps
// what was typed on the screen.
func (r *request) filledIn(fields form.Form) (string, error) {
	content, err := fields.Fill(func(i int) []string {
		if fields[i].Many() && fields[i].Choices == nil {
			return fields[i].Split(r.form(templates.FormField(i)))
		}
		typed := []string{}
		for _, value := range r.c.Request().PostArgs().PeekMulti(templates.FormField(i)) {
			typed = append(typed, string(value))
		}
		return typed
	})
	switch {
	case err != nil:
		return "", refuse(err.Error())
	case len(content) > mostReasonBytes:
		return "", refuse(fmt.Sprintf("The answers are over the limit of %d KB.", mostReasonBytes>>10))
	}
	return string(content), nil
}

// lineEnds undoes what a form does to them.
var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// editedArguments returns the form's arguments, or nil if they are as they were asked.
func (r *request) editedArguments(asked json.RawMessage) (json.RawMessage, error) {
	var args map[string]json.RawMessage
	if err := json.Unmarshal(asked, &args); err != nil {
		return nil, err
	}
	edited := false
	for name, shown := range templates.Fields(asked) {
		typed := lineEnds.Replace(r.c.FormValue("arg:" + name))
		if !r.c.Request().PostArgs().Has("arg:"+name) || typed == lineEnds.Replace(shown) {
			continue
		}
		if edited = true; args[name][0] == '"' {
			args[name], _ = json.Marshal(typed) // any string encodes
		} else if args[name] = json.RawMessage(typed); !json.Valid(args[name]) {
			return nil, refuse(name + " must be JSON, such as " + thread.Clip(shown, 80))
		}
	}
	if !edited {
		return nil, nil
	}
	return thread.Encode(args)
}

func (r *request) permissionsPage() (err error) {
	page := templates.Permissions{Rules: r.roster.Config.Permissions, ProjectRules: r.roster.Project().Permissions}
	if page.Grants, err = r.Store.Grants(r.ctx, r.user.Name); err != nil {
		return err
	}
	if r.user.Admin {
		repos, err := r.Repos.List(r.ctx)
		if err != nil {
			return err
		}
		var dirs []string
		for _, repo := range repos {
			dirs = append(dirs, repo.Dir)
		}
		page.Held = r.Roster.Keeper.Held(dirs...)
	}
	return r.page(func(frame templates.Frame) templ.Component { return templates.PermissionsPage(frame, page) })
}

func (r *request) revoke() error {
	if err := r.Store.Revoke(r.ctx, r.user.Name, store.Grant{Repo: r.c.Query("repo"), Pattern: r.c.Query("pattern")}); err != nil {
		return err
	}
	return r.goTo("/permissions")
}

func (r *request) decideHold() error {
	decide := r.Roster.Keeper.Discard
	if r.form("decision") == "accept" {
		decide = r.Roster.Keeper.Accept
	}
	if err := decide(r.param("hold")); errors.Is(err, trust.ErrStale) {
		return fiber.NewError(fiber.StatusConflict, err.Error())
	} else if err != nil {
		return refuse(err.Error())
	}
	r.Roster.Reload()
	r.Runner.SettingsChanged()
	return r.goTo("/permissions")
}

// frame returns what the banner says: of the server, and of the chat's repository.
func (r *request) frame(history templates.History) templates.Frame {
	frame := templates.Frame{History: history, Rejected: r.roster.Rejected}
	if !r.user.Admin {
		return frame
	}
	var dirs []string
	if id := r.repoID(); id != "" {
		if repo, err := r.Repos.Get(r.ctx, id); err == nil { // the workbench says so if it is gone
			dirs = append(dirs, repo.Dir)
		}
	}
	frame.Held = r.Roster.Keeper.Held(dirs...)
	return frame
}
