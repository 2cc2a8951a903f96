// Package web holds the tools that read and search the web.
package web

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"deepagent/internal/permission"
	"deepagent/internal/thread"
	"deepagent/internal/tool"
)

const (
	patience     = 30 * time.Second
	maxBody      = 5 << 20 // once decompressed
	maxRedirects = 10
	userAgent    = "Mozilla/5.0 (compatible; deepagent)"
)

var errTooLarge = fmt.Errorf("it is over the limit of %d MB", maxBody>>20)

func asking(target string, run func(context.Context) (thread.Result, error)) tool.Action {
	return tool.Action{Needs: []permission.Need{{Kind: permission.Fetch, Target: target}}, Run: run}
}

// newClient keeps no cookies, and follows a redirect only within a host: the
// call was approved for that one, and a key that is sent is meant for it alone.
func newClient(transport http.RoundTripper) *http.Client {
	return &http.Client{Transport: transport, Timeout: patience, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		last := via[len(via)-1].URL
		switch {
		case hostOf(next.URL) != hostOf(last), next.URL.Scheme != last.Scheme && next.URL.Scheme != "https":
			return http.ErrUseLastResponse
		case len(via) > maxRedirects:
			return errors.New("it redirects too many times")
		}
		next.URL.User = last.User
		return nil
	}}
}

// hostOf returns the one spelling of an address's host and port.
func hostOf(address *url.URL) string {
	usual := map[string]string{"http": ":80", "https": ":443"}[address.Scheme]
	return strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(address.Host), usual), ".")
}

func readBody(response *http.Response) ([]byte, error) {
	if response.ContentLength > maxBody {
		return nil, errTooLarge
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxBody+1))
	if len(body) > maxBody {
		return nil, errTooLarge
	}
	return body, err
}

// cause words a failed request as a clause, without its address.
func cause(err error) error {
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return fmt.Errorf("the host %s could not be found", lookup.Name)
	}
	if slow, ok := errors.AsType[net.Error](err); ok && slow.Timeout() {
		return fmt.Errorf("it did not answer within %s", patience)
	}
	if request, ok := errors.AsType[*url.Error](err); ok {
		return request.Err
	}
	return err
}

// brief puts text on one line of at most limit characters.
func brief(text string, limit int) string {
	line := strings.Join(strings.Fields(text), " ")
	if short := fmt.Sprintf("%.*s", limit, line); short != line {
		return short + "…"
	}
	return line
}
