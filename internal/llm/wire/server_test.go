package wire_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"deepagent/internal/config"
	"deepagent/internal/llm"
	"deepagent/internal/llm/anthropic"
	"deepagent/internal/llm/ollama"
	"deepagent/internal/llm/openai"
)

const key = "sk-very-secret"

type model interface {
	llm.Model
	List(context.Context) ([]string, error)
}

// format is a wire format, and how a server spells each part of a reply in it.
type format struct {
	api           config.API
	path          string
	open          func(config.Model, *http.Client) model
	body          func(json.RawMessage, llm.Request) ([]byte, error)
	thought, text func(string) string
	call          func(index int, name, args string) string
	end           func(reason string) string
	length, fail  string
}

func q(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}

func event(data string) string { return "data: " + data + "\n\n" }
func delta(fields string) string {
	return event(`{"id":"chatcmpl-1","object":"chat.completion.chunk","created":1,"model":"m","choices":[{"index":0,"delta":{` + fields + `},"finish_reason":null}]}`)
}
func line(fields string) string {
	return `{"model":"m","created_at":"2027-01-01T00:00:00Z","message":{"role":"assistant",` + fields + `},"done":false}` + "\n"
}
func blockStart(index int, block string) string {
	return event(fmt.Sprintf(`{"type":"content_block_start","index":%d,"content_block":{%s}}`, index, block))
}
func blockDelta(index int, fields string) string {
	return "event: content_block_delta\n" + event(fmt.Sprintf(`{"type":"content_block_delta","index":%d,"delta":{%s}}`, index, fields))
}

var (
	viaOllama = format{
		api: config.Ollama, body: ollama.Body, length: "length", fail: `{"error":"runner stopped"}` + "\n",
		open:    func(s config.Model, c *http.Client) model { return ollama.New(s, c) },
		thought: func(s string) string { return line(`"thinking":` + q(s)) },
		text:    func(s string) string { return line(`"content":` + q(s)) },
		call: func(_ int, name, args string) string {
			return line(`"tool_calls":[{"function":{"name":` + q(name) + `,"arguments":` + args + `}}]`)
		},
		end: func(reason string) string {
			return `{"done":true,"done_reason":"` + reason + `","prompt_eval_count":9,"prompt_eval_cached_count":4,"eval_count":2}` + "\n"
		},
	}
	viaOpenAI = format{
		api: config.OpenAI, path: "/v1", body: openai.Body, length: "length", fail: event(`{"error":{"type":"overloaded_error","message":"Overloaded"}}`),
		open:    func(s config.Model, c *http.Client) model { return openai.New(s, c) },
		thought: func(s string) string { return delta(`"reasoning_content":` + q(s)) },
		text:    func(s string) string { return delta(`"content":` + q(s)) },
		call: func(i int, name, args string) string {
			return delta(fmt.Sprintf(`"tool_calls":[{"index":%d,"id":"call_%[1]d","function":{"name":%s}}]`, i, q(name))) +
				delta(fmt.Sprintf(`"tool_calls":[{"index":%d,"id":"","function":{"name":null,"arguments":%s}}]`, i, q(args)))
		},
		end: func(reason string) string {
			return event(`{"choices":[{"delta":{},"finish_reason":"`+reason+`"}]}`) +
				event(`{"choices":[],"usage":{"prompt_tokens":9,"completion_tokens":2,"prompt_tokens_details":{"cached_tokens":4}}}`) + event("[DONE]")
		},
	}
	viaAnthropic = format{
		api: config.Anthropic, body: anthropic.Body, length: "max_tokens",
		fail:    "event: error\n" + event(`{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`),
		open:    func(s config.Model, c *http.Client) model { return anthropic.New(s, c) },
		thought: func(s string) string { return blockDelta(0, `"type":"thinking_delta","thinking":`+q(s)) },
		text:    func(s string) string { return blockDelta(1, `"type":"text_delta","text":`+q(s)) },
		call: func(i int, name, args string) string {
			return blockStart(i+2, fmt.Sprintf(`"type":"tool_use","id":"toolu_%d","name":%s,"input":{}`, i, q(name))) + blockDelta(i+2, `"partial_json":`+q(args))
		},
		end: func(reason string) string {
			return event(`{"type":"message_delta","delta":{"stop_reason":"`+reason+`"},"usage":{"input_tokens":3,"cache_creation_input_tokens":2,"cache_read_input_tokens":4,"output_tokens":2}}`) +
				event(`{"type":"message_stop"}`)
		},
	}
	formats = []format{viaOllama, viaOpenAI, viaAnthropic}

	tools = []llm.Tool{{Name: "ls", Description: "Lists a folder.", Schema: []byte(`{"type":"object","properties":{"path":{"type":"string","pattern":"^/.*$"}}}`)}}
	hello = llm.Request{System: "Be brief.", Tools: tools, Messages: []llm.Message{{Role: llm.User, Text: "Hello"}}}
)

