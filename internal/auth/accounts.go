package auth

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	defaultAdmin = "admin"
	longestName  = 100
)

// Prepare stores the environment's accounts, and hands the chats from before
// there were accounts to the administrator.
func (s *Service) Prepare(ctx context.Context) error {
	stored, err := s.records.Accounts(ctx)
	if err != nil {
		return err
	}
	for name := range s.env.Users {
		account := Account{Name: name}
		i := slices.IndexFunc(stored, func(other Account) bool { return other.Name == name })
		if i >= 0 {
			account = stored[i]
		}
		if fromEnv := account.Password == "" || account.Replaces != ""; fromEnv {
			account.Admin = s.namedAdmin(name)
		}
		if account.Removed = false; i < 0 || account != stored[i] {
			if err := s.records.PutAccount(ctx, account); err != nil {
				return err
			}
		}
	}
	return s.adopt(ctx)
}

func (s *Service) adopt(ctx context.Context) error {
	admin, err := s.Administrator(ctx)
	if err != nil || admin.Name == "" {
		return err
	}
	return s.records.Adopt(ctx, admin.Name)
}

func (s *Service) namedAdmin(name string) bool {
	return name == s.env.Admin || s.env.Admin == "" && name == defaultAdmin
}

// usable reports whether an account can sign in. One that came from the
// environment goes when it leaves the environment.
func (s *Service) usable(account *Account) bool {
	if account == nil || account.Removed {
		return false
	}
	_, inEnv := s.env.Users[account.Name]
	return inEnv || account.Password != "" && account.Replaces == ""
}

func (s *Service) user(account *Account) User {
	return User{Name: account.Name, Admin: account.Admin || s.namedAdmin(account.Name), Account: true}
}

// Users lists the accounts that can sign in. With none, there is no login page.
func (s *Service) Users(ctx context.Context) (users []User, err error) {
	accounts, err := s.records.Accounts(ctx)
	for _, account := range accounts {
		if s.usable(&account) {
			users = append(users, s.user(&account))
		}
	}
	return users, err
}

// LoginOn reports whether people sign in with a password.
func (s *Service) LoginOn(ctx context.Context) (bool, error) {
	if len(s.env.Users) > 0 {
		return true, nil
	}
	users, err := s.Users(ctx)
	return len(users) > 0, err
}

// Administrator returns the user that tokens of the server and the command line
// act as. That stays the same when login is turned off, so no chats vanish.
func (s *Service) Administrator(ctx context.Context) (User, error) {
	if s.env.Admin != "" {
		return User{Name: s.env.Admin, Admin: true}, nil
	}
	accounts, err := s.records.Accounts(ctx)
	admin, best := User{Admin: true}, 0
	for _, account := range accounts {
		rank := 0
		if s.user(&account).Admin {
			rank = 1
			if account.Name == defaultAdmin {
				rank++
			}
			if s.usable(&account) {
				rank += 2
			}
		}
		if rank > best {
			admin.Name, best = account.Name, rank
		}
	}
	return admin, err
}

// Owner returns the user whose thread is being run.
func (s *Service) Owner(ctx context.Context, name string) (User, error) {
	if name == "" {
		return User{Admin: true}, nil
	}
	account, err := s.records.Account(ctx, name)
	if account == nil {
		return User{Name: name}, err
	}
	return s.user(account), nil
}

// Add creates an account. It reports whether the name was that of a removed
// account, whose chats the new one then has.
func (s *Service) Add(ctx context.Context, name, password string, admin bool) (restored bool, err error) {
	if name == "" || name != strings.TrimSpace(name) || len(name) > longestName || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
		return false, Refusal(fmt.Sprintf("A name needs 1 to %d characters, with no space at either end.", longestName))
	}
	existing, err := s.records.Account(ctx, name)
	if err != nil {
		return false, err
	}
	if s.usable(existing) {
		return false, Refusal(fmt.Sprintf("%s already has an account. To change its password: deepagent user passwd %s", name, name))
	}
	if err := checkNewPassword(password); err != nil {
		return false, err
	}
	if err := s.records.PutAccount(ctx, Account{Name: name, Password: hashPassword(password), Admin: admin}); err != nil {
		return false, err
	}
	return existing != nil, s.adopt(ctx)
}

func (s *Service) existing(ctx context.Context, name string) (*Account, error) {
	account, err := s.records.Account(ctx, name)
	if err == nil && !s.usable(account) {
		err = Refusal(fmt.Sprintf("There is no account named %s. To see them all: deepagent user list", name))
	}
	return account, err
}

// SetPassword changes a password, which ends the account's sessions.
func (s *Service) SetPassword(ctx context.Context, name, password string) error {
	account, err := s.existing(ctx, name)
	if err == nil {
		err = checkNewPassword(password)
	}
	if err != nil {
		return err
	}
	account.Password, account.Replaces = hashPassword(password), ""
	if fromEnv, ok := s.env.Users[name]; ok {
		account.Replaces = hashPassword(fromEnv)
	}
	return s.records.PutAccount(ctx, *account)
}

// Remove closes an account, ending its sessions and tokens. Its chats stay.
func (s *Service) Remove(ctx context.Context, name string) error {
	account, err := s.existing(ctx, name)
	if err != nil {
		return err
	}
	if _, ok := s.env.Users[name]; ok {
		return Refusal(name + " comes from CHAINLIT_AUTH_USERNAME or CHAINLIT_AUTH_USERS; remove it there.")
	}
	return s.records.PutAccount(ctx, Account{Name: name, Admin: account.Admin, Removed: true})
}

// credential returns what an account's password is checked against: a hash, or
// else the environment's password itself.
func (s *Service) credential(account *Account) (hash, plain string) {
	plain, inEnv := s.env.Users[account.Name]
	if !inEnv {
		return account.Password, ""
	}
	stands, known := s.replaced.Load(account.Replaces)
	if !known {
		stands = verifyPassword(account.Replaces, plain)
		s.replaced.Store(account.Replaces, stands)
	}
	if stands.(bool) {
		return account.Password, ""
	}
	return "", plain
}
