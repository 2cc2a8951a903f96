package web

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"syscall"
	"testing"

	"deepagent/internal/config"
	"deepagent/internal/permission"
	"deepagent/internal/testkit/expect"
	"deepagent/internal/tool"
)

func serve(t testing.TB, handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

// allowing is web_fetch with one test server counted as public.
func allowing(server *httptest.Server) tool.Tool {
	return fetchTool(func(network, address string, conn syscall.RawConn) error {
		if address == server.Listener.Addr().String() {
			return nil
		}
		return publicOnly()(network, address, conn)
	})
}

func plan(t testing.TB, which tool.Tool, value string) (tool.Action, error) {
	args, _ := json.Marshal(map[string]string{map[string]string{"web_fetch": "url", "web_search": "query"}[which.Name]: value})
	return which.Plan(t.Context(), &tool.Env{}, args)
}

// call returns what the model is told.
func call(t testing.TB, which tool.Tool, value string) string {
	action, err := plan(t, which, value)
	if err != nil {
		return err.Error()
	}
	result, err := action.Run(t.Context())
	if err != nil {
		return err.Error()
	}
	return result.Text
}

func TestDefinitionsStaySmall(t *testing.T) {
	for _, which := range []tool.Tool{Fetch(), Search(config.Search{})} {
		encoded, _ := json.Marshal(map[string]any{"type": "function", "function": map[string]any{"name": which.Name, "description": which.Description, "parameters": which.Schema}})
		if t.Log(len(encoded)); len(encoded) >= 200 || !which.ReadOnly {
			t.Errorf("%d bytes: %s", len(encoded), encoded)
		}
	}
}

// The classifier only parses these addresses. Nothing is dialled.
func TestOnlyPublicAddressesPass(t *testing.T) {
	for host := range strings.FieldsSeq(`127.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 224.0.0.1
		[::1] [::] [::ffff:127.0.0.1] [::ffff:a00:1] [fe80::1%eth0] [fd00::1] [64:ff9b::a00:1] [2002:a00:1::]`) {
		if publicOnly()("tcp6", host+":80", nil) == nil {
			t.Errorf("%s passed", host)
		}
	}
	for _, address := range []string{"93.184.215.14:8443", "[2606:2800::1]:443"} {
		if err := publicOnly()("tcp4", address, nil); err != nil {
			t.Error(err)
		}
	}
}

func TestAnAddressIsPlannedInOneSpelling(t *testing.T) {
	action, err := plan(t, Fetch(), " Docs.Example:443/a/../b?q=x y#top ")
	if want := []permission.Need{{Kind: permission.Fetch, Target: "https://docs.example/b?q=x%20y"}}; err != nil || !slices.Equal(action.Needs, want) {
		t.Errorf("needs %v (%v)", action.Needs, err)
	}
	for _, address := range []string{"", "file:///a", "/workspace/a", "ftp://a.example", "https://me:pw@a.example"} {
		if _, err := plan(t, Fetch(), address); err == nil {
			t.Errorf("%q was taken", address)
		}
	}
}

func TestRedirectsStayOnTheirHost(t *testing.T) {
	denied := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the denied server was asked") })
	site := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if next := map[string]string{"/away": denied.URL + "/x", "/near": "/end", "/loop": "/loop"}[r.URL.Path]; next != "" {
			w.Header().Set("Set-Cookie", "a=b")
			http.Redirect(w, r, next, http.StatusFound)
			return
		}
		fmt.Fprintf(w, "arrived with %d cookies", len(r.Cookies()))
	})
	expect.Has(t, call(t, allowing(site), site.URL+"/near"), "arrived with 0 cookies")
	expect.Has(t, call(t, allowing(site), site.URL+"/away"), "another site: "+denied.URL+"/x")
	expect.Has(t, call(t, allowing(site), site.URL+"/loop"), "too many times")
	expect.Has(t, call(t, Fetch(), denied.URL), "private or local")
}

func article(paragraphs int) string {
	return `<title>Brewing tea</title><nav><a href="/">Home menu</a></nav><script>track()</script><article><h1>Brewing tea</h1>` +
		strings.Repeat("<p>Warm the pot, add the leaves, and pour water that has just come off the boil over them.</p>", paragraphs) +
		`<p>See <a href="../kinds?a=1">the kinds</a> at the café.<img src="data:image/png;base64,AAAA"></p><pre><code class="language-go">steep(3)</code></pre>
		<table><tr><th>Tea</th><th>Minutes</th></tr><tr><td>Green</td><td>2</td></tr></table></article><footer>Legal footer</footer>`
}

