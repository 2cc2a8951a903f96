package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
	"github.com/tidwall/pretty"
)

// parseJSON is parseDocument for JSON, with comments and trailing commas.
func parseJSON(file, text string) (*document, int, error) {
	text = string(pretty.Spec([]byte(text))) // blanks them, so that lines stay where they are
	d := &document{file: file, text: text, lines: map[key]int{}, line: 1}
	if strings.TrimSpace(text) == "" {
		return d, 0, nil
	}
	if err := json.Unmarshal([]byte(text), new(json.RawMessage)); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			d.line += strings.Count(text[:max(syntax.Offset-1, 0)], "\n")
		}
		return nil, d.line, err
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	value, err := d.jsonValue("", decoder)
	if err != nil {
		return nil, d.line, err
	}
	if d.values, _ = value.(map[string]any); d.values == nil {
		return nil, 1, errors.New("the file must hold one object, in braces")
	}
	return d, 0, nil
}

// jsonValue reads one value of valid JSON, in the types that TOML gives.
func (d *document) jsonValue(k key, decoder *json.Decoder) (any, error) {
	token, err := decoder.Token()
	if d.mark(k, unstable.Range{Offset: uint32(decoder.InputOffset())}); d.tooLarge { //nolint:gosec // files are under 1 MB
		return nil, errTooLarge
	}
	switch token {
	case json.Delim('{'):
		return d.jsonObject(k, decoder)
	case json.Delim('['):
		return d.jsonList(k, decoder)
	}
	if number, ok := token.(json.Number); ok {
		if whole, err := number.Int64(); err == nil {
			return whole, nil
		}
	}
	return token, err
}

func (d *document) jsonObject(k key, decoder *json.Decoder) (any, error) {
	values := map[string]any{}
	for decoder.More() {
		token, _ := decoder.Token() // the text is valid, so this is a name
		name, _ := token.(string)
		first := d.lines[k.sub(name)]
		value, err := d.jsonValue(k.sub(name), decoder)
		if err != nil {
			return nil, err
		}
		if first != 0 { // the later one would silently replace a deny
			return nil, fmt.Errorf("%s is already set on line %d", k.sub(name), first)
		}
		if value != nil {
			values[name] = value
		}
	}
	_, err := decoder.Token()
	return values, err
}

func (d *document) jsonList(k key, decoder *json.Decoder) (any, error) {
	items := []any{}
	for decoder.More() {
		item, err := d.jsonValue(k.item(len(items)), decoder)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	_, err := decoder.Token()
	return items, err
}
