package openai

import (
	"encoding/base64"
	"encoding/json"

	"deepagent/internal/llm"
	"deepagent/internal/llm/wire"
)

// The quirks of this format.
const (
	needsReasoning  = "needs_reasoning" // on every assistant message
	noReasoning     = "no_reasoning"    // on any
	needsSignature  = "needs_signature"
	otherMaxTokens  = "other_max_tokens" // the spelling that the dialect does not suggest
	alwaysThinks    = "always_thinks"
	noEffort        = "no_effort"
	toolsBarEffort  = "tools_bar_effort"
	unsignedThought = `{"google":{"thought_signature":"skip_thought_signature_validator"}}` // for calls that Gemini did not make
)

var rules = []wire.Rule{
	{Quirk: needsReasoning, Any: []string{"must be passed back", "reasoning_content is missing", "missing `reasoning_content`"}},
	{Quirk: needsSignature, Any: []string{"missing a thought_signature"}},
	{Quirk: noReasoning, Any: []string{"reasoning"}, And: []string{"messages"}},
	{Quirk: noReasoning, Any: []string{"reasoning_content"}},
	{Quirk: toolsBarEffort, Any: []string{"function tools with reasoning_effort"}},
	{Quirk: alwaysThinks, Any: []string{"reasoning", "think"}, And: []string{"'low'", `"low"`, "`low`", "cannot be disabled"}},
	{Quirk: noEffort, Any: []string{"does not support thinking", "think value"}},
	{Quirk: otherMaxTokens, Any: []string{"max_completion_tokens"}, And: []string{"instead", "unrecognized", "unknown", "extra"}},
}

var optional = []string{
	"temperature", "top_p", "stream_options", "max_tokens", "max_completion_tokens", "tool_choice",
	"reasoning_effort", "reasoning", "thinking", "enable_thinking", "thinking_budget", "chat_template_kwargs",
}

type message struct {
	Role             string          `json:"role"`
	Content          any             `json:"content"`
	ReasoningContent *string         `json:"reasoning_content,omitempty"`
	Reasoning        string          `json:"reasoning,omitempty"`
	Details          json.RawMessage `json:"reasoning_details,omitempty"`
	Calls            []call          `json:"tool_calls,omitempty"`
	CallID           string          `json:"tool_call_id,omitempty"`
}

type call struct {
	ID       string `json:"id"`
	Type     string `json:"type"`
	Function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	} `json:"function"`
	Extra json.RawMessage `json:"extra_content,omitempty"`
}

// native is what a reply must bring back to the model that wrote it.
type native struct {
	Field   string                     `json:"field,omitempty"` // where its reasoning came
	Details json.RawMessage            `json:"details,omitempty"`
	Extras  map[string]json.RawMessage `json:"extras,omitempty"` // by our id of the call
}

// Body rebuilds the body that was sent, from a reply's Wire and its request.
func Body(stored json.RawMessage, request llm.Request) ([]byte, error) {
	return wire.Rebuild(stored, request, body)
}

func body(plan wire.Plan, request llm.Request) ([]byte, error) {
	target := plan.Target()
	target.PlainSchemas = target.PlainSchemas || plan.Dialect == gemini || plan.Dialect == wire.Ollama
	if plan.Dialect == openAI {
		target.IDs = max(target.IDs, llm.PlainIDs)
	}
	if request.NoCalls && (plan.Dialect == wire.Ollama || plan.Drops("tool_choice")) { // Ollama ignores it
		request.Tools = nil
	}
	request = llm.Normalise(request, target)

	params := plan.Sampling()
	params["stream_options"] = wire.Params{"include_usage": true}
	if request.NoCalls && len(request.Tools) > 0 {
		params["tool_choice"] = "none"
	}
	if plan.MaxTokens > 0 && (plan.Dialect == openAI) != plan.Has(otherMaxTokens) {
		params["max_completion_tokens"] = plan.MaxTokens
	} else if plan.MaxTokens > 0 {
		params["max_tokens"] = plan.MaxTokens
	}
	if plan.Has(toolsBarEffort) && len(request.Tools) > 0 {
		params["reasoning_effort"] = "none"
	} else if plan.Effort != "" && !plan.Has(noEffort) {
		addEffort(params, plan)
	}

	messages := make([]message, 0, len(request.Messages)+1)
	if request.System != "" {
		messages = append(messages, message{Role: "system", Content: request.System})
	}
	for _, from := range request.Messages {
		to := message{Role: string(from.Role), Content: content(from), CallID: from.CallID}
		if from.Role == llm.Assistant {
			addAssistant(&to, from, plan)
		}
		messages = append(messages, to)
	}
	return wire.Encode(plan, params, wire.Functions(request.Tools), messages)
}

func addEffort(params wire.Params, plan wire.Plan) {
	level, on := plan.Effort, plan.Effort != "off"
	if !on && plan.Has(alwaysThinks) {
		level, on = "low", true
	} else if !on {
		level = "none"
	}
	switch plan.Dialect {
	case openRouter:
		params["reasoning"] = wire.Params{"effort": level}
	case dashScope:
		params["enable_thinking"] = on
		if on && level != "high" {
			params["thinking_budget"] = wire.ThinkingBudget(level)
		}
	case deepSeek:
		params["thinking"] = wire.Params{"type": "disabled"}
		if on {
			params["thinking"], params["reasoning_effort"] = wire.Params{"type": "enabled"}, level
		}
	case llamaCpp, vLLM: // the chat template decides, and reads one or the other
		template := wire.Params{"enable_thinking": on, "reasoning_effort": "low"}
		if on {
			template["reasoning_effort"], params["reasoning_effort"] = level, level
		}
		params["chat_template_kwargs"] = template
	default:
		params["reasoning_effort"] = level
	}
}

func content(from llm.Message) any {
	if len(from.Images) == 0 {
		return from.Text
	}
	var parts []wire.Params
	if from.Text != "" {
		parts = append(parts, wire.Params{"type": "text", "text": from.Text})
	}
	for _, image := range from.Images {
		address := "data:" + image.MIME + ";base64," + base64.StdEncoding.EncodeToString(image.Data)
		parts = append(parts, wire.Params{"type": "image_url", "image_url": wire.Params{"url": address}})
	}
	return parts
}

func addAssistant(to *message, from llm.Message, plan wire.Plan) {
	var own native
	if from.Native != nil {
		_ = json.Unmarshal(from.Native.Data, &own) // what cannot be read is not sent
	}
	switch {
	case plan.Has(needsReasoning):
		to.ReasoningContent = &from.Reasoning
	case plan.Has(noReasoning):
	case own.Details != nil:
		to.Details = own.Details
	case own.Field == "reasoning":
		to.Reasoning = from.Reasoning
	case own.Field == "reasoning_content":
		to.ReasoningContent = &from.Reasoning
	}
	for i, made := range from.Calls {
		c := call{ID: made.WireID, Type: "function", Extra: own.Extras[made.ID]}
		c.Function.Name, c.Function.Arguments = made.Name, string(made.Args)
		if i == 0 && c.Extra == nil && plan.Has(needsSignature) {
			c.Extra = json.RawMessage(unsignedThought)
		}
		to.Calls = append(to.Calls, c)
	}
}
