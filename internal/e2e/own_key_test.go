package e2e

import (
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"deepagent/internal/testkit/expect"
)

const callerKey = "sk-caller-0123456789"

// keyedModel is a model server that wants the caller's key, and tells each key
// that it is sent. It hangs on a message that says so.
func keyedModel(t *testing.T) (toml string, keys chan string) {
	keys = make(chan string, 100)
	model := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		key, body := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "), string(expect.Must(io.ReadAll(r.Body)))
		if strings.Contains(fmt.Sprint(r.Header), "sk-server") {
			t.Error("the server's own key was sent")
		}
		if strings.HasSuffix(r.URL.Path, "/chat/completions") {
			keys <- key
		}
		switch {
		case key != callerKey:
			http.Error(w, `{"error":{"message":"Bad key `+key+`"}}`, http.StatusUnauthorized)
		case strings.Contains(body, "Hang") && !strings.Contains(body, "Go on"):
			<-r.Context().Done()
		default:
			w.Header().Set("Content-Type", "text/event-stream")
			fmt.Fprint(w, `data: {"choices":[{"delta":{"content":"Paid for."},"finish_reason":"stop"}]}`+"\n\ndata: [DONE]\n\n")
		}
	}))
	t.Cleanup(model.Close)
	return fmt.Sprintf("[model]\nprovider = 'openai_compatible'\nname = 'm'\nbase_url = '%s/v1'\nbring_your_own_key = true\n"+
		"api_key = 'sk-server-0123456789'\nheaders = { x-api-key = 'sk-server-other' }", model.URL), keys
}

func TestACallersKeyIsUsedAndNeverKept(t *testing.T) {
	t.Parallel()
	toml, keys := keyedModel(t)
	s := start(t, setup{files: files{"deepagent.toml": toml}})
	run := func(how, text, key string) response {
		return s.api("POST", "/threads/t/runs"+how, `{"assistant_id":"supervisor","if_not_exists":"create","input":{"messages":["`+text+`"]}}`, "X-LLM-API-Key", key)
	}
	expect.Same(t, run("/wait", "Hi", "").status, 401)
	expect.Has(t, s.say("t", "Hi"), "X-LLM-API-Key")
	expect.Has(t, run("/wait", "Hi", "sk-wrong-0123456789").body, "refused your key", "!sk-wrong")
	expect.Same(t, <-keys, "sk-wrong-0123456789")

	run("", "Hang", callerKey)
	expect.Same(t, <-keys, callerKey)
	s.restart()
	expect.Eventually(t, "the recovered run to ask", func() bool { return strings.Contains(s.get("/threads/t/runs?limit=1").body, "Give your key again") })
	expect.Same(t, len(keys), 0)
	expect.Has(t, run("/wait", "Go on", callerKey).body, "Paid for.")

	s.stop()
	s.must(filepath.WalkDir(s.env["HOME"], func(path string, _ fs.DirEntry, err error) error {
		data, _ := os.ReadFile(path) // a folder has none
		expect.Lacks(t, string(data), callerKey, "sk-wrong")
		return err
	}))
}

func TestThePageAsksForAKeyAndHoldsItInMemory(t *testing.T) {
	toml, _ := keyedModel(t)
	p := visit(t, start(t, setup{files: files{"deepagent.toml": toml}}))
	p.send("Hello")
	p.fill("API key", "sk-wrong-0123456789")
	p.click("Use this key")
	p.sees("refused your key")
	p.click("Give a key")
	p.fill("API key", callerKey)
	p.click("Use this key")
	p.click("Retry")
	p.sees("Paid for.")
	p.sees("Change key")
	expect.Lacks(t, p.value(`JSON.stringify([localStorage, sessionStorage, document.cookie, location, $("#key input").value, document.body.innerHTML])`), callerKey)
	p.send("Again")
	p.idle(2)
}
