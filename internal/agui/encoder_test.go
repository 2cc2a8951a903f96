package agui

import (
	"bytes"
	"encoding/json"
	"os/exec"
	"strings"
	"testing"

	"deepagent/internal/llm"
	"deepagent/internal/testkit"
	"deepagent/internal/thread"
)

func reply(id, reasoning, text string, calls ...llm.Call) *thread.Replied {
	return &thread.Replied{ID: id, Prompt: "blob", Reasoning: reasoning, Text: text, Calls: calls}
}

// encode plays drafts and bodies, one to an update.
func encode(input *Input, steps []any) string {
	var out bytes.Buffer
	encoder := NewEncoder(&out, input, "run", thread.Standing{})
	before := []any{&thread.RunStarted{Run: "earlier"}, thread.Draft{ID: "x", Text: "not ours"}, &thread.RunFinished{}, &thread.RunStarted{Run: "run"}}
	for _, step := range append(before, steps...) {
		var update thread.Update
		if body, logged := step.(thread.Body); logged {
			update.Events = []thread.Event{{Body: body}}
		}
		update.Draft, _ = step.(thread.Draft)
		if end := encoder.Update([]thread.Update{update}); end != nil {
			encoder.Finish(end)
		}
	}
	return out.String()
}

func TestTheOfficialClientReadsEveryKindOfRun(t *testing.T) {
	type draft = thread.Draft
	done, ls := &thread.RunFinished{Status: thread.Done}, llm.Call{ID: "c", Name: "ls", Args: []byte("{}")}
	cases := map[string]struct {
		steps []any
		want  string
	}{
		"streamed": {[]any{draft{ID: "a", Reasoning: "h"}, draft{ID: "a", Reasoning: "hm", Text: "Hel"}, reply("a", "hm", "Hello\r\n\r\ndata: x"), done},
			"reasoning hm|assistant Hello\r\n\r\ndata: x|RUN_FINISHED"},
		"reasoning again": {[]any{draft{ID: "a", Reasoning: "a", Text: "b"}, reply("a", "ac", "bd"), done}, "reasoning ac|assistant bd|RUN_FINISHED"},
		"tools": {[]any{reply("a", "", "Looking", ls), &thread.ToolFinished{Call: "c"}, reply("b", "", "Empty"), done},
			"assistant Looking ls{}|tool|assistant Empty|RUN_FINISHED"},
		"command": {[]any{&thread.Said{Call: &ls}, &thread.ToolFinished{Call: "c", Text: "a"}, done}, "assistant ls{}|tool a|RUN_FINISHED"},
		"hidden":  {[]any{&thread.Replied{ID: "s", Prompt: "blob", Summary: &thread.SummaryAsk{}, Reply: reply("", "", "summary").Reply}, done}, "RUN_FINISHED"},
		"paused": {[]any{reply("a", "", "", ls), &thread.Asked{ID: "c", Via: "c", Tool: "ls", Args: ls.Args}, &thread.Asked{ID: "d", Task: "t"}, &thread.RunFinished{Status: thread.Paused}},
			"assistant ls{}|RUN_FINISHED interrupt Allow ls?"},
		"asked again": {[]any{reply("a", "", "Looking", ls), &thread.ToolFinished{Call: "c"}, draft{ID: "b", Text: "Wrong"}, draft{ID: "d", Text: "Ri"}, reply("d", "", "Right"), done},
			"assistant Looking ls{}|tool|assistant Right|RUN_FINISHED"},
		"stopped": {[]any{draft{ID: "a", Reasoning: "hm"}, &thread.RunFinished{Status: thread.Stopped}}, "reasoning hm|RUN_FINISHED cancelled"},
		"failed":  {[]any{draft{ID: "a", Text: "Hel"}, &thread.RunFinished{Status: thread.Failed, Error: "Gone."}}, "assistant Hel|RUN_ERROR Gone."},
	}
	streams := map[string]string{}
	for name, c := range cases {
		streams[name] = encode(parse(t, `"tools":[]`), c.steps)
	}
	input, _ := json.Marshal(streams)
	client := exec.Command("node", "testdata/client.mjs", testkit.NodeModules(t))
	client.Stdin = bytes.NewReader(input)
	output, err := client.CombinedOutput()
	var seen map[string][]string
	if err != nil || json.Unmarshal(output, &seen) != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	for name, c := range cases {
		if got := strings.Join(seen[name], "|"); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestEarlierClientsGetNoCancelledOutcome(t *testing.T) {
	if stream := encode(&Input{}, []any{&thread.RunFinished{Status: thread.Stopped}}); strings.Contains(stream, "outcome") || !strings.Contains(stream, "RUN_FINISHED") {
		t.Error(stream)
	}
}
