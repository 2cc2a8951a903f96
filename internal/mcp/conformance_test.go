package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"deepagent/internal/config"
	"deepagent/internal/testkit"
	"deepagent/internal/testkit/expect"
	"deepagent/internal/tool"
)

var allScenarios = flag.Bool("all-scenarios", false, "also run the conformance scenarios that are expected to fail, or that time the client")

// expectedFailures are the scenarios of features that deepagent lacks: OAuth, and skills served
// over MCP. The tool skips every check of the latter, which is no pass.
var expectedFailures = regexp.MustCompile(`^(auth/|sep-2640-)`)

// timed scenarios fail on a busy machine.
var timed = regexp.MustCompile(`^sse-retry$`)

// TestConformance has MCP's own conformance tool judge our client, in the newest
// revision that each scenario knows.
func TestConformance(t *testing.T) {
	t.Parallel()
	node := testkit.Need(t, "node")
	modules := testkit.NodeModulesOf(t, ".ci/conformance")
	conformance := func(args ...string) (string, error) {
		cmd := exec.CommandContext(t.Context(), node, "--import", "./loopback.mjs", "node_modules/@modelcontextprotocol/conformance/dist/index.js")
		cmd.Args, cmd.Dir, cmd.Env = append(cmd.Args, args...), filepath.Dir(modules), append(os.Environ(), "MCP_TEST_ROLE=client", "NO_COLOR=1")
		output, err := cmd.CombinedOutput()
		return string(output), err
	}
	scenarios := regexp.MustCompile(`(?m)^  - (\S+) \[(?:.*,)?(.*)\]$`).FindAllStringSubmatch(expect.Must(conformance("list", "--client")), -1)
	expect.Same(t, len(scenarios), 48)
	for _, scenario := range scenarios {
		name, revision := scenario[1], scenario[2]
		if !*allScenarios && (expectedFailures.MatchString(name) || timed.MatchString(name)) {
			continue
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			args := []string{"client", "--scenario", name, "--command", expect.Must(os.Executable())}
			if revision != "extension" {
				args = append(args, "--spec-version", revision)
			}
			output, err := conformance(args...)
			passed := err == nil && strings.Contains(output, "OVERALL: PASSED") && !strings.Contains(output, "Passed: 0/0")
			if passed == expectedFailures.MatchString(name) {
				t.Errorf("passed: %v, which was not expected:\n%s", passed, output)
			}
		})
	}
}

// playClient makes a scenario's calls, or else calls every tool. It agrees to any question.
func playClient(address string) error {
	scenario := os.Getenv("MCP_CONFORMANCE_SCENARIO")
	settings := config.MCPServer{Transport: "http", URL: strings.Replace(address, "//localhost:", "//127.0.0.1:", 1)}
	if scenario == "request-metadata" || scenario == "http-standard-headers" { // they hold even the older handshake to the newer rules
		settings.Protocol = "2026-07-28"
	}
	ctx, pool := context.Background(), NewPool(".", nil)
	defer pool.Close()
	pool.patience = expect.Patience
	pool.Configure(map[string]config.MCPServer{"s": settings}, nil)
	tools, notices := pool.Tools(ctx, []string{"s"})
	if notices != nil {
		return errors.New(notices[0])
	}
	calls := map[string]string{}
	for _, offered := range tools {
		calls[offered.Name] = `{"a": 2, "b": 3}`
	}
	for _, given := range gjson.Get(os.Getenv("MCP_CONFORMANCE_CONTEXT"), "toolCalls").Array() {
		calls[given.Get("name").Str] = given.Get("arguments").Raw
	}
	for _, offered := range tools {
		if offered.Name == "json_schema_2020_12_tool" {
			calls["json_schema_echo"] = fmt.Sprintf(`{"schema": %s}`, offered.Schema)
		}
	}
	if scenario == "json-schema-ref-no-deref" { // its tool is only there to be listed
		return nil
	}
	for _, offered := range tools {
		if err := agreeToAll(ctx, offered, calls[offered.Name]); err != nil {
			return err
		}
	}
	return nil
}

func agreeToAll(ctx context.Context, called tool.Tool, args string) error {
	for env := (&tool.Env{}); ; {
		action, err := called.Plan(ctx, env, json.RawMessage(args))
		if err == nil {
			_, err = action.Run(ctx)
		}
		pause, paused := errors.AsType[*tool.Pause](err)
		if !paused {
			return err
		}
		if env = (&tool.Env{Memo: pause.Memo, Reply: "{}"}); pause.Question.Closed {
			env.Reply = "yes"
		}
	}
}
