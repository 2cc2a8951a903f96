package api

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"github.com/gofiber/fiber/v2"
	"github.com/google/uuid"

	"deepagent/internal/agentproto"
	"deepagent/internal/protocol"
	"deepagent/internal/store"
	"deepagent/internal/thread"
)

var threadRoutes = []Route{
	{"POST", "/threads", (*request).createThread},
	{"POST", "/threads/search", (*request).searchThreads},
	{"POST", "/threads/count", (*request).countThreads},
	{"GET", "/threads/:thread", inThread((*request).showThread)},
	{"PATCH", "/threads/:thread", inThread((*request).editThread)},
	{"DELETE", "/threads/:thread", inThread((*request).deleteThread)},
	{"GET", "/threads/:thread/state", inThread((*request).showState)},
	{"GET", "/threads/:thread/state/:checkpoint", inThread((*request).showState)},
	{"POST", "/threads/:thread/state/checkpoint", inThread((*request).showState)},
	{"POST", "/threads/:thread/state", inThread((*request).updateState)},
	{"GET", "/threads/:thread/history", inThread((*request).history)},
	{"POST", "/threads/:thread/history", inThread((*request).history)},
}

var errNoThread = fiber.NewError(fiber.StatusNotFound, "You have no thread with this id.")

func inThread(handle func(*request, store.Listing) error) func(*request) error {
	return func(r *request) error {
		t, err := r.Store.Listing(r.ctx, r.user.Name, r.param("thread"))
		if errors.Is(err, store.ErrNotFound) {
			return errNoThread
		} else if err != nil {
			return err
		}
		return handle(r, t)
	}
}

func (r *request) createThread() error {
	var body struct {
		ID       string        `json:"thread_id"`
		Metadata thread.Values `json:"metadata"`
		IfExists string        `json:"if_exists"`
	}
	err := r.parse(&body)
	id := cmp.Or(body.ID, uuid.NewString())
	err = cmp.Or(err, protocol.CheckThreadID("thread_id", id), r.refuse("supersteps", "ttl"), agentproto.OneOf("if_exists", body.IfExists, "raise", "do_nothing"),
		protocol.CheckSize("metadata", body.Metadata.Size(), agentproto.MostMetadataBytes))
	if err == nil {
		err = r.Store.CreateThread(r.ctx, r.user.Name, id, string(body.Metadata.JSON()))
	}
	if errors.Is(err, store.ErrExists) && body.IfExists != "do_nothing" {
		return fiber.NewError(fiber.StatusConflict, "thread_id names a thread that exists already.")
	} else if err != nil && !errors.Is(err, store.ErrExists) {
		return err
	}
	return r.showAfresh(id)
}

func (r *request) showAfresh(id string) error {
	t, err := r.Store.Listing(r.ctx, r.user.Name, id)
	if err != nil {
		return err
	}
	return r.showThread(t)
}

func (r *request) conversation(t store.Listing) (*agentproto.Conversation, error) {
	path, err := r.Store.Path(r.ctx, t.Thread, t.Seq)
	return agentproto.Fold(path), err
}

func (r *request) showThread(t store.Listing) error {
	conversation, err := r.conversation(t)
	if err != nil {
		return err
	}
	return r.c.JSON(agentproto.ThreadOf(t, conversation))
}

func (r *request) editThread(t store.Listing) error {
	var body struct {
		Metadata thread.Values `json:"metadata"`
	}
	if err := cmp.Or(r.parse(&body), r.refuse("ttl")); err != nil {
		return err
	}
	err := r.Store.EditMetadata(r.ctx, t.Key, func(stored string) (string, error) {
		metadata := thread.Values{}
		err := json.Unmarshal([]byte(stored), &metadata)
		maps.Copy(metadata, body.Metadata)
		return string(metadata.JSON()), cmp.Or(err, protocol.CheckSize("metadata", metadata.Size(), agentproto.MostMetadataBytes))
	})
	if err != nil {
		return err
	}
	return r.showAfresh(t.ID)
}

func (r *request) deleteThread(t store.Listing) error {
	if err := r.Background.Delete(r.ctx, t.Thread); err != nil {
		return err
	}
	return r.done()
}

type threadQuery struct {
	IDs      []string        `json:"ids"`
	Status   string          `json:"status"`
	Metadata json.RawMessage `json:"metadata"`
	Values   json.RawMessage `json:"values"`
	SortBy   string          `json:"sort_by"`
	Order    string          `json:"sort_order"`
	Select   []string        `json:"select"`
	agentproto.Page
}

func (q *threadQuery) check() error {
	return cmp.Or(
		agentproto.OneOf("status", q.Status, "idle", "busy", "interrupted", "error"),
		agentproto.OneOf("sort_by", q.SortBy, "created_at", "updated_at", "state_updated_at", "status", "thread_id"), agentproto.OneOf("sort_order", q.Order, "asc", "desc"),
		agentproto.CheckFilter("metadata", q.Metadata), agentproto.CheckFilter("values", q.Values),
	)
}

func (r *request) findThreads() (query threadQuery, found []store.Listing, err error) {
	if err := cmp.Or(r.parsePage(&query, &query.Page), query.check()); err != nil {
		return query, nil, err
	}
	all, err := r.Store.Listings(r.ctx, r.user.Name)
	for _, t := range all {
		if query.Status != "" && query.Status != agentproto.ThreadStatus(t.Thread) || len(query.IDs) > 0 && !slices.Contains(query.IDs, t.ID) ||
			len(query.Metadata) > len("null") && !agentproto.Contains(agentproto.ThreadMetadata(t), query.Metadata) {
			continue
		}
		if len(query.Values) > len("null") {
			if conversation, err := r.conversation(t); err != nil {
				return query, nil, err
			} else if !conversation.Holds(query.Values) {
				continue
			}
		}
		found = append(found, t)
	}
	return query, found, err
}

func (q threadQuery) compare(a, b store.Listing) int {
	if q.Order != "asc" {
		a, b = b, a
	}
	by := cmp.Compare(a.CreatedAt, b.CreatedAt)
	switch q.SortBy {
	case "updated_at", "state_updated_at":
		by = cmp.Compare(a.UpdatedAt, b.UpdatedAt)
	case "status":
		by = cmp.Compare(agentproto.ThreadStatus(a.Thread), agentproto.ThreadStatus(b.Thread))
	case "thread_id":
		by = 0
	}
	return cmp.Or(by, cmp.Compare(a.ID, b.ID))
}

func (r *request) searchThreads() error {
	query, found, err := r.findThreads()
	if err != nil {
		return err
	}
	slices.SortFunc(found, query.compare)
	page := []agentproto.Object{}
	for _, t := range agentproto.Cut(found, query.Page) {
		var conversation *agentproto.Conversation
		if len(query.Select) == 0 || slices.Contains(query.Select, "values") || slices.Contains(query.Select, "interrupts") {
			if conversation, err = r.conversation(t); err != nil {
				return err
			}
		}
		described := agentproto.ThreadOf(t, conversation)
		maps.DeleteFunc(described, func(field string, _ any) bool { return len(query.Select) > 0 && !slices.Contains(query.Select, field) })
		page = append(page, described)
	}
	r.paginate(len(found), query.Page)
	return r.c.JSON(page)
}

func (r *request) countThreads() error {
	_, found, err := r.findThreads()
	if err != nil {
		return err
	}
	return r.c.JSON(len(found))
}
