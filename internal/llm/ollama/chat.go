package ollama

import (
	"encoding/json"

	"github.com/tidwall/gjson"

	"deepagent/internal/llm"
	"deepagent/internal/llm/wire"
)

// The quirks of the think parameter.
const (
	noThink      = "no_think"
	thinkBool    = "think_bool"    // on or off, without levels
	alwaysThinks = "always_thinks" // levels, without off
)

var rules = []wire.Rule{
	{Quirk: noThink, Any: []string{"does not support thinking"}},
	{Quirk: thinkBool, Any: []string{"think value", "chatrequest.think"}},
	{Quirk: noThink, Any: []string{"think value"}},
}

type message struct {
	Role     string   `json:"role"`
	Content  string   `json:"content"`
	Thinking string   `json:"thinking,omitempty"`
	Images   [][]byte `json:"images,omitempty"`
	Calls    []call   `json:"tool_calls,omitempty"`
	ToolName string   `json:"tool_name,omitempty"`
	CallID   string   `json:"tool_call_id,omitempty"`
}

type call struct {
	ID       string `json:"id"`
	Function struct {
		Index     int             `json:"index"`
		Name      string          `json:"name"`
		Arguments json.RawMessage `json:"arguments"`
	} `json:"function"`
}

// Body rebuilds the body that was sent, from a reply's Wire and its request.
func Body(stored json.RawMessage, request llm.Request) ([]byte, error) {
	return wire.Rebuild(stored, request, body)
}

func body(plan wire.Plan, request llm.Request) ([]byte, error) {
	target := plan.Target()
	target.PlainSchemas = true // Ollama reads no other keywords
	if request.NoCalls {       // and has no other way to forbid calls
		request.Tools = nil
	}
	request = llm.Normalise(request, target)

	options := plan.Sampling()
	options["num_ctx"] = wire.Fixed(plan.Window)
	if plan.MaxTokens > 0 {
		options["num_predict"] = plan.MaxTokens
	}
	params := wire.Params{"options": options, "truncate": false, "shift": false}
	switch off := plan.Effort == "off"; {
	case plan.Effort == "" || plan.Has(noThink):
	case off && plan.Has(alwaysThinks):
		params["think"] = "low"
	case off || plan.Has(thinkBool):
		params["think"] = !off
	default:
		params["think"] = plan.Effort
	}
	return wire.Encode(plan, params, wire.Functions(request.Tools), messages(request))
}

func messages(request llm.Request) []message {
	out := make([]message, 0, len(request.Messages)+1)
	if request.System != "" {
		out = append(out, message{Role: "system", Content: request.System})
	}
	var unanswered []llm.Call
	for _, from := range request.Messages {
		to := message{Role: string(from.Role), Content: from.Text, Thinking: from.Reasoning, CallID: from.CallID}
		for _, image := range from.Images {
			to.Images = append(to.Images, image.Data)
		}
		for i, made := range from.Calls {
			c := call{ID: made.WireID}
			c.Function.Index, c.Function.Name, c.Function.Arguments = i, made.Name, made.Args
			to.Calls = append(to.Calls, c)
		}
		if from.Role == llm.Result {
			to.ToolName, unanswered = unanswered[0].Name, unanswered[1:]
		} else {
			unanswered = from.Calls
		}
		out = append(out, to)
	}
	return out
}

func read(_ wire.Plan, frames *wire.Frames, reply *llm.Assembler) error {
	calls := 0
	for {
		frame, err := frames.Next()
		if err != nil {
			return wire.EndOfStream(err)
		}
		if err := wire.InFrame(frame); err != nil {
			return err
		}
		message := frame.Get("message")
		reply.Reasoning(message.Get("thinking").Str)
		reply.Text(message.Get("content").Str)
		for _, made := range message.Get("tool_calls").Array() {
			// Each call comes whole, and older servers give no id or index.
			reply.Call(llm.Fragment{Index: calls, ID: made.Get("id").Str, Name: made.Get("function.name").Str, Args: made.Get("function.arguments").String()})
			calls++
		}
		if frame.Get("done").Bool() {
			finish(frame, reply)
			return nil
		}
	}
}

func finish(frame gjson.Result, reply *llm.Assembler) {
	if frame.Get("done_reason").Str == "length" {
		reply.Finish = llm.Length
	}
	reply.Usage = llm.Usage{
		Input:  int(frame.Get("prompt_eval_count").Int()),
		Cached: int(frame.Get("prompt_eval_cached_count").Int()),
		Output: int(frame.Get("eval_count").Int()),
	}
}
