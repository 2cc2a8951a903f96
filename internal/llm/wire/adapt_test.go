package wire_test

import (
	"fmt"
	"strings"
	"testing"

	"deepagent/internal/llm"
	"deepagent/internal/testkit/expect"
)

// awkward is a request with something for every server to refuse.
func awkward(effort string) llm.Request {
	return llm.Request{System: "Be brief.", Tools: tools, Reasoning: effort, Messages: []llm.Message{
		{Role: llm.User, Text: "One"},
		{Role: llm.User, Text: "Two", Images: []llm.Image{{MIME: "image/png", Data: []byte("png")}}},
		{Role: llm.Assistant, Calls: []llm.Call{{ID: "1", WireID: "ls:0", Name: "ls"}}},
		{Role: llm.Result, CallID: "1", Text: "a.txt"},
	}}
}

func TestARefusalIsGotRoundAndRemembered(t *testing.T) {
	for _, test := range []struct {
		format
		effort, while, says, then string
	}{
		{viaOllama, "medium", `"think":"medium"`, `think value "medium" is not supported for this model`, `"think":true`},
		{viaOllama, "medium", `"think"`, `"m" does not support thinking`, `!"think"`},
		{viaOllama, "", `"images"`, "this model is missing data required for image input", "image is left out"},
		{viaOpenAI, "", "temperature", "Unsupported value: 'temperature' does not support 0.2", "top_p"},
		{viaOpenAI, "", "stream_options", "Unrecognized request argument supplied: stream_options", "temperature"},
		{viaOpenAI, "", "provider", "Unrecognized request argument supplied: provider", "temperature"},
		{viaOpenAI, "", `"max_tokens"`, "'max_tokens' is not supported. Use 'max_completion_tokens' instead.", `"max_completion_tokens":20000`},
		{viaOpenAI, "", ":20000", "max_tokens is too large: 20000. This model supports at most 16384 completion tokens", `"max_tokens":16384`},
		{viaOpenAI, "high", "reasoning_effort", "Unsupported parameter: 'reasoning_effort'", "temperature"},
		{viaOpenAI, "off", `"none"`, "'reasoning_effort' must be one of 'low', 'medium', 'high'", `"reasoning_effort":"low"`},
		{viaOpenAI, "high", `"high"`, "Function tools with reasoning_effort are not supported", `"reasoning_effort":"none"`},
		{viaOpenAI, "", `"content":"","tool_calls"`, "The reasoning_content in the thinking mode must be passed back", `"reasoning_content":""`},
		{viaOpenAI, "", `"{}"}}`, "Function call is missing a thought_signature", "skip_thought_signature_validator"},
		{viaOpenAI, "", "image_url", "image input is not supported", "image is left out"},
		{viaOpenAI, "", `"One"`, "Conversation roles must alternate user/assistant", `One\n\nTwo`},
		{viaOpenAI, "", `"system"`, "System role not supported", `Be brief.\n\nOne`},
		{viaOpenAI, "", "ls:0", "Tool call IDs should be alphanumeric strings with length 9!", "tool_call_id"},
		{viaOpenAI, "", "pattern", "JSON schema conversion failed", `"name":"ls","description"`},
		{viaOpenAI, "", `"tools"`, `"auto" tool choice requires --enable-auto-tool-choice`, "!tool_calls"},
		{viaAnthropic, "low", "adaptive", "adaptive thinking is not supported on this model", "!output_config"},
		{viaAnthropic, "low", "temperature", "`temperature` may only be set to 1 when thinking is enabled", "adaptive"},
		{viaAnthropic, "", ":20000", "max_tokens: 20000 > 8192, which is the maximum allowed number of output tokens", `"max_tokens":8192`},
		{viaAnthropic, "", "cache_control", "cache_control: Extra inputs are not permitted", "Be brief."},
	} {
		t.Run(test.says, func(t *testing.T) {
			s := serve(t, test.format, test.format.says("Hi")).refuse(test.while, 400, `{"error":{"message":`+q(test.says)+"}}")
			s.settings.Temperature, s.settings.TopP, s.settings.MaxTokens = new(0.2), new(0.9), 20000
			s.settings.ExtraBody = map[string]any{"provider": "private"}
			m := s.model()
			s.answer(t, m, awkward(test.effort))
			again := s.answer(t, m, awkward(test.effort))
			count, last := s.sent()
			if expect.Has(t, last, test.then); count != 3 || again.Notices != nil {
				t.Fatal(count, "requests;", again.Notices)
			}
		})
	}
}

