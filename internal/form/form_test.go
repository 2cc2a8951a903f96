package form

import (
	"fmt"
	"testing"

	"deepagent/internal/testkit/expect"
)

func TestAnswersBecomeContent(t *testing.T) {
	const colours = `[{"const": "#f00", "title": "Red"}, {"const": "#0f0", "title": "Green, bright"}]`
	for properties, answers := range map[string]map[string]string{
		``: {"Yes": `{}`, "{}": `{}`, "no": ErrNo.Error(), "perhaps": "yes or no", `{"approved": false}`: "yes or no"},
		`"a": {"type": "boolean", "default": true}`: {
			"No.": `{"a":false}`, " YES! ": `{"a":true}`, "{}": `{"a":true}`, `{"a": false}`: `{"a":false}`,
			"yes, but not today": "yes or no", `{"approved": false}`: "yes or no",
		},
		`"a": {"type": "string", "oneOf": ` + colours + `}`:                   {"red": `{"a":"#f00"}`, "#0f0": `{"a":"#0f0"}`, "blue": "one of: Red, Green"},
		`"a": {"type": "string", "enum": ["s", "S"], "enumNames": ["Small"]}`: {"small": `{"a":"s"}`, "S": `{"a":"S"}`},
		`"a": {"type": "array", "maxItems": 1, "default": ["#f00"], "items": {"anyOf": ` + colours + `}}`: {
			"Green, bright": `{"a":["#0f0"]}`, "red, Red": `{"a":["#f00"]}`, "red, #0f0": "at most 1", `{"a": []}`: `{"a":[]}`, "{}": `{"a":["#f00"]}`,
		},
		`"a": {"type": "integer", "minimum": 1}`:    {"9007199254740993": `{"a":9007199254740993}`, "0": "at least 1", "1.5": "whole", "NaN": "a number"},
		`"a": {"type": "string", "maxLength": 8}`:   {"ééééé": `{"a":"ééééé"}`, "123456789": "at most 8", `{"b":1}`: `{"a":"{\"b\":1}"}`},
		`"a": {"type": "string", "format": "date"}`: {"2030-02-28": `{"a":"2030-02-28"}`, "2030-02-30": "a date"},
		`"a": {"type": "string", "default": "x"}, "b": {"type": "number"}, "must": {"type": "string", "title": "Email", "format": "email"}`: {
			`{"must": "a@b.c", "b": "2.5", "other": 1}`: `{"a":"x","b":2.5,"must":"a@b.c"}`, `{"must": "a@b.c", "a": "", "b": ""}`: `{"a":"","must":"a@b.c"}`,
			"{}": "“Email” is required.", `{"must": "me"}`: "email address", "hello": "several fields",
		},
	} {
		form := Parse(fmt.Appendf(nil, `{"properties": {%s}, "required": ["must"]}`, properties))
		for answer, want := range answers {
			if content, err := form.Content(answer); err != nil {
				expect.Has(t, err.Error(), want)
			} else {
				expect.Same(t, string(content), want)
			}
		}
	}
}

func TestRequiredFieldsComeFirst(t *testing.T) {
	order := ""
	for _, field := range Parse([]byte(`{"properties": {"d": {}, "a": {}, "b": {}, "c": {}}, "required": ["c", "b"]}`)) {
		order += field.Name
	}
	expect.Same(t, order, "cbda")
}
