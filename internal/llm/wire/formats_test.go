package wire_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"deepagent/internal/llm"
	"deepagent/internal/llm/ollama"
	"deepagent/internal/testkit/expect"
)

func TestEffortIsSpelledForEachServer(t *testing.T) {
	owner := func(name string) map[string]string {
		return map[string]string{"/v1/models": `{"data":[{"id":"m","owned_by":"` + name + `"}]}`}
	}
	for _, test := range []struct {
		format
		provider string
		pages    map[string]string
		low, off string
	}{
		{viaOllama, "", nil, `"think":"low"`, `"think":false`},
		{viaOllama, "", map[string]string{"/api/show": `{"details":{"family":"gptoss"}}`}, `"think":"low"`, `"think":"low"`},
		{viaOllama, "", map[string]string{"/api/show": `{"thinking":{"values":[true,false],"default":false}}`}, `"think":true`, `"think":false`},
		{viaOllama, "", map[string]string{"/api/show": `{"capabilities":["tools"]}`}, "!think", "!think"},
		{viaOpenAI, "openai", nil, `"reasoning_effort":"low"`, `"reasoning_effort":"none"`},
		{viaOpenAI, "openrouter", nil, `"reasoning":{"effort":"low"}`, `"reasoning":{"effort":"none"}`},
		{viaOpenAI, "dashscope", nil, `"thinking_budget":2048`, `"enable_thinking":false`},
		{viaOpenAI, "", owner("llamacpp"), `{"enable_thinking":true,"reasoning_effort":"low"}`, `"enable_thinking":false`},
		{viaOpenAI, "", owner("vllm"), `},"model":"m","reasoning_effort":"low"`, `"enable_thinking":false`},
		{viaAnthropic, "", nil, `"output_config":{"effort":"low"}`, `"thinking":{"type":"disabled"}`},
		{viaAnthropic, "", map[string]string{"/v1/models/m": `{"capabilities":{"thinking":{"types":{"adaptive":{"supported":false}}}}}`}, `"budget_tokens":2048`, "disabled"},
	} {
		s := serve(t, test.format, test.says("Hi"))
		s.settings.Provider, s.settings.Reasoning, s.pages = test.provider, "low", test.pages
		m, request := s.model(), hello
		s.answer(t, m, request)
		expect.Has(t, s.last(), test.low)
		request.Reasoning = "off"
		s.answer(t, m, request)
		expect.Has(t, s.last(), test.off)
	}
}

func TestCallsCanBeForbidden(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format) {
		s, request := serve(t, f, f.fullReply()), hello
		request.NoCalls = true
		if reply := s.answer(t, s.model(), request); reply.Calls != nil || strings.Contains(s.last(), `"tools"`) != strings.Contains(s.last(), `"none"`) {
			t.Fatal(reply.Calls, s.last())
		}
	})
}

func TestImagesAndResults(t *testing.T) {
	for i, want := range [][]string{
		{`"images":["cG5n"]`, `"tool_name":"ls","tool_call_id":"ls:0"`, `"arguments":{}`},
		{`"url":"data:image/png;base64,cG5n"`, `"tool_call_id":"ls:0"`, `"arguments":"{}"`},
		{`"media_type":"image/png","data":"cG5n"`, `"type":"tool_result"`, "!ls:0", `"input":{}`, `!"text":""`},
	} {
		s := serve(t, formats[i], formats[i].says("Hi"))
		s.answer(t, s.model(), awkward(""))
		expect.Has(t, s.last(), want...)
	}
}

func TestLists(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format) {
		s := serve(t, f, "")
		s.pages = map[string]string{
			"/v1/models": `{"data":[{"id":"a"},{"id":"b"}]}`,
			"/api/tags":  `{"models":[{"name":"b"},{"name":"a"},{"name":"e","capabilities":["embedding"]}]}`,
		}
		if names, err := s.model().List(t.Context()); fmt.Sprint(names, err) != "[a b] <nil>" {
			t.Fatal(names, err)
		}
	})
}

