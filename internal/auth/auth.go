// Package auth says who is asking: by password, session, API token, or the
// start-up token of a server that has no accounts.
package auth

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"sync"
	"time"

	"deepagent/internal/config"
)

// The values that older documentation printed as examples.
const (
	samplePassword = "change-me"
	sampleSecret   = "replace-with-a-long-random-string"
)

// ErrUnknown means that a credential belongs to nobody.
var ErrUnknown = errors.New("not signed in")

// Refusal is a request that cannot be granted, in words for the person.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// User is someone who has been recognised.
type User struct {
	// Name owns the user's threads and memories. It is empty for the one user
	// of a server that has never had an administrator.
	Name  string
	Admin bool
	// Account is false for a token that stands in for the administrator.
	Account bool
}

// Account is a stored account. One from the environment is stored too, so that
// its user can change the password.
type Account struct {
	Name     string
	Password string // a hash, or empty while the environment's password holds
	// Replaces is the hash of the environment's password that Password took the
	// place of. Changing the environment therefore resets a forgotten password.
	Replaces string
	Admin    bool
	Removed  bool
}

// Session is a signed-in browser. Only a hash of its cookie is stored.
type Session struct {
	Hash, Name string
	// Proof ties the session to the password and secret that it began under.
	Proof   string
	Expires time.Time
}

// Token is an API token. Only its hash is stored.
type Token struct {
	ID, Hash, Name, Label string
	Created               time.Time
}

// Records is where accounts are kept. A lookup that finds nothing returns nil.
type Records interface {
	Accounts(context.Context) ([]Account, error)
	Account(ctx context.Context, name string) (*Account, error)
	PutAccount(context.Context, Account) error
	// Adopt gives a user what was stored before there were accounts.
	Adopt(ctx context.Context, name string) error
	Session(ctx context.Context, hash string) (*Session, error)
	PutSession(context.Context, Session) error
	DeleteSession(ctx context.Context, hash string) error
	Token(ctx context.Context, hash string) (*Token, error)
	PutToken(context.Context, Token) error
}

// Service checks credentials. It is safe for concurrent use.
type Service struct {
	records Records
	env     config.Auth
	// startup is the token of the start-up link, which works without accounts.
	startup  string
	throttle *throttle
	replaced sync.Map // Account.Replaces to whether it is of the environment's password
}

// New returns a service. generated is the start-up token to use unless the
// environment sets one.
func New(records Records, env config.Auth, generated string) *Service {
	s := &Service{records: records, env: env, startup: generated, throttle: newThrottle()}
	if env.APIToken != "" {
		s.startup = env.APIToken
	}
	return s
}

// StartupToken returns the token of the start-up link.
func (s *Service) StartupToken() string { return s.startup }

// CheckExposed refuses the sample credentials, for a server that others can reach.
func CheckExposed(env config.Auth) error {
	const remedy = " is the sample value, and this server can be reached from other machines; set one of your own"
	if env.Secret == sampleSecret {
		return errors.New("CHAINLIT_AUTH_SECRET" + remedy)
	}
	for name, password := range env.Users {
		if password == samplePassword {
			return errors.New("the password of " + name + remedy)
		}
	}
	return nil
}

func digest(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

func sign(key, text string) string {
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(text))
	return hex.EncodeToString(mac.Sum(nil))
}
