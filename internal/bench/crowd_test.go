//go:build linux

package bench

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"
	"sync"
	"testing"
	"time"

	"deepagent/internal/llm"
	"deepagent/internal/testkit/expect"
)

// BenchmarkCrowd starts 500 chats within a second, each of 300 tokens at 50 a
// second, so it takes 7 s at best. Lag runs from the model's write to the client's read.
func BenchmarkCrowd(b *testing.B) {
	matrix(b, servedDoors, databases, openai, func(b *testing.B, c setting) {
		b.Run("1", func(b *testing.B) { c.open(b).crowd(b) })
		if c.replicas = 2; c.database == "postgres" {
			b.Run("2", func(b *testing.B) { c.open(b).crowd(b) })
		}
	})
}

func (s *stage) crowd(b *testing.B) {
	const chats, tokens = 500, 300
	var mu sync.Mutex
	var lags []time.Duration
	before, _ := s.used()
	for b.Loop() {
		var talking sync.WaitGroup
		for i := range chats {
			talking.Go(func() {
				time.Sleep(time.Second * time.Duration(i) / chats)
				seen := s.lags(fmt.Sprint("stamp ", tokens))
				mu.Lock()
				defer mu.Unlock()
				lags = append(lags, seen...)
			})
		}
		talking.Wait()
	}
	cpu, resident := s.used()
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(b.Elapsed().Seconds()/float64(b.N), "s")
	b.ReportMetric(quantile(lags, 0.99), "ms-p99-lag")
	b.ReportMetric(float64((cpu-before).Microseconds())/float64(b.N*chats*tokens), "cpu-µs/token")
	b.ReportMetric(resident, "MB")
}

// lags has a turn, and returns how old each time stamp was when it first came.
func (s *stage) lags(text string) (lags []time.Duration) {
	var latest int64
	err := s.watch(llm.NewID("chat"), text, func(line []byte) {
		seen := latest
		for word := range bytes.SplitSeq(line, []byte("at")) {
			if at, err := strconv.ParseInt(string(word[:min(len(word), 13)]), 10, 64); err == nil && at > seen {
				lags, latest = append(lags, time.Since(time.UnixMilli(at))), at
			}
		}
	})
	if err != nil {
		s.t.Error(err)
	}
	return lags
}

// BenchmarkTenThousandTurns reports what the server holds after 1,000 turns, and after 10,000.
func BenchmarkTenThousandTurns(b *testing.B) {
	matrix(b, servedDoors[:1], databases, openai, func(b *testing.B, c setting) {
		s := c.open(b)
		for b.Loop() {
			for turn := 1; turn <= 10_000; turn++ {
				s.door = servedDoors[turn%len(servedDoors)]
				if s.say("read 1"); turn == 1000 || turn == 10_000 {
					_, resident := s.used()
					b.ReportMetric(resident, fmt.Sprint("MB-at-", turn))
					b.ReportMetric(s.restingGoroutines(), fmt.Sprint("goroutines-at-", turn))
				}
			}
		}
	})
}

// restingGoroutines waits until the server has had time to notice the pages that have left.
func (s *stage) restingGoroutines() float64 {
	time.Sleep(45 * time.Second)
	metrics := expect.Must(s.next().Do(s.t.Context(), "GET", "/metrics", ""))
	return expect.Must(strconv.ParseFloat(regexp.MustCompile(`\ngo_goroutines (\d+)`).FindStringSubmatch(metrics)[1], 64))
}
