package edge

import (
	"strings"

	"github.com/gofiber/fiber/v2"

	"deepagent/internal/config"
)

// ModelKeyHeader carries a caller's own key for the model.
const ModelKeyHeader = "X-LLM-API-Key"

// ModelKey returns the key of a request that may start a run. It is empty unless
// the settings make callers bring one.
func ModelKey(c *fiber.Ctx, settings *config.Config) (string, error) {
	if !settings.OwnKey {
		return "", nil
	}
	key := strings.TrimSpace(c.Get(ModelKeyHeader))
	if key == "" {
		return "", fiber.NewError(fiber.StatusUnauthorized, "This server uses each caller's own model key. Send yours as "+ModelKeyHeader+".")
	}
	return key, nil
}
