package thread

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"deepagent/internal/llm"
	"deepagent/internal/testkit/expect"
)

func seeded(t *testing.T, property func(*rand.Rand)) {
	for seed := uint64(0); seed < 200 && !t.Failed(); seed++ {
		property(rand.New(rand.NewPCG(seed, 0)))
	}
}

func TestTreeAgreesWithAParentMap(t *testing.T) {
	seeded(t, func(random *rand.Rand) {
		tree, paths, children := Tree{Last: random.Int64N(40)}, map[int64][]int64{}, map[int64][]int64{}
		leaves := map[int64]int64{}
		for seq := int64(1); seq <= tree.Last; seq++ {
			parent := seq - 1
			if parent > 0 && random.IntN(4) == 0 {
				parent = random.Int64N(parent)
				tree.Jumps = append(tree.Jumps, Jump{seq, parent})
			}
			paths[seq], children[parent] = append(slices.Clone(paths[parent]), seq), append(children[parent], seq)
			for _, ancestor := range paths[seq] {
				leaves[ancestor] = seq
			}
		}
		for seq := range tree.Last + 1 {
			var path []int64
			for _, span := range tree.Path(seq) {
				for at := span.First; at <= span.Last; at++ {
					path = append(path, at)
				}
			}
			expect.Same(t, path, paths[seq])
			expect.Same(t, tree.Versions(seq), children[seq])
			expect.Same(t, tree.JumpedSince(seq), slices.ContainsFunc(tree.Jumps, func(jump Jump) bool { return jump.Seq > seq }))
			if seq > 0 {
				expect.Same(t, tree.Leaf(seq), leaves[seq])
			}
		}
	})
}

// happen returns something that may come next, whatever is open.
func happen(random *rand.Rand, state *State) []Body {
	call := func() llm.Call { return llm.Call{ID: fmt.Sprint(random.Uint64()), Args: []byte("{}")} }
	open := slices.DeleteFunc(slices.Clone(state.Calls), func(call *Call) bool { return call.Finished != nil })
	starts := slices.DeleteFunc(slices.Clone(state.Context.Entries), func(entry Entry) bool { return entry.Role == llm.Result })
	switch roll := random.IntN(10); {
	case roll == 0:
		return []Body{&Said{Text: "typed", Queued: open != nil}}
	case roll == 1:
		return []Body{&Said{Text: "typed", Call: new(call()), Direct: random.IntN(2) == 0}}
	case roll == 2:
		return []Body{&Noted{Text: "note"}}
	case roll == 3:
		return state.Abandon("why")
	case len(open) > 0:
		id := open[random.IntN(len(open))].ID
		return []Body{[]Body{&ToolStarted{Call: id}, &Asked{ID: id, Via: id}, &Answered{ID: id}, &ToolFinished{Call: id}, &ToolFinished{Call: id}}[random.IntN(5)]}
	case roll == 4 && len(starts) > 0:
		return []Body{&Compacted{Summary: "summary", From: starts[random.IntN(len(starts))].Seq, Keep: []int64{starts[0].Seq}}}
	case roll == 5 && len(starts) > 0:
		return []Body{&Shortened{Seq: starts[0].Seq, Text: "short"}}
	}
	reply := &Replied{Error: []string{"", "", "failed"}[random.IntN(3)]}
	for range random.IntN(4) {
		reply.Calls = append(reply.Calls, call())
	}
	return []Body{reply}
}

