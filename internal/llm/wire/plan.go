// Package wire is what the wire formats share: the HTTP client, the reading of
// frames and errors, and a Model that adapts its requests to what a server refuses.
package wire

import (
	"bytes"
	"encoding/json"
	"encoding/json/jsontext"
	jsonv2 "encoding/json/v2"
	"fmt"
	"slices"
	"strings"

	"deepagent/internal/llm"
)

// Plan is everything besides the request that decides a body. Its JSON form,
// with secrets masked, is Reply.Wire.
type Plan struct {
	Model       string          `json:"model"`
	Server      string          `json:"server"`            // a hash of the address
	Dialect     string          `json:"dialect,omitempty"` // which server speaks the format
	Effort      string          `json:"effort,omitempty"`
	Temperature *float64        `json:"temperature,omitempty"`
	TopP        *float64        `json:"top_p,omitempty"`
	MaxTokens   int             `json:"max_tokens,omitempty"`
	Window      int             `json:"window,omitempty"`
	Extra       json.RawMessage `json:"extra,omitempty"`
	Quirks      []string        `json:"quirks,omitempty"`
	Dropped     []string        `json:"dropped,omitempty"` // parameters
	Without     []string        `json:"without,omitempty"` // tools
	Stale       int             `json:"stale,omitempty"`   // see llm.Target
}

// The quirks that every format has. They are stored in threads.
const (
	Blind        = "blind"
	NoTools      = "no_tools"
	NoSystem     = "no_system"
	Alternate    = "alternate"
	PlainSchemas = "plain_schemas"
	PlainIDs     = "plain_ids"
	ShortIDs     = "short_ids"
)

// Has reports whether the server is known to have a quirk.
func (p Plan) Has(quirk string) bool { return slices.Contains(p.Quirks, quirk) }

// Drops reports whether the server is known to refuse a parameter.
func (p Plan) Drops(parameter string) bool { return slices.Contains(p.Dropped, parameter) }

// ThinkingBudget is a level of reasoning in tokens, for servers that want it so.
func ThinkingBudget(level string) int {
	switch level {
	case "low":
		return 2048
	case "medium":
		return 8192
	}
	return 24576
}

// Source names the model in its Native data.
func (p Plan) Source() string { return p.Model + "@" + p.Server }

// Target is the plan as the normaliser needs it.
func (p Plan) Target() llm.Target {
	target := llm.Target{
		Source: p.Source(), Stale: p.Stale, Without: p.Without, PlainSchemas: p.Has(PlainSchemas),
		Blind: p.Has(Blind), NoTools: p.Has(NoTools), NoSystem: p.Has(NoSystem), Alternate: p.Has(Alternate),
	}
	if p.Has(ShortIDs) {
		target.IDs = llm.ShortIDs
	} else if p.Has(PlainIDs) {
		target.IDs = llm.PlainIDs
	}
	return target
}

// Params are the fields of a body other than its tools and messages.
type Params map[string]any

// Fixed is a number that extra_body cannot replace.
type Fixed int

// Function is a tool as OpenAI and Ollama spell it.
type Function struct {
	Type     string `json:"type"`
	Function struct {
		Name        string          `json:"name"`
		Description string          `json:"description"`
		Parameters  json.RawMessage `json:"parameters"`
	} `json:"function"`
}

// Functions spells tools as functions.
func Functions(tools []llm.Tool) []Function {
	functions := make([]Function, len(tools))
	for i, tool := range tools {
		f := &functions[i]
		f.Type, f.Function.Name, f.Function.Description, f.Function.Parameters = "function", tool.Name, tool.Description, tool.Schema
	}
	return functions
}

// Sampling returns the sampling parameters that are set.
func (p Plan) Sampling() Params {
	params := Params{}
	if p.Temperature != nil {
		params["temperature"] = *p.Temperature
	}
	if p.TopP != nil {
		params["top_p"] = *p.TopP
	}
	return params
}

// Encode writes a body: the parameters that the server takes, with the user's
// own merged in, then the tools, and last the messages, which only grow.
func Encode[T, M any](p Plan, params Params, tools []T, messages []M) ([]byte, error) {
	merge(params, p.extra())
	delete(params, "tools")
	delete(params, "messages")
	for _, name := range p.Dropped {
		delete(params, name)
	}
	params["model"], params["stream"] = p.Model, true

	var body bytes.Buffer
	if err := jsonv2.MarshalWrite(&body, params, bodyOptions); err != nil {
		return nil, err
	}
	body.Truncate(body.Len() - len("}"))
	brace := body.Len()
	err := jsonv2.MarshalWrite(&body, struct {
		Tools    []T `json:"tools,omitempty"`
		Messages []M `json:"messages"`
	}{tools, messages}, bodyOptions)
	if err != nil {
		return nil, err
	}
	body.Bytes()[brace] = ',' // joins the two objects
	return body.Bytes(), nil
}

var bodyOptions = jsonv2.JoinOptions(json.DefaultOptionsV1(), jsontext.EscapeForHTML(false))

func (p Plan) extra() map[string]any {
	var extra map[string]any
	decoder := json.NewDecoder(bytes.NewReader(p.Extra))
	decoder.UseNumber()
	_ = decoder.Decode(&extra) // empty when there is none
	return extra
}

func merge(into, from map[string]any) {
	for name, value := range from {
		if _, fixed := into[name].(Fixed); fixed {
			continue
		}
		ours, isParams := into[name].(Params)
		if theirs, isMap := value.(map[string]any); isParams && isMap {
			merge(ours, theirs)
		} else {
			into[name] = value
		}
	}
}

// Rebuild gives a stored plan to a format's body builder.
func Rebuild(stored json.RawMessage, request llm.Request, body func(Plan, llm.Request) ([]byte, error)) ([]byte, error) {
	var plan Plan
	if err := json.Unmarshal(stored, &plan); err != nil {
		return nil, fmt.Errorf("the record of this request cannot be read: %w", err)
	}
	return body(plan, request)
}

const masked = "[secret]"

// maskExtra copies extra body fields without the strings that are credentials,
// by their name or by their value, and adds those to the secrets.
func maskExtra(name string, value any, secrets *[]string) any {
	switch value := value.(type) {
	case map[string]any:
		out := make(map[string]any, len(value))
		for name, item := range value {
			out[name] = maskExtra(name, item, secrets)
		}
		return out
	case []any:
		out := make([]any, len(value))
		for i, item := range value {
			out[i] = maskExtra(name, item, secrets)
		}
		return out
	case string:
		if name := strings.ToLower(name); name == "key" || hasAny(name, "api_key", "api-key", "apikey", "access_key", "secret", "password", "authorization", "credential") || strings.HasSuffix(name, "token") {
			*secrets = append(*secrets, value)
			return masked
		}
		return mask(value, *secrets)
	}
	return value
}

// mask spares very short secrets: they are placeholders, and would shred the text.
func mask(text string, secrets []string) string {
	for _, secret := range secrets {
		if len(secret) > 6 {
			text = strings.ReplaceAll(text, secret, masked)
		}
	}
	return text
}

func hasAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}
