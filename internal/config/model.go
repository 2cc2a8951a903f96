package config

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// ModelNamed returns the profile of that name, or else [model] asking for the
// model of that name.
func (c *Config) ModelNamed(name string) Model {
	if profile, ok := c.Profiles[name]; ok {
		return profile
	}
	model := c.Model
	model.Name = cmp.Or(name, model.Name)
	return model
}

// OwnersKey returns the key that someone at the command line brings, where callers
// must bring one: that of the settings, which are theirs.
func (c *Config) OwnersKey() string {
	if !c.OwnKey {
		return ""
	}
	return c.Model.APIKey
}

// ModelOverrides names the variables that outrank what SaveModel writes.
func (c *Config) ModelOverrides() []string { return c.overrides }

func (l *loader) models() {
	c, table := l.config, l.file.Model
	l.findKeys()
	settings, addressAt := l.overrideModel(table.modelSettings)
	defaults := Model{Provider: "ollama", Reasoning: "medium", MaxRetries: 4}
	c.Model = l.model("model", defaults, settings, addressAt)
	c.Models, c.OwnKey, c.MaxCalls = nonBlank(table.Models), table.OwnKey, table.MaxCalls
	c.Profiles = map[string]Model{}
	for _, name := range slices.Sorted(maps.Keys(table.Profiles)) {
		k := key("model.profiles").sub(name)
		c.Profiles[name] = l.model(k, c.Model, table.Profiles[name], l.doc.at(k.sub("base_url")))
	}
}

// findKeys gathers the keys that belong to one address each.
func (l *loader) findKeys() {
	c := l.config
	c.knownKeys = map[string]string{}
	for _, preset := range Presets {
		if preset.KeyVariable != "" {
			c.knownKeys[preset.BaseURL] = l.setting(preset.KeyVariable)
		}
	}
	saved, err := c.savedKeys()
	if err != nil {
		l.warn(place{file: c.keyFile()}, "cannot be read, so saved keys are ignored: %v", err)
	}
	maps.Copy(c.knownKeys, saved)
	for _, secret := range c.knownKeys {
		l.hide(secret)
	}
}

// overrideModel lays the environment over [model], and says where the address
// came from.
func (l *loader) overrideModel(s modelSettings) (modelSettings, place) {
	written, addressAt := s, l.doc.at("model.base_url")
	byProvider := l.override(&s, "Provider", "DEEPAGENT_MODEL_PROVIDER")
	if written.Provider != "" && canonical(s.Provider) != canonical(written.Provider) {
		// The file's address and credentials are another service's.
		s.BaseURL, s.Endpoint, s.Port, s.APIKey, s.Headers, s.ExtraBody = "", "", 0, "", nil, nil
		addressAt = l.env[byProvider].at
		addressAt.key = "DEEPAGENT_MODEL_BASE_URL"
	}
	withAlias := func(field, name, alias string) string {
		if cmp.Or(s.Provider, "ollama") == "ollama" {
			return l.override(&s, field, name, alias)
		}
		return l.override(&s, field, name)
	}
	byAddress := withAlias("BaseURL", "DEEPAGENT_MODEL_BASE_URL", "OLLAMA_BASE_URL")
	if byAddress != "" {
		addressAt, s.Endpoint, s.Port = l.env[byAddress].at, "", 0
	}
	byName := withAlias("Name", "DEEPAGENT_MODEL_NAME", "OLLAMA_MODEL")
	withAlias("Reasoning", "DEEPAGENT_MODEL_REASONING", "OLLAMA_REASONING")
	byKey := l.override(&s, "APIKey", "DEEPAGENT_MODEL_API_KEY")
	if !strings.Contains(written.APIKey, "${") {
		l.hide(written.APIKey) // still a secret when it is overridden
	}
	l.config.overrides = nonBlank([]string{byProvider, byAddress, byName, byKey})
	return s, addressAt
}

// model lays one table over the model that it inherits from.
func (l *loader) model(k key, base Model, s modelSettings, addressAt place) Model {
	provider := canonical(cmp.Or(s.Provider, base.Provider))
	if s.Endpoint != "" || s.Port != 0 {
		if s.BaseURL == "" && provider == "ollama" {
			s.BaseURL, addressAt = legacyURL(s.Endpoint, s.Port), l.doc.at(k.sub("endpoint"))
		} else {
			l.warnOfUnused(k, "it counts only for Ollama, when base_url is not set", "endpoint", "port")
		}
	}
	if provider == base.Provider {
		s.BaseURL = cmp.Or(s.BaseURL, base.BaseURL)
	}
	address, err := modelURL(provider, s.BaseURL)
	if err != nil && (k == "model" || l.doc.has(k.sub("base_url")) || provider != base.Provider) {
		l.fail(addressAt, "%v", err)
	}
	l.hidePassword(address)

	m := l.config.moved(base, provider, address)
	if m.Name = cmp.Or(s.Name, m.Name); m.Name == "" && provider == "ollama" {
		m.Name = "gpt-oss:20b"
	} else if m.Name == "" {
		l.fail(l.doc.at(k.sub("name")), "is required for the provider %s", provider)
	}
	m.Reasoning = cmp.Or(s.Reasoning, m.Reasoning)
	m.Temperature, m.TopP = cmp.Or(s.Temperature, m.Temperature), cmp.Or(s.TopP, m.TopP)
	m.MaxTokens, m.ContextWindow = cmp.Or(s.MaxTokens, m.MaxTokens), cmp.Or(s.ContextWindow, m.ContextWindow)
	m.MaxRetries = valueOr(s.MaxRetries, m.MaxRetries)
	m.Timeout = seconds(valueOr(s.Timeout, m.Timeout.Seconds()))
	m.ExtraBody = merged(m.ExtraBody, s.ExtraBody)
	if _, err := json.Marshal(s.ExtraBody); err != nil {
		l.fail(l.doc.at(k.sub("extra_body")), "cannot be sent as JSON: %v", err)
	}
	l.credentials(k, s, &m)
	return m
}

func (l *loader) credentials(k key, s modelSettings, m *Model) {
	e := &expansion{loader: l}
	if apiKey := e.text(k.sub("api_key"), s.APIKey); e.complete("it is ignored") {
		l.hide(apiKey)
		m.APIKey = cmp.Or(apiKey, m.APIKey)
	}
	e = &expansion{loader: l}
	if headers := e.headers(k.sub("headers"), s.Headers); e.complete("these headers are not sent") {
		m.Headers = merged(m.Headers, headers)
	}
}

// moved returns m at another provider or address. What belongs to the old
// server stays behind, above all its credentials.
func (c *Config) moved(m Model, provider, address string) Model {
	if address != m.BaseURL {
		m.APIKey, m.Headers, m.ExtraBody, m.ContextWindow = c.knownKeys[address], nil, nil, 0
		m.Off = ""
	}
	if provider != m.Provider {
		m.Name = ""
	}
	m.Provider, m.API, m.BaseURL = provider, apiOf(provider), address
	return m
}

func merged[T any](base, over map[string]T) map[string]T {
	if len(over) == 0 {
		return base
	}
	both := map[string]T{}
	maps.Copy(both, base)
	maps.Copy(both, over)
	return both
}

func (l *loader) warnOfUnused(table key, why string, names ...string) {
	for _, name := range names {
		if k := table.sub(name); l.doc.has(k) {
			l.warn(l.doc.at(k), "is ignored: %s", why)
		}
	}
}
