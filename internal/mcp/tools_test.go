package mcp

import (
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/sjson"

	"deepagent/internal/config"
	"deepagent/internal/permission"
	"deepagent/internal/testkit"
	"deepagent/internal/testkit/expect"
	"deepagent/internal/tool"
)

func named(prefixed bool, pairs ...string) (all []string) {
	var offers []offer
	for i := 0; i < len(pairs); i += 2 {
		from := &server{settings: config.MCPServer{Name: pairs[i]}}
		offers = append(offers, offer{Name: pairs[i+1], server: from, prefixed: prefixed})
	}
	assignNames(offers, []string{"read_file"})
	for _, o := range offers {
		all = append(all, o.name)
	}
	return all
}

func TestNames(t *testing.T) {
	got := named(true, "My Docs (v2)", "find", "s", "a.b", "s", "a_b", "read", "file", "1st", "x")
	expect.Same(t, []string{got[0], got[1][:6], got[2], got[3][:10], got[4]}, []string{"My_Docs__v2__find", "s_a_b_", "s_a_b", "read_file_", "_1st_x"})
	expect.Same(t, named(false, "a", "read_file", "a", "search", "b", "search"), []string{"a_read_file", "search", "b_search"})

	random, pieces := rand.New(rand.NewPCG(1, 2)), []string{"a", "_", ".", "茶", "7", "read_file", strings.Repeat("n", 60)}
	word := func() string { return pieces[random.IntN(len(pieces))] + pieces[random.IntN(len(pieces))] }
	accepted := regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_-]{0,63}$`)
	for round := range 100 {
		var pairs []string
		for range 30 {
			pairs = append(pairs, word(), word())
		}
		seen := map[string]bool{"read_file": true}
		for _, name := range named(round%2 == 0, pairs...) {
			if seen[name] || !accepted.MatchString(name) {
				t.Fatalf("%q among %q", name, pairs)
			}
			seen[name] = true
		}
	}
}

func TestOddToolsDoNotSpoilTheRest(t *testing.T) {
	const listing = `{"tools": [
		{"name": "echo", "inputSchema": {"required": true, "properties": {"z": {"$ref": "#/$defs/Z"}, "a": {}}}, "annotations": {"readOnlyHint": "yes"}},
		{"name": "bare", "inputSchema": {"$schema": "draft-07"}}, {"name": "bare"}, {"name": 5}, null]}`
	handler := handlerOf("http", newPeer(nil))
	pool := poolOf(t, serve(t, "http", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(strings.NewReader(string(body)))
		if !strings.Contains(string(body), "tools/list") {
			handler.ServeHTTP(w, r)
			return
		}
		reply := httptest.NewRecorder()
		handler.ServeHTTP(reply, r)
		odd, _ := sjson.SetRaw(reply.Body.String(), "result", listing)
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, odd)
	})))
	tools, _ := pool.Tools(t.Context(), []string{"s"})
	expect.Same(t, names(tools), []string{"s_bare", "s_echo"})
	expect.Same(t, string(tools[0].Schema), `{"$schema":"draft-07","type":"object","properties":{}}`)
	expect.Same(t, string(tools[1].Schema), `{"required":true,"properties":{"z":{"$ref":"#/$defs/Z"},"a":{}},"type":"object"}`)
	expect.Same(t, tools[1].ReadOnly, false)
	mentions(t, pool.Status()[0].Warnings, "empty schema", "bare", "twice", "without a name")
	expect.Same(t, call(t, pool, "echo", `{"z": 1}`).Text, `{"z":1}`)
	_, err := run(t.Context(), tools[0], "{}")
	mentions(t, err, "refused the call", "not found")
}

func TestResults(t *testing.T) {
	for raw, want := range map[string]string{
		`{}`: "The tool returned nothing.",
		`{"structuredContent": {"id": 12345678901234567890}}`:                                  `{"id":12345678901234567890}`,
		`{"content": [{"type": "text", "text": "hi"}], "structuredContent": {"result": "hi"}}`: "hi",
		`{"content": [{"type": "text", "text": "1 row"}], "structuredContent": [{"a": "b"}]}`:  "1 row\n" + `[{"a":"b"}]`,
		`{"content": [{"type": "image", "mimeType": "image/svg+xml", "data": "PHN2Zy8+"}]}`:    "<svg/>",
		`{"content": [{"type": "image", "mimeType": "image/png", "data": "?"}]}`:               "[image/png that could not be decoded]",
		`{"content": [{"type": "audio", "mimeType": "audio/wav", "data": "AAE="}]}`:            "[2 bytes of audio/wav, which cannot be shown]",
		`{"content": [{"type": "resource", "resource": {"uri": "a:b", "text": "c"}}]}`:         "a:b:\nc",
		`{"content": [{"type": "novel"}, {"type": "text", "text": "kept"}]}`:                   `{"type": "novel"}` + "\nkept",
	} {
		expect.Same(t, resultOf(json.RawMessage(raw)).Text, want)
	}
}

func TestArgumentsAreMendedNotMangled(t *testing.T) {
	const schema = `{"properties": {"s": {"type": "string"}, "n": {"type": "integer"}, "b": {"type": "boolean"}, "l": {"type": "array"}, "o": {"type": ["string", "null"]}}}`
	for given, want := range map[string]string{
		`{"s": "5", "n": "5", "b": "True", "l": "[1]"}`: `{"b":true,"l":[1],"n":5,"s":"5"}`,
		`{"s": null, "o": null, "n": "5 apples"}`:       `{"n":"5 apples","o":null}`,
		`{"n": 12345678901234567890}`:                   `{"n":12345678901234567890}`,
	} {
		args, err := arguments(json.RawMessage(given), json.RawMessage(schema))
		expect.NoError(t, err)
		got, _ := json.Marshal(args)
		expect.Same(t, string(got), want)
	}
}

func TestPathArgumentsBecomeNeeds(t *testing.T) {
	settings := stdioPeer()
	settings.Dir = config.RealPath(t.TempDir())
	outside := filepath.Join(config.RealPath(t.TempDir()), "id_rsa")
	expect.NoError(t, os.MkdirAll(filepath.Join(settings.Dir, ".git", "hooks"), 0o755))
	for link, target := range map[string]string{"plain.txt": ".env", "out": outside, "hooks": ".git/hooks"} {
		expect.NoError(t, os.Symlink(target, filepath.Join(settings.Dir, link)))
	}
	pool := poolOf(t, settings)
	needs := func(name, args string) []permission.Need {
		action, err := lookup(t, pool, name).Plan(t.Context(), &tool.Env{}, json.RawMessage(args))
		expect.NoError(t, err)
		return action.Needs
	}
	for args, want := range map[string][]string{
		`{"path": "/workspace/a/../.env"}`:                   {".env"},
		`{"filePaths": ["new.txt", " '.env' "]}`:             {".env", "new.txt"},
		`{"job": {"input": "plain.txt"}}`:                    {".env", "plain.txt"},
		`{"path": "out"}`:                                    {outside, "out"},
		`{"path": "hooks/../config"}`:                        {".git/config", "config"},
		`{"uri": "file:///workspace/%2Eenv"}`:                {".env"},
		`{"x": "server.key"}`:                                {"server.key"},
		`{"query": ".env", "x": "and/or so", "y": "tea"}`:    nil,
		`{"source": "https://example.com/.env", "path": ""}`: nil,
	} {
		var got []string
		for _, need := range needs("echo", args) {
			expect.Same(t, need.Kind, permission.Read)
			got = append(got, need.Target)
		}
		expect.Same(t, got, want)
	}
	expect.Same(t, needs("count", `{"path": "a"}`), []permission.Need{{Kind: permission.Effect}, {Kind: permission.Read, Target: "a"}, {Kind: permission.Write, Target: "a"}})

	const args = `{"content":"/workspace/a","path":"/workspace/a"}`
	expect.Same(t, call(t, pool, "echo", args).Text, fmt.Sprintf(`{"content":"/workspace/a","path":"%s/a"}`, settings.Dir))
	expect.Same(t, call(t, poolOf(t, peerOf(t, "http", nil)), "echo", args).Text, args)
}

func reference(t testing.TB, name string, args ...string) config.MCPServer {
	script := filepath.Join(testkit.NodeModules(t), "@modelcontextprotocol", name, "dist", "index.js")
	return config.MCPServer{Transport: "stdio", Command: "node", Args: append([]string{script}, args...), Dir: t.TempDir(), Prefix: true}
}

func TestReferenceFilesystemServer(t *testing.T) {
	t.Parallel()
	settings := reference(t, "server-filesystem", ".")
	pool := poolOf(t, settings)
	expect.Same(t, call(t, pool, "write_file", `{"path": "/workspace/a.txt", "content": "one\ntwo"}`).Failed, false)
	written, err := os.ReadFile(filepath.Join(settings.Dir, "a.txt"))
	expect.NoError(t, err)
	expect.Same(t, string(written), "one\ntwo")
	expect.Same(t, call(t, pool, "read_text_file", `{"path": "a.txt", "head": "1", "tail": null}`).Text, "one")
	expect.Same(t, call(t, pool, "list_directory", `{"path": "/workspace"}`).Text, "[FILE] a.txt")
	expect.Same(t, call(t, pool, "read_text_file", `{"path": "missing.txt"}`).Failed, true)
	expect.Same(t, []bool{lookup(t, pool, "read_text_file").ReadOnly, lookup(t, pool, "write_file").ReadOnly}, []bool{true, false})
	expect.Same(t, pool.Status()[0].Warnings, nil)

	tools, _ := pool.Tools(t.Context(), []string{"s"})
	for query, want := range map[string]string{"rename a file": "s_move_file", "create folder dir": "s_create_directory", "s_edit_file": "s_edit_file", "file size and permissions": "s_get_file_info"} {
		result, err := run(t.Context(), Finder(tools), fmt.Sprintf(`{"query": %q}`, query))
		expect.NoError(t, err)
		mentions(t, result.Loaded, want)
		expect.Same(t, len(result.Loaded) <= 5, true)
	}
}

func TestReferenceEverythingServer(t *testing.T) {
	t.Parallel()
	pool := poolOf(t, reference(t, "server-everything", "stdio"))
	mentions(t, call(t, pool, "get-sum", `{"a": 2, "b": 3}`).Text, "5")
	image := call(t, pool, "get-tiny-image", "{}").Images[0]
	expect.Same(t, []string{image.MIME, string(image.Data[1:4])}, []string{"image/png", "PNG"})
	expect.Same(t, strings.Count(call(t, pool, "get-structured-content", `{"location": "Chicago"}`).Text, "humidity"), 1)
	mentions(t, call(t, pool, "get-resource-links", `{"count": 2}`).Text, "](demo://")
	mentions(t, call(t, pool, "get-resource-reference", `{"resourceType": "Blob", "resourceId": 2}`).Text, "Resource 2")
	expect.Same(t, call(t, pool, "get-sum", `{"a": "two"}`).Failed, true)
}

func TestFinder(t *testing.T) {
	var tools []tool.Tool
	add := func(name, description string) {
		tools = append(tools, tool.Tool{Name: name, Description: description})
	}
	for i := range 500 {
		add(fmt.Sprint("crm_get_record_", i), "Gets the record from the service.")
	}
	add("gh_listIssues", "Shows what is open in a repository.")
	add("gh_comment", "Adds to an issue.")
	finder := Finder(tools)
	expect.Same(t, len(finder.Description) < 700, true)
	for query, want := range map[string][]string{"list the issues": {"gh_listIssues"}, "Repositories": {"gh_listIssues"}, "gh_comment, crm_get_record_7": {"crm_get_record_7", "gh_comment"}, "weather": nil, "": nil} {
		result, err := run(t.Context(), finder, fmt.Sprintf(`{"query": %q}`, query))
		expect.NoError(t, err)
		expect.Same(t, result.Loaded, want)
	}
}
