package web

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/a-h/templ"

	"deepagent/internal/store"
	"deepagent/internal/thread"
	"deepagent/templates"
)

const (
	chatsShown = 40
	mostChats  = 1000 // that a refresh draws again
)

// page renders a page inside the frame that they all share.
func (r *request) page(page func(templates.Frame) templ.Component) error {
	history, err := r.history(templates.History{Current: r.chat.ID}, chatsShown)
	if err != nil {
		return err
	}
	return r.render(page(r.frame(history)))
}

// history fills in the chats of a page of the history.
func (r *request) history(h templates.History, limit int) (_ templates.History, err error) {
	h.Now = time.Now()
	if minutes, err := strconv.Atoi(r.c.Cookies("zone")); err == nil {
		h.Now = h.Now.In(time.FixedZone("", minutes*60))
	}
	if h.Query != "" {
		h.Chats, err = r.Store.Search(r.ctx, r.user.Name, h.Query, chatsShown)
		return h, err
	}
	if h.After.ActiveAt == 0 {
		if h.Pinned, err = r.chats(true, h.After, mostChats); err != nil {
			return h, err
		}
	}
	h.Chats, err = r.chats(false, h.After, limit+1)
	if h.More = len(h.Chats) > limit; h.More {
		h.Chats = h.Chats[:limit]
	}
	return h, err
}

func (r *request) chats(pinned bool, after store.Cursor, limit int) ([]store.Found, error) {
	threads, err := r.Store.History(r.ctx, r.user.Name, pinned, after, limit)
	found := make([]store.Found, len(threads))
	for i, t := range threads {
		found[i].Thread = t
	}
	return found, err
}

func (r *request) olderHistory() error {
	at, _ := strconv.ParseInt(r.c.Query("at"), 10, 64) // anything else is the top
	history, err := r.history(templates.History{Current: r.c.Query("chat"), After: store.Cursor{ActiveAt: at, Key: r.c.Query("key")}}, chatsShown)
	if err != nil {
		return err
	}
	return r.render(templates.HistoryPage(history))
}

// around redraws what surrounds a conversation: the history, which may be a
// search, the banner, and the open chat's title and panel.
func (r *request) around() error {
	h := templates.History{Current: r.c.Query("chat"), Query: strings.TrimSpace(r.c.Query("q"))}
	h, err := r.history(h, min(max(r.c.QueryInt("shown"), chatsShown), mostChats))
	if err != nil {
		return err
	}
	r.chat, err = r.Store.Thread(r.ctx, r.user.Name, h.Current)
	parts := []templ.Component{
		templates.Partial("#choices", "outerHTML", templates.Choices(r.choices())),
		templates.Partial("#banner", "innerMorph", templates.Banner(r.frame(h))),
	}
	if h.Version() != r.c.Query("version") {
		parts = append(parts, templates.Partial("#history", "innerMorph", templates.HistoryList(h)))
	}
	if errors.Is(err, store.ErrNotFound) {
		return r.render(parts...)
	} else if err != nil {
		return err
	}
	c, err := r.conversation(r.ctx, r.chat, r.chat.Seq, turnsShown)
	if err != nil {
		return err
	}
	panel, err := r.panel(c)
	if err != nil {
		return err
	}
	return r.render(append(parts, r.title(r.chat.Title),
		templates.Partial("#topbar", "innerMorph", templates.Topbar(r.chat, panel)),
		templates.Partial("#asks", "innerMorph", templates.TaskAsks(c.View, panel.Asks)),
		templates.Partial("#panel", "innerMorph", templates.PanelView(c.View, panel)))...)
}

// title renames the tab, which htmx does only for an answer that may be swapped in.
func (r *request) title(text string) templ.Component {
	r.c.Set("HX-Reswap", "beforeend")
	return templates.Title(text)
}

func (r *request) rename() error {
	return r.changed(r.Store.Rename(r.ctx, r.chat.Key, thread.Title(r.c.FormValue("title"))))
}

func (r *request) pin() error {
	return r.changed(r.Store.Pin(r.ctx, r.chat.Key, r.c.FormValue("pinned") == "true"))
}

// changed ends a request that changed the chat's row.
func (r *request) changed(err error) error {
	if err != nil {
		return err
	}
	r.Runner.Changed(r.chat)
	return r.done()
}

func (r *request) deleteChat() error {
	if err := r.Background.Delete(r.ctx, r.chat); err != nil {
		return err
	}
	return r.done()
}
