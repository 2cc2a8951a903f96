package wire_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"deepagent/internal/llm"
	"deepagent/internal/testkit/expect"
)

func (f format) fullReply() string {
	return f.thought("hmm") + f.text("Héllo ") + f.text("<b>") + f.call(0, "ls", `{"path":"<a>"}`) + f.call(1, "ls", `{"path": "b"}`) + f.end("stop")
}

func gist(reply llm.Reply, err error) string {
	text := fmt.Sprintf("%s|%s|%v|%s|%v", reply.Reasoning, reply.Text, reply.Usage, reply.Finish, err)
	for _, call := range reply.Calls {
		text += "|" + call.Name + string(call.Args) + call.Fault
	}
	return text
}

const fullGist = `hmm|Héllo <b>|{9 4 2 false}||<nil>|ls{"path":"<a>"}|ls{"path":"b"}`

func TestAWholeReply(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format) {
		s := serve(t, f, f.fullReply())
		reply := s.answer(t, s.model(), hello)
		if got := gist(reply, nil); got != fullGist || reply.Calls[0].ID == reply.Calls[1].ID || len(reply.Wire) > 120 {
			t.Fatal(got, string(reply.Wire))
		}
		expect.Has(t, s.last(), "Be brief.", "Lists a folder.", "!temperature", "!top_p", "!think", "!reasoning")
	})
}

type choppy struct {
	io.Reader
	random *rand.Rand
}

func (c choppy) Read(p []byte) (int, error) {
	return c.Reader.Read(p[:min(len(p), 1+c.random.IntN(40))])
}

func TestAnyChunkingGivesTheSameReply(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format) {
		random := rand.New(rand.NewPCG(5, 6))
		m := f.canned(func() io.Reader { return choppy{strings.NewReader(f.fullReply()), random} })
		for range 200 {
			if got := gist(m.Stream(t.Context(), hello, func(llm.Delta) {})); got != fullGist {
				t.Fatal(got)
			}
		}
	})
}

func TestALongLineAByteAtATime(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format) {
		long := strings.Repeat("x", 1<<20)
		m := f.canned(func() io.Reader { return iotest.OneByteReader(strings.NewReader(f.says(long))) })
		if reply, err := m.Stream(t.Context(), hello, func(llm.Delta) {}); err != nil || reply.Text != long {
			t.Fatal(len(reply.Text), err)
		}
	})
}

func TestEachRequestExtendsTheOneBefore(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format) {
		random := rand.New(rand.NewPCG(7, 8))
		replies := []string{f.fullReply(), f.says("Done & <dusted>."), f.says(`<tool_call>{"name":"ls","arguments":{"path":"&"}}`), f.call(0, "ls", "[1]") + f.end("stop")}
		s := serve(t, f, "")
		s.script = func(w http.ResponseWriter, _ *http.Request, _ string) {
			write(w, replies[random.IntN(len(replies))])
		}
		m, request, before := s.model(), hello, ""
		for range 30 {
			request = after(stored(t, request), s.answer(t, m, request))
			if !strings.HasPrefix(s.last(), before) {
				t.Fatalf("%s\ndoes not extend\n%s", s.last(), before)
			}
			before = strings.TrimSuffix(s.last(), "]}")
		}
		if s.connections != 1 || s.probes > 2 {
			t.Fatalf("%d connections and %d probes", s.connections, s.probes)
		}
	})
}

func TestHowRepliesEnd(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format) {
		half := f.text("Half") + f.call(0, "ls", "{}")
		for _, stream := range []string{half, half + f.fail, half + f.text("cut")[:50]} {
			s := serve(t, f, stream)
			reply, err := s.ask(t, s.model(), hello)
			if wantCause(t, err, llm.Transient); reply.Text != "Half" || reply.Calls != nil {
				t.Fatalf("%+v", reply)
			}
		}
		s := serve(t, f, f.text("Long")+f.end(f.length))
		if reply := s.answer(t, s.model(), hello); reply.Finish != llm.Length {
			t.Fatalf("%+v", reply)
		}
		s = serve(t, f, f.says(""))
		if reply := s.answer(t, s.model(), hello); reply.Text != "" {
			t.Fatalf("%+v", reply)
		}
		s.settings.ContextWindow = 40
		_, err := s.ask(t, s.model(), hello)
		wantCause(t, err, llm.Overflow)
	})
}

