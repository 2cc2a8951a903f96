package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"deepagent/internal/testkit"
	"deepagent/internal/testkit/expect"
)

// fakeOllama speaks Ollama's API. It has the model "tiny" once pulled is closed.
func fakeOllama(t *testing.T, pulled chan struct{}, chat func(body string) string) string {
	var present atomic.Bool
	present.Store(pulled == nil)
	mux := http.NewServeMux()
	mux.HandleFunc("/api/tags", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, map[bool]string{true: `{"models":[{"name":"tiny:latest"}]}`, false: `{"models":[]}`}[present.Load()])
	})
	mux.HandleFunc("/api/show", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"capabilities":["completion","tools"],"model_info":{"general.architecture":"x","x.context_length":16384}}`)
	})
	mux.HandleFunc("/api/pull", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintln(w, `{"status":"pulling","digest":"sha256:a","total":2048,"completed":1024}`)
		w.(http.Flusher).Flush()
		select {
		case <-pulled:
			present.Store(true)
			fmt.Fprintln(w, `{"status":"success"}`)
		case <-r.Context().Done():
		}
	})
	mux.HandleFunc("/api/chat", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(w, `{"message":{"role":"assistant",%s},"done":true,"done_reason":"stop","prompt_eval_count":1638,"eval_count":2}`+"\n", chat(string(body)))
	})
	model := httptest.NewServer(mux)
	t.Cleanup(model.Close)
	return model.URL
}

// deadAddress is that of a server which this test opened and closed.
func deadAddress() string {
	gone := httptest.NewServer(nil)
	gone.Close()
	return gone.URL
}

func TestFirstRunChoosesAndPullsAModel(t *testing.T) {
	pulled := make(chan struct{})
	var sent atomic.Value
	ollama := fakeOllama(t, pulled, func(body string) string {
		sent.Store(body)
		return `"content":"Hello from tiny."`
	})
	s := start(t, setup{files: files{"deepagent.toml": "# My notes.\n[model]\nbase_url = \"" + deadAddress() + "\" # the old box\n"}})
	page := visit(t, s)
	page.sees("The model is not ready")
	page.fill("Address", ollama)
	page.click("Connect and list models")
	page.fill("Or download one from Ollama's library", "tiny")
	page.click("Use this model")
	page.until(`$("progress")?.value === 1024`)
	close(pulled)
	page.click("Start chatting")
	page.until(`$(".loaded")?.innerText.includes("tiny")`)
	page.send("Hi")
	page.sees("Hello from tiny.")
	page.until(`$("[role=meter]")?.ariaValueNow === "10"`)
	expect.Has(t, s.read("deepagent.toml"), "# My notes.", "# the old box", ollama, `"tiny"`)

	page.click("Inspect")
	page.until(`$("#sent")`)
	expect.Same(t, page.value(`JSON.stringify(JSON.parse($("#sent").textContent))`), page.value(`JSON.stringify(JSON.parse(`+strconv.Quote(sent.Load().(string))+`))`))
}

func TestEditsApplyToOpenChatsAndABrokenOneIsShown(t *testing.T) {
	s := start(t, setup{script: echo, files: files{"deepagent.toml": "[agent]\nsystem_prompt_file = \"prompt.md\"\nskills = [\"skills\"]", "prompt.md": "Be brief.", "skills/.keep": ""}})
	page := visit(t, s)
	prompted := func(part string) {
		expect.Eventually(t, part+" in the prompt", func() bool { return s.say("t", "Hi") != "" && strings.Contains(s.last().System, part) })
	}
	prompted("Be brief.")
	s.write("prompt.md", "Be thorough.")
	prompted("Be thorough.")
	s.write("skills/jam/SKILL.md", "---\nname: jam\ndescription: Makes preserves\n---\nBoil.")
	prompted("Makes preserves")
	s.write("AGENTS.md", "Tabs, not spaces.")
	prompted("Tabs, not spaces.")

	s.write("deepagent.toml", "\n[model]\nprovider = \"olama\"")
	page.sees("deepagent.toml:3")
	prompted("Be thorough.")
	s.write("deepagent.toml", "")
	page.seesNo("deepagent.toml:3")
}

func filesystemServer(t *testing.T) string {
	return fmt.Sprintf("[mcp.servers.repo]\ntransport = \"stdio\"\ncommand = \"node\"\nargs = [%q, \"${WORKSPACE}\"]\n",
		filepath.Join(testkit.NodeModules(t), "@modelcontextprotocol", "server-filesystem", "dist", "index.js"))
}

func TestMCPToolsLoadOnDemandAndServeCommands(t *testing.T) {
	toml := filesystemServer(t) + `
