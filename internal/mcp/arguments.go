package mcp

import (
	"encoding/json"
	"errors"
	"strings"

	"github.com/tidwall/gjson"
)

// arguments decodes a call's arguments, and mends two habits of small models:
// quoting what is not text, and sending null for an option that they do not
// use. All other checking is the server's.
func arguments(raw, schema json.RawMessage) (map[string]any, error) {
	args, ok := decode(string(raw)).(map[string]any)
	if !ok {
		return nil, errors.New("The arguments must be a JSON object.")
	}
	for name, property := range gjson.GetBytes(schema, "properties").Map() {
		value, given := args[name]
		text, quoted := value.(string)
		switch kind := property.Get("type").Str; {
		case !given || kind == "" || kind == "null":
		case value == nil && !property.Get("nullable").Bool():
			delete(args, name)
		case quoted && kind == "boolean":
			if flag, ok := decode(strings.ToLower(text)).(bool); ok {
				args[name] = flag
			}
		case quoted && kind != "string":
			if meant := decode(text); meant != nil {
				args[name] = meant
			}
		}
	}
	return args, nil
}

// decode returns nil for what is not JSON. Numbers keep every digit.
func decode(text string) (value any) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if decoder.Decode(&value) != nil || strings.TrimSpace(text[decoder.InputOffset():]) != "" {
		return nil
	}
	return value
}
