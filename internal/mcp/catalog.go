package mcp

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	protocol "github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"deepagent/internal/llm"
)

// catalog is a server's tools at one moment, sorted so that the prompt does
// not change with the order in which a server lists them.
type catalog struct {
	tools    []listed
	warnings []string
}

// listed is a tool under the server's own name.
type listed struct {
	llm.Tool
	readOnly bool
}

// newCatalog reads a listing. With mirrored, some arguments are also sent as headers.
func newCatalog(pages []json.RawMessage, mirrored bool) *catalog {
	c := &catalog{}
	var schemaless []string
	seen := map[string]bool{}
	for _, page := range pages {
		for _, entry := range gjson.GetBytes(page, "tools").Array() {
			name, schema := entry.Get("name").Str, entry.Get("inputSchema")
			switch {
			case name == "":
				c.warn("A tool without a name is left out.")
			case seen[name]:
				c.warn("%q is listed twice; the first is used.", name)
			case entry.Get("execution.taskSupport").Str == "required":
				c.warn("%q is left out: it runs only as an MCP task.", name)
			case mirrored && protocol.ValidateParamHeaderAnnotations(&protocol.Tool{RawInputSchema: json.RawMessage(schema.Raw)}) != nil:
				c.warn("%q is left out: its x-mcp-header marks break the protocol's rules.", name)
			default:
				if isEmpty(schema) {
					schemaless = append(schemaless, name)
				}
				description := strings.TrimSpace(cmp.Or(entry.Get("description").Str, entry.Get("title").Str))
				readOnly := entry.Get("annotations.readOnlyHint").Type == gjson.True
				c.tools = append(c.tools, listed{llm.Tool{Name: name, Description: description, Schema: asObject(schema)}, readOnly})
			}
			seen[name] = true
		}
	}
	slices.SortFunc(c.tools, func(a, b listed) int { return strings.Compare(a.Name, b.Name) })
	if schemaless != nil {
		c.warn("These tools have an empty schema, so the model is not told their arguments: %s. Another version of the server may fix this.", strings.Join(schemaless, ", "))
	}
	if c.tools == nil {
		c.warn("It offers no tools.")
	}
	return c
}

func (c *catalog) warn(format string, args ...any) {
	c.warnings = append(c.warnings, fmt.Sprintf(format, args...))
}

// isEmpty tells a schema that says nothing from one that says "no arguments".
func isEmpty(schema gjson.Result) bool {
	return !slices.ContainsFunc([]string{"type", "properties", "$ref", "allOf", "anyOf", "oneOf"},
		func(keyword string) bool { return schema.Get(keyword).Exists() })
}

// asObject supplies the root type and properties that model servers insist on.
// It edits the text, so that the arguments keep their order.
func asObject(schema gjson.Result) json.RawMessage {
	text := "{}"
	if schema.IsObject() {
		text = schema.Get("@ugly").Raw
	}
	// Setting a plain key of an object cannot fail.
	text, _ = sjson.Set(text, "type", "object")
	if !schema.Get("properties").IsObject() {
		text, _ = sjson.SetRaw(text, "properties", "{}")
	}
	return json.RawMessage(text)
}
