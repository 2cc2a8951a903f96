package mcp

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"deepagent/internal/llm"
	"deepagent/internal/thread"
)

// resultOf puts a server's result into text and images. A part that a model
// cannot take is named rather than dropped.
func resultOf(raw json.RawMessage) thread.Result {
	whole := gjson.ParseBytes(raw)
	result := thread.Result{Failed: whole.Get("isError").Bool()}
	if patch := whole.Get("_meta." + stateKey); patch.IsObject() {
		result.State = json.RawMessage(patch.Raw)
	}
	var parts []string
	hasMedia := false // which a structured result would repeat as base64
	for _, part := range whole.Get("content").Array() {
		text, image := partOf(part)
		hasMedia = hasMedia || part.Get("data").Exists() || part.Get("resource.blob").Exists()
		if image != nil {
			result.Images = append(result.Images, *image)
		} else if text != "" {
			parts = append(parts, text)
		}
	}
	if structured := whole.Get("structuredContent"); structured.Type != gjson.Null && !hasMedia && addsTo(parts, structured) {
		parts = append(parts, structured.Get("@ugly").Raw)
	}
	result.Text = strings.ToValidUTF8(strings.Join(parts, "\n"), "\uFFFD")
	switch {
	case result.Text != "":
	case result.Images != nil:
		result.Text = "The tool returned an image."
	case result.Failed:
		result.Text = "The tool failed without saying why."
	default:
		result.Text = "The tool returned nothing."
	}
	return result
}

// addsTo reports whether a structured result says more than the text. Most
// servers repeat one in the other, but some give only a summary as text.
func addsTo(parts []string, structured gjson.Result) bool {
	const summaryBytes = 500
	text := strings.Join(parts, "\n")
	return text == "" || len(text) <= summaryBytes && !gjson.Valid(text) && !repeats(text, structured)
}

func repeats(text string, value gjson.Result) bool {
	if value.Type != gjson.JSON {
		return strings.Contains(text, value.String())
	}
	all := true
	value.ForEach(func(_, inner gjson.Result) bool {
		all = repeats(text, inner)
		return all
	})
	return all
}

func partOf(part gjson.Result) (string, *llm.Image) {
	switch kind := part.Get("type").Str; kind {
	case "text":
		return part.Get("text").String(), nil
	case "image", "audio":
		return binary(part.Get("data").Str, cmp.Or(part.Get("mimeType").Str, kind))
	case "resource_link":
		return strings.TrimSpace(fmt.Sprintf("[%s](%s) %s", part.Get("name").Str, part.Get("uri").Str, part.Get("description").Str)), nil
	case "resource":
		resource := part.Get("resource")
		text, image := resource.Get("text").Str, (*llm.Image)(nil)
		if blob := resource.Get("blob"); blob.Exists() {
			text, image = binary(blob.Str, cmp.Or(resource.Get("mimeType").Str, "data"))
		}
		return resource.Get("uri").Str + ":\n" + text, image
	}
	return part.Raw, nil
}

// binary goes by the bytes, because a model server refuses a whole request
// for one image that is not what it is said to be.
func binary(encoded, label string) (string, *llm.Image) {
	data, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "=\r\n"))
	if err != nil {
		return fmt.Sprintf("[%s that could not be decoded]", label), nil
	}
	mime := http.DetectContentType(data)
	switch {
	case slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, mime):
		return "", &llm.Image{MIME: mime, Data: data}
	case strings.HasPrefix(mime, "text/") && utf8.Valid(data):
		return string(data), nil
	}
	return fmt.Sprintf("[%d bytes of %s, which cannot be shown]", len(data), label), nil
}
