package e2e

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/performance"
	"github.com/chromedp/chromedp"

	"deepagent/internal/llm"
)

// busy returns the processor time of the tab's main thread since the first call.
func (p *tab) busy() time.Duration {
	_, err := chromedp.Call(p.ctx, performance.Enable, performance.EnableParams{TimeDomain: "threadTicks"})
	p.must(err)
	got, err := chromedp.Call(p.ctx, performance.GetMetrics, cdp.Empty{})
	p.must(err)
	for _, metric := range got.Metrics {
		if metric.Name == "TaskDuration" {
			return time.Duration(metric.Value * float64(time.Second))
		}
	}
	return 0
}

func (p *tab) number(expression string) float64 {
	number, err := strconv.ParseFloat(p.value(expression), 64)
	p.must(err)
	return number
}

// BenchmarkFirstPageLoad opens the page beside a full history, with an empty cache.
func BenchmarkFirstPageLoad(b *testing.B) {
	s := start(b, setup{script: says("Hello.")})
	for i := range 50 {
		s.say(fmt.Sprint(i), "Hi")
	}
	var ready, size float64
	for b.Loop() {
		page := visit(b, s)
		ready += page.number(`performance.getEntriesByType("navigation")[0].domContentLoadedEventEnd`)
		size += page.number(`performance.getEntries().reduce((sum, entry) => sum + (entry.transferSize ?? 0), 0)`)
	}
	b.ReportMetric(ready/float64(b.N), "ms-ready")
	b.ReportMetric(size/float64(b.N)/1024, "KB")
}

// BenchmarkLongAnswers streams answers to Chromium at 1,000 lines a second.
// The prose has ten tokens a line, so its longer answer has 100,000.
func BenchmarkLongAnswers(b *testing.B) {
	for _, shape := range [][3]string{
		{"prose", "", "Line %d has **ten tokens** or so.\n\n"}, {"code", "```python\n", "value = compute(%d)  # note\n"},
		{"list", "", "- item **%d** of a list\n"}, {"table", "n|name\n-|-\n", "| %d | a `name` |\n"},
	} {
		for _, lines := range []int{2500, 10_000} {
			b.Run(fmt.Sprint(shape[0], "/", lines), func(b *testing.B) {
				s := start(b, setup{window: 1 << 30, script: func(request) reply { return pacedLines(shape[1], shape[2], lines) }})
				var busy time.Duration
				for b.Loop() {
					page := visit(b, s)
					before := page.busy()
					page.send("Go")
					page.value(`new Promise((done) => setInterval(() => $("#turns")?.lastElementChild?.lastElementChild.firstElementChild && requestAnimationFrame(done), 100))`)
					busy += page.busy() - before
					page.until(`$(".answer").textContent.includes("%d")`, lines-1)
				}
				b.ReportMetric(float64(busy.Milliseconds())/float64(b.N), "ms-browser-busy")
			})
		}
	}
}

func pacedLines(head, format string, lines int) reply {
	return reply{Text: head, Then: func(emit func(llm.Delta)) error {
		pace := time.NewTicker(10 * time.Millisecond)
		defer pace.Stop()
		for i := range lines {
			if i%10 == 0 {
				<-pace.C
			}
			for word := range strings.SplitAfterSeq(fmt.Sprintf(format, i), " ") {
				emit(llm.Delta{Text: word})
			}
		}
		return nil
	}}
}