func TestContentOfEveryKind(t *testing.T) {
	for name, c := range map[string]struct {
		kind, body string
		want       []string
	}{
		"article":   {"text/html", article(20), []string{"# Brewing tea", "| Green | 2 |", "(http://127.0.0.1:", "/kinds?a=1)", "café", "```go\nsteep(3)", "!Home menu", "!track", "!Legal", "!base64"}},
		"index":     {"text/html", `<base href="https://docs.example/v2/"><ul><li><a href="a">First</a></ul>`, []string{"- [First](https://docs.example/v2/a)"}},
		"Shift JIS": {"text/html", "<meta charset=shift_jis><p>\x82\xa8\x92\x83", []string{"お茶"}},
		"Latin-1":   {"text/plain; charset=iso-8859-1", "caf\xe9 <b>", []string{"café <b>"}},
		"UTF-16":    {"text/plain", "\xFF\xFEh\x00i\x00", []string{"hi", "!\uFEFF"}},
		"JSON":      {"application/json", `{"a_b": "<é>"}`, []string{`{"a_b": "<é>"}`}},
		"script":    {"text/html", "<title>App</title><script>go()</script>", []string{"no text"}},
		"PDF":       {"application/pdf", "%PDF-1.7 text", []string{"binary file (application/pdf)"}},
		"oversize":  {"text/plain", strings.Repeat("a", maxBody+1), []string{"over the limit of 5 MB"}},
		"not found": {"text/html", "<p>No such tea", []string{"404 Not Found: No such tea"}},
		"huge span": {"text/html", "<table><tr><th colspan=5000>a<th>b<tr><td>c<td>d</table>", []string{"| a | b |"}},
		"swelling":  {"text/html", "<base href=/" + strings.Repeat("x", 50_000) + "/>" + strings.Repeat("<a href=a>a</a>", 250), []string{"too tangled"}},
		"very deep": {"text/html", strings.Repeat("<div>", 100_000), []string{"Could not read"}},
	} {
		t.Run(name, func(t *testing.T) {
			site := serve(t, func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Content-Type", c.kind)
				w.Header().Set("Content-Encoding", "gzip")
				if name == "not found" {
					w.WriteHeader(http.StatusNotFound)
				}
				packed := gzip.NewWriter(w)
				defer packed.Close()
				_, _ = io.WriteString(packed, c.body)
			})
			expect.Has(t, call(t, allowing(site), site.URL+"/tea/green"), c.want...)
		})
	}
}

func TestEveryEngine(t *testing.T) {
	const found = "1. Tea & cake\nhttps://tea.example/a?b=1\nIt's hot"
	for _, c := range []struct {
		engine     string
		status     int
		body, want string
	}{
		{"duckduckgo", 200, `<div id=links><div class="result result--ad"><a class=result__a href=/ad>Buy</a></div><div class="result web-result">
			<h2><a class=result__a href="//duckduckgo.com/l/?uddg=https%3A%2F%2Ftea.example%2Fa%3Fb%3D1&amp;rut=1">Tea &amp; cake</a></h2><a class=result__snippet>It's <b>hot</b></a></div></div>`, found},
		{"duckduckgo", 200, `<div id=links></div>`, "No results"},
		{"duckduckgo", 200, `<form id=challenge-form></form>`, "being human"},
		{"duckduckgo", 200, `<p>Sign in to this network`, "not a page of results"},
		{"searxng", 200, `{"results": [{"title": "Tea & cake", "url": "https://tea.example/a?b=1", "content": "It's hot"}]}`, found},
		{"searxng", 200, `{"results": [], "unresponsive_engines": [["one", "timeout"]]}`, "timeout"},
		{"searxng", 403, "", "search.formats"},
		{"searxng", 200, "<html>", "not JSON"},
		{"brave", 200, `{"web": {"results": [{"title": "Tea &amp; cake", "url": "https://tea.example/a?b=1", "description": "It&#x27;s hot"}]}}`, found},
		{"brave", 422, "", "API key"},
	} {
		engine := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if r.FormValue("q") != "tea & cake" || (r.Header.Get("X-Subscription-Token") == "key") != (c.engine == "brave") ||
				c.engine == "searxng" && (r.URL.Path != "/search" || r.FormValue("format") != "json") {
				t.Errorf("%s was asked %v %v", c.engine, r.URL, r.Header)
			}
			w.WriteHeader(c.status)
			fmt.Fprint(w, c.body)
		})
		expect.Has(t, call(t, Search(config.Search{Engine: c.engine, URL: engine.URL, APIKey: "key"}), " tea &\ncake"), c.want)
	}
}

func BenchmarkFetch(b *testing.B) {
	for _, paragraphs := range []int{1000, 40_000} {
		page := article(paragraphs)
		site := serve(b, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>"+page) })
		b.Run(fmt.Sprint(len(page)>>10, "KB"), func(b *testing.B) {
			for b.Loop() {
				call(b, allowing(site), site.URL)
			}
		})
	}
}
