package llm

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
)

var offered = []Tool{
	{Name: "ls", Schema: []byte(`{"type":"object","properties":{"path":{"type":"string"},"depth":{"type":"integer"}}}`)},
	{Name: "write_file", Schema: []byte(`{"properties":{"content":{"type":"string"}},"required":["content"]}`)},
	{Name: "My Docs (v2).find"},
}

// outcome is a reply in a form that is easy to compare.
type outcome struct {
	text, reasoning, calls string
	bad                    bool
}

// assemble also checks that the deltas add up to the reply.
func assemble(t testing.TB, request Request, feed func(*Assembler)) (result outcome, resets int) {
	t.Helper()
	shown := map[DeltaKind]string{}
	a := NewAssembler(request, func(delta Delta) {
		if shown[delta.Kind] += delta.Text; delta.Kind == Reset {
			clear(shown)
			resets++
		}
	})
	feed(a)
	reply, err := a.End()
	var failed *Error
	if err != nil && (!errors.As(err, &failed) || failed.Cause != BadCall || len(reply.Calls) > 0) {
		t.Fatalf("error %v with calls %v", err, reply.Calls)
	}
	if shown[Text] != reply.Text || shown[Reasoning] != reply.Reasoning {
		t.Fatalf("shown %q and %q, but the reply is %q and %q", shown[Text], shown[Reasoning], reply.Text, reply.Reasoning)
	}
	var calls []string
	for _, call := range reply.Calls {
		if call.ID == "" || !json.Valid(call.Args) || call.Args[0] != '{' {
			t.Fatalf("unusable call %+v", call)
		}
		kind := map[string]string{"": "", faultCut: " cut", faultNoObject: " shape", faultNoName: " nameless"}
		suffix, known := kind[call.Fault]
		if !known {
			suffix = " invalid"
		}
		calls = append(calls, call.Name+string(call.Args)+suffix)
	}
	return outcome{reply.Text, reply.Reasoning, strings.Join(calls, " "), err != nil}, resets
}

func inPieces(random *rand.Rand, text string) []string {
	var pieces []string
	for longest := 1 + random.IntN(20); text != ""; {
		n := min(1+random.IntN(longest), len(text))
		pieces, text = append(pieces, text[:n]), text[n:]
	}
	return pieces
}

const lsCall = `<tool_call>{"name":"ls","arguments":{"path":"a"}}</tool_call>`

var contents = map[string]outcome{
	"plain < text [1] <b>":                      {text: "plain < text [1] <b>"},
	"\n\n    indented":                          {text: "    indented"},
	" \n ":                                      {},
	"ends in <thi":                              {text: "ends in <thi"},
	"\n<think>\nhmm</think>\n\nYes.":            {text: "Yes.", reasoning: "hmm"},
	"[THINK]hmm[/THINK]Yes.":                    {text: "Yes.", reasoning: "hmm"},
	"<think>never closed </th":                  {reasoning: "never closed </th"},
	"hmm</think>Yes.":                           {text: "Yes.", reasoning: "hmm"},
	"a</think>b</think>c":                       {text: "b</think>c", reasoning: "a"},
	"Use <think> and </think>.":                 {text: "Use <think> and </think>."},
	"Close with `</think>`.":                    {text: "Close with `</think>`."},
	"```\nprint('```')\n</think>\n```":          {text: "```\nprint('```')\n</think>\n```"},
	"~~~\n" + lsCall + "\n~~~":                  {text: "~~~\n" + lsCall + "\n~~~"},
	"```\nx\n```\n" + lsCall:                    {text: "```\nx\n```\n", calls: `ls{"path":"a"}`},
	"a stray ` mark\n" + lsCall:                 {text: "a stray ` mark\n", calls: `ls{"path":"a"}`},
	"The <tool_call> tag wraps one.":            {text: "The <tool_call> tag wraps one."},
	"First. " + lsCall + "\n" + lsCall + "\nOK": {text: "First. OK", calls: `ls{"path":"a"} ls{"path":"a"}`},
	"Maybe " + lsCall + " no</think>Yes.":       {text: "Yes.", reasoning: "Maybe no"},
	"<think>" + lsCall:                          {reasoning: lsCall, bad: true},

	`<tool_call>{"name":"ls","arguments":"{}"}`:                                                  {calls: "ls{}"},
	`<tool_call>{"name":"write_file","arguments":{"content":"</tool_call>"}}</tool_call>`:        {calls: `write_file{"content":"</tool_call>"}`},
	`{"name": "ls", "parameters": {"depth": 2}}`:                                                 {calls: `ls{"depth":2}`},
	`{"name": "ls", "size": 2}`:                                                                  {text: `{"name": "ls", "size": 2}`},
	`{"name": "Ada"}`:                                                                            {text: `{"name": "Ada"}`},
	`[TOOL_CALLS][{"name":"ls","arguments":{}},{"name":"ls","arguments":{"path":"b"}}]`:          {calls: `ls{} ls{"path":"b"}`},
	`[TOOL_CALLS]ls[ARGS]{"path":"a"}`:                                                           {calls: `ls{"path":"a"}`},
	`<function=ls>{"path":"a"}</function>`:                                                       {calls: `ls{"path":"a"}`},
	"<function=ls>\n<parameter=path>\n12\n</parameter><parameter=depth>3</parameter></function>": {calls: `ls{"path":"12","depth":3}`},
	"<tool_call>ls\n<arg_key>path</arg_key><arg_value>a</arg_value></tool_call>":                 {calls: `ls{"path":"a"}`},

	"<function=ls>\n<parameter=path>\nsrc":                                {bad: true},
	"<function=ls><parameter=path>src</parameter>":                        {bad: true},
	`So: <tool_call>{"name":"write_file","arguments":{"content":"ab`:      {text: "So: ", bad: true},
	`<tool_call>{"name":"rm","arguments":{}}</tool_call>`:                 {bad: true},
	`<tool_call>{"name":"write_file","arguments":{}}</tool_call>`:         {bad: true},
	`<tool_call>{"name":"ls","arguments":{"path":1}}</tool_call>`:         {bad: true},
	lsCall + `<tool_call>{"name":`:                                        {bad: true},
	"<|tool_calls_section_begin|><|tool_call_begin|>functions.ls:0<|x|>{": {bad: true},
}

