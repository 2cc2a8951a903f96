package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"text/tabwriter"
	"time"

	"golang.org/x/term"

	"deepagent/internal/app"
	"deepagent/internal/auth"
	"deepagent/internal/store"
)

// withAccounts works beside a running server, which sees the change at once.
func (h *Host) withAccounts(places Places, work func(*auth.Service, *store.Store) error) error {
	settings, err := h.load(h.options(places), places.Trust)
	if err != nil {
		return err
	}
	if settings.DatabaseURL == "memory" {
		return errors.New("DATABASE_URL=memory keeps no accounts or tokens; use the CHAINLIT_AUTH_* variables and DEEPAGENT_API_TOKEN instead")
	}
	db, err := app.OpenStore(h.Context, settings.Config)
	if err != nil {
		return err
	}
	defer db.Close()
	accounts, err := app.OpenAuth(h.Context, settings.Config, db)
	if err != nil {
		return err
	}
	return work(accounts, db)
}

// newPassword is never a flag, which other users could read in the process list.
func (h *Host) newPassword() (string, error) {
	if !h.Terminal {
		password, err := h.readLine()
		if err != nil {
			return "", errors.New("give the password on standard input, or run this in a terminal")
		}
		return password, nil
	}
	var typed [2][]byte
	for i, prompt := range []string{"New password: ", "Again: "} {
		fmt.Fprint(h.Err, prompt)
		var err error
		typed[i], err = term.ReadPassword(int(os.Stdin.Fd()))
		if fmt.Fprintln(h.Err); err != nil {
			return "", err
		}
	}
	if string(typed[0]) != string(typed[1]) {
		return "", errors.New("the two passwords differ, so nothing was changed")
	}
	return string(typed[0]), h.Context.Err()
}

type userAdd struct {
	Name  string
	Admin bool
}

func (c userAdd) Run(host *Host, places Places) error {
	return host.withAccounts(places, func(accounts *auth.Service, _ *store.Store) error {
		password, err := host.newPassword()
		if err != nil {
			return err
		}
		restored, err := accounts.Add(host.Context, c.Name, password, c.Admin)
		if err != nil {
			return err
		}
		fmt.Fprintf(host.Out, "Added %s.\n", c.Name)
		if restored {
			fmt.Fprintln(host.Out, "It has the chats and memories of the earlier account of that name.")
		}
		admin, err := accounts.Administrator(host.Context)
		if err == nil && admin.Name == "" {
			fmt.Fprintln(host.Out, "There is no administrator yet, so any earlier chats are out of sight. Add one with: deepagent user add NAME --admin")
		}
		return err
	})
}

type userPasswd struct {
	Name string
}

func (c userPasswd) Run(host *Host, places Places) error {
	return host.withAccounts(places, func(accounts *auth.Service, _ *store.Store) error {
		password, err := host.newPassword()
		if err == nil {
			err = accounts.SetPassword(host.Context, c.Name, password)
		}
		return host.confirm(err, "Changed the password of %s.", c.Name)
	})
}

func (h *Host) confirm(err error, format string, args ...any) error {
	if err == nil {
		fmt.Fprintf(h.Out, format+"\n", args...)
	}
	return err
}

type userRemove struct {
	Name string
}

func (c userRemove) Run(host *Host, places Places) error {
	return host.withAccounts(places, func(accounts *auth.Service, _ *store.Store) error {
		return host.confirm(accounts.Remove(host.Context, c.Name), "Removed %s. Adding the name again brings its chats back.", c.Name)
	})
}

type userList struct{}

func (userList) Run(host *Host, places Places) error {
	return host.withAccounts(places, func(accounts *auth.Service, _ *store.Store) error {
		users, err := accounts.Users(host.Context)
		for _, user := range users {
			fmt.Fprintln(host.Out, user.Name+map[bool]string{true: "\tadministrator"}[user.Admin])
		}
		if err == nil && users == nil {
			fmt.Fprintln(host.Err, "There are no accounts, so the start-up link opens the page. Add one with: deepagent user add NAME")
		}
		return err
	})
}

type tokenCreate struct {
	User  string
	Label string
}

func (c tokenCreate) Run(host *Host, places Places) error {
	return host.withAccounts(places, func(accounts *auth.Service, _ *store.Store) error {
		secret, token, err := accounts.NewToken(host.Context, c.User, c.Label)
		if err == nil {
			fmt.Fprintf(host.Err, "Token %s, which is shown only now:\n", token.ID)
		}
		return host.confirm(err, "%s", secret)
	})
}

type tokenList struct{}

func (tokenList) Run(host *Host, places Places) error {
	return host.withAccounts(places, func(_ *auth.Service, db *store.Store) error {
		tokens, err := db.Tokens(host.Context)
		table := tabwriter.NewWriter(host.Out, 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, "ID\tUSER\tCREATED\tLABEL")
		for _, token := range tokens {
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", token.ID, cmp.Or(token.Name, "(administrator)"), token.Created.Format(time.DateOnly), token.Label)
		}
		return errors.Join(err, table.Flush())
	})
}

type tokenRevoke struct {
	ID string
}

func (c tokenRevoke) Run(host *Host, places Places) error {
	return host.withAccounts(places, func(_ *auth.Service, db *store.Store) error {
		err := db.RevokeToken(host.Context, c.ID)
		if errors.Is(err, store.ErrNotFound) {
			return errors.New("no token has that id; see deepagent token list")
		}
		return host.confirm(err, "Revoked %s.", c.ID)
	})
}
