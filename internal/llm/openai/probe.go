package openai

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/tidwall/gjson"

	"deepagent/internal/llm/wire"
)

// The dialects that need more than the common form. They are stored in threads.
const (
	openAI     = "openai"
	openRouter = "openrouter"
	dashScope  = "dashscope"
	deepSeek   = "deepseek"
	gemini     = "gemini"
	nebius     = "nebius"
	llamaCpp   = "llama.cpp"
	vLLM       = "vllm" // and SGLang
)

func dialectOf(provider, host string) string {
	switch {
	case provider == openRouter || host == "openrouter.ai":
		return openRouter
	case provider == dashScope || strings.HasPrefix(host, "dashscope") && strings.HasSuffix(host, ".aliyuncs.com"):
		return dashScope
	case provider == openAI || host == "api.openai.com":
		return openAI
	case provider == nebius:
		return nebius
	case host == "api.deepseek.com":
		return deepSeek
	case host == "generativelanguage.googleapis.com":
		return gemini
	}
	return ""
}

// probe reads the list of models, which tells which server this is, and then
// that server's own pages if the list leaves the window out.
func (m *Model) probe(ctx context.Context) (wire.Facts, error) {
	entries, err := m.entries(ctx)
	var failure *wire.Failure
	if err != nil && (!errors.As(err, &failure) || failure.Status != http.StatusNotFound && failure.Status != http.StatusMethodNotAllowed) {
		return wire.Facts{}, err
	}
	entry := m.find(entries, "id")
	if !entry.Exists() && len(entries) == 1 && entries[0].Get("owned_by").Str == "llamacpp" {
		entry = entries[0] // it answers to any name
	}
	facts := listed(entry)
	facts.Dialect = m.dialect
	switch owner := entry.Get("owned_by").Str; {
	case m.dialect != "":
	case owner == "llamacpp":
		facts.Dialect = llamaCpp
		return m.askLlamaCpp(ctx, facts)
	case owner == "vllm" || owner == "sglang":
		facts.Dialect = vLLM
	case facts.Window == 0 && entry.Exists():
		if !m.askLMStudio(ctx, &facts) {
			m.askOllama(ctx, &facts)
		}
	}
	return facts, ctx.Err()
}

func (m *Model) find(entries []gjson.Result, key string) gjson.Result {
	base, _, _ := strings.Cut(m.name, ":") // OpenRouter's variants, such as :nitro
	for _, name := range []string{m.name, m.name + ":latest", base} {
		for _, entry := range entries {
			if entry.Get(key).Str == name {
				return entry
			}
		}
	}
	return gjson.Result{}
}

// listed reads an entry of the list, as vLLM, OpenRouter, Groq and Mistral write it.
func listed(entry gjson.Result) wire.Facts {
	var facts wire.Facts
	for _, key := range []string{"max_model_len", "top_provider.context_length", "context_length", "context_window", "max_context_length"} {
		if facts.Window <= 0 {
			facts.Window = max(int(entry.Get(key).Int()), 0)
		}
	}
	if wire.Omits(entry.Get("architecture.input_modalities"), "image") {
		facts.Quirks = append(facts.Quirks, wire.Blind)
	}
	if wire.Omits(entry.Get("supported_parameters"), "tools") {
		facts.Quirks = append(facts.Quirks, wire.NoTools)
	}
	return facts
}

// page reads one of the server's own pages, which lie beside /v1.
func (m *Model) page(ctx context.Context, path string, body []byte) gjson.Result {
	page, _ := m.server.Beside("/v1").Ask(ctx, path, body) // other servers lack it
	return page
}

func (m *Model) askLlamaCpp(ctx context.Context, facts wire.Facts) (wire.Facts, error) {
	props := m.page(ctx, "/props?autoload=false&model="+url.QueryEscape(m.name), nil)
	facts.Window = max(int(props.Get("default_generation_settings.n_ctx").Int()), 0)
	facts.AskAgain = facts.Window == 0
	lacks := func(path string) bool { return props.Get(path).Type == gjson.False }
	if lacks("modalities.vision") {
		facts.Quirks = append(facts.Quirks, wire.Blind)
	}
	// The server takes tools all the same, and leaves them out of the prompt.
	if lacks("chat_template_caps.supports_tools") && lacks("chat_template_caps.supports_tool_calls") {
		facts.Quirks = append(facts.Quirks, wire.NoTools)
	}
	return facts, ctx.Err()
}

func (m *Model) askLMStudio(ctx context.Context, facts *wire.Facts) bool {
	entry := m.find(m.page(ctx, "/api/v0/models", nil).Get("data").Array(), "id")
	if !entry.Get("state").Exists() {
		return false
	}
	facts.Window, facts.Limit = max(int(entry.Get("loaded_context_length").Int()), 0), int(entry.Get("max_context_length").Int())
	facts.Cold = entry.Get("state").Str == "not-loaded"
	facts.AskAgain = facts.Cold
	if entry.Get("type").Str == "llm" { // as against "vlm"
		facts.Quirks = append(facts.Quirks, wire.Blind)
	}
	return true
}

func (m *Model) askOllama(ctx context.Context, facts *wire.Facts) {
	running := m.page(ctx, "/api/ps", nil).Get("models")
	if !running.IsArray() {
		return
	}
	entry := m.find(running.Array(), "name")
	facts.Dialect, facts.Window = wire.Ollama, max(int(entry.Get("context_length").Int()), 0)
	// Another client may have loaded it with a window that ours will not get.
	facts.Cold, facts.AskAgain = !entry.Exists(), true

	// It ignores, without a word, an image that the model cannot see.
	if wire.Omits(m.page(ctx, "/api/show", wire.Naming(m.name)).Get("capabilities"), "vision") {
		facts.Quirks = append(facts.Quirks, wire.Blind)
	}
}
