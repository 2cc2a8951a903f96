//go:build linux

package bench

import (
	"context"
	"fmt"
	"net/http/httptest"
	"os"
	"testing"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"deepagent/internal/testkit/expect"
	"deepagent/internal/testkit/rig"
)

var (
	sqlite = databases[:1]
	openai = []string{"openai"}
)

// median repeats something, and reports the middle time that it returned.
func median(b *testing.B, unit string, once func() time.Duration) {
	var times []time.Duration
	for b.Loop() {
		times = append(times, once())
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(quantile(times, 0.5), unit)
}

// timed returns a function that has a turn, and divides its time among some steps.
func (s *stage) timed(text string, steps int) func() time.Duration {
	return func() time.Duration {
		began := time.Now()
		s.say(text)
		return time.Since(began) / time.Duration(steps)
	}
}

func BenchmarkStart(b *testing.B) {
	matrix(b, servedDoors[:1], databases, openai, func(b *testing.B, c setting) {
		s := c.open(b)
		median(b, "ms", func() time.Duration {
			expect.NoError(b, s.next().End(os.Interrupt))
			began := time.Now()
			s.next().Start()
			expect.Must(s.next().Do(b.Context(), "GET", "/health", ""))
			return time.Since(began)
		})
		_, resident := s.used()
		b.ReportMetric(resident, "MB")
	})
}

func BenchmarkFirstToken(b *testing.B) {
	matrix(b, allDoors, databases, rig.Formats, func(b *testing.B, c setting) {
		s := c.open(b)
		median(b, "ms", func() time.Duration { return s.say("say 5") })
	})
}

func BenchmarkToolStep(b *testing.B) {
	matrix(b, allDoors, databases, rig.Formats, func(b *testing.B, c setting) { median(b, "ms", c.open(b).timed("read 50", 50)) })
}

// sized runs a workload at a size and at ten times that, whose times per unit should match.
func sized(b *testing.B, kind string, size int) {
	matrix(b, allDoors, sqlite, rig.Formats, func(b *testing.B, c setting) {
		for _, size := range []int{size, 10 * size} {
			b.Run(fmt.Sprint(size), func(b *testing.B) {
				s := c.open(b)
				median(b, "ms", s.timed(fmt.Sprint(kind, " ", size), 1))
				if _, resident := s.used(); c.door != "command" { // which is a process of its own
					b.ReportMetric(resident, "MB")
				}
			})
		}
	})
}

func BenchmarkLongAnswer(b *testing.B)   { sized(b, "say", 10_000) }
func BenchmarkLongArgument(b *testing.B) { sized(b, "argument", 100_000) }

// Each subagent reads five times.
func BenchmarkSubagents(b *testing.B) {
	matrix(b, allDoors, databases, openai, func(b *testing.B, c setting) {
		for _, count := range []int{1, 8, 80} {
			b.Run(fmt.Sprint(count), func(b *testing.B) { median(b, "ms/subagent", c.open(b).timed(fmt.Sprint("subagents ", count), count)) })
		}
	})
}

func BenchmarkMCPTools(b *testing.B) {
	matrix(b, servedDoors[1:2], sqlite, rig.Formats, func(b *testing.B, c setting) {
		for _, count := range []int{10, 100, 1000} {
			c.more = manyTools(b, count)
			b.Run(fmt.Sprint(count, "/first"), func(b *testing.B) {
				s := c.open(b)
				median(b, "ms", func() time.Duration { return s.say("say 5") })
			})
			b.Run(fmt.Sprint(count, "/step"), func(b *testing.B) { median(b, "ms", c.open(b).timed("mcp 20", 20)) })
		}
	})
}

func manyTools(t testing.TB, count int) (settings string) {
	tools := server.NewMCPServer("many", "1")
	for i := range count {
		tool := mcp.NewTool(fmt.Sprint("tool", i), mcp.WithDescription("Looks a record up by its text, and returns all that is known about it."),
			mcp.WithString("text", mcp.Description("What to look for.")), mcp.WithNumber("limit"), mcp.WithReadOnlyHintAnnotation(true))
		tools.AddTool(tool, func(_ context.Context, call mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return mcp.NewToolResultText(call.GetString("text", "")), nil
		})
	}
	listener := httptest.NewServer(server.NewStreamableHTTPServer(tools))
	t.Cleanup(func() { listener.CloseClientConnections(); listener.Close() })
	return fmt.Sprintf("[mcp.servers.many]\nurl = %q\n[agent]\nmcp_servers = [\"many\"]\n", listener.URL+"/mcp")
}

// The request to the model holds the whole chat, so some of a step must grow with it.
func BenchmarkStepInALongChat(b *testing.B) {
	matrix(b, servedDoors[1:], databases, openai, func(b *testing.B, c setting) {
		s := c.open(b)
		step := func() float64 {
			before, _ := s.used()
			s.sayIn("long", "read 90")
			after, _ := s.used()
			return (after - before).Seconds() * 1000 / 90
		}
		for b.Loop() {
			b.ReportMetric(step(), "cpu-ms-at-1")
			for range 1000 {
				s.sayIn("long", "say 5")
			}
			b.ReportMetric(step(), "cpu-ms-at-1000")
		}
	})
}
