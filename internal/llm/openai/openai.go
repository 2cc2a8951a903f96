// Package openai speaks the Chat Completions API, in the dialects of the many
// servers that offer it.
package openai

import (
	"context"
	"net/http"
	"slices"

	"github.com/tidwall/gjson"

	"deepagent/internal/config"
	"deepagent/internal/llm/wire"
)

// Model is a model on an OpenAI-compatible server.
type Model struct {
	*wire.Model
	name    string
	dialect string // as far as the settings tell
	server  wire.Server
}

// New makes a model. It contacts nothing, and client may be nil.
func New(settings config.Model, client *http.Client) *Model {
	m := &Model{name: settings.Name, dialect: dialectOf(settings.Provider, wire.Address(settings).Hostname()), server: wire.NewServer(settings, client)}
	streamer := m.server
	streamer.Header = m.server.Header.Clone()
	streamer.Header.Set("Accept", "text/event-stream, application/json")
	m.Model = wire.New(settings, wire.Format{
		Facts: wire.Facts{Dialect: m.dialect}, Probe: m.probe, Body: body, Read: read,
		Server: streamer, Path: "/chat/completions", Rules: rules, Optional: optional,
	})
	return m
}

// entries reads the server's models, which a few send as a bare array.
func (m *Model) entries(ctx context.Context) ([]gjson.Result, error) {
	list, err := m.server.Ask(ctx, "/models", nil)
	if list.IsObject() {
		list = list.Get("data")
	}
	if err == nil && !list.IsArray() && list.Raw != "null" {
		err = &wire.Failure{Status: http.StatusNotFound, Text: "it gives no list of models"}
	}
	return list.Array(), err
}

// List returns the names of the server's models.
func (m *Model) List(ctx context.Context) ([]string, error) {
	entries, err := m.entries(ctx)
	if err != nil {
		return nil, m.Explain(ctx, err)
	}
	var names []string
	for _, entry := range entries {
		if id := entry.Get("id").Str; id != "" {
			names = append(names, id)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}
