package tool

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"deepagent/internal/config"
)

// New makes a tool whose arguments are the fields of Args. A field is required
// unless its json tag says omitempty; doc and enum tags reach the model.
func New[Args any](name, description string, readOnly bool, plan func(context.Context, *Env, Args) (Action, error)) Tool {
	shape := schemaOf(reflect.TypeFor[Args]())
	return Tool{
		Name: name, Description: strings.TrimSpace(description), Schema: MustJSON(shape),
		ReadOnly: readOnly,
		Plan: func(ctx context.Context, env *Env, raw json.RawMessage) (Action, error) {
			var args Args
			if err := shape.decode(raw, &args); err != nil {
				return Action{}, err
			}
			return plan(ctx, env, args)
		},
	}
}

func (s *schema) decode(raw json.RawMessage, into any) error {
	var value any
	if err := json.Unmarshal(raw, &value); err != nil {
		return fmt.Errorf("The arguments are not JSON: %w", err)
	}
	value, err := s.conform("arguments", value)
	if err != nil {
		return err
	}
	return json.Unmarshal(MustJSON(value), into)
}

// conform checks a value against the schema. Small models often quote numbers,
// booleans and whole lists, so a string that holds the right thing is taken.
func (s *schema) conform(name string, value any) (any, error) {
	if text, quoted := value.(string); quoted && s.Type != "string" {
		if s.Type == "boolean" {
			text = strings.ToLower(text)
		}
		_ = json.Unmarshal([]byte(text), &value) // a failure leaves the string, which is refused below
	}
	if typeOf(value) != s.Type {
		return nil, fmt.Errorf("%q must be of type %s, not %s.", name, s.Type, typeOf(value))
	}
	switch value := value.(type) {
	case string:
		if s.Enum != nil && !slices.Contains(s.Enum, value) {
			return nil, fmt.Errorf("%q must be one of: %s.", name, strings.Join(s.Enum, ", "))
		}
	case []any:
		for i := range value {
			var err error
			if value[i], err = s.Items.conform(name+" item", value[i]); err != nil {
				return nil, err
			}
		}
	case map[string]any:
		if s.Properties != nil { // a map takes any fields
			return value, s.conformFields(value)
		}
	}
	return value, nil
}

func (s *schema) conformFields(fields map[string]any) error {
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		field, known := s.Properties.find(name)
		switch {
		case fields[name] == nil, known && fields[name] == "" && !slices.Contains(s.Required, name):
			delete(fields, name) // how models say that they do not use an option
		case !known:
			return s.unknownField(name, fields)
		default:
			var err error
			if fields[name], err = field.conform(name, fields[name]); err != nil {
				return err
			}
		}
	}
	if missing := s.missing(fields); missing != nil {
		return fmt.Errorf("The argument %q is missing, so call the tool again with it. The arguments are: %s.", missing[0], strings.Join(s.Properties.names(), ", "))
	}
	return nil
}

func (s *schema) missing(fields map[string]any) (names []string) {
	for _, name := range s.Required {
		if fields[name] == nil {
			names = append(names, name)
		}
	}
	return names
}

func (s *schema) unknownField(name string, fields map[string]any) error {
	guess := config.Nearest(name, s.Properties.names())
	if missing := s.missing(fields); guess == "" && len(missing) == 1 {
		guess = missing[0]
	}
	if guess != "" {
		guess = fmt.Sprintf(" Did you mean %q?", guess)
	}
	return fmt.Errorf("There is no argument %q.%s The arguments are: %s.", name, guess, strings.Join(s.Properties.names(), ", "))
}

func typeOf(value any) string {
	switch value := value.(type) {
	case string:
		return "string"
	case bool:
		return "boolean"
	case []any:
		return "array"
	case map[string]any:
		return "object"
	case float64:
		if value == float64(int64(value)) {
			return "integer"
		}
		return "number"
	}
	return "null"
}
