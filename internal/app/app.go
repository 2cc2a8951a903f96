// Package app wires the parts together, and takes them apart again in order.
package app

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"deepagent/internal/agent"
	"deepagent/internal/auth"
	"deepagent/internal/background"
	"deepagent/internal/config"
	"deepagent/internal/llm"
	"deepagent/internal/repo"
	"deepagent/internal/roster"
	"deepagent/internal/runner"
	"deepagent/internal/store"
	"deepagent/internal/thread"
	"deepagent/internal/trust"
)

// App is a running deepagent, with or without a page.
type App struct {
	Config     *config.Config // as it was at the start
	Store      *store.Store
	Auth       *auth.Service
	Roster     *roster.Live
	Runner     *runner.Runner
	Background *background.Service
	Repos      *repo.Service
}

// Settings are the configuration, with what can load it again.
type Settings struct {
	*config.Config
	Keeper *trust.Keeper
	Env    map[string]string
}

// Load reads the settings, without the parts that wait to be trusted. starter is
// the deepagent.toml that ships with the program. Its error lists every fault.
func Load(options config.Options, starter []byte, trusted bool) (Settings, error) {
	settings := Settings{Keeper: trust.Open(options, starter), Env: options.Env}
	var err error
	if trusted {
		err = settings.Keeper.TrustAll()
	}
	if settings.Config = settings.Keeper.Load(); err != nil {
		settings.Problems = append(settings.Problems, config.Problem{File: "--trust", Message: err.Error()})
	}
	return settings, settings.Err()
}

// OpenStore opens the database that the settings name.
func OpenStore(ctx context.Context, c *config.Config) (*store.Store, error) {
	if err := os.MkdirAll(c.DataDir, 0o700); err != nil {
		return nil, fmt.Errorf("cannot create the data folder (%w); choose another with --data-dir", err)
	}
	switch c.DatabaseURL {
	case "":
		// SQLite would make the file readable by all, and its other files follow this one.
		file, err := os.OpenFile(sqliteFile(c), os.O_CREATE, 0o600)
		if err != nil {
			return nil, fmt.Errorf("cannot write to the data folder (%w); choose another with --data-dir", err)
		}
		_ = file.Close()
		return store.OpenSQLite(ctx, sqliteFile(c))
	case "memory":
		return store.OpenMemory(ctx)
	}
	return store.OpenPostgres(ctx, c.DatabaseURL)
}

const sqliteName = "deepagent.db"

func sqliteFile(c *config.Config) string { return filepath.Join(c.DataDir, sqliteName) }

// OpenAuth returns the accounts, with those of the environment in place.
func OpenAuth(ctx context.Context, c *config.Config, db *store.Store) (*auth.Service, error) {
	token, err := startupToken(c.DataDir)
	if err != nil {
		return nil, err
	}
	service := auth.New(db, c.Auth, token)
	return service, service.Prepare(ctx)
}

// startupToken is kept in the data folder, so that open tabs outlive a restart.
func startupToken(dataDir string) (string, error) {
	file := filepath.Join(dataDir, "token")
	kept, err := os.ReadFile(file)
	if token := strings.TrimSpace(string(kept)); token != "" || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return token, err
	}
	token := rand.Text()
	return token, os.WriteFile(file, []byte(token+"\n"), 0o600)
}

// Open starts everything but the HTTP server. scripted may stand in for every model.
func Open(ctx context.Context, settings Settings, scripted llm.Model) (a *App, err error) {
	a = &App{Config: settings.Config}
	if a.Store, err = OpenStore(ctx, a.Config); err != nil {
		return nil, err
	}
	noteOrigin(a.Config, a.Store)
	models := roster.NewModels()
	models.Scripted = scripted
	if a.Auth, err = OpenAuth(ctx, a.Config, a.Store); err == nil {
		a.Repos = repo.New(a.Store, a.Config.Workspace, a.Config.DataDir)
		a.Repos.ClonesDir, a.Repos.NoGraphs = a.Config.ClonesDir, !a.Config.Agent.KnowledgeGraph
		a.Roster, err = roster.Open(a.Config, roster.Parts{Keeper: settings.Keeper, Store: a.Store, Repos: a.Repos, Models: models, Env: settings.Env, Personal: a.personal})
	}
	if err != nil {
		return nil, errors.Join(err, a.Store.Close())
	}
	a.Runner = runner.New(a.Store, a)
	a.Background = background.New(a.Store, a.Runner, func() *config.Config { return a.Roster.Current().Config })
	return a, nil
}

// personal reports whether nobody but its owner can use the server.
func (a *App) personal() bool {
	on, err := a.Auth.LoginOn(context.Background())
	return err == nil && !on
}

// Close stops the work and closes the database.
func (a *App) Close() {
	a.Runner.Close()
	a.Background.Close()
	a.Roster.Close()
	a.Repos.Close()
	if err := a.Store.Close(); err != nil {
		slog.Warn("cannot close the database", "error", err)
	}
}

// Agent implements runner.Host.
func (a *App) Agent(ctx context.Context, t store.Thread, log agent.Log) (*agent.Agent, error) {
	user, err := a.Auth.Owner(ctx, t.Owner)
	if err != nil {
		return nil, err
	}
	return a.Roster.Current().Agent(ctx, roster.Seat{Thread: t, User: user, Tasks: a.Background.Of(t), ModelKey: runner.KeyOf(ctx)}, log)
}

// Progress implements runner.Host.
func (a *App) Progress(ctx context.Context, lease store.Lease, state *thread.State, end *thread.RunFinished) error {
	return a.Background.Progress(ctx, lease, state, end)
}
