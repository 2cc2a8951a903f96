package tool

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"deepagent/internal/thread"
)

type sample struct {
	Path  string        `json:"file_path" doc:"Where"`
	Limit int           `json:"limit,omitempty"`
	All   bool          `json:"all,omitempty"`
	Todos []thread.Todo `json:"todos,omitempty"`
}

func sampleTool() Tool {
	return New("sample", "", true, func(_ context.Context, _ *Env, args sample) (Action, error) {
		return Action{Preview: thread.View{Summary: fmt.Sprint(args)}}, nil
	})
}

func TestSchemaKeepsTheOrderOfFields(t *testing.T) {
	const want = `{"type":"object","properties":{"file_path":{"type":"string","description":"Where"},"limit":{"type":"integer"},"all":{"type":"boolean"},` +
		`"todos":{"type":"array","items":{"type":"object","properties":{"content":{"type":"string"},` +
		`"status":{"type":"string","enum":["pending","in_progress","completed"]}},"required":["content","status"]}}},"required":["file_path"]}`
	if got := string(sampleTool().Schema); got != want {
		t.Errorf("got %s", got)
	}
}

func TestArgumentsAsSmallModelsWriteThem(t *testing.T) {
	for args, want := range map[string]string{
		`{"file_path":"a","limit":2.0}`:                                            "{a 2 false []}",
		`{"file_path":"1","limit":"2","all":"True"}`:                               "{1 2 true []}",
		`{"file_path":"","limit":"","all":null,"other":null}`:                      "{ 0 false []}",
		`{"file_path":"a","todos":"[{\"content\":\"x\",\"status\":\"pending\"}]"}`: "{a 0 false [{x pending}]}",

		`{}`:                               `"file_path" is missing`,
		`{"file_path":null}`:               `"file_path" is missing`,
		`{"filePath":"a"}`:                 `Did you mean "file_path"?`,
		`{"target":"a"}`:                   `Did you mean "file_path"?`,
		`{"file_path":"a","zzz":{}}`:       `no argument "zzz". The arguments are: file_path, limit, all, todos.`,
		`{"file_path":["a"]}`:              "must be of type string, not array",
		`{"file_path":"a","limit":1.5}`:    "must be of type integer, not number",
		`{"file_path":"a","limit":1e30}`:   "must be of type integer",
		`{"file_path":"a","limit":"many"}`: "must be of type integer, not string",
		`{"file_path":"a","todos":[null]}`: `"todos item" must be of type object`,
		`{"file_path":"a","todos":[{"content":"x","status":"done"}]}`: "one of: pending, in_progress, completed",
		`[]`: "must be of type object",
		`{`:  "not JSON",
	} {
		action, err := sampleTool().Plan(t.Context(), nil, []byte(args))
		if got := fmt.Sprint(action.Preview.Summary, " ", err); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", args, got, want)
		}
	}
}

func TestChoose(t *testing.T) {
	for name, want := range map[string]string{
		"ls": "ls<nil>", "read": `Did you mean "read_file"?`, "functions.read_file": `Did you mean "read_file"?`, "": "Choose from: ls, read_file.",
	} {
		chosen, err := Choose("tool", name, []string{"ls", "read_file"}, func(name string) string { return name })
		if got := fmt.Sprint(chosen, err); !strings.Contains(got, want) {
			t.Errorf("%q: got %s, want %s", name, got, want)
		}
	}
}
