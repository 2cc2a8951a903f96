package e2e

import (
	"bufio"
	"bytes"
	"fmt"
	"net"
	"runtime"
	"strings"
	"testing"
	"time"

	"deepagent/internal/llm"
	"deepagent/internal/testkit/expect"
)

// listen opens a page's stream on a bare connection, which weighs next to nothing beside the server's end.
func (s *server) listen(path string) *bufio.Reader {
	conn, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", s.port))
	s.must(err)
	s.t.Cleanup(func() { _ = conn.Close() })
	_, err = fmt.Fprintf(conn, "GET %s HTTP/1.1\r\nHost: 127.0.0.1:%d\r\nx-api-key: %s\r\n\r\n", path, s.port, token)
	s.must(err)
	return bufio.NewReaderSize(conn, 256)
}

// skipTo reads a stream up to and including the line that holds a text.
func skipTo(t testing.TB, stream *bufio.Reader, text string) {
	for {
		line, err := stream.ReadBytes('\n')
		if err != nil {
			t.Error(err)
		}
		if err != nil || bytes.Contains(line, []byte(text)) {
			return
		}
	}
}

func memoryInUse() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapInuse + stats.StackInuse)
}

// BenchmarkIdleTabs holds 5,000 tabs open on one chat, and times telling them all of a new title.
func BenchmarkIdleTabs(b *testing.B) {
	s := start(b, setup{script: says("Hello.")})
	s.say("open", "Hi")
	tabs, before := make([]*bufio.Reader, 5000), memoryInUse()
	for i := range tabs {
		tabs[i] = s.listen("/chat/open/events")
		skipTo(b, tabs[i], "event: around")
	}
	each := (memoryInUse() - before) / float64(len(tabs))
	for i := 0; b.Loop(); i++ {
		s.do("POST", "/chat/open/title", fmt.Sprint("title=", i), "x-api-key", token)
		for _, tab := range tabs {
			skipTo(b, tab, "event: around")
		}
	}
	b.ReportMetric(each/1024, "KB/tab")
}

// BenchmarkHugeRepository works among 100,000 files and folders, which is as many as a snapshot takes.
func BenchmarkHugeRepository(b *testing.B) {
	calls := map[string]llm.Call{
		"ls": call("ls", "path", "flat"), "glob": call("glob", "pattern", "**/file77*.go"),
		"grep": call("grep", "pattern", "Name77777"), "grep regex": call("grep", "pattern", `[A-Z][a-z]{3}[6-7]{5}\b`, "regex", true),
		"command with snapshots": call("execute", "command", "date >flat/0.txt"),
	}
	s := start(b, setup{files: files{"deepagent.toml": "[permissions]\n\"*\" = \"allow\"\n"}, script: func(r request) reply { return does(calls[r.User])(r) }})
	for i := range 85_000 {
		s.write(fmt.Sprintf("src/package%d/part%d/file%d.go", i/1000, i/20, i), strings.Repeat(fmt.Sprintf("func Name%d() { return }\n", i), 40))
	}
	for i := range 10_000 {
		s.write(fmt.Sprintf("flat/%d.txt", i), "")
	}
	for _, name := range []string{"ls", "glob", "grep", "grep regex", "command with snapshots"} {
		b.Run(name, func(b *testing.B) {
			began := time.Now()
			expect.Has(b, s.say(llm.NewID("chat"), name), "All done", "!cannot take this back", "!Error")
			first := time.Since(began)
			for b.Loop() {
				s.say(llm.NewID("chat"), name)
			}
			b.ReportMetric(float64(first.Milliseconds()), "ms-first")
		})
	}
	for _, page := range [][3]string{
		{"tree", "/repositories/default/tree?path=src", "package84"}, {"tree of 10,000", "/repositories/default/tree?path=flat", "Go to file"},
		{"completion", "/suggest?word=@file77777", "file77777.go"},
	} {
		b.Run(page[0], func(b *testing.B) {
			for b.Loop() {
				expect.Has(b, s.get(page[1]).body, page[2])
			}
		})
	}
}
