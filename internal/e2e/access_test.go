package e2e

import (
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"deepagent/internal/testkit"
	"deepagent/internal/testkit/expect"
	"deepagent/internal/web"
)

var accounts = map[string]string{
	"CHAINLIT_AUTH_SECRET": "a-secret-for-the-tests-alone", "CHAINLIT_AUTH_USERNAME": "admin", "CHAINLIT_AUTH_PASSWORD": "first pass phrase",
	"CHAINLIT_AUTH_USERS": `{"second": "second pass phrase"}`,
}

func (s *server) signIn(address, name, password string, headers ...string) response {
	return s.do("POST", address+"/login", url.Values{"username": {name}, "password": {password}}.Encode(), headers...)
}

func cookieOf(r response) string {
	cookie, _, _ := strings.Cut(r.header.Get("Set-Cookie"), ";")
	return cookie
}

func TestEveryRouteKeepsOthersOut(t *testing.T) {
	s := start(t, setup{env: accounts, script: does(call("write_file", "file_path", "/memories/m.md", "content", "PRIVATE"))})
	s.say("theirs", "PRIVATE")
	other := cookieOf(s.signIn("", "second", "second pass phrase"))
	before := s.thread("theirs").Seq
	for _, route := range web.Routes {
		path := routeParameter.ReplaceAllString(strings.NewReplacer(":id", "theirs", ":format", "markdown").Replace(route.Path), "2")
		path += "?once=1&chat=theirs&id=theirs&q=priv&path=/memories/m.md"
		stranger, user := s.do(route.Method, path, ""), s.do(route.Method, path, "", "Cookie", other)
		expect.Lacks(t, stranger.body+user.body, "PRIVATE")
		if route.Access != web.Anyone && stranger.status != 401 && !strings.HasPrefix(stranger.header.Get("Location"), "/login") {
			t.Errorf("%s %s answers a stranger with %d", route.Method, route.Path, stranger.status)
		}
		if want, closed := map[web.Access]int{web.Admin: 403, web.Owner: 404, web.Writer: 404}[route.Access]; closed && user.status != want {
			t.Errorf("%s %s answers another user with %d", route.Method, route.Path, user.status)
		}
		if route.Path == "/logout" {
			other = cookieOf(s.signIn("", "second", "second pass phrase"))
		}
	}
	expect.Same(t, s.do("POST", "/chat/theirs/start", "text=Their+id", "Cookie", other).status, 200)
	expect.Has(t, s.get("/chat/theirs").body, "PRIVATE", "!Their id")
	expect.Same(t, s.do("DELETE", "/chat/theirs", "", "Cookie", other).status/100, 2)
	expect.Same(t, s.thread("theirs").Seq, before)

	secret, _, err := s.Auth.NewToken(t.Context(), "second", "")
	s.must(err)
	s.do("POST", "/agent/default", `{"threadId":"theirs","runId":"r","messages":[{"id":"m","role":"user","content":"mine"}]}`, "x-api-key", secret)
	expect.Same(t, s.last().Messages[0].Text, "mine")
}

func TestWithoutAccountsOnlyTheLinkOpensThePage(t *testing.T) {
	s := start(t, setup{script: echo, env: map[string]string{"DEEPAGENT_API_TOKEN": ""}, files: files{"deepagent.toml": "[server]\nallowed_origins = [\"http://app.test\"]"}})
	link := "/?token=" + s.Auth.StartupToken()
	expect.Same(t, s.do("GET", "/", "").status, 401)
	expect.Same(t, s.do("GET", "/?token=guess", "").status, 401)
	entered := s.do("GET", link, "")
	expect.Has(t, entered.header.Get("Set-Cookie"), "HttpOnly", "SameSite=Lax")
	expect.Same(t, entered.header.Get("Location"), "/")
	cookie := cookieOf(entered)
	expect.Same(t, s.do("POST", "/chat/early/start", "text=From+before+login", "Cookie", cookie).status, 200)

	expect.Has(t, s.do("GET", "/", "", "Cookie", cookie, "Host", "rebound.test").body, "public_url")
	expect.Has(t, s.do("POST", "/chat/early/stop", "", "Cookie", cookie, "Origin", "http://127.0.0.1:1").body, "allowed_origins")
	expect.Same(t, s.do("POST", "/chat/early/stop", "", "Cookie", cookie, "Origin", "http://app.test").status, 401)
	expect.Same(t, s.do("POST", "/chat/early/stop", "", "Cookie", cookie, "Origin", "http://evil.test", "X-Forwarded-Host", "evil.test").status, 403)
	expect.Same(t, s.do("POST", "/agent/default", "{}", "Cookie", cookie).status, 401)

	s.restart()
	expect.Same(t, s.do("GET", "/", "", "Cookie", cookie).status, 200)
	expect.Has(t, s.command("a long password\n", "user", "add", "admin").out, "Added admin.")
	expect.Same(t, s.do("GET", "/", "", "Cookie", cookie).header.Get("Location"), "/login")
	expect.Same(t, s.do("GET", link, "").header.Get("Location"), "/login")
	expect.Has(t, s.do("GET", "/", "", "Cookie", cookieOf(s.signIn("", "admin", "a long password"))).body, "From before login")
}

