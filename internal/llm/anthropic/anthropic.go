// Package anthropic speaks Anthropic's Messages API.
package anthropic

import (
	"context"
	"errors"
	"net/http"
	"net/url"

	"github.com/tidwall/gjson"

	"deepagent/internal/config"
	"deepagent/internal/llm/wire"
)

const (
	version = "2026-10-21" // of the API
	// defaultMaxTokens stands in for "no cap", which this API does not have.
	defaultMaxTokens = 32000
)

// Model is a model behind the Messages API.
type Model struct {
	*wire.Model
	name   string
	server wire.Server
}

// New makes a model. It contacts nothing, and client may be nil.
func New(settings config.Model, client *http.Client) *Model {
	m := &Model{name: settings.Name, server: wire.NewServer(settings, client)}
	m.server.Header.Set("Anthropic-Version", version)
	if settings.APIKey != "" && wire.Address(settings).Hostname() != "api.anthropic.com" { // gateways may know only the older header
		m.server.Header.Set("X-Api-Key", settings.APIKey)
	}
	m.Model = wire.New(settings, wire.Format{
		Facts: wire.Facts{MaxTokens: defaultMaxTokens}, Probe: m.probe, Body: body, Read: read,
		Server: m.server, Path: "/v1/messages", Rules: rules, Optional: optional,
	})
	return m
}

func (m *Model) probe(ctx context.Context) (wire.Facts, error) {
	facts := wire.Facts{MaxTokens: defaultMaxTokens}
	info, err := m.server.Ask(ctx, "/v1/models/"+url.PathEscape(m.name), nil)
	var failure *wire.Failure
	if errors.As(err, &failure) && failure.Status == http.StatusNotFound { // gateways lack this route
		return facts, nil
	}
	facts.Window = max(int(info.Get("max_input_tokens").Int()), 0)
	if limit := int(info.Get("max_tokens").Int()); limit > 0 {
		facts.MaxTokens = min(limit, defaultMaxTokens)
	}
	for _, lack := range [][2]string{{"image_input", wire.Blind}, {"thinking", noThinking}, {"thinking.types.adaptive", budgeted}} {
		if info.Get("capabilities."+lack[0]+".supported").Type == gjson.False {
			facts.Quirks = append(facts.Quirks, lack[1])
		}
	}
	return facts, err
}

// List returns the names of the models that the key may use, newest first.
func (m *Model) List(ctx context.Context) ([]string, error) {
	list, err := m.server.Ask(ctx, "/v1/models?limit=1000", nil)
	var names []string
	for _, id := range list.Get("data.#.id").Array() {
		names = append(names, id.Str)
	}
	return names, m.Explain(ctx, err)
}
