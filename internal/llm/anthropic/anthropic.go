// Package anthropic speaks Anthropic's Messages API.
package anthropic

import (
	"context"
	"errors"
	"net/http"
	"net/url"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/tidwall/gjson"

	"deepagent/internal/config"
	"deepagent/internal/llm/wire"
)

// defaultMaxTokens stands in for "no cap", which this API does not have.
const defaultMaxTokens = 32000

// Model is a model behind the Messages API.
type Model struct {
	*wire.Model
	name string
	// execute is the client's method, not the client: as a field, that would link
	// every service of the SDK into the binary.
	execute func(ctx context.Context, method, path string, body, into any, options ...option.RequestOption) error
}

// New makes a model. It contacts nothing, and client may be nil.
func New(settings config.Model, client *http.Client) *Model {
	address := wire.Address(settings)
	base := url.URL{Scheme: address.Scheme, Host: address.Host, Path: address.Path + "/"}
	m := &Model{name: settings.Name}
	// Not sdk.NewClient, which takes keys and profiles from the environment.
	options := []option.RequestOption{
		option.WithBaseURL(base.String()), option.WithHTTPClient(wire.Client(settings, client)),
		option.WithMaxRetries(0), option.WithoutOpenTelemetry(),
	}
	if settings.APIKey != "" {
		options = append(options, option.WithAPIKey(settings.APIKey))
		if address.Hostname() != "api.anthropic.com" { // gateways may know only the older header
			options = append(options, option.WithHeader("X-Api-Key", settings.APIKey))
		}
	}
	m.execute = (&sdk.Client{Options: options}).Execute
	m.Model = wire.New(settings, wire.Format{
		Facts: wire.Facts{MaxTokens: defaultMaxTokens}, Probe: m.probe, Body: body, Send: m.send, Read: read, Rules: rules, Optional: optional,
	})
	return m
}

func (m *Model) send(ctx context.Context, body []byte) (*http.Response, error) {
	var response *http.Response
	err := m.execute(ctx, http.MethodPost, "v1/messages", body, &response)
	return response, err
}

func (m *Model) get(ctx context.Context, path string) (gjson.Result, error) {
	var body []byte
	err := m.execute(ctx, http.MethodGet, path, nil, &body)
	return gjson.ParseBytes(body), err
}

func (m *Model) probe(ctx context.Context) (wire.Facts, error) {
	facts := wire.Facts{MaxTokens: defaultMaxTokens}
	info, err := m.get(ctx, "v1/models/"+url.PathEscape(m.name))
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
	list, err := m.get(ctx, "v1/models?limit=1000")
	var names []string
	for _, id := range list.Get("data.#.id").Array() {
		names = append(names, id.Str)
	}
	return names, m.Explain(ctx, err)
}
