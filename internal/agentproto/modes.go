package agentproto

import (
	"strconv"

	"github.com/tidwall/gjson"

	"deepagent/internal/protocol"
)

// Modes is what a client wants in a run's stream.
type Modes struct {
	Values, Updates, Tuples, Messages, Tools bool
	// Subgraphs adds the same of each subagent.
	Subgraphs bool
}

// Joined is what a client gets that joins a run's stream and names no modes.
var Joined = Modes{Values: true, Updates: true, Tuples: true}

// ParseModes reads each stream_mode: a name, or the JSON of a name or of a list.
func ParseModes(usual Modes, given ...[]byte) (modes Modes, err error) {
	// Clients ask for custom events in case there are any, and there are none.
	switches := map[string]*bool{
		"values": &modes.Values, "updates": &modes.Updates, "messages-tuple": &modes.Tuples, "messages": &modes.Messages, "tools": &modes.Tools, "custom": new(bool),
	}
	var names []gjson.Result
	for _, text := range given {
		if len(text) > 0 && !gjson.ValidBytes(text) {
			text = strconv.AppendQuote(nil, string(text))
		}
		names = append(names, gjson.ParseBytes(text).Array()...)
	}
	if len(names) == 0 {
		return usual, nil
	}
	for _, name := range names {
		if switches[name.Str] == nil {
			return modes, protocol.Faultf("stream_mode must be one of values, updates, messages-tuple, messages, tools, custom")
		}
		*switches[name.Str] = true
	}
	return modes, nil
}
