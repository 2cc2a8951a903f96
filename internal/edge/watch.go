package edge

import (
	"context"
	"sync"
	"time"

	"github.com/gofiber/contrib/websocket"
	"github.com/gofiber/fiber/v2"

	"deepagent/internal/repo"
)

const (
	socketPing      = 20 * time.Second
	socketPatience  = 10 * time.Second
	mostSocketBytes = 1 << 20
)

// Watch is a WebSocket that sends {"changes": [...]} as a repository's files
// change. A client narrows it with {"paths": [folders]}, and an empty batch
// answers that those are being watched.
type Watch struct {
	Folder *repo.Folder
	// Whole watches every folder until the client names some.
	Whole bool
	// Allowed says whether the client may still listen.
	Allowed func(context.Context) bool
}

// Serve upgrades a request, which has passed the gate, and serves it until ctx ends.
func (w Watch) Serve(ctx context.Context, c *fiber.Ctx) error {
	if !websocket.IsWebSocketUpgrade(c) {
		return fiber.NewError(fiber.StatusUpgradeRequired, "This address is a WebSocket.")
	}
	watcher, err := w.Folder.Watch()
	if err != nil {
		return err
	}
	if w.Whole {
		watcher.All(ctx) // before the handshake, so that nothing after it is missed
	}
	// A client that leaves during the handshake never reaches the handler.
	unclaimed := time.AfterFunc(socketPatience, watcher.Close)
	return websocket.New(func(conn *websocket.Conn) {
		unclaimed.Stop()
		defer watcher.Close()
		w.relay(ctx, conn, watcher)
	})(c)
}

func (w Watch) relay(ctx context.Context, conn *websocket.Conn, watcher *repo.Watcher) {
	ctx, cancel := context.WithCancel(ctx)
	batches := make(chan []repo.Change)
	offer := func(changes []repo.Change) {
		select {
		case batches <- changes:
		case <-ctx.Done():
		}
	}
	var helpers sync.WaitGroup
	defer func() {
		cancel()
		_ = conn.NetConn().SetReadDeadline(time.Now())
		helpers.Wait() // conn is reused once the handler returns
	}()
	conn.SetReadLimit(mostSocketBytes)
	helpers.Go(func() {
		defer cancel()
		var shown struct{ Paths []string }
		for conn.ReadJSON(&shown) == nil {
			watcher.Only(shown.Paths)
			offer([]repo.Change{})
		}
	})
	helpers.Go(func() {
		defer cancel()
		for changes, err := watcher.Next(ctx); err == nil; changes, err = watcher.Next(ctx) {
			offer(changes)
		}
	})
	w.send(ctx, conn, batches)
	_ = conn.WriteControl(websocket.CloseMessage, websocket.FormatCloseMessage(websocket.CloseGoingAway, ""), time.Now().Add(time.Second))
}

func (w Watch) send(ctx context.Context, conn *websocket.Conn, batches <-chan []repo.Change) {
	ping := time.NewTicker(socketPing)
	defer ping.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ping.C:
			if !w.Allowed(ctx) || conn.WriteControl(websocket.PingMessage, nil, time.Now().Add(socketPatience)) != nil {
				return
			}
		case changes := <-batches:
			_ = conn.SetWriteDeadline(time.Now().Add(socketPatience))
			if !w.Allowed(ctx) || conn.WriteJSON(fiber.Map{"changes": changes}) != nil {
				return
			}
		}
	}
}
