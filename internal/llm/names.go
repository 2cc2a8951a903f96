package llm

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"strings"
)

// NewID returns an id that is unique everywhere, such as "call_k3v…" for the
// prefix "call". After the prefix it is safe in URLs and file names.
func NewID(prefix string) string {
	return strings.TrimSuffix(prefix, "_") + "_" + strings.ToLower(rand.Text()[:20])
}

// wireName is a tool's name in the alphabet and length that every API takes.
// A name that had to change ends in a hash, so that two never become one.
func wireName(name string) string {
	if isPlain(name, 64) {
		return name
	}
	plain := strings.Map(func(r rune) rune {
		if isNameRune(r) {
			return r
		}
		return '_'
	}, name)
	return plain[:min(len(plain), 55)] + "_" + digest(name)[:8]
}

func isPlain(name string, limit int) bool {
	return name != "" && len(name) <= limit && !strings.ContainsFunc(name, func(r rune) bool { return !isNameRune(r) })
}

func isNameRune(r rune) bool {
	return r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' || r == '_' || r == '-'
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:8])
}

// toolset finds the offered tools by the names that the model was shown.
type toolset map[string]Tool

func newToolset(tools []Tool) toolset {
	set := make(toolset, len(tools))
	for _, tool := range tools {
		set[wireName(tool.Name)] = tool
	}
	return set
}

// find also sees through the namespace and the channel marker that gpt-oss
// leaves on a name.
func (s toolset) find(name string) (Tool, bool) {
	name, _, _ = strings.Cut(name, "<|")
	tool, ok := s[wireName(strings.TrimPrefix(strings.TrimSpace(name), "functions."))]
	return tool, ok
}
