package thread

import (
	"bytes"
	"encoding/json"
	"maps"
	"reflect"

	"deepagent/internal/llm"
)

const (
	// MostSharedBytes bounds the shared state, and so any change to it.
	MostSharedBytes = 1 << 20
	// TooMuchShared says that a change was refused for that.
	TooMuchShared = "The shared state was not changed, because it would pass its limit of 1 MB."
	// toldBytes is how much of a change the model is told unasked.
	toldBytes = 8 << 10
)

// Values is the state that a thread shares with its client, by top-level key.
// A change makes a new map, so a reader may keep an old one to compare with.
type Values map[string]json.RawMessage

// Shared is a client's change to the shared state. Each key replaces the stored one.
type Shared struct {
	Set Values `json:"set"`
	// Inherited marks a subagent's copy of its parent's state, which only its tools see.
	Inherited bool `json:"inherited,omitempty"`
}

// Client says what the client that starts a run asks for. Agent holds until the
// next Client; Tools are offered only in runs that say so: see RunStarted.Client.
type Client struct {
	Agent string     `json:"agent,omitempty"` // a graph id; empty for the main agent
	Tools []llm.Tool `json:"tools,omitempty"` // those that the client runs itself
}

func (v Values) after(body Body) Values {
	switch body := body.(type) {
	case *Shared:
		return v.with(body.Set)
	case *ToolFinished:
		if body.Todos != nil {
			todos, _ := Encode(body.Todos) // strings always encode
			v = v.with(Values{"todos": todos})
		}
		return v.Patched(body.State)
	}
	return v
}

func (v Values) with(set Values) Values {
	next := make(Values, len(v)+len(set))
	maps.Copy(next, v)
	maps.Copy(next, set)
	return next
}

// Patched applies a JSON merge patch (RFC 7386). Anything but an object changes nothing.
func (v Values) Patched(patch json.RawMessage) Values {
	changes, _ := decoded(patch).(map[string]any)
	if len(changes) == 0 {
		return v
	}
	next := v.with(nil)
	for key, change := range changes {
		if change == nil {
			delete(next, key)
		} else {
			next[key], _ = Encode(merge(decoded(v[key]), change)) // it was JSON a moment ago
		}
	}
	return next
}

func merge(target, patch any) any {
	changes, isObject := patch.(map[string]any)
	if !isObject {
		return patch
	}
	fields, isObject := target.(map[string]any)
	if !isObject {
		fields = map[string]any{}
	}
	for key, change := range changes {
		if change == nil {
			delete(fields, key)
		} else {
			fields[key] = merge(fields[key], change)
		}
	}
	return fields
}

// PatchFrom returns the merge patch that turns a subagent's inherited state into
// this one, or nil. Its task list is its own.
func (v Values) PatchFrom(before Values) json.RawMessage {
	patch, _ := difference(decoded(before.JSON()), decoded(v.JSON())).(map[string]any)
	if delete(patch, "todos"); len(patch) == 0 {
		return nil
	}
	data, _ := Encode(patch) // it was JSON a moment ago
	return data
}

func difference(before, after any) any {
	old, wasObject := before.(map[string]any)
	fields, isObject := after.(map[string]any)
	if !wasObject || !isObject {
		return after
	}
	patch := map[string]any{}
	for key := range old {
		patch[key] = nil
	}
	for key, value := range fields {
		if delete(patch, key); !reflect.DeepEqual(old[key], value) {
			patch[key] = difference(old[key], value)
		}
	}
	return patch
}

// decoded keeps numbers as they were written. It returns nil for what is not JSON.
func decoded(data json.RawMessage) (value any) {
	if data == nil {
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	_ = decoder.Decode(&value)
	return value
}

// Change returns the events that take a client's state in, if it has news. A
// client resends the whole with each run, and may order and space it differently.
func (v Values) Change(sent Values) []Body {
	news := Values{}
	for key, value := range sent {
		if !bytes.Equal(v[key], value) && (v[key] == nil || !bytes.Equal(canonical(v[key]), canonical(value))) {
			news[key] = value
		}
	}
	switch {
	case len(news) == 0:
		return nil
	case v.with(news).Size() > MostSharedBytes:
		return []Body{&Notice{Text: TooMuchShared}}
	}
	return []Body{&Shared{Set: news}}
}

func canonical(data json.RawMessage) []byte {
	var value any
	_ = json.Unmarshal(data, &value) // it was parsed when it came
	data, _ = Encode(value)
	return data
}

// JSON returns the state as one object.
func (v Values) JSON() json.RawMessage {
	if v == nil {
		return json.RawMessage("{}")
	}
	data, _ := Encode(v) // every value is JSON
	return data
}

// Size is about the length of JSON.
func (v Values) Size() (size int) {
	for key, value := range v {
		size += len(key) + len(value)
	}
	return size
}

func (s *Shared) message() llm.Message {
	return note("The user's application set these keys of the shared state: " + Clip(string(s.Set.JSON()), toldBytes))
}
