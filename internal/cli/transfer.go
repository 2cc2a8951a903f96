package cli

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/dustin/go-humanize/english"

	"deepagent/internal/app"
	"deepagent/internal/config"
	"deepagent/internal/store"
)

type exportCommand struct{ File string }

func (c *exportCommand) Run(host *Host, places Places) error {
	return host.transfer(places, func(settings *config.Config, db *store.Store) error {
		moved, err := db.Export(host.Context, c.File)
		if err != nil {
			return err
		}
		fmt.Fprintf(host.Out, "Wrote %s to %s. Keep it private: it holds every user's chats.\n", summary(moved), c.File)
		file, err := filepath.Abs(c.File)
		if err == nil && settings.InWorkspace(file) {
			fmt.Fprintln(host.Err, "warning: it is in the workspace, where every user's agent can read it; move it elsewhere")
		}
		return err
	})
}

type importCommand struct{ From string }

func (c *importCommand) Run(host *Host, places Places) error {
	return host.transfer(places, func(settings *config.Config, db *store.Store) error {
		moved, err := app.Import(host.Context, settings, db, c.From)
		if err != nil {
			return err
		}
		fmt.Fprintf(host.Out, "Added %s to %s.\n", summary(moved), db.Name)
		if moved.Chats > 0 {
			fmt.Fprintln(host.Out, "A page that is open shows them once you reload it.")
		}
		if moved.Had > 0 {
			fmt.Fprintf(host.Out, "Already here, and left alone: %s. Sign-ins, API tokens and remembered rules were therefore not brought back.\n", english.Plural(moved.Had, "chat", ""))
		}
		if moved.Kept > 0 {
			fmt.Fprintf(host.Out, "Accounts and store items whose names were taken, and left alone: %d.\n", moved.Kept)
		}
		if moved.Renamed > 0 {
			fmt.Fprintf(host.Out, "Chats and memories whose names were taken, and made longer: %d.\n", moved.Renamed)
		}
		_, err = app.OpenAuth(host.Context, settings, db) // gives chats without an owner to the administrator
		return err
	})
}

func (h *Host) transfer(places Places, use func(*config.Config, *store.Store) error) error {
	settings, err := h.load(h.options(places), places.Trust)
	if err != nil {
		return err
	}
	if settings.DatabaseURL == "memory" {
		return errors.New("DATABASE_URL is memory, which keeps nothing; unset it, or name a PostgreSQL database")
	}
	db, err := app.OpenStore(h.Context, settings.Config)
	if err != nil {
		return err
	}
	return errors.Join(use(settings.Config, db), db.Close())
}

func summary(moved store.Moved) string {
	return fmt.Sprintf("%s, %s and %s", english.Plural(moved.Chats, "chat", ""), english.Plural(moved.Added["memories"], "memory file", ""), english.Plural(moved.Added["users"], "account", ""))
}
