package mcp

import (
	"bytes"
	"context"
	"errors"

	"github.com/coder/websocket"
	"github.com/mark3labs/mcp-go/client/transport"
)

// dialWebSocket follows the official SDKs: the subprotocol is "mcp", and each
// text frame is one message.
func (s *session) dialWebSocket() (transport.Interface, func(), error) {
	options := &websocket.DialOptions{HTTPClient: s.httpClient(), Subprotocols: []string{"mcp"}}
	conn, _, err := websocket.Dial(s.ctx, s.server.settings.URL, options) //nolint:bodyclose // the library owns the body
	if err != nil {
		return nil, nil, err
	}
	conn.SetReadLimit(int64(maxMessageBytes))
	socket := &frames{ctx: s.ctx, conn: conn}
	link := s.overLines(socket, socket, func(err error) error {
		if errors.Is(err, websocket.ErrMessageTooBig) {
			return errTooLarge
		}
		return errors.New("it closed the connection")
	})
	return link, func() { link.Close() }, nil
}

// frames presents a WebSocket as a stream of lines.
type frames struct {
	ctx    context.Context
	conn   *websocket.Conn
	unread []byte
}

func (f *frames) Read(p []byte) (int, error) {
	if len(f.unread) == 0 {
		_, message, err := f.conn.Read(f.ctx)
		if err != nil {
			return 0, err
		}
		// In JSON, a raw line break can only be spacing.
		f.unread = append(bytes.ReplaceAll(message, []byte("\n"), []byte(" ")), '\n')
	}
	n := copy(p, f.unread)
	f.unread = f.unread[n:]
	return n, nil
}

// Write is given one whole message at a time.
func (f *frames) Write(p []byte) (int, error) {
	return len(p), f.conn.Write(f.ctx, websocket.MessageText, bytes.TrimSuffix(p, []byte("\n")))
}

func (f *frames) Close() error { return f.conn.CloseNow() }
