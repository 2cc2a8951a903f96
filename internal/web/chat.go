package web

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/a-h/templ"
	"github.com/gofiber/fiber/v2"
	"github.com/google/uuid"

	"deepagent/internal/store"
	"deepagent/internal/thread"
	"deepagent/internal/vfs"
	"deepagent/templates"
)

// turnsShown is how many turns a page loads at a time.
const turnsShown = 15

// conversation loads the last turns that lead to a position.
func (w *Web) conversation(ctx context.Context, chat store.Thread, head int64, turns int) (c templates.Conversation, err error) {
	c.View = templates.View{ID: chat.ID, ReadOnly: chat.Parent != "", Active: head == chat.Seq}
	if c.Tree, err = w.Store.Tree(ctx, chat); err != nil {
		return c, err
	}
	tail, err := w.Store.Tail(ctx, chat.Key, c.Tree.Path(head), turns)
	c.Transcript = thread.NewTranscript(tail)
	c.Running = c.Running && c.Active
	if len(c.Turns) > 0 && c.Turns[0].From > 0 {
		c.Older = c.Turns[0].Seq - 1 // not From: the turn's run may first have closed earlier calls
	}
	return c, err
}

func (r *request) newChatPage() error {
	id, settings := uuid.NewString(), r.roster.Config
	chat := templates.Chat{
		ID: id, Transcript: thread.NewTranscript(nil),
		Welcome: templates.Welcome{
			Provider: cmp.Or(providerNames[settings.Agent.Model.Provider], settings.Agent.Model.Provider), Store: r.storeLine(), Workspace: filepath.Base(settings.Workspace),
			Skills: len(r.roster.Skills[""].Skills), MCPServers: len(settings.MCP), Subagents: len(settings.Subagents) + len(settings.AsyncSubagents), Starters: settings.Starters,
		},
	}
	if r.user.Admin {
		chat.Welcome.Warnings = len(settings.Problems) + len(r.roster.Skills[""].Skipped)
	}
	if r.Demo {
		chat.Welcome.Provider = ""
	}
	return r.renderChat(chat)
}

var providerNames = map[string]string{
	"ollama": "Ollama", "openai_compatible": "OpenAI-compatible", "anthropic": "Anthropic", "openai": "OpenAI",
	"openrouter": "OpenRouter", "dashscope": "DashScope", "nebius": "Nebius",
}

func (r *request) storeLine() string {
	if r.Store.Name == "memory" {
		return "In memory: lost on restart"
	}
	return r.Store.Name
}

func (r *request) chatPage() (err error) {
	chat := templates.Chat{Thread: r.chat}
	if chat.Conversation, err = r.conversation(r.ctx, r.chat, r.chat.Seq, turnsShown); err != nil {
		return err
	}
	if chat.Panel, err = r.panel(chat.Conversation); err != nil {
		return err
	}
	if r.chat.Parent != "" {
		parent, err := r.Store.ThreadByKey(r.ctx, r.chat.Parent)
		if err != nil {
			return err
		}
		chat.Parent = parent.ID
	}
	return r.renderChat(chat)
}

func (r *request) renderChat(chat templates.Chat) error {
	if err := r.addWorkbench(&chat); err != nil {
		return err
	}
	chat.Settings = r.choices()
	return r.page(func(frame templates.Frame) templ.Component { return templates.ChatPage(frame, chat) })
}

// choices returns what the chat's next run will use, as its pickers name it.
func (r *request) choices() store.Settings {
	return store.Settings{
		Model: cmp.Or(r.chat.Model, r.roster.Config.Agent.Model.Name), Reasoning: r.roster.ChatModel(r.chat.Model, r.chat.Reasoning).Reasoning,
		Mode: r.roster.Mode(r.chat.Settings), Auto: r.chat.Auto,
	}
}

func (r *request) panel(c templates.Conversation) (panel templates.Panel, err error) {
	if panel.Todos, err = r.Store.Todos(r.ctx, r.chat.Key, c.Tree.Path(c.Head)); err != nil {
		return panel, err
	}
	if panel.Tasks, err = r.Store.Tasks(r.ctx, r.chat.Key); err != nil {
		return panel, err
	}
	if panel.Asks, err = r.taskAsks(panel.Tasks); err != nil {
		return panel, err
	}
	panel.Files, err = r.Store.Scratch(r.chat.Key).List(r.ctx)
	panel.Files = append(panel.Files, r.changedOnDisk(c.Turns)...)
	return panel, err
}

