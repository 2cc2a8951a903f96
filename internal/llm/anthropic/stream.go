package anthropic

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"deepagent/internal/llm"
	"deepagent/internal/llm/wire"
)

// stream reads one reply.
type stream struct {
	reply  *llm.Assembler
	blocks []*growing

	fresh, written int // prompt tokens that were not read from the cache
}

// growing is a block that is still arriving.
type growing struct {
	block
	index               int
	thinking, signature strings.Builder
}

func read(plan wire.Plan, frames *wire.Frames, reply *llm.Assembler) error {
	s := stream{reply: reply}
	for {
		frame, err := frames.Next()
		if err != nil {
			return wire.EndOfStream(err)
		}
		switch frame.Get("type").Str {
		case "content_block_delta":
			s.delta(int(frame.Get("index").Int()), frame.Get("delta"))
		case "content_block_start":
			s.start(int(frame.Get("index").Int()), frame.Get("content_block"))
		case "message_start":
			s.count(frame.Get("message.usage"))
		case "message_delta":
			s.count(frame.Get("usage"))
			s.stop(frame.Get("delta.stop_reason").Str)
		case "message": // from a gateway that does not stream
			for i, content := range frame.Get("content").Array() {
				s.start(i, content)
			}
			s.count(frame.Get("usage"))
			s.stop(frame.Get("stop_reason").Str)
			fallthrough
		case "message_stop":
			reply.Native = s.own(plan.Source())
			return nil
		default:
			if err := wire.InFrame(frame); err != nil {
				return err
			}
		}
	}
}

func (s *stream) start(index int, content gjson.Result) {
	b := &growing{Type: content.Get("type").Str, Data: content.Get("data").Str, index: index}
	s.blocks = append(s.blocks, b)
	if b.Type != "tool_use" {
		s.delta(index, content)
		return
	}
	fragment := llm.Fragment{Index: index, ID: content.Get("id").Str, Name: content.Get("name").Str}
	if input := content.Get("input"); len(input.Map()) > 0 {
		fragment.Args = input.Raw
	}
	s.reply.Call(fragment)
}

func (s *stream) delta(index int, delta gjson.Result) {
	b := &growing{}
	for _, started := range slices.Backward(s.blocks) {
		if started.index == index {
			b = started
			break
		}
	}
	for key, value := range delta.ForEach {
		switch key.Str {
		case "text":
			b.Size += len(value.Str)
			s.reply.Text(value.Str)
		case "thinking":
			b.thinking.WriteString(value.Str)
			s.reply.Reasoning(value.Str)
		case "signature":
			b.signature.WriteString(value.Str)
		case "partial_json":
			if b.Type == "tool_use" { // and not a tool that the server runs
				s.reply.Call(llm.Fragment{Index: index, Args: value.Str})
			}
		}
	}
}

// count takes running totals, of which a later event may leave some out.
func (s *stream) count(usage gjson.Result) {
	number := func(name string, before int) int { return cmp.Or(int(usage.Get(name).Int()), before) }
	total := &s.reply.Usage
	s.fresh, s.written = number("input_tokens", s.fresh), number("cache_creation_input_tokens", s.written)
	total.Cached, total.Output = number("cache_read_input_tokens", total.Cached), number("output_tokens", total.Output)
	total.Input = s.fresh + s.written + total.Cached
}

func (s *stream) stop(reason string) {
	switch reason {
	case "max_tokens", "model_context_window_exceeded":
		s.reply.Finish = llm.Length
	case "refusal":
		s.reply.Finish = llm.Filtered
	}
}

// own keeps the layout of a reply that has signed thinking, even if that is empty.
func (s *stream) own(source string) *llm.Native {
	var layout []block
	for _, b := range s.blocks {
		if b.Type == "thinking" {
			b.Thinking, b.Signature = new(b.thinking.String()), b.signature.String()
		}
		if b.Type != "thinking" || b.Signature != "" {
			layout = append(layout, b.block)
		}
	}
	if !slices.ContainsFunc(layout, block.isThought) {
		return nil
	}
	data, _ := json.Marshal(layout) // strings and numbers only
	return &llm.Native{Source: source, Data: data}
}
