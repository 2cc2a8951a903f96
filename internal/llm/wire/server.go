package wire

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"deepagent/internal/config"
)

// Server is a model server's API. The vendors' own clients are not used: they
// take keys from the environment or the home folder, cannot read the streams
// of servers that only imitate theirs, and would be a third of the binary.
type Server struct {
	// Header goes with every request, under the configured headers.
	Header http.Header

	client *http.Client
	base   string
}

// NewServer returns the server that the settings name. client may be nil.
func NewServer(settings config.Model, client *http.Client) Server {
	address := Address(settings)
	s := Server{
		Header: http.Header{"User-Agent": {"deepagent"}, "Accept": {"application/json"}},
		client: newClient(settings, client),
		base:   (&url.URL{Scheme: address.Scheme, Host: address.Host, Path: address.Path}).String(),
	}
	if settings.APIKey != "" {
		s.Header.Set("Authorization", "Bearer "+settings.APIKey)
	}
	return s
}

// Beside returns the server with a last part of its address, such as /v1, left off.
func (s Server) Beside(last string) Server {
	s.base = strings.TrimSuffix(s.base, last)
	return s
}

// Send posts JSON to a path, or gets the path if body is nil. The caller closes the response.
func (s Server) Send(ctx context.Context, path string, body []byte) (*http.Response, error) {
	method := http.MethodPost
	if body == nil {
		method = http.MethodGet
	}
	request, err := http.NewRequestWithContext(ctx, method, s.base+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = s.Header.Clone()
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	return s.client.Do(request)
}

// Ask is Send for an answer that comes whole.
func (s Server) Ask(ctx context.Context, path string, body []byte) (gjson.Result, error) {
	response, err := s.Send(ctx, path, body)
	if err != nil {
		return gjson.Result{}, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(io.LimitReader(response.Body, maxFrame))
	return gjson.ParseBytes(text), err
}

// Naming is the body of a request that only names a model.
func Naming(model string) []byte {
	body, _ := json.Marshal(Params{"model": model}) // a string always encodes
	return body
}

// Omits reports a list that is given, and lacks the item.
func Omits(list gjson.Result, item string) bool {
	items := list.Array()
	return len(items) > 0 && !slices.ContainsFunc(items, func(value gjson.Result) bool { return value.Str == item })
}
