package config

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strings"
)

// Schema returns a JSON Schema of deepagent.toml, for editors.
func Schema() []byte {
	schema := schemaOf(reflect.TypeFor[configFile](), "")
	schema["$schema"], schema["title"] = "http://json-schema.org/draft-07/schema#", "deepagent.toml"
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(schema) // maps of text and numbers always encode
	return out.Bytes()
}

func schemaOf(t reflect.Type, tag reflect.StructTag) map[string]any {
	schema := map[string]any{}
	switch t.Kind() {
	case reflect.Pointer:
		return schemaOf(t.Elem(), tag)
	case reflect.Struct:
		schema = tableSchema(t)
	case reflect.Map:
		schema["type"], schema["additionalProperties"] = "object", schemaOf(t.Elem(), "")
	case reflect.Slice:
		schema["type"], schema["items"] = "array", schemaOf(t.Elem(), "")
	case reflect.String:
		schema["type"] = "string"
	case reflect.Bool:
		schema["type"] = "boolean"
	case reflect.Int:
		schema["type"] = "integer"
	case reflect.Float64:
		schema["type"] = "number"
	}
	if doc := tag.Get("doc"); doc != "" {
		schema["description"] = doc
	}
	if enum := tag.Get("enum"); enum != "" {
		schema["enum"] = strings.Split(enum, ",")
	}
	for name, keyword := range map[string]string{"min": "minimum", "max": "maximum"} {
		if bound := tag.Get(name); bound != "" {
			schema[keyword] = json.Number(bound)
		}
	}
	return schema
}

func tableSchema(table reflect.Type) map[string]any {
	properties := map[string]any{}
	var required []string
	for _, field := range fields(table) {
		name := field.Tag.Get("toml")
		properties[name] = schemaOf(field.Type, field.Tag)
		if field.Tag.Get("required") != "" {
			required = append(required, name)
		}
	}
	schema := map[string]any{"type": "object", "properties": properties, "additionalProperties": false}
	if required != nil {
		schema["required"] = required
	}
	return schema
}
