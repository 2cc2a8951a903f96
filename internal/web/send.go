package web

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"slices"
	"strings"

	"github.com/gofiber/fiber/v2"

	"deepagent/internal/attach"
	"deepagent/internal/llm"
	"deepagent/internal/roster"
	"deepagent/internal/runner"
	"deepagent/internal/store"
	"deepagent/internal/thread"
	"deepagent/templates"
)

// startChat sends a new chat's first message. The page chose the chat's id, so
// sending again after a lost answer makes no second chat.
func (r *request) startChat() error {
	id := r.param("id")
	if !thread.ValidID(id) {
		return store.ErrNotFound
	}
	delivery, err := r.message()
	if err != nil {
		return err
	}
	if _, said := delivery.Mail[0].Body.(*thread.Said); !said {
		return refuse("There is nothing to compact yet.")
	}
	delivery.Thread = runner.NewThread(r.user.Name, id, delivery.Mail)
	delivery.Thread.Repo = r.repoID()
	if delivery.Thread.Settings, err = r.settings(); err != nil {
		return err
	}
	if existing, err := r.Store.Thread(r.ctx, r.user.Name, id); err == nil && (existing.Parent != "" || existing.Repo != delivery.Thread.Repo) {
		return store.ErrNotFound
	}
	receipt, err := r.Runner.Deliver(r.ctx, delivery)
	if err != nil {
		return err
	}
	r.c.Set("HX-Push-Url", r.Root+templates.ChatPath(id))
	return r.render(r.title(receipt.Thread.Title), templates.ChatBegun(receipt.Thread))
}

func (r *request) send() error {
	delivery, err := r.message()
	if err != nil {
		return err
	}
	said, _ := delivery.Mail[0].Body.(*thread.Said)
	if mode := roster.ModeNamed(said); mode != "" && (r.chat.Running || r.chat.Waiting) { // as the picker does, without waiting for the run
		r.chat.Mode = mode
		return r.changed(r.Store.Configure(r.ctx, r.chat.Key, r.chat.Settings))
	}
	if said == nil || said.Aside {
		err = r.readyForCommand(said != nil)
	} else if roster.IsBuiltin(r.chat.Title) { // a chat that began with /mode has no name yet
		err = r.Store.Rename(r.ctx, r.chat.Key, thread.Title(said.Text))
	}
	if err != nil {
		return err
	}
	delivery.Thread = r.chat
	if _, err := r.Runner.Deliver(r.ctx, delivery); err != nil {
		return err
	}
	return r.done()
}

// readyForCommand refuses a built-in command that would cancel a request for
// approval: one that is open or, for an aside, one that the run may yet make.
func (r *request) readyForCommand(aside bool) error {
	if r.chat.Waiting {
		return refuse("Answer the open request first, then give the command.")
	}
	if !aside || !r.chat.Running {
		return nil
	}
	state, err := r.Runner.State(r.ctx, r.chat)
	if err == nil && state.Run != nil && !state.Run.Aside && (state.Due || state.Calls != nil) {
		return refuse("The agent is still working. Wait or press Stop, then give the command.")
	}
	return err
}

// typed returns the form's text as it was typed: a browser sends line ends as CRLF.
func (r *request) typed() string { return strings.ReplaceAll(r.c.FormValue("text"), "\r\n", "\n") }

// message reads the composer's form.
func (r *request) message() (delivery store.Delivery, err error) {
	said := &thread.Said{ID: cmp.Or(r.c.FormValue("id"), llm.NewID("msg")), Text: r.typed()}
	if len(said.ID) > thread.LongestID {
		return delivery, refuse("The message's id is too long.")
	}
	if err := r.addOpenFile(said); err != nil {
		return delivery, err
	}
	bundle := attach.Bundle{Said: said}
	if err := r.attach(&bundle); err != nil {
		return delivery, err
	}
	mail, err := r.interpret(said)
	return store.Delivery{Mail: []thread.Mail{mail}, Files: bundle.Files, Blobs: bundle.Blobs}, err
}

