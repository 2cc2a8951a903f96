package thread

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
)

// Version is the format of the bodies that this program writes.
const Version = 1

// Kind names the body in storage.
func (*RunStarted) Kind() string { return "run.started" }

// Kind names the body in storage.
func (*RunFinished) Kind() string { return "run.finished" }

// Kind names the body in storage.
func (*Switched) Kind() string { return "switched" }

// Kind names the body in storage.
func (*Said) Kind() string { return "said" }

// Kind names the body in storage.
func (*Replied) Kind() string { return "replied" }

// Kind names the body in storage.
func (*Asked) Kind() string { return "asked" }

// Kind names the body in storage.
func (*Answered) Kind() string { return "answered" }

// Kind names the body in storage.
func (*ToolStarted) Kind() string { return "tool.started" }

// Kind names the body in storage.
func (*ToolFinished) Kind() string { return "tool.finished" }

// Kind names the body in storage.
func (*Noted) Kind() string { return "noted" }

// Kind names the body in storage.
func (*Notice) Kind() string { return "notice" }

// Kind names the body in storage.
func (*Compacted) Kind() string { return "compacted" }

// Kind names the body in storage.
func (*Shortened) Kind() string { return "shortened" }

// Kind names the body in storage.
func (*ModeChanged) Kind() string { return "mode" }

// Kind names the body in storage.
func (*Shared) Kind() string { return "shared" }

// Kind names the body in storage.
func (*Client) Kind() string { return "client" }

var blanks = kinds(
	blank[RunStarted], blank[RunFinished], blank[Switched], blank[Said], blank[Replied], blank[Asked], blank[Answered],
	blank[ToolStarted], blank[ToolFinished], blank[Noted], blank[Notice], blank[Compacted], blank[Shortened],
	blank[ModeChanged], blank[Shared], blank[Client], blank[Stop], blank[Resume],
)

func blank[T any, P interface {
	*T
	Body
}]() Body {
	return P(new(T))
}

func kinds(makers ...func() Body) map[string]func() Body {
	byKind := map[string]func() Body{}
	for _, maker := range makers {
		byKind[maker().Kind()] = maker
	}
	return byKind
}

// Kinds returns the name of every kind of event and of mail, in order.
func Kinds() []string { return slices.Sorted(maps.Keys(blanks)) }

// Encode returns a body's stored form. HTML is left unescaped so that raw
// arguments come back byte for byte, which keeps a model server's cache valid.
func Encode(value any) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.ToValidUTF8(bytes.TrimSpace(out.Bytes()), []byte("\uFFFD")), err
}

// Decode reads a stored body.
func Decode(kind string, version int, data []byte) (Body, error) {
	maker, known := blanks[kind]
	if !known || version > Version {
		return nil, fmt.Errorf("this chat holds an event (%s, version %d) from a newer deepagent; upgrade to open it", kind, version)
	}
	body := maker()
	return body, json.Unmarshal(data, body)
}

// BlobName returns the name under which a blob is stored.
func BlobName(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:20])
}
