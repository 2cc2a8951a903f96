package runner

import (
	"context"
	"fmt"
	"testing"
	"time"

	"deepagent/internal/llm"
	"deepagent/internal/thread"
)

// settle waits for the chat to be idle, without reading its log.
func (r *rig) settle() { r.until(func(thread.Update) bool { return r.driver(r.chat.Key) == nil }) }

// atTurn runs a benchmark in a new chat and in a long one, on a SQLite file.
func atTurn(b *testing.B, work func(*testing.B, *rig)) {
	for _, turns := range []int{1, 1000} {
		b.Run(fmt.Sprint("turn ", turns), func(b *testing.B) {
			r := newRig(b)
			r.put("notes", "A line of text.\n")
			r.base.MaxSteps, r.model.Window = 1<<30, 32_768
			r.model.Script = func(context.Context, request) reply { return reply{Text: "An answer of a few words."} }
			for range turns - 1 {
				r.post(said("A question of a few words?"))
				r.settle()
			}
			work(b, r)
		})
	}
}

func BenchmarkSendToFirstToken(b *testing.B) {
	atTurn(b, func(b *testing.B, r *rig) {
		r.model.Script = func(ctx context.Context, asked request) reply {
			if asked.NoCalls {
				return reply{Text: "A summary."}
			}
			return r.stall(ctx, "Hello")
		}
		var waited time.Duration
		for b.Loop() {
			began := time.Now()
			r.post(said("hi"))
			<-r.reached
			waited += time.Since(began)
			r.release <- struct{}{}
			r.settle()
		}
		b.ReportMetric(float64(waited)/float64(b.N), "ns/op")
	})
}

// steps times one run in which the model makes a call b.N times.
func steps(next func(step int) llm.Call) func(*testing.B, *rig) {
	return func(b *testing.B, r *rig) {
		step := 0
		r.model.Script = func(_ context.Context, asked request) reply {
			if asked.NoCalls || asked.Messages[0].Text == "job" {
				return reply{Text: fmt.Sprint("report ", step)}
			}
			if step++; !b.Loop() {
				return reply{Text: "done"}
			}
			return calls(next(step))[0]
		}
		r.post(said("go"))
		r.settle()
	}
}

func BenchmarkToolStep(b *testing.B) {
	atTurn(b, steps(func(step int) llm.Call { return call("read_file", "file_path", "notes", "limit", step) }))
}

func BenchmarkSubagentStep(b *testing.B) {
	atTurn(b, steps(func(int) llm.Call { return task("job") }))
}