func (r *request) interpret(said *thread.Said) (thread.Mail, error) {
	if strings.TrimSpace(said.Text) == "" && said.Files == nil {
		return thread.Mail{}, refuse("Type a message first.")
	}
	mail, err := r.roster.Interpret(said)
	if errors.Is(err, roster.ErrMessageTooLong) {
		return mail, fiber.NewError(fiber.StatusRequestEntityTooLarge, err.Error())
	} else if err != nil {
		return mail, refuse(err.Error())
	}
	return mail, nil
}

func (r *request) attach(bundle *attach.Bundle) error {
	form, _ := r.c.MultipartForm() // a form without files need not be multipart
	if form == nil || len(form.File["files"]) == 0 {
		return nil
	}
	existing, err := r.Store.Scratch(r.chat.Key).List(r.ctx)
	if err != nil {
		return err
	}
	for _, entry := range existing {
		bundle.Taken = append(bundle.Taken, entry.Path)
	}
	for _, header := range form.File["files"] {
		data, err := readUpload(header)
		if err != nil {
			return err
		}
		if err := bundle.Add(r.ctx, header.Filename, data); err != nil {
			return refuse(err.Error())
		}
	}
	return nil
}

func readUpload(header *multipart.FileHeader) ([]byte, error) {
	file, err := header.Open()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(file)
}

// settings reads a chat's choices. One that equals the default is not stored,
// so that the chat follows the configuration when that changes.
func (r *request) settings() (chosen store.Settings, err error) {
	if model := r.c.FormValue("model"); model != r.roster.Config.Agent.Model.Name && r.site.Page.ModelPicker {
		if chosen.Model = model; model != "" && model != r.chat.Model && !slices.Contains(r.roster.Choices(r.ctx), model) {
			return chosen, refuse(model + " is not one of this server's models. Reload the page and pick another.")
		}
	}
	if level := r.c.FormValue("reasoning"); level != r.roster.ChatModel(chosen.Model, "").Reasoning && slices.Contains(templates.ReasoningLevels, level) {
		chosen.Reasoning = level
	}
	// The mode is always kept, so that a restart without --mode plan loosens no chat.
	if mode := thread.Mode(r.c.FormValue("mode")); slices.Contains(thread.Modes, mode) {
		chosen.Mode = mode
	}
	chosen.Auto = r.c.FormValue("auto") != ""
	return chosen, nil
}

func (r *request) saveSettings() error {
	chosen, err := r.settings()
	if err != nil {
		return err
	}
	if err = r.Store.Configure(r.ctx, r.chat.Key, chosen); err == nil && chosen.Auto && !r.chat.Auto {
		err = r.approveOpen(func(*thread.Asked) bool { return true })
	}
	return r.changed(err)
}

func (r *request) post(mail ...thread.Mail) error {
	if _, err := r.Runner.Post(r.ctx, r.chat, mail...); err != nil {
		return err
	}
	return r.done()
}

func (r *request) stop() error { return r.post(thread.Mail{Body: &thread.Stop{}}) }

// resume is keyed by the log's position, so that a double click starts one run.
func (r *request) resume() error {
	if r.chat.Running {
		return r.done()
	}
	return r.post(thread.Mail{Key: fmt.Sprint("resume:", r.chat.Seq), Body: &thread.Resume{}})
}

const suggestionsShown = 8

// suggest completes a slash command or an @ path in the composer.
func (r *request) suggest() error {
	word, list := r.c.Query("word"), []roster.Command{}
	if query, ok := strings.CutPrefix(word, "@"); ok {
		workspace, err := r.workspace()
		if err != nil {
			return err
		}
		for _, path := range workspace.Complete(query, suggestionsShown) {
			list = append(list, roster.Command{Name: "@" + path})
		}
		return r.c.JSON(list)
	}
	query := strings.ToLower(strings.TrimPrefix(word, "/"))
	for _, prefixed := range []bool{true, false} {
		for _, command := range r.roster.Commands() {
			if strings.Contains(command.Name, query) && strings.HasPrefix(command.Name, query) == prefixed {
				list = append(list, roster.Command{Name: "/" + command.Name, Description: command.Description})
			}
		}
	}
	return r.c.JSON(list)
}

func (r *request) models() error {
	return r.render(templates.ModelOptions(r.roster.Choices(r.ctx), r.c.Query("chosen")))
}
