package e2e

import (
	"bytes"
	"context"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"deepagent/internal/app"
	"deepagent/internal/config"
	"deepagent/internal/llm"
	"deepagent/internal/llm/scripted"
	"deepagent/internal/mcp"
	"deepagent/internal/store"
	"deepagent/internal/testkit/expect"
)

const (
	token    = "e2e-token-0123456789"
	patience = expect.Patience
)

type (
	reply   = scripted.Reply
	request = scripted.Request
	script  = func(request) reply
	files   = map[string]string
)

var call = scripted.Call

func says(text string) script { return func(request) reply { return reply{Text: text} } }

func echo(r request) reply { return reply{Text: "You said: " + r.User} }

// does makes these calls one after another, and then says "All done."
func does(calls ...llm.Call) script {
	var replies []reply
	for _, call := range calls {
		replies = append(replies, reply{Calls: []llm.Call{call}})
	}
	return func(r request) reply { return scripted.Steps(r, append(replies, reply{Text: "All done."})...) }
}

// feed is an answer that goes on for as long as the test sends it pieces.
type feed chan string

func (f feed) reply() reply {
	return reply{Then: func(emit func(llm.Delta)) error {
		for piece := range f {
			emit(llm.Delta{Text: piece})
		}
		return nil
	}}
}

// setup is what a test's server starts with.
type setup struct {
	script script // nil means the model of the settings, over HTTP
	files  files
	env    map[string]string
	root   string
	window int
}

// server is deepagent in a folder of its own, on a port of its own.
type server struct {
	setup
	*app.App
	t        testing.TB
	dir, url string
	port     int
	stop     func()

	mu       sync.Mutex
	requests []request
}

// prepare makes the folder without starting anything.
func prepare(t testing.TB, with setup) *server {
	s := &server{setup: with, t: t, dir: t.TempDir(), stop: func() {}}
	s.env = map[string]string{"DEEPAGENT_API_TOKEN": token, "HOME": t.TempDir(), "PATH": os.Getenv("PATH"), "DEEPAGENT_CONFIG": filepath.Join(s.dir, "deepagent.toml")}
	maps.Copy(s.env, with.env)
	s.write("deepagent.toml", "")
	for name, content := range with.files {
		s.write(name, content)
	}
	t.Cleanup(func() { s.stop() })
	return s
}

func start(t testing.TB, with setup) *server {
	s := prepare(t, with)
	s.restart()
	return s
}

func (s *server) restart() {
	s.stop()
	settings, err := app.Load(config.Options{Env: s.env}, nil, false)
	s.must(err)
	site, err := app.Listen(settings.Config, "127.0.0.1", s.port, s.root)
	s.must(err)
	var model llm.Model
	if s.script != nil {
		model = &scripted.Model{Script: s.answer, Window: s.window}
	}
	ctx, cancel := context.WithCancel(context.Background())
	s.App, err = app.Open(ctx, settings, model)
	s.must(err)
	served := make(chan error)
	go func(running *app.App) { served <- running.Serve(ctx, site) }(s.App)
	s.stop = sync.OnceFunc(func() {
		cancel()
		s.must(<-served)
		s.Close()
		site.Close()
	})
	s.url = site.URL()
	address, _ := url.Parse(s.url)
	s.port, _ = strconv.Atoi(address.Port())
	s.get("/health")
	// A turn waits only so long for an MCP server, and a busy machine can take longer.
	expect.Eventually(s.t, "the MCP servers to start", func() bool {
		return !slices.ContainsFunc(s.Roster.MCP.Status(), func(server mcp.Status) bool { return server.State == mcp.Connecting && server.Error == "" })
	})
}

func (s *server) answer(ctx context.Context, r request) reply {
	s.mu.Lock()
	s.requests = append(s.requests, r)
	s.mu.Unlock()
	answer := s.script(r)
	if then := answer.Then; then != nil {
		answer.Then = func(emit func(llm.Delta)) error { return until(ctx, then, emit) }
	}
	return answer
}

// until lets a cancelled call end while its script is still waiting.
func until(ctx context.Context, then func(func(llm.Delta)) error, emit func(llm.Delta)) error {
	deltas, ended := make(chan llm.Delta), make(chan error, 1)
	go func() {
		ended <- then(func(delta llm.Delta) {
			select {
			case deltas <- delta:
			case <-ctx.Done():
			}
		})
	}()
	for {
		select {
		case delta := <-deltas:
			emit(delta)
		case err := <-ended:
			return err
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// last returns the model's latest request.
func (s *server) last() request {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.requests == nil {
		s.t.Fatal("the model has not been called")
	}
	return s.requests[len(s.requests)-1]
}

func (s *server) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *server) write(name, content string) string {
	file := filepath.Join(s.dir, name)
	s.must(os.MkdirAll(filepath.Dir(file), 0o755))
	s.must(os.WriteFile(file, []byte(content), 0o644))
	return file
}

func (s *server) read(name string) string {
	content, _ := os.ReadFile(filepath.Join(s.dir, name))
	return string(content)
}

type response struct {
	status int
	header http.Header
	body   string
}

var client = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// do sends a request with pairs of header name and value.
func (s *server) do(method, path, body string, headers ...string) response {
	s.t.Helper()
	if strings.HasPrefix(path, "/") {
		path = s.url + path
	}
	r, err := http.NewRequestWithContext(s.t.Context(), method, path, strings.NewReader(body))
	s.must(err)
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	r.Host = r.Header.Get("Host")
	got, err := client.Do(r)
	s.must(err)
	defer got.Body.Close()
	var out bytes.Buffer
	_, err = io.Copy(&out, got.Body)
	s.must(err)
	return response{got.StatusCode, got.Header, joinDeltas(out.String())}
}

var (
	deltaRun  = regexp.MustCompile(`(data: \{"type":"TEXT_MESSAGE_CONTENT".*\n\n){2,}`)
	deltaSeam = regexp.MustCompile(`"\}\n\ndata: \{"type":"TEXT_MESSAGE_CONTENT","messageId":"\w+","delta":"`)
)

// joinDeltas makes one AG-UI event of an answer's pieces, which timing alone divides.
func joinDeltas(stream string) string {
	return deltaRun.ReplaceAllStringFunc(stream, func(run string) string { return deltaSeam.ReplaceAllString(run, "") })
}

func (s *server) get(path string) response { return s.do("GET", path, "", "x-api-key", token) }

// say has one turn over AG-UI, and returns the stream.
func (s *server) say(thread, text string) string {
	s.t.Helper()
	body := `{"threadId":` + strconv.Quote(thread) + `,"runId":"r","messages":[{"id":"` + llm.NewID("msg") + `","role":"user","content":` + strconv.Quote(text) + `}]}`
	return s.do("POST", "/agent/default", body, "x-api-key", token).body
}

func (s *server) thread(id string) store.Thread {
	admin, err := s.Auth.Administrator(s.t.Context())
	s.must(err)
	found, err := s.Store.Thread(s.t.Context(), admin.Name, id)
	s.must(err)
	return found
}
