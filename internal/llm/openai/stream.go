package openai

import (
	"cmp"
	"encoding/json"
	"errors"
	"strings"

	"github.com/tidwall/gjson"

	"deepagent/internal/llm"
	"deepagent/internal/llm/wire"
)

// stream reads one reply.
type stream struct {
	reply    *llm.Assembler
	native   native
	details  []*detail
	finished bool
}

func read(plan wire.Plan, frames *wire.Frames, reply *llm.Assembler) error {
	s := stream{reply: reply}
	for {
		frame, err := frames.Next()
		if err == nil {
			if err = s.frame(frame); err == nil {
				continue
			}
		}
		// After the finish, only the counts can be lost.
		var failure *wire.Failure
		if errors.As(err, &failure) || !s.finished && !frames.Done {
			return wire.EndOfStream(err)
		}
		reply.Native = s.own(plan.Source())
		return nil
	}
}

func (s *stream) frame(frame gjson.Result) error {
	if err := wire.InFrame(frame); err != nil {
		return err
	}
	if usage := frame.Get("usage"); usage.IsObject() {
		s.reply.Usage = llm.Usage{
			Input:  int(usage.Get("prompt_tokens").Int()),
			Cached: int(max(usage.Get("prompt_tokens_details.cached_tokens").Int(), usage.Get("prompt_cache_hit_tokens").Int())),
			Output: int(usage.Get("completion_tokens").Int()),
		}
	}
	var delta, whole gjson.Result
	var finish string
	choice := frame.Get("choices.0")
	for key, value := range choice.ForEach {
		switch key.Str {
		case "index":
			if value.Int() != 0 {
				return nil
			}
		case "delta":
			delta = value
		case "message": // from a server that does not stream
			whole = value
		case "finish_reason":
			finish = strings.ToLower(value.Str)
		case "error":
			if err := wire.InFrame(choice); err != nil {
				return err
			}
		}
	}
	if !delta.Exists() && whole.IsObject() {
		delta, s.finished = whole, true
	}
	s.delta(delta)
	return s.finish(finish)
}

func (s *stream) finish(reason string) error {
	switch {
	case reason == "":
		return nil
	case reason == "length" || reason == "max_tokens" || reason == "model_length":
		s.reply.Finish = llm.Length
	case strings.HasPrefix(reason, "content_filter") || reason == "safety" || reason == "sensitive":
		s.reply.Finish = llm.Filtered
	case reason == "error" || reason == "abort" || reason == "insufficient_system_resource" || strings.Contains(reason, "malformed_function_call"):
		return wire.ParseFailure("the reply ended with " + reason)
	}
	s.finished = true
	return nil
}

func (s *stream) delta(delta gjson.Result) {
	var content, calls gjson.Result
	var thought, refusal string
	for key, value := range delta.ForEach {
		switch key.Str {
		case "content":
			content = value
		case "refusal":
			refusal = value.Str
		case "reasoning_content", "reasoning":
			if thought == "" && value.Str != "" { // some servers send both
				thought, s.native.Field = value.Str, cmp.Or(s.native.Field, key.Str)
			}
		case "reasoning_details":
			for _, piece := range value.Array() {
				s.detail(piece)
			}
		case "tool_calls":
			calls = value
		}
	}
	s.reply.Reasoning(thought)
	s.reply.Text(content.Str + refusal)
	if content.IsArray() { // Mistral's typed parts
		for _, part := range content.Array() {
			s.reply.Reasoning(part.Get("thinking.0.text").Str)
			s.reply.Text(part.Get("text").Str)
		}
	}
	for _, fragment := range calls.Array() {
		s.call(fragment)
	}
}

func (s *stream) call(fragment gjson.Result) {
	f := llm.Fragment{Index: llm.NoIndex}
	var extra gjson.Result
	for key, value := range fragment.ForEach {
		switch {
		case key.Str == "index" && value.Type == gjson.Number:
			f.Index = int(value.Int())
		case key.Str == "id":
			f.ID = value.String()
		case key.Str == "function":
			f.Name, f.Args = value.Get("name").Str, value.Get("arguments").String()
		case key.Str == "extra_content":
			extra = value
		}
	}
	if id := s.reply.Call(f); id != "" && extra.IsObject() {
		if s.native.Extras == nil {
			s.native.Extras = map[string]json.RawMessage{}
		}
		s.native.Extras[id] = json.RawMessage(extra.Raw)
	}
}

// detail is one of OpenRouter's reasoning_details, whose text comes in pieces.
type detail struct {
	key    string // "text" or "summary"; empty for one that comes whole
	index  int64
	text   strings.Builder
	fields map[string]json.RawMessage
}

func (s *stream) detail(piece gjson.Result) {
	if !piece.IsObject() {
		return
	}
	key, index := strings.TrimPrefix(piece.Get("type").Str, "reasoning."), piece.Get("index").Int()
	if key != "text" && key != "summary" {
		key = ""
	}
	if n := len(s.details); n == 0 || key == "" || s.details[n-1].key != key || s.details[n-1].index != index {
		s.details = append(s.details, &detail{key: key, index: index, fields: map[string]json.RawMessage{}})
	}
	d := s.details[len(s.details)-1]
	for name, value := range piece.ForEach {
		if key != "" && name.Str == key {
			d.text.WriteString(value.Str)
		} else if value.String() != "" {
			d.fields[name.Str] = json.RawMessage(value.Raw)
		}
	}
}

func (s *stream) own(source string) *llm.Native {
	var details []map[string]json.RawMessage
	for _, d := range s.details {
		if d.key != "" {
			d.fields[d.key] = gjson.AppendJSONString(nil, d.text.String())
		}
		details = append(details, d.fields)
	}
	if details != nil {
		s.native.Details, _ = json.Marshal(details) // every part came from a valid frame
	}
	data, _ := json.Marshal(s.native)
	if len(data) <= len("{}") {
		return nil
	}
	return &llm.Native{Source: source, Data: data}
}
