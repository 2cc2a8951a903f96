package api_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/tidwall/gjson"

	"deepagent/internal/app"
	"deepagent/internal/config"
	"deepagent/internal/llm"
	"deepagent/internal/llm/scripted"
	"deepagent/internal/repo"
	"deepagent/internal/testkit"
)

// repoServer is a real server with an administrator and another user.
type repoServer struct {
	*app.App
	t                 *testing.T
	url, admin, guest string
}

func (s *repoServer) check(errs ...error) {
	s.t.Helper()
	if err := errors.Join(errs...); err != nil {
		s.t.Fatal(err)
	}
}

func serveRepos(t *testing.T) *repoServer {
	s, file := &repoServer{t: t}, filepath.Join(t.TempDir(), "deepagent.toml")
	s.check(os.WriteFile(file, []byte("[model]\nname = \"scripted\"\n"), 0o600))
	settings, err := app.Load(config.Options{Path: file, DataDir: filepath.Join(t.TempDir(), "data"), Env: map[string]string{}}, nil, false)
	s.check(err)
	site, err := app.Listen(settings.Config, "127.0.0.1", 0, "")
	s.check(err)
	s.App, err = app.Open(t.Context(), settings, &scripted.Model{Script: func(_ context.Context, request scripted.Request) scripted.Reply {
		return scripted.Steps(request, scripted.Reply{Calls: []llm.Call{scripted.Call("ls", "path", "/workspace")}}, scripted.Reply{Text: "Done."})
	}})
	s.check(err)
	s.url, s.admin, s.guest = site.URL(), s.token("ada", true), s.token("bob", false)
	served := make(chan error)
	go func() { served <- s.Serve(t.Context(), site) }()
	t.Cleanup(func() {
		http.DefaultClient.CloseIdleConnections()
		if err := <-served; err != nil {
			t.Error(err)
		}
		s.Close()
		site.Close()
	})
	return s
}

func (s *repoServer) token(name string, admin bool) string {
	_, err := s.Auth.Add(s.t.Context(), name, "a long enough password", admin)
	s.check(err)
	secret, _, err := s.Auth.NewToken(s.t.Context(), name, "")
	s.check(err)
	return secret
}

// ask sends a request such as "GET /repos", and returns the answer if it has the wanted status.
func (s *repoServer) ask(token, route string, body any, want int) string {
	s.t.Helper()
	method, path, _ := strings.Cut(route, " ")
	encoded, err := json.Marshal(body)
	s.check(err)
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.url+path, strings.NewReader(string(encoded)))
	s.check(err)
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	s.check(err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if s.check(err); response.StatusCode != want {
		s.t.Errorf("%s: status %d, want %d: %.300s", route, response.StatusCode, want, answer)
	}
	return string(answer)
}

// project opens a new folder as the repository "project".
func (s *repoServer) project() string {
	dir := s.t.TempDir()
	s.check(os.Mkdir(dir+"/src", 0o777), os.WriteFile(dir+"/src/main.go", []byte("package main\n"), 0o666), os.WriteFile(dir+"/.env", nil, 0o666))
	s.ask(s.admin, "POST /repos", repo.Request{LocalPath: dir, ID: "project"}, 200)
	return dir
}

func repoRun(thread string) any {
	return map[string]any{"threadId": thread, "runId": "r", "messages": []any{map[string]string{"id": "m", "role": "user", "content": "Look."}}}
}

func TestRepoRoutes(t *testing.T) {
	s := serveRepos(t)
	git, dir := testkit.Need(t, "git"), s.project()
	for _, args := range []string{"init -q", "add src", "-c user.name=t -c user.email=t@example.invalid -c commit.gpgsign=false commit -qm one"} {
		s.check(exec.Command(git, append([]string{"-C", dir}, strings.Fields(args)...)...).Run())
	}
	cloned := gjson.Parse(s.ask(s.admin, "POST /repos", repo.Request{GitURL: "file://" + dir}, 200))
	id := cloned.Get("repo_id").Str
	for _, c := range []struct{ answer, path, want string }{
		{cloned.Raw, "agent_path", "/agent/" + id},
		{cloned.Raw, "tree.children.0.children.0", `{"name":"main.go","path":"src/main.go","type":"file"}`},
		{s.ask(s.admin, "GET /config", nil, 200), "workspaces_dir", filepath.Dir(cloned.Get("location").Str)},
		{s.ask(s.admin, "GET /repos", nil, 200), "repos.#.repo_id", `["default","` + id + `","project"]`},
		{s.ask(s.admin, "GET /repos/project/tree?depth=1", nil, 200), "children.0.truncated", "true"},
		{s.ask(s.admin, "GET /repos/"+id+"/file?path=src/main.go", nil, 200), "content", "package main\n"},
		{s.ask(s.admin, "GET /fs/list?path="+dir, nil, 200), "entries.#.name", `["src"]`},
	} {
		if got := gjson.Get(c.answer, c.path).String(); got != c.want {
			t.Errorf("%s: got %q, want %q", c.path, got, c.want)
		}
	}
	s.ask(s.admin, "POST /repos", repo.Request{GitURL: "file://" + dir, Dest: dir}, 409)
	s.ask(s.admin, "POST /repos", []int{1}, 400)
	s.ask(s.admin, "GET /repos/project/file?path=../x", nil, 400)
	s.ask(s.admin, "GET /repos/project/file?path=.env", nil, 403)
	s.ask(s.admin, "GET /repos/project/file?path=absent", nil, 404)
	s.ask(s.admin, "GET /repos/project/watch", nil, 426)
	s.ask(s.admin, "DELETE /repos/project", nil, 204)
	s.ask(s.admin, "GET /repos/project/tree", nil, 404)
}