func TestAGuessThatDidNotHelpIsForgotten(t *testing.T) {
	s := serve(t, viaOpenAI, viaOpenAI.says("Hi")).refuse("One", 400, "Provider returned error: the temperature outside is unsupported")
	s.settings.Temperature, s.settings.ExtraBody = new(0.2), map[string]any{"provider": "private"}
	m := s.model()
	_, err := s.ask(t, m, awkward(""))
	wantCause(t, err, llm.Refused)
	expect.Has(t, s.last(), "private")
	s.answer(t, m, hello)
	expect.Has(t, s.last(), "temperature")
}

func TestARefusedToolIsNamedAndSwitchedOff(t *testing.T) {
	request := hello
	request.Tools = nil
	for i := range 9 {
		request.Tools = append(request.Tools, llm.Tool{Name: fmt.Sprint("tool", i)})
	}
	eachFormat(t, func(t *testing.T, f format) {
		for _, says := range []string{"JSON schema conversion failed", "tools.6.custom.input_schema: JSON schema is invalid"} {
			s := serve(t, f, f.says("Hi")).refuse("tool6", 400, says)
			m := s.model()
			expect.Has(t, strings.Join(s.answer(t, m, request).Notices, ""), "tool6 is switched off")
			before, _ := s.sent()
			s.answer(t, m, request)
			count, last := s.sent()
			if expect.Has(t, last, "tool0", "tool5", "tool7", "tool8"); count != before+1 {
				t.Error("the refusal was forgotten")
			}
		}
	})
}

func TestTheWindowIsLearnedFromOverflows(t *testing.T) {
	for _, says := range []string{
		`{"error":{"code":500,"type":"exceed_context_size_error","n_prompt_tokens":9000,"n_ctx":8192}}`,
		"This model's maximum context length is 8192 tokens. However, you requested 9000 tokens",
		"the model is loaded with context length of only 8192 tokens",
		"request (9000 tokens) exceeds the available context size (8192 tokens)",
		"prompt is too long: 9000 tokens > 8192 maximum",
		"The input token count (9000) exceeds the maximum number of tokens allowed (8192).",
	} {
		s := serve(t, viaOpenAI, "").refuse("", 400, says)
		s.settings.ContextWindow = 100000
		m := s.model()
		_, err := s.ask(t, m, hello)
		wantCause(t, err, llm.Overflow)
		if info, _ := m.Describe(t.Context()); info.Window != 8192 {
			t.Errorf("%s taught %d", says, info.Window)
		}
	}
}

func TestAnOutputAllowanceGivesWayToThePrompt(t *testing.T) {
	for says, then := range map[string]string{
		"input length and `max_tokens` exceed context limit: 5000 + 8000 > 8192, decrease input length":                              ":3192",
		"maximum context length is 8192 tokens. You requested 8000 output tokens and your prompt contains at least 193 input tokens": ":4000",
	} {
		s := serve(t, viaOpenAI, viaOpenAI.says("Hi")).refuse(":8000", 400, says)
		s.settings.MaxTokens = 8000
		s.answer(t, s.model(), hello)
		expect.Has(t, s.last(), `"max_tokens"`+then)
	}
}

