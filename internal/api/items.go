package api

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/gofiber/fiber/v2"

	"deepagent/internal/agentproto"
	"deepagent/internal/protocol"
	"deepagent/internal/store"
	"deepagent/internal/thread"
)

var storeRoutes = []Route{
	{"PUT", "/store/items", (*request).putItem},
	{"GET", "/store/items", (*request).showItem},
	{"DELETE", "/store/items", (*request).deleteItem},
	{"POST", "/store/items/search", (*request).searchItems},
	{"POST", "/store/namespaces", (*request).listNamespaces},
}

// mostNameBytes keeps a namespace or a key within what PostgreSQL can index.
const mostNameBytes = 1 << 10

type itemBody struct {
	Namespace []string        `json:"namespace"`
	Key       string          `json:"key"`
	Value     json.RawMessage `json:"value"`
}

func (b *itemBody) check() error {
	if len(b.Namespace) == 0 || slices.ContainsFunc(b.Namespace, func(label string) bool { return label == "" || strings.Contains(label, ".") }) {
		return protocol.Faultf("namespace must be a list of labels, none of them empty or with a dot")
	}
	if b.Key == "" {
		return protocol.Faultf("key is required")
	}
	return cmp.Or(protocol.CheckSize("namespace", len(strings.Join(b.Namespace, ".")), mostNameBytes), protocol.CheckSize("key", len(b.Key), mostNameBytes))
}

func (r *request) putItem() error {
	var body itemBody
	err := cmp.Or(r.parse(&body), body.check(), r.refuse("ttl"), protocol.CheckSize("value", len(body.Value), thread.MostSharedBytes))
	if err == nil && !protocol.IsObject(body.Value) {
		err = protocol.Faultf("value must be an object")
	}
	if err == nil {
		err = r.Store.PutItem(r.ctx, r.user.Name, store.Item{Namespace: body.Namespace, Key: body.Key, Value: string(body.Value)})
	}
	if err != nil {
		return err
	}
	return r.done()
}

func (r *request) showItem() error {
	name := itemBody{Namespace: strings.Split(r.c.Query("namespace"), "."), Key: r.c.Query("key")}
	if err := name.check(); err != nil {
		return err
	}
	item, err := r.Store.Item(r.ctx, r.user.Name, name.Namespace, name.Key)
	if errors.Is(err, store.ErrNotFound) {
		return r.c.JSON(nil)
	} else if err != nil {
		return err
	}
	return r.c.JSON(agentproto.ItemOf(item))
}

func (r *request) deleteItem() error {
	var body itemBody
	if err := cmp.Or(r.parse(&body), body.check()); err != nil {
		return err
	}
	if err := r.Store.DeleteItem(r.ctx, r.user.Name, body.Namespace, body.Key); err != nil {
		return err
	}
	return r.done()
}

func (r *request) searchItems() error {
	var query struct {
		Prefix []string        `json:"namespace_prefix"`
		Filter json.RawMessage `json:"filter"`
		agentproto.Page
	}
	if err := cmp.Or(r.parsePage(&query, &query.Page), agentproto.CheckFilter("filter", query.Filter), r.refuse("query")); err != nil {
		return err
	}
	items, skipped := []agentproto.Object{}, 0
	err := r.Store.Items(r.ctx, r.user.Name, query.Prefix, func(item store.Item) bool {
		if agentproto.Contains([]byte(item.Value), query.Filter) {
			if skipped++; skipped > query.Offset {
				items = append(items, agentproto.ItemOf(item))
			}
		}
		return len(items) < query.Limit
	})
	if err != nil {
		return err
	}
	return r.c.JSON(fiber.Map{"items": items})
}

func (r *request) listNamespaces() error {
	query := agentproto.NamespaceQuery{Limit: 100}
	if err := r.parsePage(&query, &query.Page); err != nil {
		return err
	}
	namespaces, err := r.Store.Namespaces(r.ctx, r.user.Name)
	if err != nil {
		return err
	}
	return r.c.JSON(fiber.Map{"namespaces": query.Select(namespaces)})
}
