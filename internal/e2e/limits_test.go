package e2e

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"

	"deepagent/internal/edge"
	"deepagent/internal/testkit/expect"
)

const megabyte = 1 << 20

func padded(text string, size int) string { return text + strings.Repeat(" ", size-len(text)) }

// announce sends only the head of a request, which is all that it takes to refuse one by its size.
func (s *server) announce(size int) int {
	conn, err := net.Dial("tcp", strings.TrimPrefix(s.url, "http://"))
	s.must(err)
	defer conn.Close()
	fmt.Fprintf(conn, "POST /agent/default HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n", size)
	got, err := http.ReadResponse(bufio.NewReader(conn), nil)
	s.must(err)
	defer got.Body.Close()
	return got.StatusCode
}

func TestRequestsAreTakenUpToTheirLimits(t *testing.T) {
	s := start(t, setup{script: says("Taken.")})
	expect.Has(t, s.say("t", padded("x", megabyte)), "Taken.")
	expect.Has(t, s.do("POST", "/chat/t/messages", "text="+strings.Repeat("x", megabyte+1), "x-api-key", token).body, "limit of 1 MB")

	const run = `{"threadId":"u","runId":"r","messages":[{"id":"m","role":"user","content":"Hi"}]}`
	expect.Has(t, s.do("POST", "/agent/default", padded(run, edge.MostBodyBytes), "x-api-key", token).body, "Taken.")
	expect.Same(t, s.announce(edge.MostBodyBytes+1), 413)
	expect.Same(t, s.do("POST", "/agent/default", `{"state":`+strings.Repeat("[", megabyte), "x-api-key", token).status, 400)
}

func TestSettingsAndSkillsAreReadUpToTheirLimit(t *testing.T) {
	const skill = "---\nname: roomy\ndescription: Fits.\n---\n"
	s := prepare(t, setup{files: files{
		"deepagent.toml":               padded("", megabyte),
		".agents/skills/fits/SKILL.md": padded(skill, megabyte),
		".agents/skills/over/SKILL.md": padded(skill, megabyte+1),
		".agents/skills/deep/SKILL.md": "---\nname: nested\ndescription: Deep.\nmore: " + strings.Repeat("[", megabyte/2) + "\n---\n",
	}})
	got := s.command("", "check", "--offline")
	expect.Same(t, got.code, 0)
	expect.Has(t, got.out, "roomy", "nested", "limit of 1 MB")
	for text, want := range map[string]string{padded("", megabyte+1): "limit of 1 MB", "a = " + strings.Repeat("[", megabyte/2): "nested more than"} {
		s.write("deepagent.toml", text)
		got = s.command("", "check", "--offline")
		expect.Same(t, got.code, 1)
		expect.Has(t, got.out, want)
	}
}

// These arguments decode by themselves, but would not from inside a stored event.
func TestAChatStillOpensAfterDeeplyNestedArguments(t *testing.T) {
	const depth = 9998
	model := fakeOllama(t, nil, func(body string) string {
		if strings.Contains(body, "too deeply") {
			return `"content":"Understood."`
		}
		return fmt.Sprintf(`"tool_calls":[{"function":{"name":"ls","arguments":%q}}]`, `{"path":`+strings.Repeat("[", depth)+strings.Repeat("]", depth)+"}")
	})
	s := start(t, setup{files: files{"deepagent.toml": "[model]\nname = \"tiny\"\nbase_url = \"" + model + "\""}})
	s.say("t", "Go.")
	s.restart()
	expect.Has(t, s.get("/chat/t").body, "Understood.")
}
