package edge

import (
	"bytes"
	"errors"
	"io"
	"log/slog"
	"runtime/debug"

	"github.com/gofiber/fiber/v2"
)

// Heartbeat is a comment that keeps a stream open through proxies. Writing is
// also the only way to learn that the reader has gone.
const Heartbeat = ":\n\n"

// Source makes a stream of server-sent events.
type Source interface {
	// Fill waits for something to send, and adds it to the stream's buffer. It
	// returns io.EOF with the last of it.
	Fill() error
	// Close is called once, however the stream ends.
	Close()
}

// Stream answers with what the source puts in out, which may already hold
// something. The connection's own goroutine pulls from the source, so a slow
// reader holds up only itself and nothing piles up for it.
func Stream(c *fiber.Ctx, out *bytes.Buffer, source Source) error {
	c.Set(fiber.HeaderContentType, "text/event-stream")
	c.Set(fiber.HeaderCacheControl, "no-store")
	c.Set("X-Accel-Buffering", "no")
	c.Response().SetBodyStream(&body{source: source, out: out}, -1)
	return nil
}

type body struct {
	source Source
	out    *bytes.Buffer
	ended  bool
}

// mostKept is the largest buffer that an idle stream holds on to.
const mostKept = 64 << 10

func (b *body) Read(into []byte) (n int, err error) {
	// This runs after the handler has returned, where a panic would end the process.
	defer func() {
		if cause := recover(); cause != nil {
			slog.Error("a stream panicked", "panic", cause, "stack", string(debug.Stack()))
			n, err = 0, io.EOF
		}
	}()
	for b.out.Len() == 0 && !b.ended {
		if b.out.Cap() > mostKept {
			*b.out = bytes.Buffer{}
		}
		err := b.source.Fill()
		if b.ended = err != nil; b.ended && !errors.Is(err, io.EOF) {
			slog.Warn("a stream ended early", "error", err)
		}
	}
	return b.out.Read(into)
}

func (b *body) Close() error {
	b.source.Close()
	return nil
}