[mcp.servers.absent]
transport = "stdio"
command = "no-such-program"
[agent]
mcp_servers = ["repo", "absent"]
[[chainlit.commands]]
name = "cat"
description = "Shows a file"
target = "mcp_tool"
value = "read_text_file"
mcp_server = "repo"
template = '{"path": "/workspace/{input}"}'`
	s := prepare(t, setup{files: files{"deepagent.toml": toml, "a.txt": "via mcp"}, script: does(
		call("find_tools", "query", "read a text file"), call("repo_read_text_file", "path", "/workspace/a.txt"))})
	s.window = 8192
	s.restart()
	page := visit(t, s)
	page.click("Overview")
	page.sees("14 tools")
	expect.Has(t, page.text(), "absent", "no-such-program")
	page.click("Reconnect")

	page.open(s.url)
	page.send("Read it.")
	page.idle(1)
	expect.Has(t, page.text(), "absent")
	expect.Has(t, s.last().Results[1], "via mcp")
	first, _ := json.Marshal(s.requests[0].Tools)
	last, _ := json.Marshal(s.last().Tools)
	expect.Lacks(t, string(first), `"name":"repo_read_text_file"`)
	expect.Has(t, string(last), `"name":"repo_read_text_file"`)

	page.send("/cat a.txt")
	page.idle(2)
	expect.Has(t, page.value(`$(".turn:last-child").innerText`), "via mcp")
	expect.Same(t, len(s.requests), 3)
}

func TestSubagentsGetOnlyWhatTheyDeclare(t *testing.T) {
	const toml = `
[agent]
skills = ["skills"]
[[subagents]]
name = "bare"
description = "Has little."
system_prompt = "You are bare."
tools = ["read_file", "skill"]
[[subagents]]
name = "cook"
description = "Has one skill."
system_prompt = "You are the cook."
skills = ["skills/jam"]`
	skill := func(name string) string {
		return "---\nname: " + name + "\ndescription: About " + name + "\n---\nSee notes.md."
	}
	s := start(t, setup{files: files{"deepagent.toml": toml, "skills/jam/SKILL.md": skill("jam"), "skills/jam/notes.md": "pectin", "skills/tea/SKILL.md": skill("tea")},
		script: func(r request) reply {
			if r.User == "cook it" {
				return does(call("skill", "name", "jam"), call("read_file", "file_path", "/skills/jam/notes.md"))(r)
			} else if r.User != "Go." {
				return reply{Text: "Nothing to do."}
			}
			return does(call("task", "subagent_type", "bare", "description", "x"), call("task", "subagent_type", "general-purpose", "description", "y"),
				call("task", "subagent_type", "cook", "description", "cook it"))(r)
		}})
	s.say("t", "Go.")
	bare, general, cook := s.requests[1], s.requests[3], s.requests[7]
	expect.Same(t, len(bare.Tools), 1)
	expect.Lacks(t, bare.System+cook.System, "About tea")
	expect.Has(t, general.System, "About tea", "About jam")
	expect.Has(t, strings.Join(cook.Results, "\n"), "/skills/jam/", "pectin")
}

func TestTheFixedPromptIsSmall(t *testing.T) {
	var size atomic.Int64
	ollama := fakeOllama(t, nil, func(body string) string {
		var sent struct {
			Tools    json.RawMessage
			Messages []struct{ Content string }
		}
		_ = json.Unmarshal([]byte(body), &sent)
		size.Store(int64(len(sent.Tools) + len(sent.Messages[0].Content)))
		return `"content":"Hi."`
	})
	start(t, setup{files: files{"deepagent.toml": "[model]\nbase_url = \"" + ollama + "\""}}).say("t", "Hi")
	if t.Log(size.Load(), "bytes"); size.Load() == 0 || size.Load() >= 5800 {
		t.Error("the system text and the default tools' schemas must stay under 5,800 bytes")
	}
}
