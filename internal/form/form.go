// Package form reads the flat JSON Schemas with which a tool asks a person for
// values, and turns what the person typed into those values.
package form

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// ErrNo is the answer no to a form that has no fields, and so only asks for consent.
var ErrNo = errors.New("the answer is no")

// Form is the fields of a schema: the required ones first, then the rest.
type Form []Field

// Parse takes what it understands of a schema. A field of an unknown type is text.
func Parse(schema json.RawMessage) Form {
	var form Form
	root, rank := gjson.ParseBytes(schema), map[string]int{}
	required := root.Get("required").Array()
	for i, name := range required {
		rank[name.Str] = i - len(required)
	}
	if properties := root.Get("properties"); properties.IsObject() {
		properties.ForEach(func(name, property gjson.Result) bool {
			form = append(form, newField(name.Str, property, rank[name.Str] < 0))
			return true
		})
	}
	// Many servers lose the order of the properties, but a list keeps its own.
	slices.SortStableFunc(form, func(a, b Field) int { return cmp.Compare(rank[a.Name], rank[b.Name]) })
	return form
}

// Options returns every possible answer, if picking one completes the form.
func (f Form) Options() (titles []string) {
	var choices []Choice
	if len(f) == 0 {
		choices = yesNo
	} else if len(f) == 1 && !f[0].Many() {
		choices = f[0].Choices
	}
	for _, choice := range choices {
		titles = append(titles, choice.Title)
	}
	return titles
}

// Content turns an answer into the object that the schema describes. The answer
// is a JSON object, or plain words if there is at most one field. The error is
// for the person who answered.
func (f Form) Content(answer string) (json.RawMessage, error) {
	if given := gjson.Parse(answer); given.IsObject() && gjson.Valid(answer) {
		values := given.Map()
		// An object of other keys may mean anything, so it must not pass for the defaults.
		if len(values) == 0 || slices.ContainsFunc(f, func(field Field) bool { return values[field.Name].Exists() }) {
			return f.Fill(func(i int) []string { return texts(values[f[i].Name]) })
		}
	}
	if len(f) > 1 {
		return nil, errors.New("This question has several fields, so it needs its form.")
	}
	if len(f) == 1 {
		return f.Fill(func(int) []string { return f[0].Split(answer) })
	}
	switch yes, known := truth(answer); {
	case !known:
		return nil, errors.New("The answer must be yes or no.")
	case !yes:
		return nil, ErrNo
	}
	return json.RawMessage("{}"), nil
}

// Fill makes the object from what was typed for each field: see Field.Read.
func (f Form) Fill(typed func(index int) []string) (json.RawMessage, error) {
	content := map[string]any{}
	for i, field := range f {
		value, err := field.Read(typed(i))
		if err != nil {
			return nil, err
		}
		if value != nil {
			content[field.Name] = value
		}
	}
	return json.Marshal(content)
}

// texts returns nil for a value that is missing or null.
func texts(value gjson.Result) []string {
	if value.Type == gjson.Null {
		return nil
	}
	all := []string{}
	for _, item := range value.Array() { // a lone value counts as a list of one
		all = append(all, item.String())
	}
	return all
}

func truth(words string) (yes, known bool) {
	words = strings.ToLower(strings.Trim(words, " \t\r\n.!"))
	if slices.Contains([]string{"yes", "y", "true", "ok", "okay", "sure", "confirm", "yes please", "yes, please"}, words) {
		return true, true
	}
	return false, slices.Contains([]string{"no", "n", "false", "cancel", "no thanks", "no, thanks"}, words)
}
