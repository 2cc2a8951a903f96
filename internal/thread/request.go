package thread

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"deepagent/internal/llm"
)

// Prompt is the part of a request that is not in the log. It is stored as a
// blob, so that any request can be rebuilt.
type Prompt struct {
	Instructions string     `json:"instructions"`
	Memory       string     `json:"memory,omitempty"` // the user's notes, as they were when the prompt was made
	Tools        []llm.Tool `json:"tools,omitempty"`
	API          string     `json:"api"`
	Reasoning    string     `json:"reasoning,omitempty"`
}

// System returns the text of the one system message.
func (p Prompt) System() string { return paragraphs(p.Instructions, p.Memory) }

// SummaryAsk says what a model was asked to summarise.
type SummaryAsk struct {
	Entries   int `json:"entries"` // how many of the context's first entries
	Words     int `json:"words"`
	MaxTokens int `json:"max_tokens"`
	// Clip, when set, sends the entries as one text of at most this many bytes,
	// because the conversation itself no longer fits.
	Clip int `json:"clip,omitempty"`
}

const summaryOrder = "The conversation above is about to be replaced by your summary. In at most %d words, write what you need to " +
	"carry on: what was asked, what is done, what you found (exact names, paths and numbers), and what is left to do. Call no tools."

// Request returns the model call that follows this context: the next reply, or
// a summary when ask is set.
func (c *Context) Request(prompt Prompt, ask *SummaryAsk) llm.Request {
	request := llm.Request{System: prompt.System(), Tools: prompt.Tools, Reasoning: prompt.Reasoning}
	if ask == nil {
		request.Messages = messagesOf(c.Entries)
		return request
	}
	request.NoCalls, request.MaxTokens = true, ask.MaxTokens
	order := note(fmt.Sprintf(summaryOrder, ask.Words))
	if ask.Clip == 0 {
		request.Messages = append(messagesOf(c.Entries[:ask.Entries]), order)
		return request
	}
	order.Text = paragraphs(Clip(Record(c.Entries[:ask.Entries], max(200, ask.Clip/ask.Entries)), ask.Clip), order.Text)
	request.System, request.Tools, request.Messages = "You summarise conversations.", nil, []llm.Message{order}
	return request
}

func messagesOf(entries []Entry) []llm.Message {
	messages := make([]llm.Message, len(entries), len(entries)+1)
	for i, entry := range entries {
		messages[i] = entry.Message
		messages[i].Images = slices.Clone(entry.Images) // the caller fills in their data
	}
	return messages
}

// FullRecord returns everything that the model was ever shown on a path.
func FullRecord(path []Event) string {
	whole := slices.DeleteFunc(slices.Clone(path), func(event Event) bool {
		_, compacted := event.Body.(*Compacted)
		_, shortened := event.Body.(*Shortened)
		return compacted || shortened
	})
	return Record(Fold(whole).Context.Entries, 0)
}

// Record writes entries out as text, each cut to most bytes unless that is zero.
func Record(entries []Entry, most int) string {
	var out strings.Builder
	for _, entry := range entries {
		text := entry.Text
		for _, call := range entry.Calls {
			text = paragraphs(text, fmt.Sprintf("Called %s %s", call.Name, call.Args))
		}
		if most > 0 {
			text = Clip(text, most)
		}
		fmt.Fprintf(&out, "## %s\n%s\n\n", entry.Role, text)
	}
	return out.String()
}

// Clip keeps about most bytes of a text: its head and its tail.
func Clip(text string, most int) string {
	if len(text) <= most {
		return text
	}
	head, tail := most*2/3, len(text)-most/3
	for head > 0 && !utf8.RuneStart(text[head]) {
		head--
	}
	for tail < len(text) && !utf8.RuneStart(text[tail]) {
		tail++
	}
	return fmt.Sprintf("%s\n[… %d bytes left out …]\n%s", text[:head], tail-head, text[tail:])
}

// FillImages loads the data of a request's pictures from their blobs.
func FillImages(request llm.Request, blob func(name string) ([]byte, error)) (err error) {
	for _, message := range request.Messages {
		for i, image := range message.Images {
			if message.Images[i].Data, err = blob(image.Blob); err != nil {
				return err
			}
		}
	}
	return nil
}