func TestFoldsKeepCallsWithTheirResults(t *testing.T) {
	seeded(t, func(random *rand.Rand) {
		state, typed := Fold(nil), 0
		var path []Event
		apply := func(bodies []Body) {
			for _, body := range bodies {
				path = append(path, Event{Seq: state.Head + 1, Body: body})
				state.Apply(path[len(path)-1])
				if _, said := body.(*Said); said {
					typed++
				}
			}
		}
		for range 60 {
			apply(happen(random, state))
		}
		apply(state.Abandon("the end"))
		expect.Same(t, len(state.Calls)+len(state.Asks), 0)
		expect.Same(t, strings.Count(FullRecord(path), "typed"), typed)

		var open []llm.Call
		tokens := 0
		for _, entry := range append(state.Context.Entries, Entry{}) {
			if tokens += entry.Tokens; entry.Role == llm.Result {
				expect.Same(t, entry.CallID, open[0].ID)
				open = open[1:]
			} else {
				expect.Same(t, len(open), 0)
				open = entry.Calls
			}
		}
		expect.Same(t, state.Context.Estimate, tokens)
	})
}

// invent fills in everything that is stored.
func invent(random *rand.Rand, value reflect.Value) {
	switch kind := value.Kind(); {
	case value.Type() == reflect.TypeFor[json.RawMessage]():
		value.SetBytes([]byte("{\"z\":\"<&>\\u2028\",\"a\":1.50}"))
	case kind == reflect.String:
		value.SetString([]string{"", "plain", "<\"\\\x00\r\n\u2028>", "é天🙂"}[random.IntN(4)])
	case kind == reflect.Bool:
		value.SetBool(random.IntN(2) == 0)
	case value.CanInt():
		value.SetInt(random.Int64() >> random.IntN(64))
	case kind == reflect.Struct:
		for field, part := range value.Fields() {
			if field.Tag.Get("json") != "-" {
				invent(random, part)
			}
		}
	case random.IntN(3) == 0: // stays nil
	case kind == reflect.Pointer:
		value.Set(reflect.New(value.Type().Elem()))
		invent(random, value.Elem())
	case kind == reflect.Slice:
		value.Set(reflect.MakeSlice(value.Type(), 1, 1))
		invent(random, value.Index(0))
	case value.Type() == reflect.TypeFor[Values]():
		value.Set(reflect.ValueOf(Values{"a": []byte(`["<b>"]`)}))
	case kind == reflect.Map:
		value.Set(reflect.ValueOf(map[string]string{"a": "b"}))
	}
}

func TestEveryBodySurvivesStorage(t *testing.T) {
	seeded(t, func(random *rand.Rand) {
		for _, kind := range Kinds() {
			body := blanks[kind]()
			invent(random, reflect.ValueOf(body).Elem())
			data, err := Encode(body)
			expect.Same(t, err, nil)
			decoded, err := Decode(kind, Version, data)
			expect.Same(t, err, nil)
			expect.Same(t, decoded, body)
		}
	})
}

func TestClipKeepsWholeCharacters(t *testing.T) {
	seeded(t, func(random *rand.Rand) {
		text, most := strings.Repeat("aé天🙂", random.IntN(30)), random.IntN(200)
		clipped := Clip(text, most)
		expect.Same(t, []bool{utf8.ValidString(clipped), len(clipped) <= most+40, clipped == text}, []bool{true, true, len(text) <= most})
	})
}

func TestTitle(t *testing.T) {
	for text, want := range map[string]string{" \n Fix \t it\r\nplease": "Fix it", " ": "Untitled", strings.Repeat("天", 1e5): strings.Repeat("天", 119) + "…"} {
		expect.Same(t, Title(text), want)
	}
}

func TestForgetKeepsATurnWithAnOpenRequest(t *testing.T) {
	transcript := NewTranscript(nil)
	for _, step := range []struct {
		bodies []Body
		turns  int
	}{
		{[]Body{&RunStarted{}, &Said{}, &RunFinished{}, &RunStarted{}, &Said{}, &Said{Queued: true}, &RunFinished{}}, 2},
		{[]Body{&Asked{ID: "a", Task: "t"}, &RunStarted{}, &Said{}}, 3},
		{[]Body{&Answered{ID: "a"}}, 1},
	} {
		for _, body := range step.bodies {
			transcript.Apply(Event{Seq: transcript.Head + 1, Body: body})
		}
		transcript.Forget()
		expect.Same(t, len(transcript.Turns), step.turns)
	}
}
