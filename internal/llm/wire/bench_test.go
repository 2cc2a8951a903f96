package wire_test

import (
	"context"
	"fmt"
	"net/http"
	"runtime"
	"strings"
	"sync"
	"testing"

	"deepagent/internal/llm"
)

func BenchmarkStream(b *testing.B) {
	run := func(name string, f format, pieces int, stream string) {
		b.Run(fmt.Sprint(f.api, "/", name, pieces), func(b *testing.B) {
			m := serve(b, f, stream).model()
			for b.Loop() {
				if _, err := m.Stream(b.Context(), hello, func(llm.Delta) {}); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*pieces), "ns/piece")
		})
	}
	for _, f := range formats {
		for _, pieces := range []int{1, 1000, 100000} {
			run("text", f, pieces, strings.Repeat(f.text(" word"), pieces)+f.end("stop"))
		}
	}
	// An argument of 1 MB. Ollama sends a call whole.
	const pieces = 1 << 20 / 4
	run("args", viaOllama, pieces, viaOllama.call(0, "ls", `{"path":"`+strings.Repeat("word", pieces)+`"}`)+viaOllama.end("stop"))
	more := func(text string) string {
		return delta(`"tool_calls":[{"index":0,"function":{"arguments":` + q(text) + "}}]")
	}
	run("args", viaOpenAI, pieces, viaOpenAI.call(0, "ls", `{"path":"`)+strings.Repeat(more("word"), pieces)+more(`"}`)+viaOpenAI.end("stop"))
	more = func(text string) string {
		return `data: {"type":"content_block_delta","index":0,"delta":{"type":"input_json_delta","partial_json":` + q(text) + "}}\n\n"
	}
	const opening = `data: {"type":"content_block_start","index":0,"content_block":{"type":"tool_use","id":"a","name":"ls","input":{}}}` + "\n\n"
	run("args", viaAnthropic, pieces, opening+more(`{"path":"`)+strings.Repeat(more("word"), pieces)+more(`"}`)+viaAnthropic.end("stop"))
}

// BenchmarkBody builds the request at the first step, after 1,000 tool steps of 500 bytes each, and with 100 tools.
func BenchmarkBody(b *testing.B) {
	long, equipped := hello, hello
	for i := range 1000 {
		id := fmt.Sprint(i)
		long.Messages = append(long.Messages,
			llm.Message{Role: llm.Assistant, Calls: []llm.Call{{ID: id, WireID: id, Name: "ls", Args: []byte(`{"path":"/workspace/src"}`)}}},
			llm.Message{Role: llm.Result, CallID: id, Text: strings.Repeat("a line of a tool's result\n", 19)})
	}
	for i := range 100 {
		var properties []string
		for p := range 6 {
			properties = append(properties, fmt.Sprintf(`"field_%d_%d":{"type":"string","description":"What this field of the tool is for.","maxLength":200}`, i, p))
		}
		schema := `{"type":"object","properties":{` + strings.Join(properties, ",") + `}}`
		equipped.Tools = append(equipped.Tools, llm.Tool{Name: fmt.Sprint("tool_", i), Description: strings.Repeat("It does a thing. ", 12), Schema: []byte(schema)})
	}
	for _, f := range formats {
		for i, request := range []llm.Request{hello, long, equipped} {
			b.Run(string(f.api)+"/"+[]string{"step 1", "step 1000", "100 tools"}[i], func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					if _, err := f.body([]byte("{}"), request); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}

// BenchmarkOpenStreams holds 500 streams open. The figure includes the server's side.
func BenchmarkOpenStreams(b *testing.B) {
	const streams = 500
	inUse := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapInuse + stats.StackInuse)
	}
	for _, f := range formats {
		b.Run(string(f.api), func(b *testing.B) {
			s := serve(b, f, "")
			s.script = func(w http.ResponseWriter, r *http.Request, _ string) {
				write(w, f.text("Hi"))
				w.(http.Flusher).Flush()
				<-r.Context().Done()
			}
			for m := s.model(); b.Loop(); {
				ctx, stop := context.WithCancel(b.Context())
				var open, ended sync.WaitGroup
				open.Add(streams)
				before := inUse()
				for range streams {
					ended.Go(func() { _, _ = m.Stream(ctx, hello, func(llm.Delta) { open.Done() }) })
				}
				open.Wait()
				b.ReportMetric((inUse()-before)/streams/1024, "KB/stream")
				stop()
				ended.Wait()
			}
		})
	}
}

// BenchmarkWaves makes 500 calls at once, again and again, and counts the connections that they take.
func BenchmarkWaves(b *testing.B) {
	const calls = 500
	for _, f := range formats {
		b.Run(string(f.api), func(b *testing.B) {
			s := serve(b, f, "")
			var arrived, ended sync.WaitGroup
			s.script = func(w http.ResponseWriter, _ *http.Request, _ string) {
				arrived.Done()
				arrived.Wait()
				write(w, f.says("Hi"))
			}
			for m := s.model(); b.Loop(); ended.Wait() {
				arrived.Add(calls)
				for range calls {
					ended.Go(func() {
						if _, err := m.Stream(b.Context(), hello, func(llm.Delta) {}); err != nil {
							b.Error(err)
						}
					})
				}
			}
			s.mu.Lock()
			defer s.mu.Unlock()
			b.ReportMetric(float64(s.connections), "connections")
		})
	}
}
