package e2e

import (
	"bytes"
	"compress/gzip"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"deepagent/internal/testkit/expect"
	"deepagent/internal/thread"
)

var fixture = flag.String("fixture", "", "write a database of today's format to this new .db.gz file")

// TestWriteAFixture is run once for each format. Its file is then never changed.
func TestWriteAFixture(t *testing.T) {
	if *fixture == "" {
		t.Skip("only with -fixture")
	}
	s := start(t, setup{script: stories()})
	fill(s)
	file := filepath.Join(s.Config.DataDir, "deepagent.db")
	s.stop()
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	expect.Must(packer.Write(expect.Must(os.ReadFile(file))))
	s.must(packer.Close())
	s.must(os.WriteFile(*fixture, packed.Bytes(), 0o644))
}

// fill leaves every kind of event and of row in a server's database.
func fill(s *server) {
	const dot = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
	page := func(id, path, form string) {
		expect.Same(s.t, s.do("POST", "/chat/"+id+path, form, "x-api-key", token).status/100, 2)
		s.settle(id)
	}
	post := func(id string, body thread.Body) {
		expect.Must(s.Runner.Post(s.t.Context(), s.thread(id), thread.Mail{Body: body}))
		s.settle(id)
	}
	s.say("work", "Orchids été 蘭")
	s.say("work", `call write_file {"file_path":"/memories/AGENTS.md","content":"Likes orchids."}`)
	s.say("work", `call write_file {"file_path":"/notes.txt","content":"Scratch words."}`)
	s.say("work", `call write_todos {"todos":[{"content":"Water them","status":"pending"}]}`)
	s.say("work", "delegate write sub.txt")
	page("work", "/answers/"+s.asks("work")[0].ID, "decision=always")
	post("work", &thread.Notice{Text: "A notice."})
	post("work", &thread.Noted{Text: "A report.", Task: &thread.Report{ID: "task_a", Agent: "far", Status: "success"}})
	post("work", &thread.Shortened{Seq: 2, Text: "Orchids"})
	s.say("work", "/compact")
	s.say("work", "fail")
	s.say("work", "/mode plan")
	s.say("work", "Plan it")
	page("work", "/title", "title=Greenhouse")

	s.say("versions", "First wording")
	page("versions", "/edit/2", "text=Second+wording")
	page("versions", "/switch/1", "")
	s.say("paused", `call execute {"command":"echo ran > ran.txt"}`)

	s.api("POST", "/agent/default", fmt.Sprintf(`{"threadId":"client","runId":"r","state":{"seat":"12A"},"tools":[{"name":"pick"}],
		"messages":[{"id":"m","role":"user","content":[{"type":"text","text":"Look"},{"type":"image","source":{"type":"data","value":%q}}]}]}`, dot))
	s.api("POST", "/threads", `{"thread_id":"listed","metadata":{"team":"red"}}`)
	s.api("POST", "/threads/listed/runs/wait", `{"assistant_id":"supervisor","input":{"messages":["Hello"]}}`)
	s.api("PUT", "/store/items", `{"namespace":["notes"],"key":"k","value":{"n":1}}`)
	expect.Same(s.t, s.command("a long password\n", "user", "add", "admin").code, 0)
	expect.Same(s.t, s.command("", "token", "create").code, 0)
}

func (s *server) api(method, path, body string, headers ...string) response {
	s.t.Helper()
	return s.do(method, path, body, append([]string{"x-api-key", token}, headers...)...)
}

func (s *server) settle(id string) {
	expect.Eventually(s.t, "the chat to rest", func() bool { return !s.thread(id).Running })
}

func (s *server) asks(id string) []*thread.Asked {
	return expect.Must(s.Runner.State(s.t.Context(), s.thread(id))).Asks
}
