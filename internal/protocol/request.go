package protocol

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"deepagent/internal/attach"
	"deepagent/internal/llm"
	"deepagent/internal/thread"
)

// Request is what a client wants of a run.
type Request struct {
	Messages []Message
	// Resends means that the client sends every message again, even one that was refused.
	Resends bool
	Context string // follows the last new message
	State   thread.Values
	Client  *thread.Client
	// Answers returns what the client says to the requests that the thread waits on.
	Answers func(asks []*thread.Asked) ([]*thread.Answered, error)
}

// Message is one of a client's messages. Role is user, assistant, system or anything else.
type Message struct {
	ID, Role string
	Content  Content
}

// Split returns the messages since the assistant last spoke, and those before.
// Clients resend the whole history, but the stored thread is the authority on it.
func (r *Request) Split() (history, news []Message) {
	for i, message := range slices.Backward(r.Messages) {
		if message.Role == "assistant" {
			return r.Messages[:i+1], r.Messages[i+1:]
		}
	}
	return nil, r.Messages
}

// Instructions returns the client's system messages as one note, which the thread
// takes if it has changed. The one system message stays the server's own.
func (r *Request) Instructions() []thread.Mail {
	var texts []string
	for _, message := range r.Messages {
		if message.Role == "system" && message.Content.Text != "" {
			texts = append(texts, message.Content.Text)
		}
	}
	if texts == nil {
		return nil
	}
	return []thread.Mail{{Body: &thread.Noted{Text: "Instructions from the user's application:\n" + strings.Join(texts, "\n\n"), Instructs: true}}}
}

// Seed returns the mail that gives a new thread its client's history. Tool calls
// are left out: none may run on a client's word.
func Seed(ctx context.Context, history []Message, bundle *attach.Bundle) (mail []thread.Mail, err error) {
	for _, message := range history {
		if message.Role == "user" {
			said, err := message.Said(ctx, bundle)
			if err != nil {
				return nil, err
			}
			mail = append(mail, said.Mail())
		} else if message.Role == "assistant" && message.Content.Text != "" && mail != nil {
			reply := &thread.Replied{ID: llm.NewID("msg"), Text: message.Content.Text}
			mail = append(mail, thread.Mail{Key: "replied:" + message.ID, Body: reply})
		}
	}
	return mail, nil
}

// Said returns a user's message, and puts its files in the bundle. A file that
// cannot be used is only mentioned to the model, since it must not fail the run.
func (m Message) Said(ctx context.Context, bundle *attach.Bundle) (*thread.Said, error) {
	bundle.Said = &thread.Said{ID: m.ID, Text: m.Content.Text}
	for _, file := range m.Content.Files {
		if len(file.Data) > attach.MostBytes {
			return nil, &Fault{Message: fmt.Sprintf("a file in messages is over the upload limit of %d MB", attach.MostBytes>>20), TooBig: true}
		}
		if file.Data == nil {
			AddContext(bundle.Said, "A file was attached by its address only, so it cannot be read.")
		} else if err := bundle.Add(ctx, file.Name, file.Data); err != nil {
			AddContext(bundle.Said, "An attachment was left out: "+err.Error())
		}
	}
	return bundle.Said, nil
}

// AddContext adds a paragraph for the model to a message.
func AddContext(said *thread.Said, text string) {
	said.Context = strings.TrimSpace(said.Context + "\n\n" + text)
}