func TestReposAreForAdministrators(t *testing.T) {
	s := serveRepos(t)
	s.project()
	for _, route := range []string{
		"GET /config", "GET /fs/list", "GET /repos", "POST /repos", "GET /repos/project", "DELETE /repos/project", "GET /repos/project/tree",
		"GET /repos/default/file?path=deepagent.toml", "POST /repos/project/graph", "GET /repos/project/watch", "POST /agent/project",
	} {
		s.ask("", route, repoRun("t"), 401)
		s.ask(s.guest, route, repoRun("t"), 403)
	}
	for _, route := range []string{
		"GET /?repo=project", "GET /repositories", "GET /repositories/project/file?path=src/main.go", "GET /suggest?word=@m&repo=project",
		"POST /chat/new/start?repo=project&text=hello",
	} {
		s.ask(s.guest, route, nil, 403)
	}
}

func TestAThreadStaysInItsRepo(t *testing.T) {
	s := serveRepos(t)
	s.project()
	if events := s.ask(s.admin, "POST /agent/project", repoRun("inside"), 200); !strings.Contains(events, "RUN_FINISHED") {
		t.Errorf("events: %s", events)
	}
	s.ask(s.admin, "POST /agent/default", repoRun("plain"), 200)
	s.ask(s.admin, "POST /agent/default", repoRun("inside"), 409)
	s.ask(s.admin, "POST /agent/project", repoRun("plain"), 409)
	s.ask(s.admin, "POST /agent/unknown", repoRun("other"), 404)
	chats, err := s.Store.RepoChats(t.Context(), "ada", "project", 10)
	if s.check(err); len(chats) != 1 || chats[0].ID != "inside" {
		t.Errorf("chats: %+v", chats)
	}
	if page := s.ask(s.admin, "GET /chat/inside", nil, 200); !strings.Contains(page, "workbench.js") {
		t.Error("the chat does not open in the workbench")
	}
	if page := s.ask(s.admin, "GET /chat/plain", nil, 200); strings.Contains(page, "workbench.js") {
		t.Error("a plain chat loads the workbench")
	}
	s.ask(s.admin, "DELETE /repos/project", nil, 204)
	if page := s.ask(s.admin, "GET /chat/inside", nil, 200); !strings.Contains(page, "is not open") {
		t.Error("the chat does not say that its repository is gone")
	}
}

func TestRepoWatchSocket(t *testing.T) {
	s := serveRepos(t)
	dir, url := s.project(), s.url+"/repos/project/watch?token="+s.admin
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	_, response, err := websocket.Dial(ctx, url, &websocket.DialOptions{HTTPHeader: http.Header{"Origin": {"https://other.example"}}}) //nolint:bodyclose // Dial does
	if err == nil || response.StatusCode != http.StatusForbidden {
		t.Fatalf("a foreign origin got %v", err)
	}
	conn, _, err := websocket.Dial(ctx, url, nil) //nolint:bodyclose // Dial does
	s.check(err)
	defer func() { _ = conn.CloseNow() }()
	expect := func(want string) {
		t.Helper()
		_, got, err := conn.Read(ctx)
		if s.check(err); strings.TrimSpace(string(got)) != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	s.check(os.Remove(dir + "/src/main.go"))
	expect(`{"changes":[{"type":"deleted","path":"src/main.go"}]}`)
	s.check(wsjson.Write(ctx, conn, map[string]any{"paths": []string{"."}}))
	expect(`{"changes":[]}`)
	s.check(os.Mkdir(dir+"/src/unseen", 0o777), os.Mkdir(dir+"/seen", 0o777))
	expect(`{"changes":[{"type":"added","path":"seen"}]}`)

	s.token("eve", true) // so that ada is not the last administrator
	s.check(s.Auth.Remove(ctx, "ada"), os.Mkdir(dir+"/later", 0o777))
	if _, got, err := conn.Read(ctx); websocket.CloseStatus(err) != websocket.StatusGoingAway {
		t.Errorf("a removed account got %s, %v", got, err)
	}
}
