package llm

import (
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"deepagent/internal/testkit/expect"
)

func nested(depth int) string {
	return `{"a":` + strings.Repeat("[", depth-1) + `"[[[\"{"` + strings.Repeat("]", depth-1) + "}"
}

func TestArgumentsMayNestOnlySoDeep(t *testing.T) {
	for text, want := range map[string]string{
		nested(deepest): "", nested(deepest + 1): faultDeep, quote(nested(deepest + 1)): faultDeep, strings.Repeat("[", 1<<20): faultDeep,
	} {
		_, fault := parseArgs(text)
		expect.Same(t, fault, want)
	}
}

// readsFaithfully holds that any text gives an object that storing leaves as it
// is, and that repair never changes what valid JSON means.
func readsFaithfully(t *testing.T, text string) {
	args, fault := parseArgs(text)
	stored, err := json.Marshal(args)
	if again, _ := object(stored); err != nil || string(again) != string(args) || fault != "" && string(args) != noArgs {
		t.Fatalf("%q gave %s (%s), and %s once stored", text, args, fault, again)
	}
	var got, want map[string]any
	if text = strings.ToValidUTF8(text, "\uFFFD"); json.Unmarshal([]byte(text), &want) != nil || want == nil || TooDeep(text) {
		return
	}
	for _, read := range [][]byte{args, mend(text)} {
		if got = nil; json.Unmarshal(read, &got) != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%q became %s", text, read)
		}
	}
}

func TestRandomArgumentsAreReadFaithfully(t *testing.T) {
	parts := []string{`"`, `\`, `\"`, `\\`, "u003c", "<", "\u2028", "\n", ",", "}", "]", `","b":"`, `","c":[1,],"d":"`, " ", "\xff"}
	random := rand.New(rand.NewPCG(5, 6))
	for range 5000 {
		text := `{"a":"`
		for range random.IntN(6) {
			text += parts[random.IntN(len(parts))]
		}
		readsFaithfully(t, text+`"}`)
	}
}

func FuzzArgs(f *testing.F) {
	for _, text := range []string{"{\"a\":\"x\ny\",}", `"{\"a\":[1,]}"`, `{"a":"\u003c\\u003e`, nested(3)} {
		f.Add(text)
	}
	f.Fuzz(readsFaithfully)
}
