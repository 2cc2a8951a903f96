package wire

import (
	"cmp"
	"encoding/json"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"
)

// Failure is an error in a server's own words, from a status or from a frame.
type Failure struct {
	Status     int    // zero in a stream that gave no code
	Text       string // the message, for people
	Detail     string // the message, type, code and numbers in lower case, for matching
	RetryAfter time.Duration
	Err        error
}

func (f *Failure) Error() string { return f.Text }
func (f *Failure) Unwrap() error { return f.Err }

// Says reports whether the failure holds any of these lower-case phrases.
func (f *Failure) Says(phrases ...string) bool { return hasAny(f.Detail, phrases...) }

// ParseFailure reads an error body, however the server nests it.
func ParseFailure(body string) *Failure {
	f := &Failure{}
	if body = strings.TrimSpace(body); !strings.HasPrefix(body, "<") { // a proxy's page says nothing useful
		f.readText(body, 0)
	}
	f.Detail = strings.ToLower(f.Text + f.Detail)
	return f
}

// readText also unwraps an error that a gateway passed on as a string.
func (f *Failure) readText(text string, depth int) {
	if trimmed := strings.TrimSpace(text); trimmed != "" && (trimmed[0] == '{' || trimmed[0] == '[') && json.Valid([]byte(trimmed)) {
		f.read(gjson.Parse(trimmed), depth+1)
	} else if trimmed != "" {
		f.Text = strings.TrimPrefix(f.Text+": "+trimmed, ": ")
	}
}

func (f *Failure) read(node gjson.Result, depth int) {
	switch {
	case depth > 8:
	case node.Type == gjson.String:
		f.readText(node.Str, depth)
	case node.IsArray():
		f.read(node.Get("0"), depth+1)
	case node.IsObject():
		for key, value := range node.ForEach {
			f.readField(key.Str, value, depth+1)
		}
	}
}

func (f *Failure) readField(name string, value gjson.Result, depth int) {
	switch name {
	case "error", "errors", "message", "msg", "detail", "metadata", "raw":
		f.read(value, depth)
	case "code", "status", "type", "param", "loc", "n_ctx", "n_prompt_tokens":
		if value.Type == gjson.Null {
			return
		}
		f.Detail += " | " + name + "=" + value.String()
		if status := int(value.Int()); (name == "code" || name == "status") && status >= 400 && status < 600 {
			f.Status = cmp.Or(f.Status, status)
		}
	default:
		if strings.HasPrefix(name, "error ") { // one Ollama build put the message in the key
			f.readText(name, depth)
		}
	}
}

// InFrame returns the error that a frame with status 200 carries, if any.
func InFrame(frame gjson.Result) error {
	for key, value := range frame.ForEach {
		reported := key.Str == "error" && (value.Str != "" || len(value.Raw) > 2 && value.IsObject())
		if reported || strings.HasPrefix(key.Str, "error ") || key.Str == "object" && value.Str == "error" {
			return ParseFailure(frame.Raw)
		}
	}
	return nil
}

func retryAfter(header http.Header) time.Duration {
	const longest = 365 * 24 * time.Hour
	for _, h := range []struct{ name, unit string }{{"Retry-After-Ms", "ms"}, {"Retry-After", "s"}} {
		if wait, err := time.ParseDuration(header.Get(h.name) + h.unit); err == nil {
			return min(max(wait, 0), longest)
		}
	}
	if at, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		return min(max(time.Until(at), 0), longest)
	}
	return 0
}

func pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

// The ways in which servers state the window, and the size of the prompt.
var (
	windowPattern = pattern(`n_ctx[=: ]+(\d+)|context (?:length|size|window|limit)(?: is| of)?(?: only)?[ (]+(\d{3,})|> (\d{3,})(?: maximum|,)|` +
		`maximum (?:model|prompt) length (?:of|is) (\d+)|tokens allowed \((\d+)|input length should be \[1, (\d+)|(\d+) maximum context length|limit of (\d+) tokens`)
	promptPattern = pattern(`n_prompt_tokens=(\d+)|(\d+) (?:input tokens|in the messages|in your prompt|of text input)|context limit: (\d+) \+`)
	numberPattern = pattern(`\b\d{4,7}\b`)
)

// number returns the first number that a pattern captures, or zero.
func (f *Failure) number(pattern *regexp.Regexp) int {
	if match := pattern.FindStringSubmatch(f.Detail); match != nil {
		number, _ := strconv.Atoi(strings.Join(match[1:], ""))
		return number
	}
	return 0
}
