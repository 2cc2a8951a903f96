// Package edge is what the page and the APIs share of HTTP: who may ask, and
// how an answer streams.
package edge

import (
	"bytes"
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/gofiber/fiber/v2"

	"deepagent/internal/config"
)

// Gate keeps other web sites away from the server. A token alone would not: a
// browser sends its cookie for any page that asks, and DNS rebinding makes a
// foreign name point at this machine.
type Gate struct {
	loopback bool
	public   string   // the origin of [server].public_url, or ""
	allowed  []string // other origins, which may use the APIs
	hosts    []string // the host names of both
	proxies  []netip.Prefix
}

// NewGate returns the gate of a server that listens on a loopback address, or not.
func NewGate(settings config.Server, loopback bool) *Gate {
	g := &Gate{loopback: loopback}
	for i, address := range append([]string{settings.PublicURL}, settings.AllowedOrigins...) {
		parsed, err := url.Parse(strings.ToLower(address))
		if err != nil || parsed.Host == "" {
			continue
		}
		g.hosts = append(g.hosts, parsed.Hostname())
		if origin := parsed.Scheme + "://" + withoutDefaultPort(parsed.Scheme, parsed.Host); i == 0 {
			g.public = origin
		} else {
			g.allowed = append(g.allowed, origin)
		}
	}
	for _, proxy := range settings.TrustedProxies {
		if prefix, err := netip.ParsePrefix(proxy); err == nil {
			g.proxies = append(g.proxies, prefix)
		} else if address, err := netip.ParseAddr(proxy); err == nil {
			g.proxies = append(g.proxies, netip.PrefixFrom(address, address.BitLen()))
		}
	}
	return g
}

func withoutDefaultPort(scheme, host string) string {
	return strings.TrimSuffix(host, map[string]string{"http": ":80", "https": ":443"}[scheme])
}

// IsLoopback reports whether a host name or address can only mean this machine.
func IsLoopback(host string) bool {
	address, err := netip.ParseAddr(strings.Trim(host, "[]"))
	return host == "localhost" || strings.HasSuffix(host, ".localhost") || err == nil && address.IsLoopback()
}

// Check is the middleware that refuses a foreign Host or Origin.
func (g *Gate) Check(c *fiber.Ctx) error {
	host := strings.ToLower(string(c.Request().Host()))
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	if g.loopback && !IsLoopback(host) && !slices.Contains(g.hosts, host) {
		return fiber.NewError(fiber.StatusForbidden, fmt.Sprintf("This server does not answer to the name %q. If it should, set [server].public_url in deepagent.toml.", host))
	}
	origin := strings.ToLower(c.Get(fiber.HeaderOrigin))
	switch {
	case origin == "" || g.Own(c, origin):
		return c.Next()
	case slices.Contains(g.allowed, origin):
		return allowOrigin(c)
	}
	return fiber.NewError(fiber.StatusForbidden, fmt.Sprintf(
		"Requests from the origin %q are refused. If it is this server's own address, set [server].public_url; if it is a client of yours, add it to [server].allowed_origins.", origin))
}

// allowOrigin lets another site's script call with a token. It is never allowed
// credentials, so the script cannot read what a cookie opens.
func allowOrigin(c *fiber.Ctx) error {
	c.Set(fiber.HeaderAccessControlAllowOrigin, c.Get(fiber.HeaderOrigin))
	c.Vary(fiber.HeaderOrigin)
	if c.Method() != fiber.MethodOptions {
		c.Set(fiber.HeaderAccessControlExposeHeaders, "Content-Location, X-Pagination-Total, X-Pagination-Next")
		return c.Next()
	}
	c.Set(fiber.HeaderAccessControlAllowMethods, c.Get(fiber.HeaderAccessControlRequestMethod))
	c.Set(fiber.HeaderAccessControlAllowHeaders, c.Get(fiber.HeaderAccessControlRequestHeaders))
	c.Set(fiber.HeaderAccessControlMaxAge, "600") // else a browser asks again before each message
	return c.SendStatus(fiber.StatusNoContent)
}

// Own reports whether an Origin header names this server.
func (g *Gate) Own(c *fiber.Ctx, origin string) bool {
	return strings.EqualFold(origin, g.public) || strings.EqualFold(origin, g.origin(c))
}

// origin returns the server's origin as the browser sees it.
func (g *Gate) origin(c *fiber.Ctx) string {
	scheme, host := "http", string(c.Request().Host())
	if g.trusted(peer(c)) {
		scheme = cmp.Or(lastOf(c.Get(fiber.HeaderXForwardedProto)), scheme)
		host = cmp.Or(lastOf(c.Get(fiber.HeaderXForwardedHost)), host)
	}
	return strings.ToLower(scheme + "://" + withoutDefaultPort(scheme, host))
}

// Secure reports whether the browser reached the server over HTTPS.
func (g *Gate) Secure(c *fiber.Ctx) bool {
	origin := g.origin(c)
	return strings.HasPrefix(origin, "https:") ||
		strings.HasPrefix(g.public, "https:") && (c.Get(fiber.HeaderOrigin) == g.public || strings.TrimPrefix(origin, "http:") == strings.TrimPrefix(g.public, "https:"))
}

// Client returns the address of whoever is asking: the nearest hop that is not
// a trusted proxy, since anything before that is its own word.
func (g *Gate) Client(c *fiber.Ctx) netip.Addr {
	client := peer(c)
	hops := strings.Split(string(bytes.Join(c.Request().Header.PeekAll(fiber.HeaderXForwardedFor), []byte(","))), ",")
	for _, hop := range slices.Backward(hops) {
		address, err := netip.ParseAddr(strings.TrimSpace(hop))
		if err != nil || !g.trusted(client) {
			break
		}
		client = address.Unmap()
	}
	return client
}

func (g *Gate) trusted(address netip.Addr) bool {
	return slices.ContainsFunc(g.proxies, func(proxy netip.Prefix) bool { return proxy.Contains(address) })
}

func peer(c *fiber.Ctx) netip.Addr {
	address, _ := netip.AddrFromSlice(c.Context().RemoteIP())
	return address.Unmap()
}

func lastOf(list string) string { return strings.TrimSpace(list[strings.LastIndex(list, ",")+1:]) }

// Token returns the API token that a request carries, or "".
func Token(c *fiber.Ctx) string {
	if scheme, token, ok := strings.Cut(c.Get(fiber.HeaderAuthorization), " "); ok && strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return c.Get("x-api-key")
}
