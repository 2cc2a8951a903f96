// Package api serves the routes that programs call, each behind a token.
package api

import (
	"context"
	"errors"

	"github.com/gofiber/fiber/v2"

	"deepagent/internal/auth"
	"deepagent/internal/edge"
	"deepagent/internal/repo"
	"deepagent/internal/roster"
	"deepagent/internal/runner"
	"deepagent/internal/store"
)

// API holds what the handlers need.
type API struct {
	// Closing ends when the server shuts down, and open streams with it.
	Closing context.Context
	Store   *store.Store
	Runner  *runner.Runner
	Roster  *roster.Live
	Auth    *auth.Service
	Repos   *repo.Service
}

// Mount adds the routes under a prefix.
func (a *API) Mount(router fiber.Router, prefix string) {
	router.Get(prefix+"/health", a.health)
	router.Post(prefix+"/agent/default", a.signedIn(a.runAgent))
	a.mountRepos(router, prefix)
}

func (a *API) health(c *fiber.Ctx) error {
	return c.JSON(fiber.Map{"status": "ok"})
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
		return c.Status(refusal.Code).JSON(fiber.Map{"error": refusal.Message})
	}
}
