package e2e

import (
	"strings"
	"testing"

	"deepagent/internal/api"
	"deepagent/internal/testkit/expect"
)

func TestNoAPIRouteShowsOneUserAnothersData(t *testing.T) {
	t.Parallel()
	s := start(t, setup{script: echo})
	expect.Same(t, s.command("a long password\n", "user", "add", "admin").code+s.command("a long password\n", "user", "add", "bo").code, 0)
	other, run := strings.TrimSpace(s.command("", "token", "create", "bo").out), s.begin("mine", "SECRET")
	s.get(run + "/join")
	s.api("PUT", "/store/items", `{"namespace":["SECRET"],"key":"k","value":{}}`)
	names := strings.NewReplacer(":thread", "mine", ":run", run[strings.LastIndex(run, "/")+1:], ":checkpoint", "2", ":assistant", "supervisor", ":repo", "default")
	for _, route := range api.Routes {
		path, body := names.Replace(route.Path), `{"assistant_id":"supervisor","input":{"messages":["Hi"]},"namespace":["SECRET"],"key":"k"}`
		if got := s.do(route.Method, path, body); got.status != 401 {
			t.Errorf("%s %s without a token: %d", route.Method, path, got.status)
		}
		got := s.do(route.Method, path+"?namespace=SECRET&key=k", body, "x-api-key", other)
		if strings.Contains(got.body, "SECRET") || strings.Contains(route.Path, ":thread") && got.status != 404 {
			t.Errorf("%s %s as another user: %d %s", route.Method, path, got.status, got.body)
		}
	}
	expect.Same(t, s.do("GET", "/metrics", "", "x-api-key", other).status, 403)
	expect.Has(t, s.get("/threads/mine").body+s.get("/store/items?namespace=SECRET&key=k").body, "You said: SECRET", `"key":"k"`)
}

func TestTheAgentProtocolNamesTheFieldAtFault(t *testing.T) {
	t.Parallel()
	s := start(t, setup{script: echo})
	const run = `{"assistant_id":"supervisor",`
	for _, c := range [][3]string{
		{"/runs/stream", `{`, "not JSON"}, {"/runs/stream", `{}`, "assistant_id is required"}, {"/runs/stream", run + `"input":{}}`, "input.messages"},
		{"/runs/stream", run + `"input":"Hi"}`, "input must be an object"}, {"/runs", run + `"input":{"messages":[{"content":"Hi"}]}}`, "input.messages[0].role"},
		{"/runs", run + `"input":{"messages":[{"role":"user"}]}}`, "input.messages[0].content"}, {"/runs", run + `"stream_mode":["debug"]}`, "stream_mode"},
		{"/runs", run + `"multitask_strategy":"now"}`, "multitask_strategy"}, {"/runs", run + `"webhook":"/x"}`, "webhook"},
		{"/runs", run + `"input":{"messages":["` + strings.Repeat("x", 1<<20+1) + `"]}}`, "limit of 1 MB"},
		{"/runs", run + `"input":{"deep":` + strings.Repeat("[", 1<<20) + `}}`, "not JSON"},
		{"/runs", run + `"command":{"goto":"tools"}}`, "command.goto"}, {"/runs", run + `"input":{"messages":[{"role":"user","content":5}]}}`, "input.messages[0].content"},
		{"/threads", `{"thread_id":".."}`, "thread_id"}, {"/agent/default", `{"threadId":".","runId":"r","messages":[]}`, "threadId"}, {"/threads", `{"supersteps":[{}]}`, "supersteps"},
		{"/threads/search", `{"metadata":"x"}`, "metadata must be an object"}, {"/threads/search", `{"values":{"a":{"$in":[1]}}}`, "operator in values"},
		{"/threads/search", `{"sort_by":"x"}`, "sort_by"}, {"/store/items/search", `{"query":"tea"}`, "query"}, {"/runs/crons", `{}`, "does not have that route"},
		{"/threads", `{"metadata":[]}`, "metadata must be an object"}, {"/threads/search", `{"limit":-1}`, "limit"}, {"/store/items/search", `{"offset":"1"}`, "offset"},
	} {
		got := s.api("POST", c[0], c[1])
		expect.Same(t, got.status/100, 4)
		expect.Has(t, got.body, c[2])
	}
}

func TestMetricsCountWhatHappenedAndNothingThatWasSaid(t *testing.T) {
	t.Parallel()
	s := start(t, setup{script: stories()})
	for _, text := range []string{`call read_file {"file_path":"orchids"}`, "call orchids {}", "fail"} {
		s.say("t", text)
	}
	expect.Has(t, s.get("/metrics").body, `deepagent_runs_total{status="done"} 2`, `deepagent_runs_total{status="failed"} 1`, `deepagent_first_token_seconds_count 4`,
		`deepagent_model_errors_total{cause="refused"} 1`, `deepagent_tool_errors_total{tool="read_file"} 1`, `deepagent_tool_errors_total{tool="other"} 1`,
		`deepagent_tokens_total{kind="output"} `, "# TYPE deepagent_runs_active gauge", "go_goroutines", "!orchids")
}

func TestAPanicInAModelStreamEndsOnlyItsRun(t *testing.T) {
	s := start(t, setup{script: func(r request) reply {
		if r.User == "panic" {
			panic("a bug")
		}
		return reply{Text: "Fine."}
	}})
	expect.Has(t, s.say("t", "panic"), "RUN_ERROR", "The run crashed")
	expect.Has(t, s.say("t", "Again"), "Fine.", "RUN_FINISHED")
}