func TestOllamaGetsAWindowThatLoads(t *testing.T) {
	const full = `{"error":"model requires more system memory (20 GiB) than is available (8 GiB)"}`
	s := serve(t, viaOllama, viaOllama.says("Hi")).refuse(":32768", 500, full).refuse(":16384", 500, full)
	s.settings.ExtraBody = map[string]any{"options": map[string]any{"num_ctx": int64(32768), "top_k": 20}}
	m := s.model()
	expect.Has(t, fmt.Sprint(s.answer(t, m, hello).Notices), "8192", "!16384")
	expect.Has(t, s.last(), `"options":{"num_ctx":8192,"top_k":20}`, `"truncate":false`, `"shift":false`)
	if info, _ := m.Describe(t.Context()); info.Window != 8192 {
		t.Error(info)
	}
	_, err := s.refuse("", 500, full).ask(t, m, hello)
	expect.Has(t, wantCause(t, err, llm.Refused).Message, "memory")
}

func TestSilentTruncationIsReported(t *testing.T) {
	s := serve(t, viaOllama, viaOllama.text("Hi")+`{"done":true,"prompt_eval_count":2050}`)
	s.settings.ContextWindow = 4096
	reply := s.answer(t, s.model(), llm.Request{System: strings.Repeat("word ", 8000)})
	expect.Has(t, fmt.Sprint(reply.Notices), "dropped the start")

	s.pages["/api/show"] = `{"capabilities":["tools"]}`
	reply = s.answer(t, s.model(), llm.Request{Messages: []llm.Message{{Role: llm.User, Images: make([]llm.Image, 9)}}})
	expect.Has(t, fmt.Sprint(reply.Notices), "!dropped the start")
}

func TestPull(t *testing.T) {
	const layers = `{"status":"a","digest":"a","total":10,"completed":4}
{"status":"a","digest":"a","total":10,"completed":10}
{"status":"b","digest":"b","total":2,"completed":2}
`
	var seen string
	pull := func(stream string) error {
		seen = ""
		return ollama.New(serve(t, viaOllama, stream).settings, nil).Pull(t.Context(), func(status string, done, total int64) {
			seen += fmt.Sprintf("%s %d/%d ", status, done, total)
		})
	}
	if err := pull(layers + `{"status":"success"}`); err != nil || seen != "a 4/10 a 10/10 b 12/12 success 12/12 " {
		t.Fatal(seen, err)
	}
	wantCause(t, pull(layers), llm.Transient)
	wantCause(t, pull(`{"error":"pull model manifest: file does not exist"}`), llm.NoModel)
}

func TestOpenAIStreams(t *testing.T) {
	hi, stop := delta(`"content":"Hi"`), event(`{"choices":[{"finish_reason":"tool_calls"}]}`)
	for stream, want := range map[string]string{
		delta(`"reasoning":"a"`) + delta(`"reasoning":"b","reasoning_content":"b"`) + hi + stop:                          "ab|Hi",
		"\uFEFF:\n\n: ping\r\n\r\nretry: 3000\n\ndata:\n\n" + strings.ReplaceAll(hi, "\n", "\r\n") + "data:[DONE]":       "|Hi",
		"data:{\"choices\":\ndata: [{\"delta\":{\"content\":\"Hi\"}}]}\n\n" + strings.TrimSpace(stop):                    "|Hi",
		event(`{"choices":[],"prompt_filter_results":[],"error":null}`) + delta(`"content":"Hi","tool_calls":[]`) + stop: "|Hi",
		delta(`"content":[{"type":"thinking","thinking":[{"text":"a"}]},{"type":"text","text":"Hi"}]`) + stop:            "a|Hi",
		"{\n  \"choices\": [{\"message\": {\"content\": \"Hi\"}}]\n}":                                                    "|Hi",
		delta(`"tool_calls":[{"function":{"name":"ls","arguments":{"path":"a"}}}]`) + stop:                               `|ls{"path":"a"}`,
	} {
		s := serve(t, viaOpenAI, stream)
		reply := s.answer(t, s.model(), hello)
		got := reply.Reasoning + "|" + reply.Text
		for _, call := range reply.Calls {
			got += call.Name + string(call.Args)
		}
		if got != want || !reply.Usage.Estimated || reply.Usage.Input == 0 {
			t.Errorf("%q gave %q and %+v", stream, got, reply.Usage)
		}
	}
}

