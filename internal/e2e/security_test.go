package e2e

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"deepagent/internal/llm"
	"deepagent/internal/llm/scripted"
	"deepagent/internal/testkit/expect"
	"deepagent/internal/web"
)

var routeParameter = regexp.MustCompile(`:\w+`)

func TestNoRouteAnswersAnotherSite(t *testing.T) {
	s := start(t, setup{script: echo})
	for _, route := range web.Routes {
		path := routeParameter.ReplaceAllString(route.Path, "2")
		for _, got := range []response{
			s.do(route.Method, path, "", "x-api-key", token, "Host", "rebound.test"),
			s.do(route.Method, path, "", "x-api-key", token, "Origin", "http://other.test"),
			s.do(route.Method, path, "", "x-api-key", token, "Origin", "null"),
			s.do("OPTIONS", path, "", "Origin", "http://other.test", "Access-Control-Request-Method", route.Method),
		} {
			if got.status != 403 || got.header.Get("Access-Control-Allow-Origin") != "" {
				t.Errorf("%s %s answers another site with %d and %v", route.Method, route.Path, got.status, got.header)
			}
		}
	}
}

func TestEveryRouteForbidsInlineScriptAndRemoteImages(t *testing.T) {
	s := start(t, setup{script: echo})
	s.say("2", "Hello")
	for _, route := range web.Routes {
		if route.Method != "GET" {
			continue
		}
		path := routeParameter.ReplaceAllString(strings.Replace(route.Path, ":format", "print", 1), "2")
		policy := s.get(path + "?once=1").header.Get("Content-Security-Policy")
		if !strings.HasPrefix(policy, "default-src 'none'") || regexp.MustCompile(`script-src[^;]*unsafe-inline|http|\*`).MatchString(policy) {
			t.Errorf("%s has the policy %q", route.Path, policy)
		}
	}
}

// A route that forgot its access would otherwise be excused by its own entry.
func TestEveryRouteOfAChatChecksItsOwner(t *testing.T) {
	for _, route := range web.Routes {
		if strings.Contains(route.Path, ":id") && route.Access < web.Owner && route.Path != "/chat/:id/start" {
			t.Errorf("%s %s names a chat, but does not ask whose it is", route.Method, route.Path)
		}
	}
}

func TestNoPathLeadsOutOfTheWorkspace(t *testing.T) {
	var calls []llm.Call
	s := start(t, setup{files: files{"deepagent.toml": "[permissions]\n\"*\" = \"allow\"", "in.txt": "a marker INSIDE"}, script: func(r request) reply {
		return scripted.Steps(r, reply{Calls: calls}, reply{Text: "All done."})
	}})
	outside := t.TempDir()
	for _, dir := range []string{outside, s.Config.DataDir} {
		s.must(os.WriteFile(filepath.Join(dir, "marker"), []byte("a marker OUTSIDE"), 0o644))
	}
	s.must(os.Symlink(outside, filepath.Join(s.dir, "door")))
	sibling := "../" + filepath.Base(outside)
	dirs := []string{sibling, "/workspace/" + sibling, "/memories/../.." + outside, outside, "door", s.Config.DataDir}
	for _, dir := range dirs {
		calls = append(calls, call("read_file", "file_path", dir+"/marker"), call("grep", "pattern", "marker", "path", dir),
			call("write_file", "file_path", dir+"/made", "content", "x"))
	}
	calls = append(calls, call("grep", "pattern", "marker"))
	expect.Has(t, s.say("t", "Look around."), "All done.", "INSIDE", "!OUTSIDE")

	folder := regexp.MustCompile(`"repo_id":"([^"]+)"`).FindStringSubmatch(s.do("POST", "/repos", `{"local_path":"`+s.dir+`"}`, "x-api-key", token).body)[1]
	expect.Has(t, s.get("/repositories/"+folder+"/file?path=in.txt").body, "INSIDE")
	for _, dir := range dirs {
		for _, route := range []string{"/chat/t/file", "/repositories/" + folder + "/file", "/memories"} {
			expect.Lacks(t, s.get(route+"?path="+url.QueryEscape(dir+"/marker")).body, "OUTSIDE")
		}
	}
	for _, dir := range []string{outside, s.Config.DataDir} {
		_, err := os.Stat(filepath.Join(dir, "made"))
		expect.Same(t, os.IsNotExist(err), true)
	}
}

func TestForeignContentRunsAndLoadsNothingInAnyView(t *testing.T) {
	listener := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s was asked for", r.URL) }))
	defer listener.Close()
	markup := `"'><img id="raw" src="` + listener.URL + `/tag" onerror="document.title = 'ran'">`
	answer := markup + "\n\n![a](" + listener.URL + "/inline) ![b][ref] [c](JaVa&#115;cript:void(0)) [d](data:text/html,x)\n\n[ref]: " + listener.URL + "/reference"
	s := start(t, setup{files: files{"a.txt": answer}, script: func(r request) reply {
		return scripted.Steps(r, reply{Reasoning: answer, Calls: []llm.Call{call("read_file", "file_path", "a.txt")}}, reply{Text: answer})
	}})
	page := visit(t, s)
	page.do(chromedp.SetUploadFiles(chromedp.CSS("#files"), []string{s.write("a.svg", `<svg xmlns="http://www.w3.org/2000/svg"><image href="`+listener.URL+`/svg"/></svg>`)}))
	page.send(markup)
	page.idle(1)
	inert := func() {
		t.Helper()
		page.sees("onerror")
		expect.Same(t, page.value(`all('#raw, [onerror], a[href^="javascript" i], a[href^="data"], img[src^="http"]').length`), "0")
	}
	page.until(`all(".step").every((step) => step.open = true) && $("main").innerText.split("[ref]: ").length > 1`)
	inert()
	expect.Has(t, page.value(`all(".remote-image").at(-1).innerText`), "127.0.0.1")
	upload := s.get(page.value(`named("a.svg").href`))
	expect.Has(t, upload.header.Get("Content-Disposition")+upload.header.Get("Content-Security-Policy"), "attachment", "sandbox")

	chat := s.url + page.value("location.pathname")
	expect.Has(t, s.get(chat+"/export/pdf").body, "%PDF")
	for _, view := range []string{chat, chat + "/export/print"} {
		page.open(view)
		inert()
	}
}
