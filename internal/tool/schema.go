package tool

import (
	"encoding/json"
	"reflect"
	"strings"
)

// schema is the small part of JSON Schema that every model server accepts.
// General generators add nullable unions and boilerplate, which some servers
// refuse and every request would pay for.
type schema struct {
	Type        string     `json:"type"`
	Description string     `json:"description,omitempty"`
	Enum        []string   `json:"enum,omitempty"`
	Items       *schema    `json:"items,omitempty"`
	Properties  properties `json:"properties,omitzero"`
	Required    []string   `json:"required,omitempty"`
}

// properties keep the order of their struct, because servers that constrain
// output by a grammar make the model write them in that order.
type properties []property

type property struct {
	name string
	*schema
}

func schemaOf(t reflect.Type) *schema {
	switch t.Kind() {
	case reflect.Pointer:
		return schemaOf(t.Elem())
	case reflect.String:
		return &schema{Type: "string"}
	case reflect.Bool:
		return &schema{Type: "boolean"}
	case reflect.Int, reflect.Int64:
		return &schema{Type: "integer"}
	case reflect.Slice:
		return &schema{Type: "array", Items: schemaOf(t.Elem())}
	case reflect.Map:
		return &schema{Type: "object"}
	case reflect.Struct:
		return objectOf(t)
	}
	panic("tool: no schema for " + t.String())
}

func objectOf(t reflect.Type) *schema {
	object := &schema{Type: "object", Properties: properties{}}
	for field := range t.Fields() {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		value := schemaOf(field.Type)
		value.Description = field.Tag.Get("doc")
		if enum := field.Tag.Get("enum"); enum != "" {
			value.Enum = strings.Split(enum, ",")
		}
		object.Properties = append(object.Properties, property{name, value})
		if options == "" {
			object.Required = append(object.Required, name)
		}
	}
	return object
}

func (p properties) find(name string) (*schema, bool) {
	for _, property := range p {
		if property.name == name {
			return property.schema, true
		}
	}
	return nil, false
}

func (p properties) names() []string {
	names := make([]string, len(p))
	for i, property := range p {
		names[i] = property.name
	}
	return names
}

func (p properties) MarshalJSON() ([]byte, error) {
	members := make([]string, len(p))
	for i, property := range p {
		members[i] = string(MustJSON(property.name)) + ":" + string(MustJSON(property.schema))
	}
	return []byte("{" + strings.Join(members, ",") + "}"), nil
}

// MustJSON encodes values that cannot fail to encode.
func MustJSON(value any) json.RawMessage {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return data
}
