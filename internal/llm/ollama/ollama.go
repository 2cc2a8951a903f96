// Package ollama speaks Ollama's own API, which unlike its OpenAI-compatible
// one can set the context window and forbid truncation.
package ollama

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ollama/ollama/api"
	"github.com/ollama/ollama/types/model"

	"deepagent/internal/config"
	"deepagent/internal/llm"
	"deepagent/internal/llm/wire"
)

const (
	// defaultWindow caps num_ctx, as a model's own limit may need more memory
	// than its weights.
	defaultWindow = 32768
	keepAlive     = 5 * time.Minute // Ollama's default
)

// Model is a model on an Ollama server.
type Model struct {
	*wire.Model
	name string
	http *http.Client
	api  *api.Client
}

// New makes a model. It contacts nothing, and client may be nil.
func New(settings config.Model, client *http.Client) *Model {
	if options, ok := settings.ExtraBody["options"].(map[string]any); ok && settings.ContextWindow == 0 {
		settings.ContextWindow, _ = strconv.Atoi(fmt.Sprint(options["num_ctx"]))
	}
	client = &http.Client{Transport: router{wire.Address(settings), settings.APIKey, wire.Client(settings, client).Transport}}
	m := &Model{name: settings.Name, http: client, api: api.NewClient(&url.URL{Scheme: "http", Host: standIn, Path: "/"}, client)}
	m.Model = wire.New(settings, wire.Format{
		Facts: wire.Facts{Dialect: wire.Ollama, Window: defaultWindow},
		Probe: m.probe, Body: body, Send: m.send, Read: read, Rules: rules, SetsWindow: true,
	})
	return m
}

// standIn is the address that the official client is given. Told of
// ollama.com, it would sign requests with a key from the home folder.
const standIn = "ollama.invalid"

// router sends requests to the configured server, with the configured key only.
type router struct {
	base *url.URL
	key  string
	next http.RoundTripper
}

func (r router) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	if request.URL.Host == standIn {
		path := request.URL.Path
		if request.Response == nil { // a redirect gives the whole path
			path = r.base.Path + path
		}
		request.URL, request.Host = &url.URL{Scheme: r.base.Scheme, Host: r.base.Host, Path: path}, ""
	}
	request.Header.Del("Authorization")
	if r.key != "" {
		request.Header.Set("Authorization", "Bearer "+r.key)
	}
	return r.next.RoundTrip(request)
}

// send goes round the official client, which takes 8 MB for each stream and
// cannot carry extra fields.
func (m *Model) send(ctx context.Context, body []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+standIn+"/api/chat", bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	return m.http.Do(request)
}

func (m *Model) probe(ctx context.Context) (wire.Facts, error) {
	shown, err := m.api.Show(ctx, &api.ShowRequest{Model: m.name})
	if err != nil {
		return wire.Facts{}, err
	}
	limit, _ := shown.ModelInfo[fmt.Sprint(shown.ModelInfo["general.architecture"], ".context_length")].(float64)
	facts := wire.Facts{Dialect: wire.Ollama, Window: max(defaultWindow, ownWindow(shown)), Limit: int(limit), Quirks: quirks(shown)}
	if shown.RemoteHost != "" { // it takes no memory here
		facts.Window = max(facts.Window, facts.Limit)
		return facts, nil
	}
	if running, err := m.api.ListRunning(ctx); err == nil {
		facts.Unloads = keepAlive
		facts.Cold = !slices.ContainsFunc(running.Models, func(loaded api.ProcessModelResponse) bool {
			return model.ParseName(loaded.Name).EqualFold(model.ParseName(m.name))
		})
	}
	return facts, nil
}

// ownWindow is the num_ctx of the model's Modelfile, or zero.
func ownWindow(shown *api.ShowResponse) int {
	words := strings.Fields(shown.Parameters)
	if i := slices.Index(words, "num_ctx"); i >= 0 && i+1 < len(words) {
		window, _ := strconv.Atoi(words[i+1])
		return window
	}
	return 0
}

func quirks(shown *api.ShowResponse) []string {
	var quirks []string
	add := func(quirk string, applies bool) {
		if applies {
			quirks = append(quirks, quirk)
		}
	}
	lacks := func(capability model.Capability) bool { // old servers list none
		return len(shown.Capabilities) > 0 && !slices.Contains(shown.Capabilities, capability)
	}
	add(wire.NoTools, lacks(model.CapabilityTools))
	add(wire.Blind, lacks(model.CapabilityVision))
	add(noThink, lacks(model.CapabilityThinking))
	if thinking := shown.Thinking; thinking.Valid() {
		add(thinkBool, thinking.Supports(true) && !thinking.Supports("low"))
		add(alwaysThinks, thinking.Supports("low") && !thinking.Supports(false))
	} else {
		add(alwaysThinks, shown.Details.Family == "gptoss" || shown.Details.Family == "gpt-oss")
	}
	return quirks
}

// List returns the names of the models on the server that can chat.
func (m *Model) List(ctx context.Context) ([]string, error) {
	listed, err := m.api.List(ctx)
	if err != nil {
		return nil, m.Explain(ctx, err)
	}
	var names []string
	for _, entry := range listed.Models {
		if len(entry.Capabilities) == 0 || slices.Contains(entry.Capabilities, model.CapabilityCompletion) {
			names = append(names, entry.Name)
		}
	}
	slices.Sort(names)
	return names, nil
}

// Pull has the server download the model. The bytes done and the total are
// those of all the layers so far.
func (m *Model) Pull(ctx context.Context, progress func(status string, done, total int64)) error {
	var done, total int64
	var status string
	layers := map[string]api.ProgressResponse{}
	err := m.api.Pull(ctx, &api.PullRequest{Model: m.name}, func(update api.ProgressResponse) error {
		if before := layers[update.Digest]; update.Total > 0 {
			done, total = done+update.Completed-before.Completed, total+update.Total-before.Total
			layers[update.Digest] = update
		}
		status = update.Status
		progress(status, done, total)
		return nil
	})
	var request *url.Error
	switch {
	case err == nil && status != "success":
		err = wire.ErrCut
	case err == nil || errors.As(err, &request):
	case strings.Contains(err.Error(), "file does not exist"):
		err = &llm.Error{Cause: llm.NoModel, Message: fmt.Sprintf("Ollama's library has no model %q; check the name at ollama.com/library.", m.name)}
	default: // the client passes on an error line as it is
		err = wire.ParseFailure(err.Error())
	}
	return m.Explain(ctx, err)
}
