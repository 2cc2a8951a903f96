package runner

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"deepagent/internal/llm"
	"deepagent/internal/testkit/expect"
	"deepagent/internal/thread"
	"deepagent/internal/tool"
)

func TestReadsRunSideBySideAndWritesInOrder(t *testing.T) {
	r := newRig(t).does(call("hold", "text", "a"), call("hold", "text", "b"), write("/note"), call("count"),
		call("edit_file", "file_path", "/note", "old_string", "new", "new_string", "newer"), call("read_file", "file_path", "/note"))
	r.post(said("go"))
	receive(t, r.reached)
	receive(t, r.reached)
	expect.Eventually(t, "the reads' starts to be stored", func() bool { return len(logged[*thread.ToolStarted](r.path())) >= 2 })
	expect.Same(t, len(logged[*thread.ToolStarted](r.path())), 2)
	close(r.release)
	r.run(thread.Done)
	expect.Same(t, r.last().Results[:2], []string{"a", "b"})
	expect.Has(t, r.last().Results[5], "newer")
}

func TestBadCallsBecomeErrorResults(t *testing.T) {
	r := newRig(t)
	r.base.Tools = append(r.base.Tools,
		plain("boom", true, func(context.Context, string) (string, error) { panic("oops") }),
		tool.Tool{Name: "bad_plan", Plan: func(context.Context, *tool.Env, json.RawMessage) (tool.Action, error) { panic("oops") }})
	cases := []struct {
		call llm.Call
		want string
	}{
		{call("readfile"), `Did you mean "read_file"?`},
		{call("zzz"), "Choose from: ls"},
		{call("read_file", "path", "a"), `Did you mean "file_path"?`},
		{call("task", "description", "x", "subagent_type", "helpr"), `Did you mean "helper"?`},
		{llm.Call{Name: "count", Args: []byte("{}"), Fault: "It was cut off."}, "It was cut off."},
		{call("boom"), "crashed"},
		{call("bad_plan"), "crashed"},
	}
	var list []llm.Call
	for _, c := range cases {
		list = append(list, c.call)
	}
	r.does(list...).run(thread.Done, said("go"))
	for i, c := range cases {
		expect.Has(t, r.last().Results[i], "Error: ", c.want)
	}
	expect.Same(t, r.effects.Load(), 0)
}

func TestSlowToolTimesOut(t *testing.T) {
	r := newRig(t).does(call("hold"))
	r.base.ToolTimeout = time.Millisecond
	r.run(thread.Done, said("go"))
	expect.Has(t, r.last().Results[0], "timed out")
}

func TestSecretsAreMaskedInResults(t *testing.T) {
	r := newRig(t).does(call("read_file", "file_path", "a"), write("a"))
	r.put("a", "key="+secret)
	r.run(thread.Paused, said("go"))
	r.run(thread.Done, approve(r.asks()[0]))
	log := string(expect.Must(json.Marshal(r.path())))
	expect.Same(t, []bool{strings.Contains(log, secret), strings.Contains(log, "key=[secret]")}, []bool{false, true})
}

func TestApprovals(t *testing.T) {
	edited := func(path string) json.RawMessage { return write(path).Args }
	for name, c := range map[string]struct {
		path          string
		answer        thread.Answered
		written, told string
	}{
		"approved":               {"a", thread.Answered{Approved: true}, "a", ""},
		"rejected":               {"a", thread.Answered{Reason: "use b"}, "", "They said: use b"},
		"edited":                 {"a", thread.Answered{Approved: true, Args: edited("b")}, "b", "changed the arguments"},
		"edited into nonsense":   {"a", thread.Answered{Approved: true, Args: []byte("[]")}, "", "must be of type object"},
		"edited into a guard":    {"a", thread.Answered{Approved: true, Args: edited(".env")}, "", "Only an administrator"},
		"guarded":                {".env", thread.Answered{Approved: true}, "", "Only an administrator"},
		"guarded, administrator": {".env", thread.Answered{Approved: true, Admin: true}, ".env", ""},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t).does(write(c.path))
			r.run(thread.Paused, said("go"))
			ask := r.asks()[0]
			expect.Has(t, ask.Preview.Diff, "+new")
			expect.Same(t, []any{r.file(c.path), r.row().Waiting, ask.Guard != ""}, []any{"", true, c.path == ".env"})

			r.restart()
			c.answer.ID = ask.ID
			expect.Same(t, []bool{r.post(c.answer.Mail()), r.post(approve(ask))}, []bool{true, false})
			r.run(thread.Done)
			expect.Has(t, r.last().Results[0], c.told)
			for _, file := range []string{"a", "b", ".env"} {
				expect.Same(t, r.file(file) == "new", file == c.written)
			}
			expect.Same(t, r.row().Waiting, false)
		})
	}
}

