package anthropic

import (
	"encoding/json"
	"slices"
	"strings"

	"deepagent/internal/llm"
	"deepagent/internal/llm/wire"
)

// The quirks of this format.
const (
	noThinking = "no_thinking"
	budgeted   = "budgeted" // thinking takes a budget, not a level
)

const smallestBudget = 1024

var (
	rules = []wire.Rule{
		{Quirk: budgeted, Any: []string{"adaptive", "budget_tokens"}},
	}
	optional = []string{"temperature", "top_p", "thinking", "output_config", "cache_control"}
)

type tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Schema      json.RawMessage `json:"input_schema"`
}

type message struct {
	Role    llm.Role `json:"role"`
	Content []block  `json:"content"`
}

// block is any content block. A reply's Native data is its blocks in order:
// thinking whole, and only the places of text (with its Size) and of calls.
type block struct {
	Type      string          `json:"type"`
	Text      string          `json:"text,omitempty"`
	Size      int             `json:"size,omitempty"`
	Thinking  *string         `json:"thinking,omitempty"`
	Signature string          `json:"signature,omitempty"`
	Data      string          `json:"data,omitempty"`
	Source    *source         `json:"source,omitempty"`
	ID        string          `json:"id,omitempty"`
	Name      string          `json:"name,omitempty"`
	Input     json.RawMessage `json:"input,omitempty"`
	CallID    string          `json:"tool_use_id,omitempty"`
	Content   []block         `json:"content,omitempty"`
	IsError   bool            `json:"is_error,omitempty"`
	Cache     wire.Params     `json:"cache_control,omitempty"`
}

func (b block) isThought() bool { return b.Type == "thinking" || b.Type == "redacted_thinking" }

type source struct {
	Type string `json:"type"`
	MIME string `json:"media_type"`
	Data []byte `json:"data"`
}

// Body rebuilds the body that was sent, from a reply's Wire and its request.
func Body(stored json.RawMessage, request llm.Request) ([]byte, error) {
	return wire.Rebuild(stored, request, body)
}

func body(plan wire.Plan, request llm.Request) ([]byte, error) {
	target := plan.Target()
	target.IDs, target.ResultImages = max(target.IDs, llm.PlainIDs), true
	request = llm.Normalise(request, target)
	conversation := messages(request.Messages)

	params := plan.Sampling()
	params["max_tokens"] = plan.MaxTokens
	// The top-level marker follows the end of the conversation by itself, so no
	// message ever changes. The system's lets other chats share that prefix.
	var cache wire.Params
	if !plan.Drops("cache_control") {
		cache = wire.Params{"type": "ephemeral"}
		params["cache_control"] = cache
	}
	if strings.TrimSpace(request.System) != "" {
		params["system"] = []block{{Type: "text", Text: request.System, Cache: cache}}
	}
	if request.NoCalls && len(request.Tools) > 0 {
		params["tool_choice"] = wire.Params{"type": "none"}
	}
	addThinking(params, plan, conversation)

	tools := make([]tool, len(request.Tools))
	for i, offered := range request.Tools {
		tools[i] = tool(offered)
	}
	return wire.Encode(plan, params, tools, conversation)
}

func addThinking(params wire.Params, plan wire.Plan, conversation []message) {
	switch budget := min(wire.ThinkingBudget(plan.Effort), plan.MaxTokens*3/4); {
	case plan.Effort == "" || plan.Has(noThinking):
	case plan.Effort == "off":
		params["thinking"] = wire.Params{"type": "disabled"}
	case !plan.Has(budgeted):
		params["thinking"] = wire.Params{"type": "adaptive", "display": "summarized"}
		params["output_config"] = wire.Params{"effort": plan.Effort}
	case budget >= smallestBudget && mayThink(conversation):
		params["thinking"] = wire.Params{"type": "enabled", "budget_tokens": budget}
	}
}

// mayThink is false inside a run of tool calls that began without thinking,
// where a budget is refused.
func mayThink(conversation []message) bool {
	may := true
	for _, m := range slices.Backward(conversation) {
		if m.Role == llm.Assistant {
			may = m.Content[0].isThought()
		} else if m.Content[0].Type != "tool_result" {
			break
		}
	}
	return may
}

func messages(from []llm.Message) []message {
	out := make([]message, 0, len(from))
	for i, m := range from {
		switch m.Role {
		case llm.Assistant:
			out = append(out, message{llm.Assistant, assistantBlocks(m)})
		case llm.Result:
			if from[i-1].Role != llm.Result {
				out = append(out, message{Role: llm.User})
			}
			last := &out[len(out)-1]
			last.Content = append(last.Content, block{Type: "tool_result", CallID: m.CallID, Content: userBlocks(m), IsError: m.Failed})
		default:
			out = append(out, message{llm.User, userBlocks(m)})
		}
	}
	return out
}

func userBlocks(m llm.Message) []block {
	var blocks []block
	for _, image := range m.Images {
		blocks = append(blocks, block{Type: "image", Source: &source{"base64", image.MIME, image.Data}})
	}
	return addText(blocks, m.Text)
}

// addText leaves out a blank block, which the API refuses.
func addText(blocks []block, text string) []block {
	if strings.TrimSpace(text) == "" {
		return blocks
	}
	return append(blocks, block{Type: "text", Text: text})
}

// assistantBlocks puts the text and calls back between the thinking blocks.
func assistantBlocks(m llm.Message) []block {
	var layout, blocks []block
	if m.Native != nil {
		_ = json.Unmarshal(m.Native.Data, &layout) // what cannot be read is not sent
	}
	size := 0
	for _, b := range layout {
		size += max(b.Size, 0)
	}
	text, calls := m.Text, m.Calls
	use := func(call llm.Call) block {
		return block{Type: "tool_use", ID: call.WireID, Name: call.Name, Input: call.Args}
	}
	for _, b := range layout {
		switch {
		case b.isThought():
			blocks = append(blocks, b)
		case b.Type == "text" && size == len(m.Text) && b.Size > 0:
			blocks, text = addText(blocks, text[:b.Size]), text[b.Size:]
		case b.Type == "text" && size != len(m.Text):
			blocks, text = addText(blocks, text), ""
		case b.Type == "tool_use" && len(calls) > 0:
			blocks, calls = append(blocks, use(calls[0])), calls[1:]
		}
	}
	blocks = addText(blocks, text)
	for _, call := range calls {
		blocks = append(blocks, use(call))
	}
	return blocks
}