func TestATemplateThatOpensTheThoughtIsRemembered(t *testing.T) {
	m := viaOpenAI.canned(func() io.Reader { return strings.NewReader(viaOpenAI.text("hmm") + viaOpenAI.says("</think>Yes.")) })
	for _, want := range []string{"[{0 hmm} {4 } {1 hmm} {0 Yes.}]", "[{1 hmm} {0 Yes.}]"} {
		var deltas []llm.Delta
		if _, err := m.Stream(t.Context(), hello, func(delta llm.Delta) { deltas = append(deltas, delta) }); err != nil || fmt.Sprint(deltas) != want {
			t.Fatal(deltas, err)
		}
	}
}

var (
	signedByOpenRouter = delta(`"reasoning":"a","reasoning_details":[{"type":"reasoning.text","text":"a","index":0}]`) +
		delta(`"reasoning":"b","reasoning_details":[{"type":"reasoning.text","text":"b","signature":"c2ln","index":0}]`) + viaOpenAI.says("Hi")
	signedByAnthropic = blockStart(0, `"type":"thinking","thinking":""`) + blockDelta(0, `"signature":"c2ln"`) + event(`{"type":"ping"}`) +
		blockStart(1, `"type":"text","text":""`) + viaAnthropic.text("Hi") + blockStart(7, `"type":"redacted_thinking","data":"eA=="`) +
		blockStart(8, `"type":"thinking","thinking":"unsigned"`) + viaAnthropic.call(0, "ls", "{}") + viaAnthropic.end("tool_use")
)

func TestReasoningGoesBackOnlyToItsOwnModel(t *testing.T) {
	for _, test := range []struct {
		format
		stream, want string
	}{
		{viaOpenAI, viaOpenAI.fullReply(), `"reasoning_content":"hmm"`},
		{viaOpenAI, delta(`"reasoning":"hmm"`) + viaOpenAI.says("Hi"), `"reasoning":"hmm"`},
		{viaOpenAI, signedByOpenRouter, `"reasoning_details":[{"index":0,"signature":"c2ln","text":"ab","type":"reasoning.text"}]`},
		{viaOpenAI, delta(`"tool_calls":[{"id":"a","extra_content":{"google":{"thought_signature":"c2ln"}},"function":{"name":"ls"}}]`) + viaOpenAI.end("stop"),
			`"arguments":"{}"},"extra_content":{"google":{"thought_signature":"c2ln"}}`},
		{viaAnthropic, signedByAnthropic,
			`[{"type":"thinking","thinking":"","signature":"c2ln"},{"type":"text","text":"Hi"},{"type":"redacted_thinking","data":"eA=="},{"type":"tool_use"`},
	} {
		s := serve(t, test.format, test.stream)
		next := stored(t, after(hello, s.answer(t, s.model(), hello)))
		s.answer(t, s.model(), next)
		expect.Has(t, s.last(), test.want)
		s.settings.Name = "another"
		s.answer(t, s.model(), next)
		expect.Has(t, s.last(), "!c2ln", "!hmm")
	}
}

func TestReasoningIsKeptFromAServerThatRefusesIt(t *testing.T) {
	s := serve(t, viaOpenAI, viaOpenAI.fullReply()).refuse("hmm", 400, "'messages.2': property 'reasoning_content' is unsupported")
	m := s.model()
	s.answer(t, m, after(hello, s.answer(t, m, hello)))
	expect.Has(t, s.last(), "!reasoning")
}

func TestRefusedSignaturesAreDroppedButLaterOnesKept(t *testing.T) {
	s := serve(t, viaAnthropic, signedByAnthropic)
	m := s.model()
	request := after(hello, s.answer(t, m, hello))
	s.script = func(w http.ResponseWriter, _ *http.Request, _ string) {
		write(w, strings.ReplaceAll(signedByAnthropic, "c2ln", "bmV3"))
	}
	s.refuse("c2ln", 400, "messages.1.content.0: Invalid `signature` in `thinking` block")
	s.answer(t, m, after(request, s.answer(t, m, request)))
	count, last := s.sent()
	if expect.Has(t, last, "bmV3"); count != 4 || strings.Count(last, "cache_control") != 2 {
		t.Fatal(count, last)
	}
}
