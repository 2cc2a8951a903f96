package agui

import (
	"bytes"
	"maps"
	"slices"
	"strings"
)

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")

// syncState sends the shared state whole, once there is any, and then its changes.
func (e *Encoder) syncState() {
	before, now := e.shared, e.standing.Values
	if e.shared = now; !e.synced {
		if e.synced = len(now) > 0; e.synced {
			e.send(event{Type: "STATE_SNAPSHOT", detail: &detail{Snapshot: now.JSON()}})
		}
		return
	}
	var patch []operation
	for _, key := range slices.Sorted(maps.Keys(before)) {
		if now[key] == nil {
			patch = append(patch, operation{Op: "remove", Path: "/" + pointerEscapes.Replace(key)})
		}
	}
	for _, key := range slices.Sorted(maps.Keys(now)) {
		if !bytes.Equal(before[key], now[key]) {
			patch = append(patch, operation{Op: "add", Path: "/" + pointerEscapes.Replace(key), Value: now[key]})
		}
	}
	if patch != nil {
		e.send(event{Type: "STATE_DELTA", Delta: patch})
	}
}
