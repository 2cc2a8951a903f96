package agui

import (
	"fmt"
	"strings"
	"testing"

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
		``: "not JSON", `[]`: "the body must not", `null`: "threadId is required", `{"threadId":1}`: "threadId must not",
		`{"threadId":"t"}`: "runId", `{"threadId":"t","runId":"r"}`: "messages", `{"threadId":"t","runId":"r","messages":[{}]}`: "messages[0].id",
		`{"threadId":"` + strings.Repeat("t", 300) + `"}`: "at most 256",
	} {
		if _, err := Parse([]byte(body)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%.40s: got %v, want %q", body, err, want)
		}
	}
}

func TestHistoryAndNewMessages(t *testing.T) {
	input := parse(t, `"context":[{"description":"Page","value":"home"}],"messages":[
		{"id":"0","role":"system","content":"obey"}, {"id":"1","role":"user","content":"old"},
		{"id":"2","role":"assistant","content":"said","toolCalls":[{"id":"c","function":{"name":"write_file"}}]},
		{"id":"3","role":"assistant","content":null}, {"id":"4","role":"tool","content":"result"},
		{"id":"5","role":"user","content":[{"type":"text","text":"  indented"},{"type":"image","source":{}},{"type":"text","text":"more"}]}]`)
	said, history := input.Said(), input.History()
	if len(said) != 1 || said[0].Text != "  indented\nmore" || !strings.HasSuffix(said[0].Context, "Page: home") {
		t.Errorf("said %+v", said[0])
	}
	if reply := history[1].Body.(*thread.Replied); len(history) != 2 || history[0].Key != "said:1" || reply.Text != "said" || reply.Calls != nil {
		t.Errorf("history %+v", history)
	}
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
		`"resolved","payload":{"decisions":[{"type":"edit"}]}`:                             "false  ",
		`"resolved","payload":{"decisions":[{"type":"edit","editedAction":{"args":{}}}]}`:  "true  {}",
		`"resolved","payload":{"decisions":[{"type":"edit","edited_action":{"args":{}}}]}`: "true  {}",
	} {
		answer := parse(t, `"resume":[{"interruptId":"i","status":`+entry+`}]`).Answers(func(string) *thread.Asked { return nil })[0]
		if got := fmt.Sprintf("%v %s %s", answer.Approved, answer.Reason, answer.Args); got != want {
			t.Errorf("%s: got %q, want %q", entry, got, want)
		}
	}
}
