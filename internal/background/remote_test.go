package background

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"deepagent/internal/config"
	"deepagent/internal/testkit/expect"
	"deepagent/internal/thread"
)

// remote is a server whose every run succeeds, unless first has answered.
func remote(t *testing.T, first func(http.ResponseWriter, *http.Request) bool) config.AsyncSubagent {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if !first(w, request) {
			fmt.Fprint(w, `{"thread_id":"t","run_id":"r","status":"success","values":{"messages":[{"content":[{"text":"found"}]}]}}`)
		}
	}))
	t.Cleanup(server.Close)
	return config.AsyncSubagent{Name: "far", GraphID: "researcher", URL: server.URL, Headers: map[string]string{"X-Team": secret}}
}

func TestOnlyTheConfiguredHeadersAreSent(t *testing.T) {
	t.Setenv("LANGSMITH_API_KEY", "ours")
	far := remote(t, func(_ http.ResponseWriter, request *http.Request) bool {
		for _, usual := range []string{"Accept-Encoding", "Content-Length", "Content-Type", "User-Agent"} {
			request.Header.Del(usual)
		}
		if !maps.EqualFunc(request.Header, http.Header{"X-Team": {secret}}, slices.Equal) {
			t.Errorf("%s had the headers %v", request.URL, request.Header)
		}
		return false
	})
	r := onSQLite(t, far)
	r.start(far, "look")
	r.same(r.reports(1), []string{"success found"})
}

func TestAStartThatFailsSaysWhy(t *testing.T) {
	t.Parallel()
	r := onSQLite(t)
	for want, answer := range map[string]http.HandlerFunc{
		"307 Temporary Redirect": func(w http.ResponseWriter, request *http.Request) {
			http.Redirect(w, request, "/elsewhere", http.StatusTemporaryRedirect)
		},
		"401 Unauthorized: no":   func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "no", http.StatusUnauthorized) },
		"does not answer in the": func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>") },
		"sent no thread_id":      func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "{}") },
	} {
		_, err := r.Start(ctx, remote(t, func(w http.ResponseWriter, request *http.Request) bool { answer(w, request); return true }), "look")
		r.holds(fmt.Sprint(err), want)
	}
	r.same(len(expect.Must(r.List(ctx))), 0)
}

func TestARemoteResultOutlastsAnOutageAndARestart(t *testing.T) {
	everywhere(t, func(r *rig) {
		var up atomic.Bool
		far := remote(r.T, func(w http.ResponseWriter, request *http.Request) bool {
			down := request.Method == http.MethodGet && !up.Load()
			if down {
				http.Error(w, "bad key "+secret, http.StatusBadGateway)
			}
			return down
		})
		r.settings.AsyncSubagents[0] = far
		id := r.start(far, "look")
		r.until(func() bool { return strings.HasSuffix(expect.Must(r.Find(ctx, id)).Result, "bad key [secret]") })
		r.restart()
		up.Store(true)
		r.same(r.reports(1), []string{"success found"})
	})
}

func TestAServerThatHangsHoldsUpNoOtherTask(t *testing.T) {
	t.Parallel()
	hanging, release := make(chan struct{}), make(chan struct{})
	far := remote(t, func(w http.ResponseWriter, request *http.Request) bool {
		if strings.HasSuffix(request.URL.Path, "/cancel") {
			close(hanging)
			<-release
		}
		fmt.Fprint(w, `{"thread_id":"t","run_id":"r","status":"running"}`)
		return true
	})
	r := onSQLite(t, far)
	id := r.start(far, "look")
	go func() { expect.OK(r.Cancel(ctx, id)) }()
	r.receive(hanging)
	r.start(local, "quick")
	r.reports(1)
	r.same(expect.Must(r.Find(ctx, id)).Status, thread.TaskRunning)
	close(release)
	r.same(r.reports(2), []string{"success echo: quick", "cancelled"})
}
