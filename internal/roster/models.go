package roster

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"deepagent/internal/config"
	"deepagent/internal/llm"
	"deepagent/internal/llm/anthropic"
	"deepagent/internal/llm/ollama"
	"deepagent/internal/llm/openai"
	"deepagent/internal/llm/wire"
)

const listTimeout = 5 * time.Second

// Server is a model together with the server that offers it.
type Server interface {
	llm.Model
	// List names the server's models.
	List(context.Context) ([]string, error)
}

// Models keeps one client for each model, with what it has learned of it.
type Models struct {
	// Scripted, when set, stands in for every model.
	Scripted llm.Model

	client *http.Client
	known  sync.Map // settings as JSON to Server
}

// NewModels returns models that are reached over HTTP.
func NewModels() *Models {
	return &Models{client: &http.Client{Transport: keyTransport{wire.Transport()}}}
}

// Get returns the shared client for these settings.
func (m *Models) Get(settings config.Model) llm.Model {
	if m.Scripted != nil {
		return m.Scripted
	}
	settings.Reasoning = "" // each request brings its own
	key, _ := json.Marshal(settings)
	server, ok := m.known.Load(string(key))
	if !ok {
		server, _ = m.known.LoadOrStore(string(key), m.Dial(settings))
	}
	return server.(Server)
}

// Dial returns a client that nothing else shares.
func (m *Models) Dial(settings config.Model) Server {
	if settings.Off != "" {
		return off(settings)
	}
	switch settings.API {
	case config.Ollama:
		return ollama.New(settings, m.client)
	case config.Anthropic:
		return anthropic.New(settings, m.client)
	}
	return openai.New(settings, m.client)
}

// Probe asks a server for its models, and says what stands in the way of using
// the one that the settings name. Only Ollama's list is binding: other servers
// may have none, or take any name.
func (m *Models) Probe(ctx context.Context, settings config.Model) (names []string, fault *llm.Error) {
	if m.Scripted != nil {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	names, err := m.Dial(settings).List(ctx)
	failure, _ := err.(*llm.Error) //nolint:errorlint // models return it unwrapped
	switch {
	case ctx.Err() != nil:
		return nil, &llm.Error{Cause: llm.Unreachable, Message: fmt.Sprintf("The model server at %s did not answer within %s; check that it is running and that the address is right.", settings.BaseURL, listTimeout)}
	case failure != nil && (failure.Cause == llm.Unreachable || failure.Cause == llm.Unauthorized || settings.Off != "" || settings.API == config.Ollama):
		return nil, failure
	case err == nil && settings.API == config.Ollama && !slices.Contains(names, settings.Name) && !slices.Contains(names, settings.Name+":latest"):
		return names, &llm.Error{Cause: llm.NoModel, Message: fmt.Sprintf("Ollama is running but does not have %s; download it, or pick another model.", settings.Name)}
	}
	return names, nil
}

// Pull downloads a model into Ollama.
func (m *Models) Pull(ctx context.Context, settings config.Model, progress func(status string, done, total int64)) error {
	if settings.Off != "" {
		return off(settings).refusal()
	}
	return ollama.New(settings, m.client).Pull(ctx, progress)
}

// Body rebuilds what a logged call sent, in its server's own format.
func Body(api string, wire json.RawMessage, request llm.Request) ([]byte, error) {
	switch {
	case wire == nil:
		return json.Marshal(request)
	case config.API(api) == config.Ollama:
		return ollama.Body(wire, request)
	case config.API(api) == config.Anthropic:
		return anthropic.Body(wire, request)
	}
	return openai.Body(wire, request)
}

// Choices returns what the model picker offers, the default first. It asks the
// server only when the settings list no choices themselves.
func (r *Roster) Choices(ctx context.Context) []string {
	c := r.Config
	others := slices.Concat(c.Models, slices.Sorted(maps.Keys(c.Profiles)))
	if others == nil {
		others, _ = r.Probe(ctx, c.Model)
	}
	choices := []string{c.Agent.Model.Name}
	for _, name := range others {
		if !slices.Contains(choices, name) {
			choices = append(choices, name)
		}
	}
	return choices
}

// held stands in for a model that must not be contacted yet, and says why.
type held struct {
	Cause   llm.Cause
	Message string
}

func off(settings config.Model) held { return held{llm.Refused, settings.Off} }

func (h held) refusal() error { return &llm.Error{Cause: h.Cause, Message: h.Message} }

func (h held) Describe(context.Context) (llm.Info, error) {
	return llm.Info{Window: 128_000, Vision: true}, h.refusal()
}
func (h held) List(context.Context) ([]string, error) { return nil, h.refusal() }
func (h held) Stream(context.Context, llm.Request, func(llm.Delta)) (llm.Reply, error) {
	return llm.Reply{}, h.refusal()
}
