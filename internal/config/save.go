package config

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"

	"github.com/natefinch/atomic"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

// Candidate returns the model that these choices would load as once saved,
// variables in ModelOverrides aside. A blank key means the one that is already
// known for that address, if any. Nothing in the arguments is expanded.
func (c *Config) Candidate(provider, baseURL, key string) (Model, error) {
	field, _ := reflect.TypeFor[modelSettings]().FieldByName("Provider")
	provider, err := asText(cmp.Or(provider, c.Model.Provider), field.Tag.Get("enum"))
	if err != nil {
		return Model{}, fmt.Errorf("The provider %w", err)
	}
	provider = canonical(provider)
	address, err := modelURL(provider, strings.TrimSpace(baseURL))
	if err != nil {
		return Model{}, fmt.Errorf("The address %w", err)
	}
	model := c.moved(c.Model, provider, address)
	model.APIKey = cmp.Or(strings.TrimSpace(key), model.APIKey)
	return model, nil
}

// SaveModel writes the first-run page's choices into [model] of c.Path. The
// key goes to the data folder instead, where only that address gets it. Load
// again to see the result.
func SaveModel(c *Config, provider, baseURL, name, key string) error {
	model, err := c.Candidate(provider, baseURL, key)
	if err != nil {
		return err
	}
	if model.Name = strings.TrimSpace(name); model.Name == "" {
		return errors.New("Choose a model first.")
	}
	key = strings.TrimSpace(key)
	path := RealPath(c.Path) // a linked file stays linked
	content, err := withModel(path, model, key != "")
	if err == nil && key != "" {
		err = c.saveKey(model.BaseURL, key)
	}
	if err == nil {
		err = replaceFile(path, content)
	}
	if err != nil {
		return fmt.Errorf("The model could not be saved in %s: %w", c.Path, err)
	}
	return nil
}

// withModel returns the file's bytes with the model written in.
func withModel(path string, model Model, newKey bool) ([]byte, error) {
	raw, err := ReadBytes(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	text, err := decode(raw)
	if err != nil {
		return nil, err
	}
	e := newEditor(path, text)
	var file configFile
	binder{e.document, &report{}}.into(&file)
	if provider, address := file.Model.server(); address != model.BaseURL {
		leaveServer(e, file.Model, provider, address)
	}
	if newKey {
		e.disable("model.api_key")
	}
	// These would outrank the choice, or be warned of as unused.
	for _, k := range []key{"agent.model", "model.endpoint", "model.port"} {
		e.disable(k)
	}
	e.set("model", "provider", model.Provider)
	e.set("model", "base_url", model.BaseURL)
	e.set("model", "name", model.Name)
	if e.err != nil {
		return nil, e.err
	}
	return encodingOf(raw).NewEncoder().Bytes([]byte(e.text))
}

// server gives the provider and address that a table names by itself.
func (s modelSettings) server() (provider, address string) {
	provider = canonical(cmp.Or(s.Provider, "ollama"))
	if provider == "ollama" {
		s.BaseURL = cmp.Or(s.BaseURL, legacyURL(s.Endpoint, s.Port))
	}
	address, _ = modelURL(provider, s.BaseURL) // a bad address matches no new one
	return provider, address
}

// leaveServer keeps what was meant for the old server from reaching the new.
func leaveServer(e *editor, old modelTable, provider, address string) {
	for _, name := range []string{"api_key", "headers", "extra_body", "context_window", "models"} {
		e.disable(key("model").sub(name))
	}
	for name, profile := range old.Profiles {
		followsModel := profile.BaseURL == "" && profile.Endpoint == "" && profile.Port == 0 &&
			canonical(cmp.Or(profile.Provider, provider)) == provider
		if k := key("model.profiles").sub(name); followsModel && (profile.APIKey != "" || profile.Headers != nil) {
			e.set(k, "provider", provider)
			e.set(k, "base_url", address)
			if name := cmp.Or(profile.Name, old.Name); name != "" {
				e.set(k, "name", name)
			}
		}
	}
}

func encodingOf(raw []byte) encoding.Encoding {
	switch {
	case bytes.HasPrefix(raw, []byte("\xff\xfe")):
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case bytes.HasPrefix(raw, []byte("\xfe\xff")):
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	case bytes.HasPrefix(raw, []byte("\xef\xbb\xbf")):
		return unicode.UTF8BOM
	}
	return unicode.UTF8
}

// replaceFile keeps an existing file's mode.
func replaceFile(path string, content []byte) error {
	_, missing := os.Stat(path)
	if err := atomic.WriteFile(path, bytes.NewReader(content)); err != nil || missing == nil {
		return err
	}
	return os.Chmod(path, 0o644)
}

func (c *Config) keyFile() string { return filepath.Join(c.DataDir, "model-keys.json") }

// savedKeys maps addresses to their keys.
func (c *Config) savedKeys() (map[string]string, error) {
	text, err := ReadText(c.keyFile())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var keys map[string]string
	err = json.Unmarshal([]byte(text), &keys)
	return keys, err
}

func (c *Config) saveKey(address, key string) error {
	keys, _ := c.savedKeys() // Load has warned of a damaged file, and this replaces it
	content, err := json.Marshal(merged(keys, map[string]string{address: key}))
	if err != nil {
		return err
	}
	if err := os.MkdirAll(c.DataDir, 0o700); err != nil {
		return err
	}
	return atomic.WriteFile(c.keyFile(), bytes.NewReader(content)) // a new file gets mode 0600
}
