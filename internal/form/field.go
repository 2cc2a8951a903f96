package form

import (
	"cmp"
	"fmt"
	"math"
	"net/mail"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// Field is one value that a form asks for.
type Field struct {
	Name, Title, Description string
	Type, Format             string // as in the schema
	Required                 bool
	Choices                  []Choice // a boolean has them too
	Default                  []string

	schema gjson.Result
}

// Choice is a value, and what people call it.
type Choice struct{ Value, Title string }

var yesNo = []Choice{{"true", "Yes"}, {"false", "No"}}

func newField(name string, schema gjson.Result, required bool) Field {
	f := Field{
		Name: name, Title: cmp.Or(schema.Get("title").Str, name), Description: schema.Get("description").Str,
		Type: schema.Get("type").Str, Format: schema.Get("format").Str, Required: required, Default: texts(schema.Get("default")), schema: schema,
	}
	switch f.Type {
	case "boolean":
		f.Choices = yesNo
	case "array":
		f.Choices = choicesOf(schema.Get("items"))
	default:
		f.Choices = choicesOf(schema)
	}
	return f
}

func choicesOf(schema gjson.Result) (choices []Choice) {
	titles := texts(schema.Get("enumNames")) // the older way to give titles
	for i, value := range texts(schema.Get("enum")) {
		if choices = append(choices, Choice{value, value}); i < len(titles) {
			choices[i].Title = titles[i]
		}
	}
	for _, option := range slices.Concat(schema.Get("oneOf").Array(), schema.Get("anyOf").Array()) {
		if value := option.Get("const"); value.Exists() {
			choices = append(choices, Choice{value.String(), cmp.Or(option.Get("title").Str, value.String())})
		}
	}
	return choices
}

// Many reports whether the field takes a list.
func (f Field) Many() bool { return f.Type == "array" }

// Split prepares one typed line for Read. A list is written with commas.
func (f Field) Split(line string) []string {
	if strings.TrimSpace(line) == "" {
		return nil
	}
	if _, isOne := f.choose(line); f.Many() && !isOne {
		return strings.Split(line, ",")
	}
	return []string{line}
}

// Read returns the field's value, or nil if it is left out. Nil for typed means
// the default, whereas blank text or an empty list clears it.
func (f Field) Read(typed []string) (any, error) {
	if typed == nil {
		typed = f.Default
	}
	value, problem := f.read(typed)
	if problem != "" {
		return nil, fmt.Errorf("“%s” %s.", f.Title, problem)
	}
	return value, nil
}

func (f Field) read(typed []string) (value any, problem string) {
	text := strings.TrimSpace(strings.Join(typed, ", "))
	switch {
	case text == "" && f.Required && (typed == nil || !f.Many()):
		return nil, "is required"
	case text == "" && !f.Required && f.Default == nil:
		return nil, ""
	case f.Many():
		return f.list(typed)
	case text == "":
		if f.Type != "string" || f.Choices != nil {
			return nil, "" // only text can be blank
		}
		return "", ""
	case f.Type == "boolean":
		if yes, known := truth(text); known {
			return yes, ""
		}
		return nil, "must be yes or no"
	}
	text, known := f.choose(text)
	switch {
	case !known && f.Choices != nil:
		return nil, f.listing()
	case f.Type == "number" || f.Type == "integer":
		return f.number(text)
	}
	return text, cmp.Or(f.within(float64(utf8.RuneCountInString(text)), "minLength", "maxLength", "must have %s characters"), misshapen(text, f.Format))
}

func (f Field) list(typed []string) (any, string) {
	values, seen := []string{}, map[string]bool{}
	for _, text := range typed {
		value, known := f.choose(text)
		if !known && f.Choices != nil {
			return nil, f.listing()
		}
		if !seen[value] {
			values, seen[value] = append(values, value), true
		}
	}
	return values, f.within(float64(len(values)), "minItems", "maxItems", "needs %s of its options")
}

// choose finds a choice by its value or title. It returns other text trimmed.
func (f Field) choose(text string) (value string, known bool) {
	text = strings.TrimSpace(text)
	for _, same := range []func(a, b string) bool{func(a, b string) bool { return a == b }, strings.EqualFold} {
		if i := slices.IndexFunc(f.Choices, func(c Choice) bool { return same(c.Value, text) }); i >= 0 {
			return f.Choices[i].Value, true
		}
		if i := slices.IndexFunc(f.Choices, func(c Choice) bool { return same(c.Title, text) }); i >= 0 {
			return f.Choices[i].Value, true
		}
	}
	return text, false
}

func (f Field) listing() string {
	var titles []string
	for _, choice := range f.Choices {
		titles = append(titles, choice.Title)
	}
	return "must be one of: " + strings.Join(titles, ", ")
}

func (f Field) number(text string) (any, string) {
	if whole, err := strconv.ParseInt(text, 10, 64); err == nil { // which keeps every digit
		return whole, f.within(float64(whole), "minimum", "maximum", "must be %s")
	}
	n, err := strconv.ParseFloat(text, 64)
	switch {
	case err != nil || math.IsNaN(n) || math.IsInf(n, 0):
		return nil, "must be a number"
	case f.Type == "integer" && n != math.Trunc(n):
		return nil, "must be a whole number"
	}
	return n, f.within(n, "minimum", "maximum", "must be %s")
}

// within checks a figure against two of the schema's keywords.
func (f Field) within(n float64, least, most, wording string) (problem string) {
	if bound := f.schema.Get(least); bound.Type == gjson.Number && n < bound.Num {
		return fmt.Sprintf(wording, "at least "+bound.Raw)
	}
	if bound := f.schema.Get(most); bound.Type == gjson.Number && n > bound.Num {
		return fmt.Sprintf(wording, "at most "+bound.Raw)
	}
	return ""
}

func misshapen(text, format string) (problem string) {
	switch format {
	case "email":
		if address, err := mail.ParseAddress(text); err != nil || address.Address != text {
			return "must be an email address"
		}
	case "uri":
		if address, err := url.Parse(text); err != nil || address.Scheme == "" {
			return "must be a full address, such as https://example.com"
		}
	case "date":
		if _, err := time.Parse(time.DateOnly, text); err != nil {
			return "must be a date, such as 2030-01-31"
		}
	case "date-time":
		if _, err := time.Parse(time.RFC3339, text); err != nil {
			return "must be a date and time, such as 2030-01-31T09:00:00Z"
		}
	}
	return ""
}
