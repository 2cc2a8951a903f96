package thread

import (
	"cmp"
	"fmt"
	"slices"

	"deepagent/internal/llm"
)

// TranscriptPath is where the agent can read everything that compaction took
// out of its context.
const TranscriptPath = "/conversation.md"

// Context is the conversation as the model sees it.
type Context struct {
	Entries []Entry
	// Estimate is the size of all entries in tokens, by our own count.
	Estimate int
	// offset is what the server's last count had on top of Estimate: the fixed
	// prompt and our error. Nil when no count applies to these entries.
	offset *int
}

// Entry is one message of the context.
type Entry struct {
	Seq int64 // the event that it came from
	llm.Message
	Typed   bool // the user wrote it
	Summary bool // it stands for earlier entries
	Tokens  int
}

// Used returns the size of the next request in tokens: from the server's last
// count where there is one, else from our estimate and that of the fixed prompt.
func (c *Context) Used(fixed int) int {
	if c.offset != nil {
		return c.Estimate + *c.offset
	}
	return c.Estimate + fixed
}

func (c *Context) add(entry Entry) {
	entry.Tokens = llm.Estimate(llm.Request{Messages: []llm.Message{entry.Message}})
	c.Entries = append(c.Entries, entry)
	c.Estimate += entry.Tokens
}

// remark adds to a message that the model has yet to see, if an earlier reply
// could mislead it otherwise.
func (c *Context) remark(text string) {
	last := len(c.Entries) - 1
	if last < 1 || !c.Entries[last].Typed {
		return
	}
	entry := c.Entries[last]
	entry.Text = paragraphs(entry.Text, note(text).Text)
	c.Entries, c.Estimate = c.Entries[:last], c.Estimate-entry.Tokens
	c.add(entry)
}

func (c *Context) measure(usage llm.Usage) {
	if usage.Input > 0 && !usage.Estimated {
		c.offset = new(usage.Input + c.Entries[len(c.Entries)-1].Tokens - c.Estimate)
	}
}

// compact returns how many bytes of text it replaced.
func (c *Context) compact(seq int64, compacted *Compacted) (replaced int) {
	entries := c.Entries
	cut := c.index(compacted.From)
	*c = Context{}
	for _, entry := range entries[:cut] {
		if entry.Typed && slices.Contains(compacted.Keep, entry.Seq) {
			c.add(entry)
		}
		replaced += len(entry.Text)
	}
	text := fmt.Sprintf("Earlier steps were replaced by this summary. The full record is in %s.\n\n%s", TranscriptPath, compacted.Summary)
	c.add(Entry{Seq: seq, Message: note(text), Summary: true})
	for _, entry := range entries[cut:] {
		c.add(entry)
	}
	return replaced
}

// index returns where the entry of an event stands, or the end if none does.
func (c *Context) index(seq int64) int {
	if i := slices.IndexFunc(c.Entries, func(entry Entry) bool { return entry.Seq == seq }); i >= 0 {
		return i
	}
	return len(c.Entries)
}

func (c *Context) shorten(shortened *Shortened) {
	entries := c.Entries
	entries[c.index(shortened.Seq)].Text = shortened.Text
	*c = Context{}
	for _, entry := range entries {
		c.add(entry)
	}
}

// note marks a user-role message as the program's own.
func note(text string) llm.Message {
	return llm.Message{Role: llm.User, Text: "[System note] " + text}
}

func (n *Noted) message() llm.Message {
	if n.Task != nil {
		return note(fmt.Sprintf("Background task %s (%s) ended with status %s:\n%s", n.Task.ID, n.Task.Agent, n.Task.Status, n.Text))
	}
	return note(n.Text)
}

func (s *Said) message() llm.Message {
	message := llm.Message{Role: llm.User, Text: paragraphs(cmp.Or(s.Prompt, s.Text), s.Context)}
	for _, file := range s.Files {
		if file.Image != nil {
			message.Images = append(message.Images, *file.Image)
		}
	}
	return message
}

func (t *ToolFinished) message() llm.Message {
	text := t.Text
	if t.Failed {
		text = "Error: " + text
	}
	return llm.Message{Role: llm.Result, CallID: t.Call, Text: paragraphs(text, t.Note), Images: t.Images, Failed: t.Failed}
}

func paragraphs(first, second string) string {
	if first == "" || second == "" {
		return first + second
	}
	return first + "\n\n" + second
}
