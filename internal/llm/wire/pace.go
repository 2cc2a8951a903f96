package wire

import (
	"context"
	"net"
	"sync/atomic"
	"time"
)

const (
	// crowd is how many calls may stream at once before their reads are paced.
	crowd = 16
	// beat is shorter than the page's frame, so pacing is hardly seen there.
	beat = 50 * time.Millisecond
	// promptReads of each response are never paced, which covers its first token.
	promptReads = 4
)

var streaming atomic.Int64

// pacedConn lets tokens gather in the socket while the process serves a crowd.
// Waking for a token costs several times what handling it does, so all streams
// then wake together, once a beat, and each passes on what has come in one write.
type pacedConn struct {
	net.Conn
	reads   atomic.Int64 // since the last write
	drained bool
}

func dialPaced(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: 10 * time.Second}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return &pacedConn{Conn: conn}, nil
}

func (c *pacedConn) Write(data []byte) (int, error) {
	c.reads.Store(0)
	return c.Conn.Write(data)
}

func (c *pacedConn) Read(into []byte) (int, error) {
	if c.reads.Add(1) > promptReads && c.drained && streaming.Load() > crowd {
		wakeAt(c.Conn, len(into)) // or each token would still wake Go's poller
		time.Sleep(time.Until(time.Now().Truncate(beat).Add(beat)))
		wakeAt(c.Conn, 1)
	}
	n, err := c.Conn.Read(into)
	c.drained = n < len(into)
	return n, err
}
