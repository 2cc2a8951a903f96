package config

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// Preset is a choice on the first-run page.
type Preset struct {
	Label       string
	Provider    string
	BaseURL     string // a sample for a local server; a hosted service's real address
	KeyVariable string // set for hosted services only
}

// Presets are the servers that the first-run page offers, local ones first.
var Presets = []Preset{
	{"Ollama", "ollama", "http://127.0.0.1:11434", ""},
	{"LM Studio", compatible, "http://127.0.0.1:1234/v1", ""},
	{"llama.cpp", compatible, "http://127.0.0.1:8080/v1", ""},
	{"vLLM", compatible, "http://127.0.0.1:8001/v1", ""}, // its own default, 8000, is ours too
	{"OpenAI", "openai", "https://api.openai.com/v1", "OPENAI_API_KEY"},
	{"Anthropic", "anthropic", "https://api.anthropic.com", "ANTHROPIC_API_KEY"},
	{"OpenRouter", "openrouter", "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"},
	{"DashScope", "dashscope", "https://dashscope-intl.aliyuncs.com/compatible-mode/v1", "DASHSCOPE_API_KEY"},
	{"Nebius", "nebius", "https://api.tokenfactory.nebius.com/v1", "NEBIUS_API_KEY"},
}

// compatible is the one provider with no address of its own.
const compatible = "openai_compatible"

func canonical(provider string) string {
	if provider == "claude" {
		return "anthropic"
	}
	return provider
}

func presetFor(provider string) Preset {
	for _, preset := range Presets {
		if preset.Provider == provider && provider != compatible {
			return preset
		}
	}
	return Preset{}
}

func apiOf(provider string) API {
	if api := API(provider); api == Ollama || api == Anthropic {
		return api
	}
	return OpenAI
}

// modelURL gives the one spelling of a server's address, since keys are tied
// to it. It drops the part of a pasted address that the client adds itself.
func modelURL(provider, written string) (string, error) {
	preset := presetFor(provider)
	if written = cmp.Or(written, preset.BaseURL); written == "" {
		return "", fmt.Errorf("is required for the provider %s, such as http://127.0.0.1:1234/v1", provider)
	}
	schemes := []string{"http", "https"}
	if preset.KeyVariable != "" {
		slices.Reverse(schemes)
	}
	address, err := parseURL(written, schemes...)
	if err != nil {
		return "", err
	}
	endings := map[API][]string{Ollama: {"/api/chat", "/api", "/v1"}, OpenAI: {"/chat/completions"}, Anthropic: {"/v1/messages", "/v1"}}
	address.Path = strings.TrimRight(address.Path, "/")
	for _, ending := range endings[apiOf(provider)] {
		if path, ok := strings.CutSuffix(address.Path, ending); ok {
			address.Path = path
			break
		}
	}
	return address.String(), nil
}

// legacyURL joins Ollama's endpoint and port.
func legacyURL(endpoint string, port int) string {
	address, err := parseURL(cmp.Or(endpoint, "127.0.0.1"), "http", "https")
	if err != nil {
		return endpoint // modelURL reports it
	}
	if port != 0 || address.Port() == "" {
		address.Host = net.JoinHostPort(address.Hostname(), strconv.Itoa(cmp.Or(port, 11434)))
	}
	return address.String()
}

// parseURL takes the first scheme for an address that has none. Its error does
// not repeat the address, which may hold a password.
func parseURL(written string, schemes ...string) (*url.URL, error) {
	if !strings.Contains(written, "://") {
		written = schemes[0] + "://" + written
	}
	address, err := url.Parse(written)
	if err != nil || address.Hostname() == "" || !slices.Contains(schemes, address.Scheme) {
		return nil, fmt.Errorf("must be an address that begins with %s://", strings.Join(schemes, ":// or "))
	}
	if port := address.Port(); port != "" {
		if _, err := strconv.ParseUint(port, 10, 16); err != nil {
			return nil, errors.New("has a port above 65535")
		}
	}
	address.Host = strings.ToLower(address.Host)
	return address, nil
}