func TestRequestsComeTogetherAndRunInOrder(t *testing.T) {
	r := newRig(t).does(write("a"), write("b"), call("count"))
	r.run(thread.Paused, said("go"))
	asks := r.asks()
	r.run(thread.Paused, approve(asks[1]))
	expect.Same(t, r.file("b"), "")
	r.run(thread.Done, approve(asks[0]))
	expect.Same(t, []any{r.file("a") + r.file("b"), r.effects.Load()}, []any{"newnew", int32(1)})
}

func TestAnOpenRequestIsSuperseded(t *testing.T) {
	for name, first := range map[string]thread.Mail{"by a message": resume(), "by Stop": stop()} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t).does(write("a"))
			r.run(thread.Paused, said("go"))
			ask := r.asks()[0]
			r.run(map[string]thread.Status{"resume": thread.Paused, "stop": thread.Stopped}[first.Body.Kind()], first)
			r.run(thread.Done, said("never mind"))
			r.run(thread.Done, approve(ask))
			r.heard("go", "", "Error: This call was not run", "never mind")
			expect.Same(t, []any{r.file("a"), r.row().Waiting, len(r.requests)}, []any{"", false, 2})
		})
	}
}

func TestAtMostEightSubagentsWorkAtOnce(t *testing.T) {
	steps := map[string][]reply{"go": {{}}}
	for i := range 11 {
		name := fmt.Sprint("job ", i)
		steps["go"][0].Calls = append(steps["go"][0].Calls, task(name))
		steps[name] = []reply{{Calls: []llm.Call{call("hold")}}, {Text: "did " + name}}
	}
	r := newRig(t).plan(steps)
	r.post(said("go"))
	for range 8 {
		receive(t, r.reached)
	}
	r.until(func(thread.Update) bool { return len(logged[*thread.ToolStarted](r.path())) == 11 })
	for range 3 { // each that ends lets one more begin
		expect.Same(t, len(r.reached), 0)
		r.release <- struct{}{}
		receive(t, r.reached)
	}
	close(r.release)
	r.run(thread.Done)
	for i, result := range r.last().Results {
		expect.Same(t, result, fmt.Sprint("did job ", i))
	}
}

func TestSubagentApprovalsRerunNoSibling(t *testing.T) {
	r := newRig(t).plan(map[string][]reply{
		"go": calls(task("a"), task("b"), task("c")),
		"a":  calls(call("count"), write("a")), "b": calls(write("b")), "c": calls(call("count")),
	})
	r.run(thread.Paused, said("go"))
	asks := map[string]*thread.Asked{}
	for _, ask := range r.asks() {
		asks[ask.Agent+ask.Preview.Path] = ask
	}
	r.run(thread.Paused, approve(asks["helper/workspace/a"]))
	r.restart()
	turn := r.run(thread.Done, (&thread.Answered{ID: asks["helper/workspace/b"].ID}).Mail())
	expect.Same(t, []any{r.file("a"), r.file("b"), r.effects.Load(), len(r.requests)}, []any{"new", "", int32(2), 8})
	expect.Same(t, turn.Changed(), []string{"/workspace/a"})
}

func TestAnAnswerIsActedOnWhileASiblingWorks(t *testing.T) {
	r := newRig(t).plan(map[string][]reply{"go": calls(task("slow"), task("a")), "slow": calls(call("hold")), "a": calls(write("a"))})
	r.post(said("go"))
	r.until(func(thread.Update) bool { return r.asks() != nil })
	r.post(approve(r.asks()[0]))
	r.until(func(thread.Update) bool { return r.file("a") == "new" })
	close(r.release)
	r.run(thread.Done)
	expect.Same(t, len(logged[*thread.RunStarted](r.path())), 1)
}

func TestAFailedSubagentIsAnErrorResult(t *testing.T) {
	r := newRig(t).plan(map[string][]reply{"go": calls(task("a")), "a": {failure(llm.Refused)}})
	r.run(thread.Done, said("go"))
	expect.Has(t, r.last().Results[0], "Error: The subagent did not finish. refused")
}