func TestErrorsAreClassified(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format) {
		for _, test := range []struct {
			status int
			body   string
			cause  llm.Cause
		}{
			{401, `{"error":{"message":"Incorrect API key: ` + key + `"}}`, llm.Unauthorized},
			{400, `[{"error":{"message":"API key not valid."}}]`, llm.Unauthorized},
			{404, `{"error":"model 'm' not found"}`, llm.NoModel},
			{404, `404 page not found`, llm.Refused},
			{200, `<!doctype html><p>Hello`, llm.Refused},
			{400, "no,\n" + key, llm.Refused},
			{429, `{"error":{"message":"too many tokens: maximum context length per minute"}}`, llm.Transient},
			{429, `{"error":{"code":"insufficient_quota"}}`, llm.Refused},
			{502, `<html>Bad gateway</html>`, llm.Transient},
			{529, `{"type":"error","error":{"type":"overloaded_error"}}`, llm.Transient},
			{500, `{"error":{"message":"System message must be at the beginning."}}`, llm.Refused},
			{500, `{"error":"error parsing tool call: raw='prompt is too long', err=invalid character"}`, llm.BadCall},
			{200, `{"error parsing tool call":"x"}`, llm.BadCall},
			{500, `{"error":"no user query found in messages"}`, llm.Overflow},
			{200, event(`{"error":{"code":"500","message":"Context size has been exceeded."}}`), llm.Overflow},
			{400, `{"error":{"message":"Provider returned error","metadata":{"raw":"{\"error\":\"prompt is too long\"}"}}}`, llm.Overflow},
		} {
			s := serve(t, f, "").refuse("", test.status, test.body)
			_, err := s.ask(t, s.model(), hello)
			wantCause(t, err, test.cause)
			if count, _ := s.sent(); count != 1 {
				t.Errorf("%s was sent %d times", test.body, count)
			}
		}
	})
}

func TestRetryAfter(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format) {
		for _, value := range []string{"3600", time.Now().Add(time.Hour).UTC().Format(http.TimeFormat)} {
			s := serve(t, f, "")
			s.script = func(w http.ResponseWriter, _ *http.Request, _ string) {
				w.Header().Set("Retry-After", value)
				w.WriteHeader(http.StatusTooManyRequests)
			}
			_, err := s.ask(t, s.model(), hello)
			if wait := wantCause(t, err, llm.Transient).RetryAfter; wait.Round(time.Hour) != time.Hour {
				t.Error(value, wait)
			}
		}
	})
}

type roundTrip func(*http.Request) (*http.Response, error)

func (f roundTrip) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestNoServer(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format) {
		closed := httptest.NewServer(nil)
		closed.Close()
		settings := serve(t, f, "").settings
		settings.BaseURL = strings.Replace(closed.URL, "//", "//me:"+key+"@", 1)
		m := f.open(settings, nil)
		info, err := m.Describe(t.Context())
		if wantCause(t, err, llm.Unreachable); info.Window != 32768 {
			t.Error(info)
		}
		_, err = m.Stream(t.Context(), hello, func(llm.Delta) {})
		wantCause(t, err, llm.Unreachable)
		_, err = m.List(t.Context())
		wantCause(t, err, llm.Unreachable)
	})
}

func TestADeadIdleConnectionIsReplaced(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format) {
		s := serve(t, f, "")
		var used sync.Map
		s.script = func(w http.ResponseWriter, r *http.Request, _ string) {
			if _, again := used.LoadOrStore(r.RemoteAddr, true); again {
				panic(http.ErrAbortHandler)
			}
			write(w, f.says("Hi"))
		}
		m := s.model()
		s.answer(t, m, hello)
		s.answer(t, m, hello)
		expect.Has(t, fmt.Sprint(s.header), "!Idempotency")
	})
}

func TestStopClosesTheConnection(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format) {
		s, closed := serve(t, f, ""), make(chan struct{})
		s.script = func(w http.ResponseWriter, r *http.Request, _ string) {
			write(w, f.text("So far"))
			w.(http.Flusher).Flush()
			<-r.Context().Done()
			close(closed)
		}
		ctx, stop := context.WithCancel(t.Context())
		reply, err := s.model().Stream(ctx, hello, func(llm.Delta) { stop() })
		if <-closed; !errors.Is(err, context.Canceled) || reply.Text != "So far" {
			t.Fatal(reply.Text, err)
		}
	})
}

// slowly is a transport whose probes hang, and whose replies come a piece every six minutes.
func slowly(pieces ...string) *http.Client {
	return &http.Client{Timeout: time.Second, Transport: roundTrip(func(r *http.Request) (*http.Response, error) {
		reader, writer := io.Pipe()
		context.AfterFunc(r.Context(), func() { writer.CloseWithError(r.Context().Err()) })
		go func() {
			for _, piece := range pieces {
				time.Sleep(6 * time.Minute)
				write(writer, piece)
			}
		}()
		return &http.Response{StatusCode: http.StatusOK, Body: reader, Request: r}, nil
	})}
}

