// Package templates draws the page: events in, HTML out. It does no I/O.
package templates

import (
	"context"
	"embed"
	"net/url"
	"strconv"
	"strings"

	"deepagent/internal/auth"
	"deepagent/internal/config"
)

//go:generate go tool templ generate

// Static holds the page's scripts, styles and icons.
//
//go:embed static
var Static embed.FS

// Site is what every page needs to know. It travels in the render context.
type Site struct {
	Root    string // the prefix of every address: "" or "/prefix"
	Version string // of the static files
	OwnKey  bool   // each caller brings a model key
	Page    config.Page
	Theme   string // "light", "dark", or "" to follow the system
	User    auth.User
	Demo    bool
}

type siteKey struct{}

// WithSite returns a context in which pages can be rendered.
func WithSite(ctx context.Context, site *Site) context.Context {
	return context.WithValue(ctx, siteKey{}, site)
}

func site(ctx context.Context) *Site { return ctx.Value(siteKey{}).(*Site) }

// link returns an address on this server, with pairs of query name and value.
func link(ctx context.Context, path string, pairs ...string) string {
	query := url.Values{}
	for i := 0; i < len(pairs); i += 2 {
		query.Set(pairs[i], pairs[i+1])
	}
	return strings.TrimSuffix(site(ctx).Root+path+"?"+query.Encode(), "?")
}

func asset(ctx context.Context, file string) string {
	return site(ctx).Root + "/static/" + site(ctx).Version + "/" + file
}

// ChatPath returns the address of a thread, without the root.
func ChatPath(id string) string { return "/chat/" + url.PathEscape(id) }

func number(n int64) string { return strconv.FormatInt(n, 10) }
