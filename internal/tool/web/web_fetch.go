package web

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"mime"
	"net"
	"net/http"
	"net/url"
	"strings"
	"syscall"
	"unicode/utf8"

	"code.dny.dev/ssrf"
	"github.com/dustin/go-humanize"
	"golang.org/x/net/html/charset"

	"deepagent/internal/thread"
	"deepagent/internal/tool"
)

//go:embed web_fetch.md
var fetchText string

type fetchArgs struct {
	URL string `json:"url"`
}

// guard sees the resolved address of each connection before it is made.
type guard func(network, address string, _ syscall.RawConn) error

func publicOnly() guard { return ssrf.New(ssrf.WithAnyPort()).Safe }

// Fetch returns web_fetch, which reaches only public addresses.
func Fetch() tool.Tool { return fetchTool(publicOnly()) }

func fetchTool(allow guard) tool.Tool {
	// There is no proxy, since the guard would see only the proxy's address.
	client := newClient(&http.Transport{DialContext: (&net.Dialer{Control: allow}).DialContext, ForceAttemptHTTP2: true, DisableKeepAlives: true})
	return tool.New("web_fetch", fetchText, true, func(_ context.Context, _ *tool.Env, args fetchArgs) (tool.Action, error) {
		address, err := parseAddress(args.URL)
		if err != nil {
			return tool.Action{}, err
		}
		return asking(address, func(ctx context.Context) (thread.Result, error) {
			text, err := fetch(ctx, client, address)
			if errors.Is(err, ssrf.ErrProhibitedIP) {
				err = errors.New("it is a private or local address, and web_fetch reads only the public web")
			}
			if err != nil {
				return thread.Result{}, fmt.Errorf("Could not read %s: %w.", address, cause(err))
			}
			return thread.Result{Text: text, View: thread.View{Summary: humanize.Bytes(uint64(len(text)))}}, nil
		}), nil
	})
}

// parseAddress returns an address in the one spelling that rules are matched against.
func parseAddress(given string) (string, error) {
	text := strings.Trim(given, " \t\r\n<>")
	if !strings.Contains(text, "://") {
		text = "https://" + text
	}
	address, err := url.Parse(text)
	switch {
	case err != nil, address.Hostname() == "", address.Scheme != "http" && address.Scheme != "https":
		return "", fmt.Errorf("%q is not a web address. Give one that starts with https:// or http://. For a file, use read_file.", brief(given, 200))
	case address.User != nil:
		return "", errors.New("web_fetch sends no user name or password. Give the address without them.")
	}
	address.Host, address.Path, address.Fragment = hostOf(address), cmp.Or(address.Path, "/"), ""
	address.RawQuery = strings.ReplaceAll(address.RawQuery, " ", "%20")
	return address.ResolveReference(address).String(), nil // which settles any . and .. in the path
}

func fetch(ctx context.Context, client *http.Client, address string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return "", err
	}
	request.Header.Set("User-Agent", userAgent)
	request.Header.Set("Accept", "text/markdown, text/html;q=0.9, */*;q=0.8")
	response, err := client.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	if next, err := response.Location(); err == nil && response.StatusCode/100 == 3 {
		next.User = nil
		return fmt.Sprintf("This page redirects to another site: %s\nTo read it, call web_fetch with that address.", next), nil
	}
	text, err := content(ctx, response)
	switch {
	case response.StatusCode/100 != 2:
		return "", errors.New(strings.TrimSuffix(fmt.Sprintf("the site answered %s: %s", response.Status, brief(text, 300)), ": "))
	case err == nil && strings.TrimSpace(text) == "":
		return "This page has no text. It may need JavaScript, which web_fetch does not run.", nil
	}
	return text, err
}

// content returns a page as Markdown, and other text as it is.
func content(ctx context.Context, response *http.Response) (string, error) {
	body, err := readBody(response)
	if err != nil {
		return "", err
	}
	declared, sniffed := response.Header.Get("Content-Type"), http.DetectContentType(body)
	kind, _, _ := mime.ParseMediaType(cmp.Or(declared, sniffed))
	// Without a declaration the library judges by the first kilobyte, which is often plain ASCII.
	if encoding, name, certain := charset.DetermineEncoding(body, declared); certain || name != "windows-1252" || !utf8.Valid(body) {
		if body, err = encoding.NewDecoder().Bytes(body); err != nil {
			return "", err
		}
	}
	body = bytes.TrimPrefix(body, []byte("\uFEFF"))
	switch {
	case kind == "text/html", kind == "application/xhtml+xml":
		return markdownOf(ctx, body, response.Request.URL)
	case bytes.IndexByte(body, 0) >= 0, !strings.HasPrefix(kind, "text/") && !strings.HasPrefix(sniffed, "text/"):
		return "", fmt.Errorf("it is a binary file (%s), which cannot be shown as text", kind)
	}
	return string(body), nil
}
