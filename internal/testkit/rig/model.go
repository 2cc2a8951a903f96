package rig

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"deepagent/internal/llm"
	"deepagent/internal/llm/scripted"
)

// Formats are the providers whose wire formats Model speaks.
var Formats = []string{"ollama", "openai", "anthropic"}

// format is how one provider frames a reply. Each %s takes a JSON string.
type format struct {
	kind, begin, text, end string
	// call takes an index, an id and a name, and piece an index and some of the
	// arguments. A format without pieces sends the arguments whole.
	call, piece string
}

func event(data string) string { return "data: " + data + "\n\n" }

var formats = map[string]format{
	"/api/chat": {
		kind: "application/x-ndjson",
		text: `{"model":"scripted","message":{"role":"assistant","content":%s},"done":false}` + "\n",
		call: `{"model":"scripted","message":{"role":"assistant","tool_calls":[{"function":{"name":%q,"arguments":%s}}]},"done":false}` + "\n",
		end:  `{"model":"scripted","message":{"role":"assistant","content":""},"done":true,"done_reason":"stop"}` + "\n",
	},
	"/v1/chat/completions": {
		kind:  "text/event-stream",
		text:  event(`{"id":"c","object":"chat.completion.chunk","model":"scripted","choices":[{"index":0,"delta":{"content":%s}}]}`),
		call:  event(`{"choices":[{"index":0,"delta":{"tool_calls":[{"index":%d,"id":%q,"type":"function","function":{"name":%q}}]}}]}`),
		piece: event(`{"choices":[{"index":0,"delta":{"tool_calls":[{"index":%d,"function":{"arguments":%s}}]}}]}`),
		end:   event(`{"choices":[{"index":0,"delta":{},"finish_reason":"stop"}]}`) + event("[DONE]"),
	},
	"/v1/messages": {
		kind:  "text/event-stream",
		begin: event(`{"type":"message_start","message":{}}`) + event(`{"type":"content_block_start","index":0,"content_block":{"type":"text","text":""}}`),
		text:  event(`{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":%s}}`),
		call:  event(`{"type":"content_block_start","index":%d,"content_block":{"type":"tool_use","id":%q,"name":%q,"input":{}}}`),
		piece: event(`{"type":"content_block_delta","index":%d,"delta":{"type":"input_json_delta","partial_json":%s}}`),
		end:   event(`{"type":"message_delta","delta":{"stop_reason":"end_turn"}}`) + event(`{"type":"message_stop"}`),
	},
}

// pieceBytes is about one token. Arguments must be ASCII, to be cut anywhere.
const pieceBytes = 4

// Model serves a script in every format, and returns the [model] table that
// reaches it in one of them. A script's request has only Results, and as User the
// last paragraph that a person wrote.
func Model(t testing.TB, provider string, script func(scripted.Request) scripted.Reply) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if wire, known := formats[r.URL.Path]; known && err == nil {
			wire.send(w, script(requestOf(body)))
		} else {
			fmt.Fprint(w, `{"capabilities":["completion","tools"],"models":[{"name":"scripted"}],"data":[{"id":"scripted"}]}`)
		}
	}))
	t.Cleanup(func() { server.CloseClientConnections(); server.Close() })
	address := server.URL
	if provider == "openai" {
		provider, address = "openai_compatible", address+"/v1"
	}
	return fmt.Sprintf("[model]\nprovider = %q\nbase_url = %q\nname = \"scripted\"\napi_key = \"none\"\ncontext_window = 100000000\n", provider, address)
}

func requestOf(body []byte) (request scripted.Request) {
	for _, message := range gjson.GetBytes(body, "messages").ForEach {
		switch role := message.Get("role").Str; role {
		case "tool":
			request.Results = append(request.Results, message.Get("content").Str)
		case "user":
			for _, part := range message.Get("content").Array() {
				if part.Get("type").Str == "tool_result" {
					request.Results = append(request.Results, part.Get("content").String())
				}
				for text := range strings.SplitSeq(part.Str+part.Get("text").Str, "\n\n") {
					if text != "" && !strings.HasPrefix(text, "[System note]") {
						request.User, request.Results = text, nil
					}
				}
			}
		}
	}
	return request
}

func (f format) send(w http.ResponseWriter, reply scripted.Reply) {
	w.Header().Set("Content-Type", f.kind)
	fmt.Fprint(w, f.begin)
	for word := range strings.SplitAfterSeq(reply.Text, " ") {
		fmt.Fprintf(w, f.text, quote(word))
	}
	if reply.Then != nil {
		_ = reply.Then(func(delta llm.Delta) {
			fmt.Fprintf(w, f.text, quote(delta.Text))
			w.(http.Flusher).Flush()
		})
	}
	for i, call := range reply.Calls {
		if f.piece == "" {
			fmt.Fprintf(w, f.call, call.Name, call.Args)
			continue
		}
		fmt.Fprintf(w, f.call, i+1, llm.NewID("call"), call.Name)
		for piece := range slices.Chunk(call.Args, pieceBytes) {
			fmt.Fprintf(w, f.piece, i+1, quote(string(piece)))
		}
	}
	fmt.Fprint(w, f.end)
}

func quote(text string) []byte {
	quoted, _ := json.Marshal(text) // a string always encodes
	return quoted
}