func TestSignInChangePasswordAndSignOut(t *testing.T) {
	s := start(t, setup{env: accounts, script: echo})
	elsewhere := cookieOf(s.signIn("", "second", "second pass phrase"))
	page := browse(t, s.url+"/memories")
	page.signIn("second", "wrong")
	page.until(`$("[role=alert]")?.innerText.includes("Wrong")`)
	page.signIn("second", "second pass phrase")
	page.until(`location.pathname === "/memories"`)

	page.click("second")
	page.fill("Current password", "second pass phrase")
	page.fill("New password", "a better one")
	page.click("Change password")
	page.sees("Your password is changed.")
	expect.Same(t, s.do("GET", "/", "", "Cookie", elsewhere).status, 303)

	s.restart()
	page.reload()
	page.click("Sign out")
	page.signIn("second", "a better one")
	page.sees("What shall we work on?")
}

const nginxConfig = `
daemon off; master_process off; pid nginx.pid; events {}
http {
  access_log off;
  client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t;
  server {
    listen 127.0.0.1:%s;
    location /tools/chat/ {
      proxy_pass http://127.0.0.1:%d%s;
      proxy_set_header Host $http_host;
      proxy_set_header X-Forwarded-Proto $http_x_scheme;
      proxy_set_header X-Forwarded-For $proxy_add_x_forwarded_for;
    }
  }
}`

// behindNginx returns the address of a proxy to the server. X-Scheme stands in for its TLS.
func behindNginx(t *testing.T, s *server, strip string) string {
	program, dir := testkit.Need(t, "nginx", "/usr/sbin/nginx"), t.TempDir()
	port, err := testkit.FreePort()
	s.must(err)
	s.must(os.WriteFile(filepath.Join(dir, "nginx.conf"), fmt.Appendf(nil, nginxConfig, port, s.port, strip), 0o644))
	nginx := exec.CommandContext(t.Context(), program, "-p", dir, "-c", "nginx.conf", "-e", "error.log")
	s.must(nginx.Start())
	t.Cleanup(func() { _ = nginx.Wait() })
	expect.Eventually(t, "nginx to listen", func() bool {
		_, err := os.Stat(filepath.Join(dir, "nginx.pid"))
		return err == nil
	})
	return "http://127.0.0.1:" + port + "/tools/chat"
}

func TestBehindAReverseProxy(t *testing.T) {
	for name, strip := range map[string]string{"stripping the prefix": "/", "keeping it": ""} {
		t.Run(name, func(t *testing.T) {
			words := make(feed)
			defer close(words)
			s := start(t, setup{env: accounts, root: "/tools/chat", files: files{"deepagent.toml": "[server]\ntrusted_proxies = [\"127.0.0.1\"]"},
				script: func(request) reply { return words.reply() }})
			proxy := behindNginx(t, s, strip)

			page := browse(t, proxy+"/")
			page.signIn("admin", "first pass phrase")
			page.send("Stream.")
			words <- "Not buffered"
			page.sees("Not buffered")
			page.reload()
			page.sees("Not buffered")
			expect.Has(t, page.value("location.pathname"), "/tools/chat/chat/")

			expect.Has(t, s.signIn(proxy, "admin", "first pass phrase", "X-Scheme", "https").header.Get("Set-Cookie"), "secure", "path=/tools/chat")
			for range 5 {
				expect.Same(t, s.signIn(proxy, "admin", "guess", "X-Forwarded-For", "192.0.2.1").status, 401)
			}
			expect.Same(t, s.signIn(proxy, "admin", "first pass phrase", "X-Forwarded-For", "192.0.2.2, 192.0.2.1").status, 429)
			expect.Same(t, s.signIn(proxy, "admin", "first pass phrase", "X-Forwarded-For", "192.0.2.2").status, 303)
		})
	}
}
