package config

import (
	"encoding/json"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/pelletier/go-toml/v2"

	"deepagent/internal/testkit/expect"
)

func shipped(t *testing.T, name string) string {
	text, err := ReadText("../../" + name)
	expect.NoError(t, err)
	return text
}

func TestExampleLoadsCleanly(t *testing.T) {
	example := shipped(t, "deepagent.toml.example")
	c := clean(t, newProject(t, files{"deepagent.toml": example, "skills/x": "", "prompts/repo-researcher.md": "Research."}).load(nil))
	expect.Same(t, []int{len(c.Profiles), len(c.Subagents), len(c.AsyncSubagents), len(c.Commands), len(c.Starters)}, []int{3, 2, 1, 3, 1})

	var schema jsonschema.Schema
	expect.NoError(t, json.Unmarshal(Schema(), &schema))
	resolved, err := schema.Resolve(nil)
	expect.NoError(t, err)
	for text, valid := range map[string]bool{example: true, "model.provider = 'olama'": false, "[[subagents]]\nname = 'a'": false} {
		var values map[string]any
		expect.NoError(t, toml.Unmarshal([]byte(text), &values))
		expect.Same(t, resolved.Validate(values) == nil, valid)
	}
}

func TestEveryKeyIsDocumented(t *testing.T) {
	reference := shipped(t, "docs/configuration.md") + shipped(t, "docs/mcp.md")
	example := shipped(t, "deepagent.toml.example") + "stateful = " // it does nothing, so it is not shown
	shown := func(name string) bool {
		return strings.Contains(example, name+" = ") || strings.Contains(example, "["+name+"]")
	}
	var check func(reflect.Type)
	check = func(table reflect.Type) {
		for _, field := range fields(table) {
			name, inner := field.Tag.Get("toml"), field.Type
			if inner.Kind() == reflect.Slice || inner.Kind() == reflect.Map {
				inner = inner.Elem()
			}
			if inner.Kind() == reflect.Struct {
				check(inner)
			} else if !regexp.MustCompile("[`.]"+name+"`").MatchString(reference) || !shown(name) {
				t.Errorf("%s is missing from the docs or the example", name)
			}
		}
	}
	check(reflect.TypeFor[configFile]())
}

func TestEveryVariableIsInTheExample(t *testing.T) {
	example := shipped(t, ".env.example")
	reference := shipped(t, "docs/configuration.md")
	for _, match := range regexp.MustCompile("`((?:DEEPAGENT|CHAINLIT|OLLAMA)_[A-Z_]+|[A-Z]+_API_KEY)`").FindAllStringSubmatch(reference, -1) {
		if !strings.Contains(example, match[1]) {
			t.Errorf("%s is missing from the example", match[1])
		}
	}
	expect.Same(t, clean(t, newProject(t, files{".env": example}).load(nil)).Secrets, nil)
}
