package agui

import (
	"fmt"
	"strings"
	"testing"

	"deepagent/internal/testkit/expect"
	"deepagent/internal/thread"
)

func parse(t *testing.T, fields string) *Input {
	t.Helper()
	input, err := Parse([]byte(`{"threadId":"t","runId":"r","protocolVersion":"1.0","unknown":1,"messages":[],` + fields + `}`))
	if err != nil {
		t.Fatal(err)
	}
	return input
}

func TestBadInputNamesTheField(t *testing.T) {
	for body, want := range map[string]string{
		``: "not JSON", `[]`: "the body must be an object", `null`: "threadId is required", `{"threadId":1}`: "threadId must be a string",
		`{"threadId":"t"}`: "runId", `{"threadId":"t","runId":"r"}`: "messages", `{"threadId":"t","runId":"r","messages":[{}]}`: "messages[0].id",
		`{"threadId":"t","runId":"r","messages":[],"state":[]}`: "state must be an object", `{"threadId":"t","runId":"r","messages":[],"tools":[{}]}`: "tools[0].name",
		`{"threadId":"t","runId":"r","messages":[],"resume":[{"interruptId":"i"}]}`:      "resume[0].status",
		`{"threadId":"t","runId":"r","messages":[{"id":"m","role":"human"}]}`:            "messages[0].role",
		`{"threadId":"t","runId":"r","messages":[{"id":"m","role":"user","content":5}]}`: "messages[0].content",
		`{"threadId":"` + strings.Repeat("t", 300) + `"}`:                                "at most 256",
	} {
		if _, err := Parse([]byte(body)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%.40s: got %v, want %q", body, err, want)
		}
	}
}

func TestADecisionThatMakesNoSenseIsNotTakenForOne(t *testing.T) {
	for decision, want := range map[string]string{
		`{"type":"accept"}`: "decisions[0].type", `{"type":"edit"}`: "edited_action.args",
		`{"type":"edit","edited_action":{"name":"ls","args":{}}}`: "name must stay execute",
	} {
		input := parse(t, `"resume":[{"interruptId":"i","status":"resolved","payload":{"decisions":[`+decision+`]}}]`)
		_, err := input.answers([]*thread.Asked{{ID: "i", Tool: "execute"}})
		expect.Has(t, fmt.Sprint(err), want)
	}
}

func TestJSONInPlaceOfTextReachesTheModel(t *testing.T) {
	input := parse(t, `"context":[{"description":"Rows","value":[{"n":1}]}],"messages":[{"id":"m","role":"tool","toolCallId":"c","content":{"seat":2}}]`)
	expect.Has(t, input.context()+input.result("c").Content.Text, `Rows: [{"n":1}]`, `{"seat":2}`)
}

func TestOnlyAClearYesApproves(t *testing.T) {
	for entry, want := range map[string]string{
		`"resolved","payload":{"approved":true,"editedArgs":null}`:    "true  ",
		`"resolved","payload":{"approved":true,"editedArgs":{"a":1}}`: `true  {"a":1}`,
		`"resolved","payload":{"reason":"no"}`:                        "false no ",
		`"cancelled","payload":{"approved":true}`:                     "false  ",
		`"resolved"`: "false  ",
		`"resolved","payload":{"decisions":[{"type":"approve"}]}`:                          "true  ",
		`"resolved","payload":{"decisions":[{"type":"reject","message":"no"}]}`:            "false no ",
		`"resolved","payload":{"decisions":[{"type":"edit","editedAction":{"args":{}}}]}`:  "true  {}",
		`"resolved","payload":{"decisions":[{"type":"edit","edited_action":{"args":{}}}]}`: "true  {}",
	} {
		answer := expect.Must(parse(t, `"resume":[{"interruptId":"i","status":`+entry+`}]`).answers([]*thread.Asked{{ID: "i"}}))[0]
		if got := fmt.Sprintf("%v %s %s", answer.Approved, answer.Reason, string(answer.Args)); got != want {
			t.Errorf("%s: got %q, want %q", entry, got, want)
		}
	}
}
