package llm

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
)

// Target says what a server and its model can take.
type Target struct {
	Source       string   // whose Native data may go back
	Stale        int      // this many leading messages lose theirs all the same
	Without      []string // tools to leave out
	IDs          IDStyle
	PlainSchemas bool
	Blind        bool // takes no images
	ResultImages bool // takes images inside a tool result
	NoTools      bool // takes no tools, calls or results
	NoSystem     bool // has no system role
	Alternate    bool // user and assistant must take turns
}

// IDStyle says which call ids a server takes.
type IDStyle int

// The styles of call id, from lax to strict.
const (
	AnyIDs   IDStyle = iota
	PlainIDs         // up to 40 letters, digits, dashes and underscores
	ShortIDs         // exactly nine letters and digits, as Mistral's templates demand
)

// The words that fill gaps in a conversation.
const (
	noResult    = "This call has no recorded result: it may or may not have run."
	noOutput    = "(no output)"
	unseenImage = "[An image is left out here, as this model cannot be shown it.]"
	resultImage = "These images belong to the tool results above."
	userTurn    = "Continue."
	modelTurn   = "Noted."
)

// Normalise returns a request that the target will accept, whatever happened in
// the thread and whichever models wrote it. Every call has a unique WireID and
// valid arguments, and is followed in order by its result, whose CallID is that
// WireID. A message never changes because of the turns after it, so a server's
// prompt cache holds. The given request is not modified.
func Normalise(request Request, target Target) Request {
	n := normaliser{Target: target, used: map[string]bool{}, out: make([]Message, 0, len(request.Messages)+1)}
	messages := request.Messages
	for i, message := range messages {
		switch message.Role {
		case Assistant:
			if message.Native != nil && (message.Native.Source != n.Source || i < n.Stale) {
				message.Native = nil
			}
			n.assistant(message, messages[i+1:])
		case Result: // placed after its call, or dropped for lack of one
		default:
			n.user(message)
		}
	}
	if role := n.lastRole(); role == Assistant || role == "" {
		n.user(Message{Text: userTurn})
	}
	if n.NoSystem && request.System != "" {
		n.out[0].Text, request.System = join(request.System, n.out[0].Text), ""
	}
	request.Messages, request.Tools = n.out, n.tools(request.Tools)
	return request
}

type normaliser struct {
	Target
	used map[string]bool // wire ids
	out  []Message
}

func (n *normaliser) lastRole() Role {
	if len(n.out) == 0 {
		return ""
	}
	return n.out[len(n.out)-1].Role
}

func (n *normaliser) tools(tools []Tool) []Tool {
	var out []Tool
	seen := map[string]bool{}
	for _, tool := range tools {
		if !n.NoTools && !seen[tool.Name] && !slices.Contains(n.Without, tool.Name) {
			seen[tool.Name] = true
			out = append(out, Tool{wireName(tool.Name), tool.Description, simplify(tool.Schema, n.PlainSchemas)})
		}
	}
	return out
}

func (n *normaliser) user(message Message) {
	message = n.visible(Message{Role: User, Text: message.Text, Images: message.Images})
	switch {
	case isBlank(message.Text) && len(message.Images) == 0:
	case n.Alternate && n.lastRole() == User:
		last := &n.out[len(n.out)-1]
		last.Text, last.Images = join(last.Text, message.Text), slices.Concat(last.Images, message.Images)
	case n.Alternate && n.lastRole() == Result:
		n.out = append(n.out, Message{Role: Assistant, Text: modelTurn}, message)
	default:
		n.out = append(n.out, message)
	}
}

// visible replaces the images that cannot be shown with a note.
func (n *normaliser) visible(message Message) Message {
	images := message.Images
	message.Images = nil
	for _, image := range images {
		if n.Blind || len(image.Data) == 0 {
			message.Text = join(message.Text, unseenImage)
		} else {
			message.Images = append(message.Images, image)
		}
	}
	return message
}

func (n *normaliser) assistant(message Message, later []Message) {
	if isBlank(message.Text) && len(message.Calls) == 0 {
		return
	}
	if role := n.lastRole(); role == Assistant || role == "" {
		n.user(Message{Text: userTurn})
	}
	results := resultsOf(message.Calls, later)
	message.Images, message.Calls = nil, slices.Clone(message.Calls)
	if message.Native != nil {
		data, _ := canonical(message.Native.Data)
		message.Native = &Native{message.Native.Source, data}
	}
	for i := range message.Calls {
		call := &message.Calls[i]
		call.Name, call.WireID = wireName(call.Name), n.wireID(*call)
		var ok bool
		if call.Args, ok = object(call.Args); !ok {
			call.Args = json.RawMessage(noArgs)
		}
		results[i].CallID = call.WireID
	}
	if n.NoTools {
		n.narrate(message, results)
		return
	}
	n.out = append(n.out, message)
	var images []Image
	for _, result := range results {
		if result = n.visible(result); !n.ResultImages {
			images, result.Images = append(images, result.Images...), nil
		}
		if isBlank(result.Text) {
			result.Text = noOutput
		}
		n.out = append(n.out, result)
	}
	if len(images) > 0 {
		n.user(Message{Text: resultImage, Images: images})
	}
}

// resultsOf finds each call's result before the next assistant message.
func resultsOf(calls []Call, later []Message) []Message {
	results := make([]Message, len(calls))
	for _, message := range later {
		if message.Role == Assistant {
			break
		}
		for i, call := range calls {
			if message.Role == Result && message.CallID == call.ID && results[i].Role == "" {
				results[i] = message
				break
			}
		}
	}
	for i, call := range calls {
		if results[i].Role == "" {
			results[i] = Message{Role: Result, Text: cmp.Or(call.Fault, noResult), Failed: true}
		}
	}
	return results
}

// narrate tells another model's calls in words.
func (n *normaliser) narrate(message Message, results []Message) {
	n.out = append(n.out, Message{Role: Assistant, Text: message.Text})
	if isBlank(message.Text) {
		n.out[len(n.out)-1].Text = modelTurn
	}
	for i, call := range message.Calls {
		n.user(Message{Text: "The tool " + call.Name + ", given " + string(call.Args) + ", returned:\n" + results[i].Text, Images: results[i].Images})
	}
}

// wireID keeps the server's own id where it can, as some templates show it to
// the model. Otherwise the id depends only on the call and those before it.
func (n *normaliser) wireID(call Call) string {
	id := call.WireID
	fits := n.IDs == AnyIDs && id != "" || n.IDs == PlainIDs && isPlain(id, 40) ||
		n.IDs == ShortIDs && len(id) == 9 && isPlain(id, 9) && !strings.ContainsAny(id, "_-")
	for try := 0; !fits || n.used[id]; try++ {
		id, fits = digest(call.ID + strconv.Itoa(try))[:9], true
	}
	n.used[id] = true
	return id
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }

func join(first, second string) string {
	if first == "" || second == "" {
		return first + second
	}
	return first + "\n\n" + second
}
