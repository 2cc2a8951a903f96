// Package ollama speaks Ollama's own API, which unlike its OpenAI-compatible
// one can set the context window and forbid truncation.
package ollama

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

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
	name   string
	server wire.Server
}

// New makes a model. It contacts nothing, and client may be nil.
func New(settings config.Model, client *http.Client) *Model {
	if options, ok := settings.ExtraBody["options"].(map[string]any); ok && settings.ContextWindow == 0 {
		settings.ContextWindow, _ = strconv.Atoi(fmt.Sprint(options["num_ctx"]))
	}
	m := &Model{name: settings.Name, server: wire.NewServer(settings, client)}
	m.Model = wire.New(settings, wire.Format{
		Facts: wire.Facts{Dialect: wire.Ollama, Window: defaultWindow},
		Probe: m.probe, Body: body, Read: read, Server: m.server, Path: "/api/chat", Rules: rules, SetsWindow: true,
	})
	return m
}

// ask refuses an answer that is not a JSON object, such as a proxy's page.
func (m *Model) ask(ctx context.Context, path string, body []byte) (gjson.Result, error) {
	answer, err := m.server.Ask(ctx, path, body)
	if err == nil && !answer.IsObject() {
		err = &wire.Failure{Status: http.StatusNotFound, Text: "it does not answer as Ollama does"}
	}
	return answer, err
}

func (m *Model) probe(ctx context.Context) (wire.Facts, error) {
	shown, err := m.ask(ctx, "/api/show", wire.Naming(m.name))
	if err != nil {
		return wire.Facts{}, err
	}
	info := shown.Get("model_info").Map()
	limit := info[info["general.architecture"].Str+".context_length"]
	facts := wire.Facts{Dialect: wire.Ollama, Window: max(defaultWindow, ownWindow(shown)), Limit: int(limit.Num), Quirks: quirks(shown)}
	if shown.Get("remote_host").Str != "" { // it takes no memory here
		facts.Window = max(facts.Window, facts.Limit)
		return facts, nil
	}
	if running, err := m.ask(ctx, "/api/ps", nil); err == nil {
		facts.Unloads = keepAlive
		facts.Cold = !slices.ContainsFunc(running.Get("models.#.name").Array(), func(loaded gjson.Result) bool {
			return shortName(loaded.Str) == shortName(m.name)
		})
	}
	return facts, nil
}

// shortName leaves out the parts of a model's name that Ollama assumes.
func shortName(name string) string {
	name = strings.TrimPrefix(strings.ToLower(name), "registry.ollama.ai/")
	return strings.TrimSuffix(strings.TrimPrefix(name, "library/"), ":latest")
}

// ownWindow is the num_ctx of the model's Modelfile, or zero.
func ownWindow(shown gjson.Result) int {
	words := strings.Fields(shown.Get("parameters").Str)
	if i := slices.Index(words, "num_ctx"); i >= 0 && i+1 < len(words) {
		window, _ := strconv.Atoi(words[i+1])
		return window
	}
	return 0
}

func quirks(shown gjson.Result) []string {
	var quirks []string
	add := func(quirk string, applies bool) {
		if applies {
			quirks = append(quirks, quirk)
		}
	}
	capabilities := shown.Get("capabilities") // old servers list none
	add(wire.NoTools, wire.Omits(capabilities, "tools"))
	add(wire.Blind, wire.Omits(capabilities, "vision"))
	add(noThink, wire.Omits(capabilities, "thinking"))
	if levels := shown.Get("thinking.values").Array(); len(levels) > 0 {
		has := func(level string) bool {
			return slices.ContainsFunc(levels, func(listed gjson.Result) bool { return listed.Raw == level })
		}
		add(thinkBool, has("true") && !has(`"low"`))
		add(alwaysThinks, has(`"low"`) && !has("false"))
	} else {
		family := shown.Get("details.family").Str
		add(alwaysThinks, family == "gptoss" || family == "gpt-oss")
	}
	return quirks
}

// List returns the names of the models on the server that can chat.
func (m *Model) List(ctx context.Context) ([]string, error) {
	listed, err := m.ask(ctx, "/api/tags", nil)
	if err != nil {
		return nil, m.Explain(ctx, err)
	}
	var names []string
	for _, entry := range listed.Get("models").Array() {
		if !wire.Omits(entry.Get("capabilities"), "completion") {
			names = append(names, entry.Get("name").Str)
		}
	}
	slices.Sort(names)
	return names, nil
}

// Pull has the server download the model. The bytes done and the total are
// those of all the layers so far.
func (m *Model) Pull(ctx context.Context, progress func(status string, done, total int64)) error {
	response, err := m.server.Send(ctx, "/api/pull", wire.Naming(m.name))
	if err != nil {
		return m.Explain(ctx, err)
	}
	defer response.Body.Close()
	err = followPull(wire.NewFrames(response.Body), progress)
	if failure, ok := errors.AsType[*wire.Failure](err); ok && failure.Says("file does not exist") {
		return &llm.Error{Cause: llm.NoModel, Message: fmt.Sprintf("Ollama's library has no model %q; check the name at ollama.com/library.", m.name)}
	}
	return m.Explain(ctx, err)
}

func followPull(frames *wire.Frames, progress func(status string, done, total int64)) error {
	type amount struct{ done, total int64 }
	var all amount
	layers := map[string]amount{}
	for {
		update, err := frames.Next()
		if err != nil {
			return wire.EndOfStream(err)
		}
		if err := wire.InFrame(update); err != nil {
			return err
		}
		digest, now := update.Get("digest").Str, amount{update.Get("completed").Int(), update.Get("total").Int()}
		if before := layers[digest]; now.total > 0 {
			all, layers[digest] = amount{all.done + now.done - before.done, all.total + now.total - before.total}, now
		}
		status := update.Get("status").Str
		if progress(status, all.done, all.total); status == "success" {
			return nil
		}
	}
}
