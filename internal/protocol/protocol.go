// Package protocol is what AG-UI and the Agent Protocol have in common: how a
// client's messages become mail, and how deepagents' clients see and answer requests.
package protocol

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	"deepagent/internal/thread"
)

// Fault is what is wrong with a request, in words that name the field.
type Fault struct {
	Message string
	TooBig  bool
}

func (f *Fault) Error() string { return f.Message }

// Faultf returns a Fault.
func Faultf(format string, args ...any) error { return &Fault{Message: fmt.Sprintf(format, args...)} }

// Parse reads a request's body into a struct. Unknown fields are ignored.
func Parse(body []byte, into any) error {
	err := json.Unmarshal(body, into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return Faultf("%s must be %s, not %s", cmp.Or(wrong.Field, "the body"), kindOf(wrong.Type), wrong.Value)
	} else if err != nil {
		return Faultf("the body is not JSON: %v", err)
	}
	return nil
}

func kindOf(t reflect.Type) string {
	switch t.Kind() {
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	case reflect.Slice:
		return "a list"
	case reflect.Struct, reflect.Map:
		return "an object"
	}
	return "a whole number"
}

// CheckID refuses an id that is missing or too long.
func CheckID(field, id string) error {
	if id == "" || len(id) > thread.LongestID {
		return Faultf("%s is required, and at most %d bytes long", field, thread.LongestID)
	}
	return nil
}

// CheckThreadID refuses an id that a new thread cannot have.
func CheckThreadID(field, id string) error {
	if !thread.ValidID(id) {
		return Faultf("%s %s", field, thread.IDRule)
	}
	return nil
}

// CheckSize refuses a value past its limit.
func CheckSize(field string, size, most int) error {
	if size > most {
		return &Fault{Message: fmt.Sprintf("%s is over the limit of %d KB", field, most>>10), TooBig: true}
	}
	return nil
}

// Given returns the first value that is there and not null.
func Given(values ...json.RawMessage) json.RawMessage {
	for _, value := range values {
		if value != nil && string(value) != "null" {
			return value
		}
	}
	return nil
}

// IsObject reports whether a JSON value is an object.
func IsObject(value json.RawMessage) bool { return bytes.HasPrefix(value, []byte("{")) }

// Writer writes JSON to a stream's buffer.
type Writer struct {
	Out     *bytes.Buffer
	encoder *json.Encoder
}

// NewWriter returns a Writer.
func NewWriter(out *bytes.Buffer) Writer {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	return Writer{out, encoder}
}

// JSON writes a value and a line end.
func (w Writer) JSON(value any) { _ = w.encoder.Encode(value) } // our values always encode, and a buffer takes anything

// Event writes a server-sent event, which need not have a name.
func (w Writer) Event(name string, data any) {
	if name != "" {
		w.Out.WriteString("event: " + name + "\n")
	}
	w.Out.WriteString("data: ")
	w.JSON(data)
	w.Out.WriteByte('\n')
}

// Sent is how much of a reply a client has had.
type Sent struct {
	ID              string
	Reasoning, Text int
}

// More returns what the client lacks of that reply, and counts it as sent.
func (s *Sent) More(reasoning, text string) (moreReasoning, moreText string) {
	moreReasoning, moreText = reasoning[min(s.Reasoning, len(reasoning)):], text[min(s.Text, len(text)):]
	s.Reasoning, s.Text = s.Reasoning+len(moreReasoning), s.Text+len(moreText)
	return moreReasoning, moreText
}

// Shown reports whether a reply is part of the conversation that clients see.
func Shown(reply *thread.Replied) bool {
	return reply.Summary == nil && !reply.Retried && (reply.Text+reply.Reasoning != "" || reply.Calls != nil)
}
