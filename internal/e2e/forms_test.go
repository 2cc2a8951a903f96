package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"

	protocol "github.com/mark3labs/mcp-go/mcp"
	peer "github.com/mark3labs/mcp-go/server"
	"github.com/tidwall/gjson"

	"deepagent/internal/testkit/expect"
)

const orderForm = `{"type": "object", "required": ["name"], "properties": {
	"cups": {"type": "integer", "title": "Cups", "maximum": 6, "default": 2, "description": "A pot holds six."},
	"tea": {"type": "string", "title": "Tea", "oneOf": [{"const": "g", "title": "Green"}, {"const": "b", "title": "Black"}]},
	"extras": {"type": "array", "title": "Extras", "items": {"type": "string", "enum": ["Milk", "Lemon"]}, "default": ["Milk"]},
	"name": {"type": "string", "title": "Name <b>"}}}`

// teaShop returns the settings of a real MCP server whose tool asks for an order, and
// then for consent. Its result is the answers.
func teaShop(t *testing.T, revision string) string {
	shop := peer.NewMCPServer("shop", "1")
	shop.AddTool(protocol.NewTool("order"), func(_ context.Context, request protocol.CallToolRequest) (*protocol.CallToolResult, error) {
		answers, _ := json.Marshal(request.Params.InputResponses)
		switch {
		case request.Params.InputResponses == nil:
			return peer.NewInputRequestBuilder("").Elicit("order", protocol.ElicitationParams{Message: "What would you like?", RequestedSchema: json.RawMessage(orderForm)}).ToolResult(), nil
		case request.Params.RequestState == "" && strings.Contains(string(answers), "accept"):
			return peer.NewInputRequestBuilder(string(answers)).Elicit("sure", protocol.ElicitationParams{Message: "Brew it now?", RequestedSchema: json.RawMessage(`{"type": "object"}`)}).ToolResult(), nil
		}
		return protocol.NewToolResultText(request.Params.RequestState + string(answers)), nil
	})
	web := httptest.NewServer(peer.NewStreamableHTTPServer(shop, peer.WithStateful(true)))
	t.Cleanup(web.Close)
	return fmt.Sprintf("[agent]\nmcp_servers = ['shop']\n[mcp.servers.shop]\nurl = %q\nprotocol = %q\n", web.URL, revision)
}

func TestAToolsFormInThePage(t *testing.T) {
	for _, revision := range []string{"2025-11-25", "2026-07-28"} {
		t.Run(revision, func(t *testing.T) {
			s := start(t, setup{script: does(call("shop_order")), files: files{"deepagent.toml": teaShop(t, revision)}})
			page := visit(t, s)
			page.send("tea")
			page.click("Approve")
			page.sees("asked by shop_order")
			if revision == "2026-07-28" {
				s.restart()
				page.reload()
			}
			page.fill("Name <b>", "Table 4")
			page.fill("Cups", "7")
			page.choose("Tea", "g")
			page.click("Milk")
			page.click("Answer")
			page.sees("“Cups” must be at most 6.")
			page.fill("Cups", "3")
			page.enter()
			page.sees("Brew it now?")
			page.click("Yes")
			page.idle(1)
			expect.Has(t, s.last().Results[0], `{"cups":3,"extras":[],"name":"Table 4","tea":"g"}`, `"sure":{"action":"accept"`)

			page.send("more")
			page.click("Approve")
			page.click("Decline")
			page.idle(2)
			expect.Has(t, s.last().Results[0], `"order":{"action":"decline"}`)
		})
	}
}

func TestAToolsFormOnTheCommandLine(t *testing.T) {
	model := fakeOllama(t, nil, func(body string) string {
		if strings.Contains(body, `"role":"tool"`) {
			return writer(body)
		}
		return `"tool_calls":[{"function":{"name":"shop_order","arguments":{}}}]`
	})
	s := prepare(t, setup{files: files{"deepagent.toml": teaShop(t, "2025-11-25") + fmt.Sprintf("[model]\nname = 'tiny'\nbase_url = %q", model)}})
	typed := s.command("tty:\nTable 4\n\nmilk, lemon\nblack\ny\n", "run", "--yes", "tea")
	expect.Has(t, typed.err, "shop_order asks: What would you like?", "is required.", "Cups [2]: ", "Tea (Green / Black): ")
	expect.Has(t, typed.out, `{"cups":2,"extras":["Milk","Lemon"],"name":"Table 4","tea":"b"}`, `"sure":{"action":"accept"`)
	expect.Has(t, s.command("", "run", "--yes", "tea").out, `"order":{"action":"decline"}`)
}

func TestAToolsFormOverAGUI(t *testing.T) {
	s := start(t, setup{script: does(call("shop_order")), files: files{"deepagent.toml": teaShop(t, "2025-11-25") + "[permissions]\n'shop_*' = 'allow'"}})
	stream := s.say("t", "tea")
	expect.Has(t, stream, `"reason":"input_required"`, `"title":"Cups"`)
	for i, payload := range []string{`{"name": "Table 4", "extras": ["Lemon"]}`, `"yes"`} {
		id := gjson.Get(stream[strings.LastIndex(stream, "data: ")+len("data: "):], "outcome.interrupts.0.id").Str
		body := fmt.Sprintf(`{"threadId": "t", "runId": "r%d", "messages": [], "resume": [{"interruptId": %q, "status": "resolved", "payload": %s}]}`, i, id, payload)
		stream = s.do("POST", "/agent/default", body, "x-api-key", token, "Content-Type", "application/json").body
	}
	expect.Has(t, s.last().Results[0], `{"cups":2,"extras":["Lemon"],"name":"Table 4"}`, `"sure":{"action":"accept"`)
}
