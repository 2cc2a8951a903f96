package wire

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"deepagent/internal/config"
)

const (
	maxErrorBytes = 256 << 10
	// drainTime is how long a finished response may take to end, so that its
	// connection can be used again.
	drainTime = 100 * time.Millisecond
)

var (
	errSilent   = errors.New("the server went silent")
	errRedirect = errors.New("redirected")
)

// Transport limits only how long connecting takes: a local model may
// load and read for many minutes before its first byte.
var Transport = sync.OnceValue(func() http.RoundTripper {
	return &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         dialPaced,
		TLSHandshakeTimeout: 10 * time.Second,
		ForceAttemptHTTP2:   true,
		MaxIdleConnsPerHost: 512,
		WriteBufferSize:     32 << 10, // a short chat's request goes in one write, and without a copy
		IdleConnTimeout:     90 * time.Second,
	}
})

// newClient returns the client that every request to a model server goes through.
// It adds the configured headers, turns an error status into a *Failure, stays
// on the server's own origin, and times silence but never the whole request.
// Only the transport of base is used, and base may be nil.
func newClient(settings config.Model, base *http.Client) *http.Client {
	t := &transport{next: Transport(), base: Address(settings), settings: settings}
	if base != nil && base.Transport != nil {
		t.next = base.Transport
	}
	return &http.Client{Transport: t}
}

// Address is the server's base URL. One that does not parse has no host, and so
// is unreachable.
func Address(settings config.Model) *url.URL {
	address, err := url.Parse(strings.TrimRight(settings.BaseURL, "/"))
	if err != nil {
		return &url.URL{}
	}
	return address
}

type transport struct {
	next     http.RoundTripper
	base     *url.URL
	settings config.Model
}

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(request.Context())
	request = request.Clone(ctx)
	if request.URL.RawQuery == "" {
		request.URL.RawQuery = t.base.RawQuery
	}
	if user := t.base.User; user != nil && request.Header.Get("Authorization") == "" {
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
	}
	for name, value := range t.settings.Headers {
		request.Header.Set(name, value)
	}
	if host := request.Header.Get("Host"); host != "" {
		request.Host = host
	}
	// llama.cpp closes a connection after a stream without saying so. This entry
	// is never sent; it lets net/http take a new one when a reused one is dead.
	request.Header["X-Idempotency-Key"] = nil

	body := &watchedBody{ctx: ctx, cancel: cancel, limit: t.settings.Timeout}
	body.watch()
	response, err := t.next.RoundTrip(request)
	if err = body.woke(err); err != nil {
		cancel(nil)
		return nil, err
	}
	body.ReadCloser, response.Body = response.Body, body
	if response.StatusCode < http.StatusMultipleChoices || t.mayFollow(request, response) {
		return response, nil
	}
	defer body.Close()
	if location, err := response.Location(); err == nil && response.StatusCode < http.StatusBadRequest {
		return nil, &Failure{Status: response.StatusCode, Text: location.Scheme + "://" + location.Host + location.Path, Err: errRedirect}
	}
	text, _ := io.ReadAll(io.LimitReader(body, maxErrorBytes))
	failure := ParseFailure(string(text))
	failure.Status, failure.RetryAfter = response.StatusCode, retryAfter(response.Header)
	return nil, failure
}

// mayFollow allows a redirect that keeps both the origin and the body.
func (t *transport) mayFollow(request *http.Request, response *http.Response) bool {
	location, err := response.Location()
	status := response.StatusCode
	return err == nil && status < http.StatusBadRequest && location.Scheme == t.base.Scheme && location.Host == t.base.Host &&
		(request.Method == http.MethodGet || status == http.StatusTemporaryRedirect || status == http.StatusPermanentRedirect)
}

// watchedBody ends a request whose server says nothing for too long. Any byte
// counts, keep-alives too, and time that the reader spends elsewhere does not.
type watchedBody struct {
	io.ReadCloser
	ctx    context.Context
	cancel context.CancelCauseFunc
	limit  time.Duration
	timer  *time.Timer
}

func (b *watchedBody) watch() {
	if b.timer != nil {
		b.timer.Reset(b.limit)
	} else if b.limit > 0 {
		b.timer = time.AfterFunc(b.limit, func() { b.cancel(errSilent) })
	}
}

func (b *watchedBody) woke(err error) error {
	if b.timer != nil {
		b.timer.Stop()
	}
	if err != nil && errors.Is(context.Cause(b.ctx), errSilent) {
		return errSilent
	}
	return err
}

func (b *watchedBody) Read(p []byte) (int, error) {
	b.watch()
	n, err := b.ReadCloser.Read(p)
	return n, b.woke(err)
}

func (b *watchedBody) Close() error {
	defer b.cancel(nil)
	defer time.AfterFunc(drainTime, func() { b.cancel(nil) }).Stop()
	_, _ = io.CopyN(io.Discard, b.ReadCloser, maxErrorBytes)
	return b.ReadCloser.Close()
}
