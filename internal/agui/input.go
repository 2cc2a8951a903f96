// Package agui speaks AG-UI: it turns a client's input into mail for a thread,
// and the thread's events into the protocol's.
package agui

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"deepagent/internal/llm"
	"deepagent/internal/thread"
)

// Input is what a client posts to start a run.
type Input struct {
	ThreadID string    `json:"threadId"`
	RunID    string    `json:"runId"`
	Version  string    `json:"protocolVersion"`
	Messages []message `json:"messages"`
	Context  []struct {
		Description string `json:"description"`
		Value       string `json:"value"`
	} `json:"context"`
	Resume []resume `json:"resume"`
}

type message struct {
	ID      string  `json:"id"`
	Role    string  `json:"role"`
	Content content `json:"content"`
}

// content is the text of a string or of a list of parts.
type content string

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, (*string)(c))
	}
	var parts []struct{ Text string }
	_ = json.Unmarshal(data, &parts) // other shapes hold no text
	var texts []string
	for _, part := range parts {
		if part.Text != "" {
			texts = append(texts, part.Text)
		}
	}
	*c = content(strings.Join(texts, "\n"))
	return nil
}

type resume struct {
	InterruptID string  `json:"interruptId"`
	Status      string  `json:"status"`
	Payload     payload `json:"payload"`
}

type payload struct {
	Approved   bool            `json:"approved"`
	Reason     string          `json:"reason"`
	Answer     string          `json:"answer"` // to a question
	EditedArgs json.RawMessage `json:"editedArgs"`
	Decisions  []decision      `json:"decisions"`
}

// UnmarshalJSON also takes the bare text of an answer.
func (p *payload) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, &p.Answer)
	}
	type fields payload
	return json.Unmarshal(data, (*fields)(p))
}

// decision is an answer as deepagents' clients write it.
type decision struct {
	Type    string `json:"type"`
	Message string `json:"message"`
	Snake   edit   `json:"edited_action"`
	Camel   edit   `json:"editedAction"`
}

type edit struct {
	Args json.RawMessage `json:"args"`
}

// Parse reads a request's body. Its error names the field at fault.
func Parse(body []byte) (*Input, error) {
	var input Input
	err := json.Unmarshal(body, &input)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return nil, fmt.Errorf("%s must not be of type %s", cmp.Or(wrong.Field, "the body"), wrong.Value)
	} else if err != nil {
		return nil, fmt.Errorf("the body is not JSON: %w", err)
	}
	switch {
	case input.ThreadID == "" || len(input.ThreadID) > thread.LongestID:
		return nil, fmt.Errorf("threadId is required, and at most %d bytes long", thread.LongestID)
	case input.RunID == "":
		return nil, errors.New("runId is required")
	case input.Messages == nil:
		return nil, errors.New("messages is required")
	}
	for i, message := range input.Messages {
		if message.ID == "" || len(message.ID) > thread.LongestID {
			return nil, fmt.Errorf("messages[%d].id is required, and at most %d bytes long", i, thread.LongestID)
		}
	}
	return &input, nil
}

// Said returns the user's messages since anyone else last spoke. Clients resend
// the whole history, but the stored thread is the authority on the rest.
func (in *Input) Said() (said []*thread.Said) {
	for _, message := range in.Messages[in.newFrom():] {
		if message.Role == "user" {
			said = append(said, &thread.Said{ID: message.ID, Text: string(message.Content)})
		}
	}
	if len(said) > 0 && len(in.Context) > 0 {
		lines := []string{"Context from the user's application:"}
		for _, item := range in.Context {
			lines = append(lines, item.Description+": "+item.Value)
		}
		said[len(said)-1].Context = strings.Join(lines, "\n")
	}
	return said
}

func (in *Input) newFrom() int {
	for i, message := range slices.Backward(in.Messages) {
		if message.Role == "assistant" {
			return i + 1
		}
	}
	return 0
}

// History returns what was said before that, to seed a thread that the server
// does not know. Tool calls are left out: none may run on a client's word.
func (in *Input) History() (mail []thread.Mail) {
	for _, message := range in.Messages[:in.newFrom()] {
		switch text := string(message.Content); {
		case message.Role == "user":
			mail = append(mail, (&thread.Said{ID: message.ID, Text: text}).Mail())
		case message.Role == "assistant" && text != "" && mail != nil:
			reply := &thread.Replied{ID: llm.NewID("msg"), Reply: llm.Reply{Message: llm.Message{Text: text}}}
			mail = append(mail, thread.Mail{Key: "replied:" + message.ID, Body: reply})
		}
	}
	return mail
}

// Answers returns the client's answers to interrupts. Anything but a clear yes is a no.
func (in *Input) Answers(open func(id string) *thread.Asked) (answers []*thread.Answered) {
	for _, entry := range in.Resume {
		payload := entry.Payload
		answer := &thread.Answered{ID: entry.InterruptID, Approved: payload.Approved, Reason: payload.Reason, Args: object(payload.EditedArgs)}
		if len(payload.Decisions) > 0 {
			first := payload.Decisions[0]
			answer.Reason, answer.Args = first.Message, object(first.Snake.Args, first.Camel.Args)
			answer.Approved = first.Type == "approve" || first.Type == "edit" && answer.Args != nil
		}
		if ask := open(answer.ID); ask != nil && ask.Question != nil {
			answer.Approved, answer.Reason, answer.Args = true, cmp.Or(payload.Answer, answer.Reason), nil
		}
		answer.Approved = answer.Approved && entry.Status == "resolved"
		answers = append(answers, answer)
	}
	return answers
}

// object returns the first value that is given and not null.
func object(values ...json.RawMessage) json.RawMessage {
	for _, value := range values {
		if value != nil && string(value) != "null" {
			return value
		}
	}
	return nil
}