// changedOnDisk returns the workspace files that these turns changed and that are still there.
func (r *request) changedOnDisk(turns []*thread.Turn) (files []vfs.Entry) {
	var paths []string
	for _, turn := range turns {
		paths = append(paths, turn.Changed()...)
	}
	paths = slices.DeleteFunc(paths, func(path string) bool { return !strings.HasPrefix(path, vfs.WorkspaceDir+"/") })
	slices.Sort(paths)
	workspace, err := r.workspace()
	if err != nil {
		return nil // its repository has been forgotten
	}
	for _, path := range slices.Compact(paths) {
		if node, err := (&vfs.FS{Workspace: workspace}).Resolve(path); err == nil {
			if info, err := node.Stat(r.ctx); err == nil {
				files = append(files, vfs.Entry{Path: path, Size: info.Size})
			}
		}
	}
	return files
}

// taskAsks reads the whole log, and so only while a task is waiting.
func (r *request) taskAsks(tasks []store.Task) ([]*thread.Asked, error) {
	if !slices.ContainsFunc(tasks, func(task store.Task) bool { return task.Status == thread.TaskWaiting }) {
		return nil, nil
	}
	state, err := r.Runner.State(r.ctx, r.chat)
	return slices.DeleteFunc(state.Asks, func(ask *thread.Asked) bool { return ask.Task == "" }), err
}

func (r *request) older() error {
	head, err := r.position(r.param("seq"))
	if err != nil {
		return err
	}
	c, err := r.conversation(r.ctx, r.chat, head, turnsShown)
	if err != nil {
		return err
	}
	return r.render(templates.Turns(c))
}

// step draws the content of a step that someone has opened.
func (r *request) step() error {
	item, err := r.storedItem()
	if err != nil {
		return err
	}
	var child *thread.Transcript
	if t, err := r.Store.Thread(r.ctx, r.user.Name, item.ID); err == nil && t.Parent == r.chat.Key {
		path, err := r.Store.Path(r.ctx, t, t.Seq)
		if err != nil {
			return err
		}
		item.Child, child = true, thread.NewTranscript(path)
	} else if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	return r.render(templates.StepBody(templates.View{ID: r.chat.ID, Nested: true}, item, child))
}

// storedItem rebuilds one item from the events that began and ended it.
func (r *request) storedItem() (*thread.Item, error) {
	events := []thread.Event{{Body: &thread.Said{}}}
	for _, text := range []string{r.param("seq"), r.c.Query("end")} {
		if seq, err := r.position(text); err == nil {
			event, err := r.Store.Event(r.ctx, r.chat.Key, seq)
			if err != nil {
				return nil, err
			}
			events = append(events, event)
		}
	}
	for _, item := range thread.NewTranscript(events).Current().Items {
		if item.ID == r.c.Query("item") {
			return item, nil
		}
	}
	return nil, store.ErrNotFound
}

func (r *request) openThread() error {
	chat, err := r.Store.Thread(r.ctx, r.user.Name, strings.TrimSpace(r.c.Query("id")))
	if errors.Is(err, store.ErrNotFound) {
		return fiber.NewError(fiber.StatusNotFound, "None of your chats has that ID.")
	} else if err != nil {
		return err
	}
	return r.goTo(templates.ChatPath(chat.ID))
}

func (r *request) taskPage() error {
	tasks := r.Background.Of(r.chat)
	task, err := tasks.Find(r.ctx, r.param("task"))
	if err != nil {
		return err
	}
	if task.RemoteThread == "" {
		return r.goTo(templates.ChatPath(task.ID))
	}
	failure := ""
	messages, err := tasks.Messages(r.ctx, task)
	if err != nil {
		failure = r.roster.Config.Mask("The transcript cannot be fetched: " + err.Error())
	}
	return r.page(func(frame templates.Frame) templ.Component {
		return templates.RemoteTaskPage(frame, r.chat.ID, task, messages, failure)
	})
}

func (r *request) cancelTask() error {
	if err := r.Background.Of(r.chat).Cancel(r.ctx, r.param("task")); err != nil {
		return err
	}
	return r.done()
}
