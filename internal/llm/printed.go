package llm

import (
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"
)

// Models print a call when the server fails to parse it, or when their
// template has no place for one. These are the ways in which that starts.
var (
	// Prose may mention these, so what follows them decides.
	callWrappers = [...]string{"<tool_call>", "<tool_calls>", "<function_call>", "<function_calls>", "[TOOL_CALLS]", "<|python_tag|>", "<|tool_call|>"}
	// These mean a call wherever they stand.
	callOpeners = [...]string{"<function=", "<|tool_call>", "<|tool_call_start|>", "<|tool_calls_section_begin|>", "<｜tool▁calls▁begin｜>"}
	callClosers = [...]string{"</function>", "</tool_call>", "</tool_calls>", "</function_call>", "</function_calls>", "<|eom_id|>"}
)

func (a *Assembler) opensCall(text string, last bool) verdict {
	if len(a.tools) == 0 {
		return no
	}
	result := no
	for _, opener := range callOpeners {
		result = max(result, startsWith(text, opener))
	}
	for _, wrapper := range callWrappers {
		found := startsWith(text, wrapper)
		if found == yes {
			return a.opensCallBody(text[len(wrapper):], last)
		}
		result = max(result, found)
	}
	return result
}

func (a *Assembler) opensCallBody(text string, last bool) verdict {
	body := strings.TrimLeft(text, spaces)
	switch {
	case len(text)-len(body) > lookahead, body == "" && last:
		return yes
	case body == "":
		return maybe
	case strings.IndexByte("{[<", body[0]) >= 0:
		return yes
	}
	result := no
	for name := range a.tools {
		result = max(result, startsWith(body, name))
	}
	return result
}

// opensBareCall looks for a reply that starts {"name": "<an offered tool>".
func (a *Assembler) opensBareCall(text string) verdict {
	if text[0] != '{' && text[0] != '[' {
		return no
	}
	const limit = 3 * lookahead
	head := strings.Join(strings.Fields(text[:min(len(text), limit)]), "")
	head = strings.TrimPrefix(head, "[")
	result := no
	for name := range a.tools {
		result = max(result, startsWith(head, `{"name":"`+name+`"`))
	}
	if result == maybe && len(text) >= limit {
		return no
	}
	return result
}

// scanMarkup takes the printed calls at the start of text, and returns the rest.
func (a *Assembler) scanMarkup(text string) string {
	body, wrapped := trimAny(text, callWrappers[:])
	calls, rest := a.parsePrinted(body)
	bare := !wrapped && text[0] != '<'
	switch {
	case bare && !isBareCall(text):
		a.zone = inProse
		return text
	case calls == nil:
		a.garbled, rest = true, ""
		if i := strings.Index(text, thinkTags[0][1]); i >= 0 && !a.settled {
			rest = text[i:]
		}
	}
	a.printed = append(a.printed, calls...)
	a.zone = afterCall
	rest, _ = trimAny(rest, callClosers[:])
	return rest
}

// isBareCall tells a call from JSON about a tool: it is broken or has arguments.
func isBareCall(text string) bool {
	end := new(nesting).feed(text)
	return end < 0 || strings.Contains(text[:end], `"arguments"`) ||
		strings.Contains(text[:end], `"parameters"`) && !gjson.Get(text[:end], "description").Exists()
}

// trimAny removes leading tags and the spaces around them.
func trimAny(text string, tags []string) (rest string, found bool) {
	for size := -1; size != len(text); {
		size = len(text)
		for _, tag := range tags {
			if after, ok := strings.CutPrefix(strings.TrimLeft(text, spaces), tag); ok {
				text, found = after, true
			}
		}
	}
	return strings.TrimLeft(text, spaces), found
}