func TestOnlySilenceIsTimed(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format) {
		settings := serve(t, f, "").settings
		synctest.Test(t, func(t *testing.T) {
			defer time.Sleep(time.Hour) // of the fake clock, for the server to finish
			for _, settings.Timeout = range []time.Duration{0, 7 * time.Minute, 5 * time.Minute} {
				m, began := f.open(settings, slowly("\n", "\n", f.says("Hi"))), time.Now()
				if info, err := m.Describe(t.Context()); err != nil || info.Window != 32768 || time.Since(began) > 2*time.Second {
					t.Fatal("a slow probe must give way:", info, err)
				}
				reply, err := m.Stream(t.Context(), hello, func(llm.Delta) {})
				if settings.Timeout == 5*time.Minute {
					expect.Has(t, wantCause(t, err, llm.Transient).Message, "timeout_seconds")
				} else if err != nil || reply.Text != "Hi" {
					t.Fatal(reply.Text, err)
				}
			}
		})
	})
}

func TestSettingsReachTheServerAndSecretsGoNowhereElse(t *testing.T) {
	for _, name := range []string{"OPENAI_API_KEY", "OPENAI_ORG_ID", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "OLLAMA_API_KEY"} {
		t.Setenv(name, "from-the-environment")
	}
	eachFormat(t, func(t *testing.T, f format) {
		s := serve(t, f, f.says("Hi"))
		s.settings.Temperature, s.settings.TopP, s.settings.MaxTokens = new(0.0), new(0.5), 777
		s.settings.Headers = map[string]string{"X-Team": "blue"}
		s.settings.ExtraBody = map[string]any{"seed": int64(1<<60 + 1), "stream": false}
		s.answer(t, s.model(), hello)
		expect.Has(t, s.last(), `"temperature":0`, `"top_p":0.5`, ":777", `"seed":1152921504606846977`, `"stream":true`)
		expect.Has(t, fmt.Sprint(s.header), "Bearer "+key, "X-Team:[blue]")

		s.settings.APIKey, s.settings.ExtraBody = "", map[string]any{"gateway": map[string]any{"api_key": key}}
		reply, _ := s.model().Stream(t.Context(), hello, func(llm.Delta) {})
		expect.Has(t, s.last(), key)
		expect.Has(t, fmt.Sprint(s.header, string(reply.Wire)), "!"+key, "!Authorization", "!from-the-environment")
	})
}

func TestRedirectsStayOnTheServer(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format) {
		s, other := serve(t, f, ""), serve(t, f, f.says("Elsewhere"))
		to := other.settings.BaseURL
		s.script = func(w http.ResponseWriter, r *http.Request, _ string) {
			if r.URL.Path == "/moved" {
				write(w, f.says("Here"))
			} else {
				http.Redirect(w, r, to, http.StatusTemporaryRedirect)
			}
		}
		_, err := s.ask(t, s.model(), hello)
		if wantCause(t, err, llm.Refused); other.connections != 0 {
			t.Fatal("the other server was contacted")
		}
		to = "/moved"
		if reply := s.answer(t, s.model(), hello); reply.Text != "Here" {
			t.Fatal(reply.Text)
		}
	})
}

func TestConcurrentCallsLearnTogether(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format) {
		s := serve(t, f, f.says("Hi")).refuse(`"tools"`, 400, `{"error":"m does not support tools"}`)
		m, notices := s.model(), make(chan string, 20)
		var calls sync.WaitGroup
		for range cap(notices) {
			calls.Go(func() {
				reply, err := m.Stream(t.Context(), hello, func(llm.Delta) {})
				if err != nil {
					t.Error(err)
				}
				for _, notice := range reply.Notices {
					notices <- notice
				}
			})
		}
		calls.Wait()
		if info, _ := m.Describe(t.Context()); len(notices) != 1 || !info.NoTools {
			t.Fatal(len(notices), "notices;", info)
		}
		expect.Has(t, <-notices, "chat only")
	})
}

func FuzzStreams(f *testing.F) {
	for i, format := range formats {
		f.Add(uint8(i), format.fullReply())
		f.Add(uint8(i), format.fail)
	}
	f.Add(uint8(1), signedByOpenRouter)
	f.Add(uint8(2), signedByAnthropic)
	f.Fuzz(func(t *testing.T, which uint8, stream string) {
		format := formats[int(which)%len(formats)]
		m := format.canned(func() io.Reader { return strings.NewReader(stream) })
		reply, err := m.Stream(t.Context(), hello, func(llm.Delta) {})
		var failed *llm.Error
		if err != nil && (!errors.As(err, &failed) || reply.Calls != nil) {
			t.Fatalf("%#v with %v", err, reply.Calls)
		}
		if _, err := format.body(reply.Wire, stored(t, after(hello, reply))); err != nil {
			t.Fatal("the reply ruins its thread:", err)
		}
	})
}
