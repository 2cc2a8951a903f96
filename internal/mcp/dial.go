package mcp

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/url"
	"strings"

	"github.com/mark3labs/mcp-go/client/transport"
)

const maxMessageBytes = int(transport.DefaultMaxMessageBytes)

var errTooLarge = fmt.Errorf("it sent a message over the limit of %d MB", maxMessageBytes>>20)

// dial opens the session's transport. Hanging up frees all that it took.
func (s *session) dial() (link transport.Interface, hangUp func(), err error) {
	if err := s.ctx.Err(); err != nil {
		return nil, nil, err
	}
	switch s.server.settings.Transport {
	case "stdio":
		return s.dialProcess()
	case "websocket":
		return s.dialWebSocket()
	case "sse":
		return s.dialSSE()
	}
	return s.dialHTTP()
}

// quiet stands in for the transports' logs: faults reach people through Status.
func quiet() *slog.Logger { return slog.New(slog.DiscardHandler) }

// overLines makes a transport of a stream with one message on each line. When
// the stream ends so does the session, for the reason that why gives.
func (s *session) overLines(in io.Reader, out io.WriteCloser, why func(error) error) transport.Interface {
	link := transport.NewIO(&lines{in: in, ended: func(err error) { s.end(why(err)) }}, out, nil)
	transport.WithCommandLogger(quiet())(link)
	return link
}

// lines limits the length of a line, and reports the end of its stream.
type lines struct {
	in     io.Reader
	ended  func(error)
	length int
}

func (l *lines) Read(p []byte) (int, error) {
	n, err := l.in.Read(p)
	if l.length += n; l.length > maxMessageBytes {
		n, err = 0, errTooLarge
	} else if last := bytes.LastIndexByte(p[:n], '\n'); last >= 0 {
		l.length = n - last - 1
	}
	if err != nil {
		l.ended(err)
	}
	return n, err
}

// explain turns a transport's error into a clause for people. It leaves out
// the URL, which may hold a key.
func (s *session) explain(err error) error {
	if s.ctx.Err() != nil {
		return context.Cause(s.ctx)
	}
	if failure, ok := errors.AsType[*net.OpError](err); ok && failure.Op == "dial" {
		return fmt.Errorf("it cannot be reached (%w)", failure)
	}
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err
	} else if failure, ok := errors.AsType[*transport.Error](err); ok {
		err = failure.Err
	}
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("it closed the connection")
	case errors.Is(err, transport.ErrMessageTooLarge):
		return errTooLarge
	case errors.Is(err, transport.ErrSessionTerminated):
		return errExpired
	case errors.Is(err, transport.ErrLegacySSEServer):
		return errors.New(`it refused the handshake; check the url, or try transport = "sse"`)
	}
	return errors.New(clause(err.Error()))
}

// clause makes a server's words fit inside a sentence of ours.
func clause(text string) string {
	return strings.TrimSuffix(fmt.Sprintf("%.300s", strings.Join(strings.Fields(text), " ")), ".")
}