// parsePrinted returns no calls unless all of them are whole and valid.
func (a *Assembler) parsePrinted(text string) ([]Call, string) {
	if strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[") {
		return a.parseJSONCalls(text)
	}
	text = strings.TrimPrefix(text, "<function=")
	end := strings.IndexAny(text, "<>[{\n")
	if end < 0 {
		return nil, ""
	}
	tool, offered := a.tools.find(text[:end])
	if !offered {
		return nil, ""
	}
	body, _ := trimAny(strings.TrimPrefix(text[end:], ">"), []string{"[ARGS]"})
	var args, rest string
	if end := new(nesting).feed(body); strings.HasPrefix(body, "{") && end > 0 {
		args, rest = body[:end], body[end:]
	} else if args, rest = taggedArgs(tool, body); args == "" {
		return nil, ""
	}
	if call, ok := recovered(tool, args); ok {
		return []Call{call}, rest
	}
	return nil, ""
}

func (a *Assembler) parseJSONCalls(text string) ([]Call, string) {
	end := new(nesting).feed(text)
	if end < 0 {
		return nil, ""
	}
	mended := mend(text[:end])
	if !json.Valid(mended) {
		return nil, ""
	}
	var calls []Call
	for _, item := range gjson.ParseBytes(mended).Array() {
		if inner := item.Get("function"); inner.IsObject() {
			item = inner
		}
		tool, offered := a.tools.find(item.Get("name").Str)
		args := item.Get("arguments")
		if !args.Exists() {
			args = item.Get("parameters")
		}
		call, valid := recovered(tool, args.Raw)
		if !offered || !valid {
			return nil, ""
		}
		calls = append(calls, call)
	}
	return calls, text[end:]
}

// taggedArgs reads Qwen's <parameter=key> or GLM's <arg_key> form as JSON. It
// returns nothing unless a closing tag shows that no argument was cut off.
func taggedArgs(tool Tool, text string) (args, rest string) {
	properties := gjson.GetBytes(simplify(tool.Schema, true), "properties").Map()
	var fields []string
	for {
		var key, value string
		var closed bool
		if after, ok := trimAny(text, []string{"<parameter="}); ok {
			key, after, _ = strings.Cut(after, ">")
			value, text, closed = strings.Cut(after, "</parameter>")
			value = strings.TrimSuffix(strings.TrimPrefix(value, "\n"), "\n")
		} else if after, ok := trimAny(text, []string{"<arg_key>"}); ok {
			key, after, _ = strings.Cut(after, "</arg_key>")
			_, after, _ = strings.Cut(after, "<arg_value>")
			value, text, closed = strings.Cut(after, "</arg_value>")
		} else if rest, ok := trimAny(text, callClosers[:]); ok {
			return "{" + strings.Join(fields, ",") + "}", rest
		}
		if !closed || strings.Contains(value, "\n<parameter=") {
			return "", ""
		}
		key = strings.TrimSpace(key)
		fields = append(fields, quote(key)+":"+typedValue(value, properties[key]))
	}
}

// typedValue reads a value that was written without quotes, by its schema.
func typedValue(value string, schema gjson.Result) string {
	literal := strings.TrimSpace(value)
	if literal == "True" || literal == "False" {
		literal = strings.ToLower(literal)
	}
	if strings.Contains(schema.Get("type").Raw+schema.Get("anyOf.#.type").Raw, `"string"`) || !json.Valid([]byte(literal)) {
		return quote(value)
	}
	return literal
}

func quote(text string) string { return string(gjson.AppendJSONString(nil, text)) }

// recovered makes a call of printed arguments, if they fit the tool's schema
// in which are present and of what type.
func recovered(tool Tool, text string) (Call, bool) {
	args, fault := parseArgs(text)
	given := gjson.ParseBytes(args).Map()
	schema := gjson.ParseBytes(simplify(tool.Schema, true))
	valid := fault == ""
	for _, name := range schema.Get("required").Array() {
		valid = valid && given[name.Str].Exists()
	}
	for name, property := range schema.Get("properties").Map() {
		valid = valid && hasType(given[name], property.Get("type").Str)
	}
	return Call{ID: NewID("call"), Name: tool.Name, Args: args, Recovered: true}, valid
}

func hasType(value gjson.Result, want string) bool {
	if value.Type == gjson.Null {
		return true
	}
	switch want {
	case "string":
		return value.Type == gjson.String
	case "integer", "number":
		return value.Type == gjson.Number
	case "boolean":
		return value.IsBool()
	case "array":
		return value.IsArray()
	case "object":
		return value.IsObject()
	}
	return true
}
