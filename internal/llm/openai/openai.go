// Package openai speaks the Chat Completions API, in the dialects of the many
// servers that offer it.
package openai

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"

	sdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/tidwall/gjson"

	"deepagent/internal/config"
	"deepagent/internal/llm/wire"
)

// Model is a model on an OpenAI-compatible server.
type Model struct {
	*wire.Model
	name    string
	dialect string // as far as the settings tell
	// execute is the client's method, not the client: as a field, that would link
	// every service of the SDK into the binary.
	execute func(ctx context.Context, method, path string, body, into any, options ...option.RequestOption) error
	root    string // the base URL without /v1
}

// New makes a model. It contacts nothing, and client may be nil.
func New(settings config.Model, client *http.Client) *Model {
	address := wire.Address(settings)
	base := (&url.URL{Scheme: address.Scheme, Host: address.Host, Path: address.Path}).String()
	m := &Model{name: settings.Name, dialect: dialectOf(settings.Provider, address.Hostname()), root: strings.TrimSuffix(base, "/v1")}
	// Not sdk.NewClient, which takes keys and headers from the environment.
	options := []option.RequestOption{
		option.WithBaseURL(base), option.WithHTTPClient(wire.Client(settings, client)), option.WithMaxRetries(0),
	}
	if settings.APIKey != "" {
		options = append(options, option.WithAPIKey(settings.APIKey))
	}
	m.execute = (&sdk.Client{Options: options}).Execute
	m.Model = wire.New(settings, wire.Format{
		Facts: wire.Facts{Dialect: m.dialect}, Probe: m.probe, Body: body, Send: m.send, Read: read, Rules: rules, Optional: optional,
	})
	return m
}

func (m *Model) send(ctx context.Context, body []byte) (*http.Response, error) {
	var response *http.Response
	err := m.execute(ctx, http.MethodPost, "chat/completions", body, &response, option.WithHeader("Accept", "text/event-stream, application/json"))
	return response, err
}

func (m *Model) get(ctx context.Context, path string, options ...option.RequestOption) (gjson.Result, error) {
	var body []byte
	err := m.execute(ctx, http.MethodGet, path, nil, &body, options...)
	return gjson.ParseBytes(body), err
}

// entries reads the server's models, which a few send as a bare array.
func (m *Model) entries(ctx context.Context) ([]gjson.Result, error) {
	list, err := m.get(ctx, "models")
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