func feedText(pieces ...string) func(*Assembler) {
	return func(a *Assembler) {
		for _, piece := range pieces {
			a.Text(piece)
		}
	}
}

func TestContentIsSplitTheSameInAnyChunking(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for content, want := range contents {
		for range 40 {
			pieces := inPieces(random, content)
			got, resets := assemble(t, Request{Tools: offered}, feedText(pieces...))
			if got != want || resets > 0 && !strings.Contains(content, "</think>") {
				t.Fatalf("%q gave %+v after %d resets, want %+v", pieces, got, resets, want)
			}
		}
	}
}

func sameInAnyChunking(t *testing.T, content string, seed uint64) {
	pieces := inPieces(rand.New(rand.NewPCG(seed, 0)), content)
	whole, _ := assemble(t, Request{Tools: offered}, feedText(content))
	split, _ := assemble(t, Request{Tools: offered}, func(a *Assembler) {
		a.OpenThought = seed%2 == 0
		feedText(pieces...)(a)
	})
	if whole != split {
		t.Fatalf("%q gave %+v, but whole it gave %+v", pieces, split, whole)
	}
}

func TestRandomContentIsSplitTheSameInAnyChunking(t *testing.T) {
	parts := []string{
		"<think>", "</think>", "<tool_call>", "</tool_call>", lsCall, "<function=ls>", "</function>", "[TOOL_CALLS]", `{"name":"ls"`, `,"arguments":{}}`,
		"`", "```", "~~~", "\n", " ", strings.Repeat(" ", 70), "<", "[", "{", "}", "ls", "word", "é",
	}
	random := rand.New(rand.NewPCG(3, 4))
	for seed := range uint64(10000) {
		var content string
		for range random.IntN(9) {
			content += parts[random.IntN(len(parts))]
		}
		sameInAnyChunking(t, content, seed)
	}
}

func FuzzContent(f *testing.F) {
	for content := range contents {
		f.Add(content, uint64(len(content)))
	}
	f.Fuzz(sameInAnyChunking)
}

func TestAKnownOpenThoughtNeedsNoReset(t *testing.T) {
	got, resets := assemble(t, Request{}, func(a *Assembler) {
		a.OpenThought = true
		feedText("hm", "m</th", "ink>Yes.")(a)
	})
	if got != (outcome{text: "Yes.", reasoning: "hmm"}) || resets != 0 {
		t.Fatalf("%+v after %d resets", got, resets)
	}
}

func TestPrintedCallsGiveWay(t *testing.T) {
	got, _ := assemble(t, Request{Tools: offered}, func(a *Assembler) {
		a.Text(lsCall)
		a.Call(Fragment{Name: "ls"})
	})
	if got != (outcome{calls: "ls{}"}) {
		t.Errorf("beside a native call: %+v", got)
	}
	if got, _ = assemble(t, Request{Tools: offered, NoCalls: true}, feedText("Sum. ", lsCall)); got != (outcome{text: "Sum. "}) {
		t.Errorf("when calls are forbidden: %+v", got)
	}
	if got, _ = assemble(t, Request{}, feedText(lsCall)); got != (outcome{text: lsCall}) {
		t.Errorf("without tools: %+v", got)
	}
}

