package app

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/gofiber/fiber/v2"
	"github.com/gofiber/fiber/v2/middleware/recover"
	"github.com/gofrs/flock"

	"deepagent/internal/api"
	"deepagent/internal/auth"
	"deepagent/internal/config"
	"deepagent/internal/edge"
	"deepagent/internal/web"
	"deepagent/templates"
)

const (
	shutdownTime = time.Second
	// Browsers share localhost's cookies between ports, so headers can be large.
	headerBytes = 16 << 10
	readTimeout = 5 * time.Minute
	idleTimeout = 2 * time.Minute
)

// Site is a claimed address, and the sole right to serve a SQLite file.
type Site struct {
	listener net.Listener
	lock     *flock.Flock
	root     string
	loopback bool
	// Demo makes the page say that the model is scripted.
	Demo bool
	// Grace is how long running work may go on once the server is told to stop.
	Grace time.Duration
}

// Listen claims the address before anything else starts, so that a second
// server fails without having touched anything.
func Listen(c *config.Config, host string, port int, root string) (*Site, error) {
	site := &Site{loopback: edge.IsLoopback(host), root: strings.TrimSuffix("/"+strings.Trim(root, "/"), "/")}
	if site.root != (&url.URL{Path: site.root}).EscapedPath() || strings.ContainsAny(site.root, ":*+") {
		return nil, fmt.Errorf("--root-path %s is not a plain path; write it like /tools/chat", root)
	}
	if !site.loopback || c.Server.PublicURL != "" || len(c.Server.TrustedProxies) > 0 {
		if err := auth.CheckExposed(c.Auth); err != nil {
			return nil, err
		}
	}
	var err error
	site.listener, err = net.Listen("tcp", net.JoinHostPort(strings.Trim(host, "[]"), strconv.Itoa(port)))
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("port %d is in use; stop the program that has it, or choose another with --port", port)
	} else if err != nil {
		return nil, fmt.Errorf("cannot listen on %s port %d (%w); check --host and --port", host, port, errors.Unwrap(err))
	}
	if c.DatabaseURL == "" && os.MkdirAll(c.DataDir, 0o700) == nil { // opening the store reports a failure
		site.lock = flock.New(sqliteFile(c) + ".lock")
		if locked, err := site.lock.TryLock(); err == nil && !locked {
			site.Close()
			return nil, fmt.Errorf("another deepagent is already serving %s; use that one, or give this one its own --data-dir", c.DataDir)
		}
	}
	return site, nil
}

// Close gives the address and the lock up.
func (s *Site) Close() {
	_ = s.listener.Close()
	if s.lock != nil {
		_ = s.lock.Close()
	}
}

// URL returns the address at which this machine reaches the page.
func (s *Site) URL() string {
	address := *s.listener.Addr().(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	return "http://" + address.String() + s.root
}

// Serve answers requests until ctx ends.
func (a *App) Serve(ctx context.Context, site *Site) error {
	closing, endStreams := context.WithCancel(context.WithoutCancel(ctx))
	defer endStreams()
	server := a.router(closing, site)
	a.Background.Sweep()
	if err := a.Roster.Watch(ctx, a.Runner.SettingsChanged); err != nil {
		slog.Warn("edits to the settings will need a restart", "error", err)
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Listener(site.listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	// The address closes at once, so that a load balancer turns elsewhere.
	go func() {
		defer endStreams()
		a.Runner.Drain(site.Grace)
	}()
	_ = server.ShutdownWithTimeout(site.Grace + shutdownTime) // a client that will not let go is cut off
	<-closing.Done()
	return nil
}

func (a *App) router(closing context.Context, site *Site) *fiber.App {
	gate := edge.NewGate(a.Config.Server, site.loopback)
	pages := &web.Web{
		Closing: closing, Store: a.Store, Runner: a.Runner, Background: a.Background, Roster: a.Roster, Auth: a.Auth,
		Repos: a.Repos, Gate: gate, Root: site.root, Demo: site.Demo,
		Earlier: func(ctx context.Context) []templates.Earlier { return Earlier(ctx, a.Config, a.Store) },
	}
	apis := &api.API{Closing: closing, Store: a.Store, Runner: a.Runner, Background: a.Background, Roster: a.Roster, Auth: a.Auth, Repos: a.Repos}
	server := fiber.New(fiber.Config{
		DisableStartupMessage: true, Immutable: true, CaseSensitive: true, ErrorHandler: pages.Fail, DisablePreParseMultipartForm: true,
		BodyLimit: edge.MostBodyBytes, ReadBufferSize: headerBytes, ReadTimeout: readTimeout, IdleTimeout: idleTimeout,
	})
	server.Use(recover.New(recover.Config{EnableStackTrace: true}), gate.Check)
	// A proxy may pass the root path on or strip it, so routes answer with and without.
	for _, prefix := range slices.Compact([]string{site.root, ""}) {
		apis.Mount(server, prefix)
		pages.Mount(server, prefix)
	}
	return server
}
