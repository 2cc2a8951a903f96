package runner

import (
	"cmp"
	"fmt"
	"io"
	"log/slog"

	"github.com/VictoriaMetrics/metrics"

	"deepagent/internal/thread"
)

var waits = []float64{0.01, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 180}

// meters counts and logs what this process writes. Nothing that a person or a
// model has written goes into either.
type meters struct {
	*metrics.Set
	recovered          *metrics.Counter
	firstToken, queued *metrics.PrometheusHistogram
}

func newMeters(r *Runner) *meters {
	set := metrics.NewSet()
	set.NewGauge("deepagent_runs_active", func() float64 { return float64(len(r.active())) })
	set.NewGauge("deepagent_model_queue_length", func() float64 { return float64(r.line.waiting()) })
	m := &meters{
		Set: set, recovered: set.NewCounter("deepagent_runs_recovered_total"),
		firstToken: set.NewPrometheusHistogramExt("deepagent_first_token_seconds", waits),
		queued:     set.NewPrometheusHistogramExt("deepagent_model_queue_seconds", waits),
	}
	// A rate needs a series to start from zero.
	for _, status := range []thread.Status{thread.Done, thread.Paused, thread.Stopped, thread.Failed, thread.Halted} {
		m.add("deepagent_runs_total", "status", string(status), 0)
	}
	return m
}

// WriteMetrics writes this process's figures in Prometheus's text format.
func (r *Runner) WriteMetrics(out io.Writer) {
	metrics.ExposeMetadata(true)
	r.metrics.WritePrometheus(out)
	metrics.WriteProcessMetrics(out)
}

func (m *meters) add(name, label, value string, count int) {
	m.GetOrCreateCounter(fmt.Sprintf("%s{%s=%q}", name, label, value)).Add(count)
}

// observe is called before a body is applied to the journal's state.
func (m *meters) observe(j *journal, body thread.Body) {
	switch body := body.(type) {
	case *thread.Replied:
		m.replied(body)
	case *thread.ToolFinished:
		m.toolFinished(j.state.Call(body.Call), body)
	case *thread.RunFinished:
		if j == j.driver.root {
			m.add("deepagent_runs_total", "status", string(body.Status), 1)
			level := slog.LevelDebug
			if body.Status == thread.Failed {
				level = slog.LevelWarn
			}
			slog.Log(j.ctx(), level, "a run ended", "thread", j.key, "run", j.state.Run.Run, "user", j.driver.owner, "status", body.Status, "cause", body.Cause, "steps", j.state.Steps)
		}
	}
}

func (m *meters) replied(reply *thread.Replied) {
	switch {
	case reply.Prompt == "": // brought in by a client
		return
	case reply.Error != "":
		m.add("deepagent_model_errors_total", "cause", cmp.Or(string(reply.Cause), "other"), 1)
	case !reply.Stopped:
		m.firstToken.Update(float64(reply.Timing.First) / 1000)
	}
	m.GetOrCreateCounter("deepagent_model_calls_total").Inc()
	m.add("deepagent_tokens_total", "kind", "input", reply.Usage.Input)
	m.add("deepagent_tokens_total", "kind", "cached", reply.Usage.Cached)
	m.add("deepagent_tokens_total", "kind", "output", reply.Usage.Output)
}

func (m *meters) toolFinished(call *thread.Call, result *thread.ToolFinished) {
	name := "other" // a model or a client can make up any number of names
	if call.Started && (call.Own == nil || !call.Own.Frontend()) {
		name = call.Name
	}
	m.add("deepagent_tool_calls_total", "tool", name, 1)
	if result.Failed && !result.Skipped {
		m.add("deepagent_tool_errors_total", "tool", name, 1)
	}
}
