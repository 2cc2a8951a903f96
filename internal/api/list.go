package api

import (
	"bytes"
	"io"

	"github.com/gofiber/fiber/v2"

	"deepagent/internal/agentproto"
	"deepagent/internal/edge"
	"deepagent/internal/protocol"
)

// list answers with a JSON list, encoded an item at a time. Each state of a
// history repeats the messages of the one before, so the whole can be huge.
func (r *request) list(items []agentproto.Object) error {
	l := &listStream{items: items}
	l.out.WriteByte('[')
	return r.streamJSON(&l.out, l)
}

func (r *request) streamJSON(out *bytes.Buffer, source edge.Source) error {
	err := edge.Stream(r.c, out, source)
	r.c.Set(fiber.HeaderContentType, fiber.MIMEApplicationJSON)
	return err
}

type listStream struct {
	items []agentproto.Object
	out   bytes.Buffer
}

func (l *listStream) Fill() error {
	if len(l.items) == 0 {
		l.out.WriteByte(']')
		return io.EOF
	}
	protocol.NewWriter(&l.out).JSON(l.items[0])
	if l.items = l.items[1:]; len(l.items) > 0 {
		l.out.WriteByte(',')
	}
	return nil
}

func (l *listStream) Close() {}
