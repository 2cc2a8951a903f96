package agentproto

import (
	"bytes"
	"strings"
	"testing"

	"deepagent/internal/llm"
	"deepagent/internal/store"
	"deepagent/internal/testkit/expect"
	"deepagent/internal/thread"
)

func TestAReaderThatIsFarBehindSkipsToTheLatestValues(t *testing.T) {
	const steps = 200
	reply := llm.Reply{Text: strings.Repeat("x", 10<<10)}
	events := []thread.Event{{Body: &thread.RunStarted{Run: "r"}}}
	for range steps {
		events = append(events, thread.Event{Body: &thread.Replied{ID: llm.NewID("msg"), Prompt: "p", Reply: reply}})
	}
	var out bytes.Buffer
	e := NewEncoder(&out, "t", store.Run{ID: "r"}, Modes{Values: true}, func(string, int64) ([]thread.Event, error) { return nil, nil })
	e.Update([]thread.Update{{Events: events}})
	if out.Len() > 4<<20 {
		t.Errorf("%d bytes wait for the reader", out.Len())
	}
	last := out.Bytes()[bytes.LastIndex(out.Bytes(), []byte("event: values")):]
	expect.Same(t, bytes.Count(last, []byte(`"type":"ai"`)), steps)
}
