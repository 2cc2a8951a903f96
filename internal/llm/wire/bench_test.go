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
	const pieces = 1 << 20 / 4
	args := func(text string) string {
		return delta(`"tool_calls":[{"index":0,"function":{"arguments":` + q(text) + "}}]")
	}
	run("args", viaOpenAI, pieces, viaOpenAI.call(0, "ls", `{"path":"`)+strings.Repeat(args("word"), pieces)+args(`"}`)+viaOpenAI.end("stop"))
}

// BenchmarkBody builds the request for 1,000 tool steps of 500 bytes each.
func BenchmarkBody(b *testing.B) {
	request := hello
	for i := range 1000 {
		id := fmt.Sprint(i)
		request.Messages = append(request.Messages,
			llm.Message{Role: llm.Assistant, Calls: []llm.Call{{ID: id, WireID: id, Name: "ls", Args: []byte(`{"path":"/workspace/src"}`)}}},
			llm.Message{Role: llm.Result, CallID: id, Text: strings.Repeat("a line of a tool's result\n", 19)})
	}
	for _, f := range formats {
		b.Run(string(f.api), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := f.body([]byte("{}"), request); err != nil {
					b.Fatal(err)
				}
			}
		})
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
