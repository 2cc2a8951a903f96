package auth

import (
	"context"
	"crypto/rand"
	"errors"
	"net/netip"
	"strings"
	"time"
)

// SessionTime is how long a sign-in lasts.
const SessionTime = 30 * 24 * time.Hour

const errWrongPassword = Refusal("Wrong username or password.")

// SignIn checks a password, and returns the cookie of a new session.
func (s *Service) SignIn(ctx context.Context, name, password string, from netip.Addr) (string, error) {
	account, err := s.recognise(ctx, name, password, from)
	if err != nil {
		return "", err
	}
	cookie := rand.Text()
	return cookie, s.records.PutSession(ctx, Session{Hash: digest(cookie), Name: account.Name, Proof: s.proof(cookie, account), Expires: time.Now().Add(SessionTime)})
}

func (s *Service) recognise(ctx context.Context, name, password string, from netip.Addr) (*Account, error) {
	forgive, err := s.throttle.attempt(name, from, time.Now())
	if err != nil {
		return nil, err
	}
	account, err := s.records.Account(ctx, name)
	if err != nil {
		return nil, err
	}
	if !s.matches(account, password) {
		return nil, errWrongPassword
	}
	forgive()
	return account, nil
}

// matches costs one hash whoever is asked about, so its time names no accounts.
func (s *Service) matches(account *Account, password string) bool {
	if !s.usable(account) {
		hashPassword(password)
		return false
	}
	hash, plain := s.credential(account)
	if hash == "" {
		hashPassword(password)
		return equal(plain, password)
	}
	return verifyPassword(hash, password)
}

// proof is keyed by the cookie, which the database lacks, so a stolen database
// gives no way to test guesses at the environment's passwords.
func (s *Service) proof(cookie string, account *Account) string {
	hash, plain := s.credential(account)
	return sign(cookie, strings.Join([]string{s.env.Secret, hash, plain}, "\x00"))
}

// ChangePassword is SetPassword for someone who must know the old one. It
// returns the cookie of the one session that is left.
func (s *Service) ChangePassword(ctx context.Context, name, old, password string, from netip.Addr) (string, error) {
	if _, err := s.recognise(ctx, name, old, from); errors.Is(err, errWrongPassword) {
		return "", Refusal("The current password is wrong.")
	} else if err != nil {
		return "", err
	}
	if err := s.SetPassword(ctx, name, password); err != nil {
		return "", err
	}
	return s.SignIn(ctx, name, password, from)
}

// SignOut ends a session.
func (s *Service) SignOut(ctx context.Context, cookie string) error {
	return s.records.DeleteSession(ctx, digest(cookie))
}

// Admit trades the start-up token for a cookie, on a server without accounts.
func (s *Service) Admit(ctx context.Context, token string) (string, error) {
	cookie := sign(token, "cookie")
	_, err := s.ByCookie(ctx, cookie)
	return cookie, err
}

// ByCookie returns the user of a browser.
func (s *Service) ByCookie(ctx context.Context, cookie string) (User, error) {
	if s.startup != "" && equal(cookie, sign(s.startup, "cookie")) {
		return s.withoutAccounts(ctx)
	}
	session, err := s.records.Session(ctx, digest(cookie))
	if err != nil {
		return User{}, err
	}
	if session == nil || time.Now().After(session.Expires) {
		return User{}, ErrUnknown
	}
	account, err := s.records.Account(ctx, session.Name)
	if err != nil {
		return User{}, err
	}
	if !s.usable(account) || !equal(session.Proof, s.proof(cookie, account)) {
		return User{}, ErrUnknown
	}
	return s.user(account), nil
}

func (s *Service) withoutAccounts(ctx context.Context) (User, error) {
	if on, err := s.LoginOn(ctx); err != nil {
		return User{}, err
	} else if on {
		return User{}, ErrUnknown
	}
	return s.Administrator(ctx)
}

// ByToken returns the user of an API token.
func (s *Service) ByToken(ctx context.Context, secret string) (User, error) {
	if secret != "" && equal(secret, s.startup) {
		if s.env.APIToken != "" {
			return s.Administrator(ctx)
		}
		return s.withoutAccounts(ctx)
	}
	token, err := s.records.Token(ctx, digest(secret))
	switch {
	case err != nil:
		return User{}, err
	case token == nil:
		return User{}, ErrUnknown
	case token.Name == "":
		return s.Administrator(ctx)
	}
	account, err := s.records.Account(ctx, token.Name)
	if err != nil {
		return User{}, err
	}
	if !s.usable(account) {
		return User{}, ErrUnknown
	}
	return s.user(account), nil
}

// NewToken makes an API token for an account, or for the administrator if name
// is empty. Its secret is returned this once.
func (s *Service) NewToken(ctx context.Context, name, label string) (secret string, token Token, err error) {
	if name != "" {
		if _, err := s.existing(ctx, name); err != nil {
			return "", token, err
		}
	}
	secret = "da_" + rand.Text()
	token = Token{ID: strings.ToLower(rand.Text()[:8]), Hash: digest(secret), Name: name, Label: label, Created: time.Now()}
	return secret, token, s.records.PutToken(ctx, token)
}
