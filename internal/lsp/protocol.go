package lsp

import (
	"cmp"
	"encoding/json"
	"net/url"
	"path/filepath"
	"strings"
	"unicode/utf16"
)

type object = map[string]any

// Position is a place in a file, from 0. Character counts UTF-16 code units.
type Position struct {
	Line      int `json:"line"`
	Character int `json:"character"`
}

// After returns the position that follows some text at the start of a line.
func After(line int, text string) Position { return Position{line, len(utf16.Encode([]rune(text)))} }

// Location is a line of a file, from 0. Path is relative to the folder if it is inside, and else absolute.
type Location struct {
	Path string
	Line int
}

func (l Location) compare(other Location) int {
	return cmp.Or(strings.Compare(l.Path, other.Path), l.Line-other.Line)
}

// Diagnostic is an error or a warning.
type Diagnostic struct {
	Location
	Warning bool
	Message string
}

type span struct{ Start Position }

// link is a Location or a LocationLink of the protocol.
type link struct {
	URI, TargetURI              string
	Range, TargetSelectionRange span
}

// several decodes null, one value or a list of them.
type several[T any] []T

func (s *several[T]) UnmarshalJSON(data []byte) error {
	if data[0] != '[' && data[0] != 'n' {
		data = []byte("[" + string(data) + "]")
	}
	return json.Unmarshal(data, (*[]T)(s))
}

// markup is a string, a MarkedString or a MarkupContent.
type markup string

func (m *markup) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, (*string)(m))
	}
	return json.Unmarshal(data, &struct{ Value *string }{(*string)(m)})
}

type publication struct {
	URI         string
	Diagnostics []struct {
		Range    span
		Severity int
		Message  string
	}
}

const severityWarning = 2

// The values of FileChangeType.
const (
	created = iota + 1
	changed
	deleted
)

func uriOf(dir, file string) string {
	name := filepath.ToSlash(filepath.Join(dir, file))
	return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(name, "/")}).String()
}

// pathOf returns a URI as a Location's Path.
func pathOf(dir, uri string) string {
	address, err := url.Parse(uri)
	if err != nil || address.Scheme != "file" {
		return "/" + uri
	}
	name := address.Path
	if drive := strings.TrimPrefix(name, "/"); filepath.VolumeName(drive) != "" {
		name = drive
	}
	if rel, inside := relative(dir, filepath.FromSlash(name)); inside {
		return rel
	}
	return address.Path
}

func languageID(file string) string {
	extension := strings.ToLower(strings.TrimPrefix(filepath.Ext(file), "."))
	return cmp.Or(map[string]string{
		"rs": "rust", "py": "python", "pyi": "python", "rb": "ruby", "cs": "csharp", "kt": "kotlin", "sh": "shellscript",
		"ts": "typescript", "mts": "typescript", "cts": "typescript", "tsx": "typescriptreact",
		"js": "javascript", "mjs": "javascript", "cjs": "javascript", "jsx": "javascriptreact",
		"h": "c", "cc": "cpp", "cxx": "cpp", "hh": "cpp", "hpp": "cpp",
	}[extension], extension)
}