func (f format) says(text string) string { return f.text(text) + f.end("stop") }

func eachFormat(t *testing.T, test func(*testing.T, format)) {
	for _, f := range formats {
		t.Run(string(f.api), func(t *testing.T) { test(t, f) })
	}
}

// server is a scripted model server. Only chat requests reach its script.
type server struct {
	format
	settings config.Model
	pages    map[string]string
	script   func(w http.ResponseWriter, r *http.Request, body string)

	mu                  sync.Mutex
	bodies              []string
	header              http.Header
	probes, connections int
}

func serve(t testing.TB, f format, stream string) *server {
	s := &server{format: f, script: func(w http.ResponseWriter, _ *http.Request, _ string) { write(w, stream) }}
	listener := httptest.NewUnstartedServer(s)
	listener.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if state == http.StateNew {
			s.connections++
		}
	}
	listener.Start()
	t.Cleanup(listener.Close)
	s.settings = config.Model{API: f.api, BaseURL: listener.URL + f.path, Name: "m", APIKey: key}
	if f.api == config.Ollama {
		s.pages = map[string]string{"/api/show": "{}"}
	}
	return s
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	chat := r.Method == http.MethodPost && r.URL.Path != "/api/show"
	s.mu.Lock()
	if s.header = r.Header; chat {
		s.bodies = append(s.bodies, string(body))
	} else {
		s.probes++
	}
	page, found := s.pages[r.URL.Path]
	s.mu.Unlock()
	switch {
	case chat:
		s.script(w, r, string(body))
	case found:
		write(w, page)
	default:
		http.NotFound(w, r)
	}
}

// refuse answers with an error while the body holds the given text.
func (s *server) refuse(while string, status int, text string) *server {
	otherwise := s.script
	s.script = func(w http.ResponseWriter, r *http.Request, body string) {
		if strings.Contains(body, while) {
			http.Error(w, text, status)
		} else {
			otherwise(w, r, body)
		}
	}
	return s
}

func (s *server) model() model { return s.open(s.settings, nil) }

func (s *server) sent() (count int, last string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.bodies), s.bodies[len(s.bodies)-1]
}

func (s *server) last() string {
	_, last := s.sent()
	return last
}

// ask makes a call, and checks that its body can be rebuilt from the log.
func (s *server) ask(t *testing.T, m model, request llm.Request) (llm.Reply, error) {
	t.Helper()
	reply, err := m.Stream(t.Context(), request, func(llm.Delta) {})
	if rebuilt, fault := s.body(stored(t, reply).Wire, request); fault != nil || string(rebuilt) != s.last() {
		t.Fatalf("rebuilt %s (%v)\nbut sent %s", rebuilt, fault, s.last())
	}
	return reply, err
}

func (s *server) answer(t *testing.T, m model, request llm.Request) llm.Reply {
	t.Helper()
	reply, err := s.ask(t, m, request)
	if err != nil {
		t.Fatal(err)
	}
	return reply
}

// stored is a value as it comes back from the log.
func stored[T any](t *testing.T, value T) (back T) {
	t.Helper()
	data, err := json.Marshal(value)
	if err = errors.Join(err, json.Unmarshal(data, &back)); err != nil {
		t.Fatal(err)
	}
	return back
}

// after is the request that follows a reply.
func after(request llm.Request, reply llm.Reply) llm.Request {
	request.Messages = append(request.Messages[:len(request.Messages):len(request.Messages)], reply.Message)
	for _, call := range reply.Calls {
		request.Messages = append(request.Messages, llm.Message{Role: llm.Result, CallID: call.ID, Text: "a.txt"})
	}
	if len(reply.Calls) == 0 {
		request.Messages = append(request.Messages, llm.Message{Role: llm.User, Text: "Go on."})
	}
	return request
}

func wantCause(t *testing.T, err error, cause llm.Cause) llm.Error {
	t.Helper()
	var failed *llm.Error
	if !errors.As(err, &failed) || failed.Cause != cause {
		t.Fatalf("got %#v, want %s", err, cause)
	}
	if m := failed.Message; strings.Contains(m, key) || strings.Contains(m, "\n") || !strings.Contains(m, "; ") || !strings.HasSuffix(m, ".") {
		t.Fatalf("not a sentence with a remedy and no secret: %q", m)
	}
	return *failed
}

// canned is a transport that answers every chat request from memory.
type canned func() io.Reader

func (c canned) RoundTrip(r *http.Request) (*http.Response, error) {
	var body io.Reader = strings.NewReader(`{"data":[]}`)
	if r.Method == http.MethodPost && r.URL.Path != "/api/show" {
		body = c()
	}
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(body), Request: r}, nil
}

func (f format) canned(stream canned) model {
	return f.open(config.Model{API: f.api, BaseURL: "http://model.invalid", Name: "m"}, &http.Client{Transport: stream})
}

// write ignores a client that has gone, which the test itself will notice.
func write(w io.Writer, text string) { _, _ = io.WriteString(w, text) }
