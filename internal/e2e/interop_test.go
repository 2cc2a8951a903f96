package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"deepagent/internal/llm"
	"deepagent/internal/llm/scripted"
	"deepagent/internal/testkit"
	"deepagent/internal/testkit/expect"
)

// stories is the model that other people's clients talk to. The first word of a
// message picks what it does, and it ends by telling what its calls returned.
func stories() script {
	var stumbled sync.Map
	write := func(name string) llm.Call { return call("write_file", "file_path", name, "content", "proposed") }
	return func(r request) reply {
		word, rest, _ := strings.Cut(r.User, " ")
		var steps []reply
		switch word {
		case "write":
			steps = []reply{{Reasoning: "Hmm, yes."}}
			for name := range strings.FieldsSeq(rest) {
				steps[0].Calls = append(steps[0].Calls, write(name))
			}
		case "twice":
			steps = []reply{{Calls: []llm.Call{write(rest + "1")}}, {Calls: []llm.Call{write(rest + "2")}}}
		case "call":
			name, args, _ := strings.Cut(rest, " ")
			steps = []reply{{Calls: []llm.Call{{Name: name, Args: []byte(args)}}}}
		case "delegate":
			steps = []reply{{Calls: []llm.Call{call("task", "subagent_type", "general-purpose", "description", rest)}}}
		case "heard":
			return reply{Text: heard(r)}
		case "slow":
			return reply{Text: "Working", Then: make(feed).reply().Then}
		case "stumble":
			if _, again := stumbled.LoadOrStore(r.User, true); !again {
				return reply{Text: "A false start", Then: fails(&llm.Error{Cause: llm.Transient, Message: "Cut.", RetryAfter: 100_000_000})}
			}
		case "fail":
			return reply{Then: fails(&llm.Error{Cause: llm.Refused, Message: "No."})}
		}
		return scripted.Steps(r, append(steps, reply{Text: strings.TrimSpace("Said " + r.User + ". " + strings.Join(r.Results, " "))})...)
	}
}

func fails(err error) func(func(llm.Delta)) error {
	return func(func(llm.Delta)) error { return err }
}

// heard repeats a whole request, so that a client can check what reached the model.
func heard(r request) string {
	lines := []string{"system: " + r.System[:20]}
	for _, tool := range r.Tools {
		lines = append(lines, "tool: "+tool.Name)
	}
	for _, message := range r.Messages {
		lines = append(lines, fmt.Sprintf("%s (%d pictures): %s", message.Role, len(message.Images), message.Text))
	}
	return strings.Join(lines, "\n")
}

// converse runs a client's script of testdata, which checks what it gets itself.
func converse(t *testing.T, s *server, program string, args ...string) {
	t.Helper()
	command := exec.CommandContext(t.Context(), program, args...)
	command.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "SERVER=" + s.url, "TOKEN=" + token, "WORKSPACE=" + s.dir,
		"COPILOTKIT_TELEMETRY_DISABLED=true", "DO_NOT_TRACK=1", "LANGSMITH_TRACING=false",
	}
	if program == "node" {
		command.Env = append(command.Env, "MODULES="+testkit.NodeModules(t))
	}
	out, err := command.CombinedOutput()
	if err != nil || !strings.HasSuffix(string(out), "all well\n") {
		t.Fatalf("%v\n%s", err, out)
	}
}

func TestTheOfficialAGUIClient(t *testing.T) {
	t.Parallel()
	s := start(t, setup{script: stories()})
	converse(t, s, "node", "testdata/agui.mjs")
	expect.Has(t, s.get("/").body, "write a.txt")
}

func TestCopilotKitsRuntime(t *testing.T) {
	t.Parallel()
	converse(t, start(t, setup{script: stories()}), "node", "testdata/copilotkit.mjs")
}

func TestTheOlderStyleOfInterrupt(t *testing.T) {
	t.Parallel()
	s := start(t, setup{script: stories(), files: files{"deepagent.toml": "server.agui_interrupts = 'on_interrupt'"}})
	converse(t, s, "node", "testdata/on_interrupt.mjs")
}

func TestLangGraphsJavaScriptSDK(t *testing.T) {
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) { converse(t, start(t, setup{script: stories()}), "node", "testdata/langgraph.mjs") })
	t.Run("postgres", func(t *testing.T) {
		converse(t, start(t, setup{script: stories(), env: map[string]string{"DATABASE_URL": testkit.Postgres(t)}}), "node", "testdata/langgraph.mjs")
	})
}

func TestLangGraphsPythonSDKAndDeepagents(t *testing.T) {
	t.Parallel()
	converse(t, start(t, setup{script: stories()}), testkit.Python(t), "testdata/clients.py")
}

func TestOneServerIsAnothersSubagent(t *testing.T) {
	t.Parallel()
	far := start(t, setup{script: echo})
	near := start(t, setup{script: stories(), env: map[string]string{"CHAINLIT_ASYNC_TASK_POLL_SECONDS": "0.05"}, files: files{"deepagent.toml": fmt.Sprintf(
		"[[async_subagents]]\nname = 'far'\ndescription = 'Elsewhere.'\ngraph_id = 'async-researcher'\nurl = '%s'\nheaders = { x-api-key = '%s' }", far.url, token)}})
	near.say("t", `call start_async_task {"subagent_type":"far","description":"Count the stars"}`)
	expect.Eventually(t, "the report", func() bool { return strings.Contains(near.get("/chat/t").body, "You said: Count the stars") })
	for _, tool := range far.last().Tools {
		expect.Lacks(t, tool.Name, "write_file", "execute")
	}
}
