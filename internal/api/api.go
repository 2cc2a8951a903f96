// Package api serves the routes that programs call, each behind a token.
package api

import (
	"context"
	"errors"
	"net/url"
	"slices"

	"github.com/gofiber/fiber/v2"

	"deepagent/internal/auth"
	"deepagent/internal/background"
	"deepagent/internal/edge"
	"deepagent/internal/protocol"
	"deepagent/internal/repo"
	"deepagent/internal/roster"
	"deepagent/internal/runner"
	"deepagent/internal/store"
)

// API holds what the handlers need.
type API struct {
	// Closing ends when the server shuts down, and open streams with it.
	Closing    context.Context
	Store      *store.Store
	Runner     *runner.Runner
	Background *background.Service
	Roster     *roster.Live
	Auth       *auth.Service
	Repos      *repo.Service
}

// Route is one entry of the route table. One whose path has :thread is for that
// thread's owner alone.
type Route struct {
	Method, Path string
	handle       func(*request) error
}

// Routes is the table of the protocols' routes.
var Routes = slices.Concat([]Route{
	{"POST", "/agent/default", (*request).runAgent},
	{"POST", "/agent/:repo", (*request).runAgent},
	{"GET", "/metrics", (*request).metrics},
}, assistantRoutes, threadRoutes, runRoutes, storeRoutes)

// Mount adds the routes under a prefix.
func (a *API) Mount(router fiber.Router, prefix string) {
	router.Get(prefix+"/health", fixed(fiber.Map{"status": "ok"}))
	router.Get(prefix+"/ok", fixed(fiber.Map{"ok": true}))
	router.Get(prefix+"/info", fixed(fiber.Map{"flags": fiber.Map{"assistants": true, "crons": false}}))
	for _, route := range Routes {
		router.Add(route.Method, prefix+route.Path, a.signedIn(func(c *fiber.Ctx, user auth.User) error {
			return route.handle(&request{API: a, c: c, ctx: c.UserContext(), user: user})
		}))
	}
	for _, resource := range []string{"/assistants/*", "/threads/*", "/runs/*", "/store/*"} {
		router.All(prefix+resource, a.signedIn(unsupported))
	}
	a.mountRepos(router, prefix)
}

// unsupported is a 404 because the SDKs try a 501 again.
func unsupported(*fiber.Ctx, auth.User) error {
	return fiber.NewError(fiber.StatusNotFound, "This server does not have that route of the Agent Protocol. Its docs/api.md lists those that it has.")
}

func fixed(answer fiber.Map) fiber.Handler {
	return func(c *fiber.Ctx) error { return c.JSON(answer) }
}

// signedIn admits a token and no cookie, and makes every refusal JSON.
func (a *API) signedIn(handle func(*fiber.Ctx, auth.User) error) fiber.Handler {
	return func(c *fiber.Ctx) error {
		user, err := a.Auth.ByToken(c.UserContext(), edge.Token(c))
		if errors.Is(err, auth.ErrUnknown) {
			c.Set(fiber.HeaderWWWAuthenticate, "Bearer")
			err = fiber.NewError(fiber.StatusUnauthorized, "Send an API token as Authorization: Bearer or x-api-key. To make one: deepagent token create")
		} else if err == nil {
			if user.Account {
				a.Roster.Shared()
			}
			err = handle(c, user)
		}
		if err == nil {
			return nil
		}
		refusal := edge.Explain(c, err)
		return c.Status(refusal.Code).JSON(fiber.Map{"error": refusal.Message, "detail": refusal.Message}) // LangGraph's SDKs show detail
	}
}

// request is one request of a known user.
type request struct {
	*API
	c    *fiber.Ctx
	ctx  context.Context
	user auth.User
}

func (r *request) param(name string) string {
	value, _ := url.PathUnescape(r.c.Params(name)) // a bad escape names nothing
	return value
}

// parse reads the body. An empty one leaves every field out.
func (r *request) parse(into any) error {
	if body := r.c.Request().Body(); len(body) > 0 {
		return protocol.Parse(body, into)
	}
	return nil
}

func (r *request) done() error { return r.c.SendStatus(fiber.StatusNoContent) }

func (r *request) metrics() error {
	if !r.user.Admin {
		return fiber.NewError(fiber.StatusForbidden, "Only an administrator's token can read the metrics.")
	}
	r.c.Set(fiber.HeaderContentType, "text/plain; version=0.0.4; charset=utf-8")
	r.Runner.WriteMetrics(r.c)
	return nil
}