func TestFragments(t *testing.T) {
	const a, b, both = `{"path":"a"}`, `{"path":"b"}`, `ls{"path":"a"} ls{"path":"b"}`
	for name, test := range map[string]struct {
		fragments []Fragment
		want      string
	}{
		"one index for all":     {[]Fragment{{0, "x", "ls", a}, {0, "y", "ls", b}}, both},
		"no index":              {[]Fragment{{NoIndex, "x", "ls", a}, {NoIndex, "y", "ls", b}}, both},
		"no id":                 {[]Fragment{{0, "", "ls", a}, {1, "", "ls", b}}, both},
		"neither":               {[]Fragment{{NoIndex, "", "ls", a}, {NoIndex, "", "ls", ""}, {NoIndex, "", "", b}}, both},
		"one id for all":        {[]Fragment{{0, "x", "ls", ""}, {1, "x", "ls", ""}, {0, "x", "", a}, {1, "x", "", b}}, both},
		"interleaved":           {[]Fragment{{0, "x", "ls", a[:4]}, {1 << 40, "y", "ls", b[:4]}, {0, "", "", a[4:]}, {1 << 40, "", "", b[4:]}}, both},
		"name repeated":         {[]Fragment{{0, "x", "ls", a[:4]}, {0, "x", "ls", a[4:]}, {0, "x", "ls", ""}}, "ls" + a},
		"name in pieces":        {[]Fragment{{0, "x", "write", ""}, {0, "", "_file", ""}, {0, "", "", "{}"}}, "write_file{}"},
		"name late":             {[]Fragment{{0, "x", "", a}, {0, "", "ls", ""}}, "ls" + a},
		"new id for each piece": {[]Fragment{{0, "x", "ls", a[:4]}, {0, "y", "", a[4:]}}, "ls" + a},
		"sent twice":            {[]Fragment{{0, "x", "ls", a}, {0, "x", "ls", a}}, "ls" + a},
		"blank":                 {[]Fragment{{0, "", "", ""}}, ""},
		"decorated name":        {[]Fragment{{0, "x", "functions.ls<|channel|>commentary", a}}, "ls" + a},
		"mapped name":           {[]Fragment{{0, "x", wireName(offered[2].Name), ""}}, "My Docs (v2).find{}"},
		"unknown name":          {[]Fragment{{0, "x", "list", a}}, "list" + a},
		"no name":               {[]Fragment{{0, "x", "", a}}, "unnamed{} nameless"},
		"null":                  {[]Fragment{{0, "x", "ls", "null"}}, "ls{}"},
		"array":                 {[]Fragment{{0, "x", "ls", "[1]"}}, "ls{} shape"},
		"encoded twice":         {[]Fragment{{0, "x", "ls", quote(a)}}, "ls" + a},
		"raw line break":        {[]Fragment{{0, "x", "ls", "{\"path\":\"a,}\nb\",}"}}, `ls{"path":"a,}\nb"}`},
		"bad escape":            {[]Fragment{{0, "x", "ls", `{"path":"\d"}`}}, "ls{} invalid"},
		"cut":                   {[]Fragment{{0, "x", "ls", a}, {1, "y", "ls", `{"path":"/tmp/bu`}}, "ls" + a + " ls{} cut"},
	} {
		got, _ := assemble(t, Request{Tools: offered}, func(assembler *Assembler) {
			for _, fragment := range test.fragments {
				assembler.Call(fragment)
			}
		})
		if got.calls != test.want {
			t.Errorf("%s: got %s, want %s", name, got.calls, test.want)
		}
	}
}

func TestACallCutBeforeItsArgumentsIsNotRun(t *testing.T) {
	got, _ := assemble(t, Request{Tools: offered}, func(a *Assembler) {
		a.Call(Fragment{Name: "ls"})
		a.Finish = Length
	})
	if got.calls != "ls{} cut" {
		t.Fatal(got.calls)
	}
}

func TestCallsAreShownAsTheyArrive(t *testing.T) {
	var got []Delta
	a := NewAssembler(Request{Tools: offered}, func(delta Delta) { got = append(got, delta) })
	a.Call(Fragment{Name: "ls"})
	a.Call(Fragment{Args: "{"})
	if want := []Delta{{CallStart, "ls"}, {CallArgs, "{"}}; !reflect.DeepEqual(got, want) || a.Partial().Calls != nil {
		t.Fatal(got, a.Partial())
	}
}

func BenchmarkAssemble(b *testing.B) {
	for _, pieces := range []int{1000, 250000} {
		for name, feed := range map[string]func(*Assembler){
			"text":    func(a *Assembler) { a.Text("word") },
			"tags":    func(a *Assembler) { a.Text("<t [") },
			"spaces":  func(a *Assembler) { a.Text("    ") },
			"printed": func(a *Assembler) { a.Text("<tool_call>") },
			"args":    func(a *Assembler) { a.Call(Fragment{Name: "ls", Args: "word"}) },
		} {
			b.Run(fmt.Sprint(name, pieces), func(b *testing.B) {
				for b.Loop() {
					a := NewAssembler(Request{Tools: offered}, func(Delta) {})
					for range pieces {
						feed(a)
					}
					_, _ = a.End()
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N*pieces), "ns/piece")
			})
		}
	}
}
