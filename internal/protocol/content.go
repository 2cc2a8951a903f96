package protocol

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"
)

// Content is a message's content: a string, or a list of parts.
type Content struct {
	Text  string
	Files []File
	// Valid means that it was there, and was one of those two.
	Valid bool
}

// File is a part that is not text. Data is nil unless the client sent the bytes themselves.
type File struct {
	Name string
	Data []byte
}

// Where AG-UI, its earlier versions, LangChain, OpenAI and Anthropic put a part's bytes.
var dataPaths = []string{"source.value", "source.data", "data", "base64", "image_url.url", "image_url", "file.file_data", "url"}

// UnmarshalJSON takes any shape. Other JSON, as some clients give for a tool's
// result, is its own text.
func (c *Content) UnmarshalJSON(data []byte) error {
	if c.Valid = data[0] == '"' || data[0] == '['; data[0] == '"' {
		return json.Unmarshal(data, &c.Text)
	}
	if !c.Valid {
		c.Text = string(Given(data))
		return nil
	}
	var texts []string
	for _, part := range gjson.ParseBytes(data).Array() {
		if kind := part.Get("type").Str; kind == "text" || kind == "" {
			texts = append(texts, cmp.Or(part.Get("text").Str, part.Str))
		} else if file, ok := fileOf(part, kind); ok {
			c.Files = append(c.Files, file)
		}
	}
	c.Text = strings.ToValidUTF8(strings.Join(texts, "\n"), "\uFFFD")
	return nil
}

func fileOf(part gjson.Result, kind string) (File, bool) {
	file := File{Name: cmp.Or(part.Get("filename").Str, part.Get("metadata.filename").Str, part.Get("file.filename").Str, strings.TrimSuffix(kind, "_url"))}
	for _, path := range dataPaths {
		value := part.Get(path).Str
		if value == "" {
			continue
		}
		if _, encoded, isURL := strings.Cut(value, ";base64,"); isURL {
			value = encoded
		}
		// An address is not fetched: it would let any caller aim the server anywhere.
		if data, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(value, "=\r\n")); err == nil && part.Get("source.type").Str != "file" {
			file.Data = data
		}
		return file, true
	}
	return file, false
}
