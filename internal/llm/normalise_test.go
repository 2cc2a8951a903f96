package llm

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

func outline(request Request) string {
	var lines []string
	for _, m := range request.Messages {
		line := string(m.Role[0]) + ":" + m.CallID + m.Text + strings.Repeat("+image", len(m.Images))
		for _, call := range m.Calls {
			line += "<" + call.WireID + string(call.Args) + ">"
		}
		if m.Native != nil {
			line += "+native"
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, " ")
}

func TestNormalise(t *testing.T) {
	image := []Image{{MIME: "image/png", Data: []byte{1}}}
	hi := Message{Role: User, Text: "Hi"}
	calls := Message{Role: Assistant, Calls: []Call{{ID: "1", WireID: "a", Name: "ls", Args: []byte(`{"q": "\u003c\\u003c"}`)}, {ID: "2", WireID: "b", Name: "ls", Args: []byte(`{"cut`)}}}
	const called = `u:Hi a:<a{"q":"<\\u003c"}><b{}> `
	one, two := Message{Role: Result, CallID: "1", Text: "1"}, Message{Role: Result, CallID: "2", Text: "2"}
	picture := Message{Role: Result, CallID: "1", Text: "1", Images: image}
	signed := Message{Role: Assistant, Text: "A", Native: &Native{Source: "m", Data: []byte("[]")}}
	for name, test := range map[string]struct {
		target   Target
		messages []Message
		want     string
	}{
		"results in call order": {Target{}, []Message{hi, calls, two, hi, one, one}, called + "t:a1 t:b2 u:Hi"},
		"a missing result":      {Target{}, []Message{hi, calls, one}, called + "t:a1 t:b" + noResult},
		"an orphan result":      {Target{}, []Message{one, hi}, "u:Hi"},
		"empty turns":           {Target{}, []Message{hi, {Role: Assistant, Text: " "}, {Role: User}, hi}, "u:Hi u:Hi"},
		"no user turn":          {Target{}, []Message{signed}, "u:Continue. a:A u:Continue."},
		"alternation":           {Target{Alternate: true}, []Message{hi, calls, one, two, hi, hi}, called + "t:a1 t:b2 a:Noted. u:Hi\n\nHi"},
		"no system role":        {Target{NoSystem: true}, []Message{hi}, "u:S\n\nHi"},
		"own native data":       {Target{Source: "m", Stale: 2}, []Message{hi, signed, hi, signed, hi}, "u:Hi a:A u:Hi a:A+native u:Hi"},
		"foreign native data":   {Target{Source: "n"}, []Message{hi, signed, hi}, "u:Hi a:A u:Hi"},
		"blind":                 {Target{Blind: true}, []Message{{Role: User, Images: image}}, "u:" + unseenImage},
		"image in a result":     {Target{ResultImages: true}, []Message{hi, calls, picture, two}, called + "t:a1+image t:b2"},
		"image after results":   {Target{}, []Message{hi, calls, picture, two}, called + "t:a1 t:b2 u:" + resultImage + "+image"},
		"no tools":              {Target{NoTools: true}, []Message{hi, {Role: Assistant, Calls: calls.Calls[1:]}, two}, "u:Hi a:Noted. u:The tool ls, given {}, returned:\n2"},
	} {
		request := Request{System: "S", Messages: test.messages}
		before := fmt.Sprint(request)
		if got := outline(Normalise(request, test.target)); got != test.want {
			t.Errorf("%s:\n got %q\nwant %q", name, got, test.want)
		}
		if fmt.Sprint(request) != before {
			t.Errorf("%s changed the thread", name)
		}
	}
}

func TestWireIDsAreUniqueAndLegal(t *testing.T) {
	var messages []Message
	for _, id := range []string{"ls:0", "ls:0", "", "", "call_0", "call_0", strings.Repeat("x", 80)} {
		messages = append(messages, Message{Role: Assistant, Calls: []Call{{ID: "same", WireID: id, Name: "ls"}}})
	}
	for style, legal := range map[IDStyle]func(string) bool{
		AnyIDs:   func(id string) bool { return id != "" },
		PlainIDs: func(id string) bool { return isPlain(id, 40) },
		ShortIDs: func(id string) bool { return len(id) == 9 && isPlain(id, 9) },
	} {
		seen := map[string]bool{}
		for _, m := range Normalise(Request{Messages: messages}, Target{IDs: style}).Messages {
			if m.Role == Result && legal(m.CallID) {
				seen[m.CallID] = true
			}
		}
		if len(seen) != len(messages) || seen["ls:0"] != (style == AnyIDs) {
			t.Errorf("style %d: %v", style, seen)
		}
	}
}

func TestToolNamesStayApart(t *testing.T) {
	seen := map[string]bool{}
	for _, name := range []string{"a.b", "a_b", "a b", "文書", strings.Repeat("x", 70), strings.Repeat("x", 71)} {
		if mapped := wireName(name); seen[mapped] || !isPlain(mapped, 64) {
			t.Errorf("%q became %q", name, mapped)
		}
		seen[wireName(name)] = true
	}
}

var schemas = []struct {
	plain      bool
	from, want string
}{
	{false, ``, `{}`},
	{false, `{"$schema":"x","type":"object"}`, `{}`},
	{false, `{"properties":{"q":{"$ref":"#/$defs/a.b~1c","description":"d"}},"$defs":{"a.b/c":{"type":"string"}}}`, `{"q":{"description":"d","type":"string"}}`},
	{false, `{"properties":{"q":{"$ref":"https://example.invalid/q"},"any":true}}`, `{"q":{},"any":{}}`},
	{false, `{"type":"object","properties":{"next":{"$ref":"#"}}}`, `{"next":{"type":"object"}}`},
	{false, `{"properties":{"pattern":{"pattern":"[a-z]+"},"b":{"pattern":"^a$"}}}`, `{"pattern":{},"b":{"pattern":"^a$"}}`},
	{false, `{"properties":{"a":{"type":"array"},"s":{"type":"string","properties":{},"required":true}}}`, `{"a":{"type":"array","items":{}},"s":{"type":"string"}}`},
	{false, `{"allOf":[{"properties":{"z":{}}},{"properties":{"a":{},"z":{}}}]}`, `{"z":{},"a":{}}`},
	{false, `{"oneOf":[{"properties":{"a":{}},"required":["a"]},{"properties":{"b":{}}}]}`, `{"a":{},"b":{}}`},
	{true, `{"properties":{"n":{"exclusiveMinimum":0,"oneOf":[{"const":1}]}}}`, `{"n":{"anyOf":[{"enum":[1]}]}}`},
}

func TestSchemasAreSimplified(t *testing.T) {
	for _, test := range schemas {
		if got, want := string(simplify([]byte(test.from), test.plain)), `{"type":"object","properties":`+test.want+"}"; got != want {
			t.Errorf("%s\n got %s\nwant %s", test.from, got, want)
		}
	}
}

func TestASchemaThatDoublesAtEachLevelStaysSmall(t *testing.T) {
	var defs []string
	for i := range 60 {
		defs = append(defs, fmt.Sprintf(`"d%d":{"properties":{"a":{"$ref":"#/$defs/d%d"},"b":{"$ref":"#/$defs/d%[2]d"}}}`, i, i+1))
	}
	got := simplify([]byte(`{"$ref":"#/$defs/d0","$defs":{`+strings.Join(defs, ",")+"}}"), false)
	if !json.Valid(got) || len(got) < 100 || len(got) > 2*maxSchemaBytes {
		t.Fatal(len(got), "bytes")
	}
}

func FuzzSchema(f *testing.F) {
	for _, test := range schemas {
		f.Add(test.from, test.plain)
	}
	f.Fuzz(func(t *testing.T, schema string, plain bool) {
		if got := simplify([]byte(schema), plain); !json.Valid(got) {
			t.Fatalf("%s", got)
		}
	})
}

func TestTokensFollowTheScript(t *testing.T) {
	for text, want := range map[string][2]int{
		"": {0, 0},
		"The quick brown fox jumps over the lazy dog.": {9, 14},
		"今天天气很好，我们去公园散步吧。":                             {12, 24},
		`if (a[i] != b[0]) { return -1; }`:             {14, 22},
		"3f9a1c07e2b84d56":                             {11, 18},
	} {
		if got := Tokens(text); got < want[0] || got > want[1] {
			t.Errorf("%q: %d tokens", text, got)
		}
	}
	if with := Estimate(Request{Tools: offered, Messages: []Message{{Images: make([]Image, 1)}}}); with < imageTokens+50 {
		t.Errorf("tools and an image count as %d", with)
	}
}

func TestFamilyNotes(t *testing.T) {
	if FamilyNote("openai/GPT-OSS-20b") == "" || FamilyNote("claude-sonnet-5") != "" {
		t.Fatal("only some families need a note")
	}
}