func TestTheServerIsAskedForTheWindow(t *testing.T) {
	const listed = `{"data":[{"id":"other"},{"id":"m"}]}`
	for name, test := range map[string]struct {
		format
		pages map[string]string
		want  llm.Info
	}{
		"nothing": {viaOpenAI, nil, llm.Info{Window: 32768, Vision: true}},
		"vLLM":    {viaOpenAI, map[string]string{"/v1/models": `{"data":[{"id":"m","max_model_len":5000}]}`}, llm.Info{Window: 5000, Vision: true}},
		"OpenRouter": {viaOpenAI, map[string]string{
			"/v1/models": `{"data":[{"id":"m","context_length":5000,"architecture":{"input_modalities":["text"]},"supported_parameters":["seed"]}]}`,
		}, llm.Info{Window: 5000, NoTools: true}},
		"llama.cpp": {viaOpenAI, map[string]string{
			"/v1/models": `{"data":[{"id":"x.gguf","owned_by":"llamacpp"}]}`, "/props": `{"default_generation_settings":{"n_ctx":5000},"modalities":{"vision":false},
				"chat_template_caps":{"supports_tools":false,"supports_tool_calls":false}}`,
		}, llm.Info{Window: 5000, NoTools: true}},
		"LM Studio": {viaOpenAI, map[string]string{
			"/v1/models": listed, "/api/v0/models": `{"data":[{"id":"m","type":"vlm","state":"loaded","max_context_length":9000,"loaded_context_length":5000}]}`,
		}, llm.Info{Window: 5000, Vision: true}},
		"Ollama's /v1": {viaOpenAI, map[string]string{"/v1/models": listed, "/api/ps": `{"models":[{"name":"m:latest","context_length":5000}]}`}, llm.Info{Window: 5000, Vision: true}},
		"Anthropic":    {viaAnthropic, map[string]string{"/v1/models/m": `{"max_input_tokens":200000}`}, llm.Info{Window: 200000, Vision: true}},
		"a small model": {viaOllama, map[string]string{
			"/api/show": `{"capabilities":["completion"],"model_info":{"general.architecture":"x","x.context_length":5000}}`, "/api/ps": `{"models":[]}`,
		}, llm.Info{Window: 5000, NoTools: true, Cold: true}},
		"a large model": {viaOllama, map[string]string{
			"/api/show": `{"capabilities":["tools","vision"],"model_info":{"general.architecture":"x","x.context_length":131072}}`, "/api/ps": `{"models":[{"name":"m:latest"}]}`,
		}, llm.Info{Window: 32768, Vision: true}},
	} {
		s := serve(t, test.format, test.says("Hi"))
		s.pages = test.pages
		m := s.model()
		if got, err := m.Describe(t.Context()); got != test.want || err != nil {
			t.Errorf("%s: %+v, %v", name, got, err)
		}
		probes := s.probes
		s.answer(t, m, hello)
		if got, _ := m.Describe(t.Context()); got.Cold || (s.probes != probes) != (name == "Ollama's /v1") {
			t.Errorf("%s after a reply: %+v, %d more probes", name, got, s.probes-probes)
		}
		s.settings.ContextWindow = 3000
		if got, _ := s.model().Describe(t.Context()); got.Window != 3000 {
			t.Errorf("%s ignores the setting: %+v", name, got)
		}
	}
}

func TestAWindowKnownOnlyOnceLoadedIsAskedForAgain(t *testing.T) {
	s := serve(t, viaOpenAI, viaOpenAI.says("Hi"))
	s.pages = map[string]string{"/v1/models": `{"data":[{"id":"m"}]}`, "/api/v0/models": `{"data":[{"id":"m","state":"not-loaded"}]}`}
	m := s.model()
	s.answer(t, m, hello)
	s.pages["/api/v0/models"] = `{"data":[{"id":"m","state":"loaded","loaded_context_length":4096}]}`
	if info, _ := m.Describe(t.Context()); info.Window != 4096 {
		t.Fatal(info)
	}
}

func TestARemoteWindowIsAssumedLarger(t *testing.T) {
	if info, _ := viaOpenAI.canned(nil).Describe(t.Context()); info.Window != 128000 {
		t.Fatal(info)
	}
}
