package edge

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"strings"

	"github.com/gofiber/fiber/v2"

	"deepagent/internal/auth"
	"deepagent/internal/protocol"
	"deepagent/internal/repo"
	"deepagent/internal/store"
)

// MostBodyBytes is the largest request that the server reads.
const MostBodyBytes = 32 << 20

// Explain turns a handler's error into what the client is told. An unexpected
// error goes to the log instead, since it may name things that are not theirs.
func Explain(c *fiber.Ctx, err error) *fiber.Error {
	if refusal, ok := errors.AsType[*fiber.Error](err); ok {
		if refusal == fiber.ErrRequestEntityTooLarge {
			return fiber.NewError(refusal.Code, fmt.Sprintf("The request is over the limit of %d MB.", MostBodyBytes>>20))
		}
		if !strings.HasPrefix(refusal.Message, "Cannot "+c.Method()+" ") { // Fiber's words for an unknown route
			return refusal
		}
		err = store.ErrNotFound
	}
	if fault, ok := errors.AsType[*protocol.Fault](err); ok && fault.TooBig {
		return fiber.NewError(fiber.StatusRequestEntityTooLarge, fault.Message)
	} else if ok {
		return fiber.NewError(fiber.StatusBadRequest, fault.Message)
	}
	if refusal, ok := errors.AsType[auth.Refusal](err); ok {
		return fiber.NewError(fiber.StatusUnprocessableEntity, refusal.Error())
	}
	if refusal, ok := errors.AsType[repo.Refusal](err); ok {
		return fiber.NewError(refusal.Status, refusal.Message)
	}
	if throttled, ok := errors.AsType[auth.Throttled](err); ok {
		c.Set(fiber.HeaderRetryAfter, fmt.Sprint(int(throttled.Wait.Seconds())+1))
		return fiber.NewError(fiber.StatusTooManyRequests, throttled.Error())
	}
	if errors.Is(err, store.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return fiber.NewError(fiber.StatusNotFound, "There is nothing at this address. It may have been deleted.")
	}
	slog.Error("a request failed", "route", c.Route().Path, "error", err)
	return fiber.NewError(fiber.StatusServiceUnavailable, "The server could not do that, most likely because its database is unreachable or full. Its log has the reason; try again in a moment.")
}
