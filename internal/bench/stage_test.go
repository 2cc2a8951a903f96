//go:build linux

package bench

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"deepagent/internal/llm"
	"deepagent/internal/testkit"
	"deepagent/internal/testkit/expect"
	"deepagent/internal/testkit/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// A door is an interface. It sends a message, and returns the stream of its turn.
type door func(ctx context.Context, s *stage, chat, text string) (io.ReadCloser, error)

var doors = map[string]door{
	"page": func(ctx context.Context, s *stage, chat, text string) (io.ReadCloser, error) {
		if _, err := s.next().Do(ctx, "POST", "/chat/"+chat+"/start", url.Values{"text": {text}}.Encode()); err != nil {
			return nil, err
		}
		return s.next().Open(ctx, "GET", "/chat/"+chat+"/events", "")
	},
	"ag-ui": func(ctx context.Context, s *stage, chat, text string) (io.ReadCloser, error) {
		return s.next().Open(ctx, "POST", "/agent/default",
			fmt.Sprintf(`{"threadId":%q,"runId":"r","messages":[{"id":%q,"role":"user","content":%q}]}`, chat, llm.NewID("msg"), text))
	},
	"agent-protocol": func(ctx context.Context, s *stage, chat, text string) (io.ReadCloser, error) {
		return s.next().Open(ctx, "POST", "/threads/"+chat+"/runs/stream",
			fmt.Sprintf(`{"assistant_id":"supervisor","if_not_exists":"create","stream_mode":["messages-tuple","updates"],"input":{"messages":[%q]}}`, text))
	},
	"command": func(_ context.Context, s *stage, chat, text string) (io.ReadCloser, error) {
		command := s.Command("run", "--thread", chat, text)
		out := expect.Must(command.StdoutPipe())
		return process{out, command.Wait}, command.Start()
	},
}

type process struct {
	io.Reader
	wait func() error
}

func (p process) Close() error { return p.wait() }

var (
	servedDoors = []string{"page", "ag-ui", "agent-protocol"}
	allDoors    = append(slices.Clone(servedDoors), "command")
	databases   = []string{"sqlite", "postgres"}
)

// setting is one cell of the matrix.
type setting struct {
	door, database, format string
	more                   string // of deepagent.toml
	replicas               int
}

// matrix runs a benchmark for every combination.
func matrix(b *testing.B, doors, databases, formats []string, run func(*testing.B, setting)) {
	for _, door := range doors {
		for _, database := range databases {
			for _, format := range formats {
				b.Run(door+"/"+database+"/"+format, func(b *testing.B) { run(b, setting{door: door, database: database, format: format}) })
			}
		}
	}
}

// stage is a running site, and the door through which it is used.
type stage struct {
	*rig.Site
	t       testing.TB
	door    string
	servers []*rig.Server
	turns   chan *rig.Server
}

func (c setting) open(t testing.TB) *stage {
	address := ""
	if c.database == "postgres" {
		address = testkit.Postgres(t)
	}
	s := &stage{Site: rig.NewSite(t, rig.Model(t, c.format, workload)+c.more, address), t: t, door: c.door, turns: make(chan *rig.Server, 2)}
	s.Write("README.md", strings.Repeat("A line of a README, with a few more words in it.\n", 400))
	for range max(1, c.replicas) {
		s.servers = append(s.servers, s.Serve())
		s.turns <- s.servers[len(s.servers)-1]
	}
	s.say("say 1")
	return s
}

// next is a load balancer that goes round.
func (s *stage) next() *rig.Server {
	server := <-s.turns
	s.turns <- server
	return server
}

// watch has a turn, and shows each line of its stream up to the last token.
func (s *stage) watch(chat, text string, see func(line []byte)) error {
	stream, err := doors[s.door](s.t.Context(), s, chat, text)
	if err != nil {
		return err
	}
	lines, ended := bufio.NewScanner(stream), false
	lines.Buffer(nil, 64<<20)
	// A page's stream never ends. The others must be read to theirs, or the run is stopped.
	for (!ended || s.door != "page") && lines.Scan() {
		if !ended {
			see(lines.Bytes())
			ended = bytes.Contains(lines.Bytes(), []byte(lastToken))
		}
	}
	if !ended {
		err = fmt.Errorf("%q ended without its last token", text)
	}
	return errors.Join(err, lines.Err(), stream.Close())
}

// say has a turn in a new chat, and returns how long its first token took.
func (s *stage) say(text string) time.Duration { return s.sayIn(llm.NewID("chat"), text) }

func (s *stage) sayIn(chat, text string) (first time.Duration) {
	began := time.Now()
	expect.NoError(s.t, s.watch(chat, text, func(line []byte) {
		if first == 0 && bytes.Contains(line, []byte(firstToken)) {
			first = time.Since(began)
		}
	}))
	return first
}

// used returns the servers' processor time and resident megabytes.
func (s *stage) used() (cpu time.Duration, resident float64) {
	for _, server := range s.servers {
		_, after, _ := strings.Cut(string(expect.Must(os.ReadFile(fmt.Sprintf("/proc/%d/stat", server.Pid)))), ") ")
		number := func(i int) int { return expect.Must(strconv.Atoi(strings.Fields(after)[i])) }
		cpu += time.Duration(number(11)+number(12)) * 10 * time.Millisecond
		resident += float64(number(21)*os.Getpagesize()) / (1 << 20)
	}
	return cpu, resident
}

func quantile(times []time.Duration, q float64) (milliseconds float64) {
	slices.Sort(times)
	return times[int(float64(len(times))*q)].Seconds() * 1000
}

// The benchmarks seldom run, so this keeps their parts working.
func TestEveryDoorAndFormatCarriesEveryWorkload(t *testing.T) {
	for i, door := range allDoors {
		s := setting{door: door, format: rig.Formats[i%len(rig.Formats)]}.open(t)
		for _, text := range []string{"say 300", "read 2", "argument 1000", "subagents 2"} {
			expect.Same(t, s.say(text) > 0, true)
		}
	}
}
