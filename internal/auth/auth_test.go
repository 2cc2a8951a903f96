package auth_test

import (
	"context"
	"errors"
	"net/netip"
	"testing"
	"time"

	"deepagent/internal/auth"
	"deepagent/internal/config"
	"deepagent/internal/store"
	"deepagent/internal/testkit"
	"deepagent/internal/testkit/expect"
)

const startup, password = "start-up token", "a long password"

var (
	ctx    = context.Background()
	here   = netip.MustParseAddr("192.0.2.1")
	nobody = auth.User{}
	ann    = auth.User{Name: "ann", Admin: true, Account: true}
)

func everywhere(t *testing.T, test func(*testing.T, *store.Store)) {
	for name, open := range map[string]func(*testing.T) *store.Store{
		"memory":   func(*testing.T) *store.Store { return expect.Must(store.OpenMemory(ctx)) },
		"postgres": func(t *testing.T) *store.Store { return expect.Must(store.OpenPostgres(ctx, testkit.Postgres(t))) },
	} {
		t.Run(name, func(t *testing.T) {
			db := open(t)
			defer db.Close()
			test(t, db)
		})
	}
}

func start(db *store.Store, env config.Auth) *auth.Service {
	s := auth.New(db, env, startup)
	expect.OK(s.Prepare(ctx))
	return s
}

func trio(secret, password string) config.Auth {
	return config.Auth{Secret: secret, Admin: "ann", Users: map[string]string{"ann": password}}
}

// who turns ErrUnknown into nobody.
func who(user auth.User, err error) auth.User {
	if errors.Is(err, auth.ErrUnknown) {
		return nobody
	}
	return expect.Must(user, err)
}

func refused[T any](_ T, err error) bool {
	_, is := errors.AsType[auth.Refusal](err)
	return is
}

func TestTheStartupTokenWorksUntilThereAreAccounts(t *testing.T) {
	everywhere(t, func(t *testing.T, db *store.Store) {
		s := start(db, config.Auth{})
		cookie := expect.Must(s.Admit(ctx, startup))
		expect.Same(t, []auth.User{who(s.ByCookie(ctx, cookie)), who(s.ByToken(ctx, startup))}, []auth.User{{Admin: true}, {Admin: true}})
		for _, wrong := range []string{"", "guess"} {
			_, err := s.Admit(ctx, wrong)
			expect.Same(t, []any{err, who(s.ByCookie(ctx, wrong)), who(s.ByToken(ctx, wrong))}, []any{auth.ErrUnknown, nobody, nobody})
		}
		expect.Must(db.EnsureThread(ctx, store.Thread{Key: "early", ID: "early"}))

		expect.Must(s.Add(ctx, "bob", password, false))
		expect.Same(t, []auth.User{who(s.ByCookie(ctx, cookie)), who(s.ByToken(ctx, startup))}, []auth.User{nobody, nobody})
		expect.Same(t, expect.Must(db.ThreadByKey(ctx, "early")).Owner, "")
		expect.Must(s.Add(ctx, "admin", password, false))
		expect.Same(t, expect.Must(db.ThreadByKey(ctx, "early")).Owner, "admin")
		expect.Same(t, who(start(db, config.Auth{APIToken: "set"}).ByToken(ctx, "set")), auth.User{Name: "admin", Admin: true})

		expect.OK(errors.Join(s.Remove(ctx, "admin"), s.Remove(ctx, "bob")))
		expect.Same(t, who(s.ByCookie(ctx, cookie)).Name, "admin") // so the chats do not vanish
	})
}

func TestWhatEndsASession(t *testing.T) {
	everywhere(t, func(t *testing.T, db *store.Store) {
		s := start(db, trio("secret", password))
		cookie := expect.Must(s.SignIn(ctx, "ann", password, here))
		expect.Same(t, who(start(db, trio("secret", password)).ByCookie(ctx, cookie)), ann)
		for _, changed := range []config.Auth{trio("another", password), trio("secret", "another"), {}} {
			expect.Same(t, who(start(db, changed).ByCookie(ctx, cookie)), nobody)
		}

		expect.Same(t, refused(s.ChangePassword(ctx, "ann", "wrong", "a new password", here)), true)
		expect.Same(t, refused(s.ChangePassword(ctx, "ann", password, "short", here)), true)
		fresh := expect.Must(s.ChangePassword(ctx, "ann", password, "a new password", here))
		s = start(db, trio("secret", password))
		expect.Same(t, []auth.User{who(s.ByCookie(ctx, cookie)), who(s.ByCookie(ctx, fresh))}, []auth.User{nobody, ann})
		expect.Same(t, refused(s.SignIn(ctx, "ann", password, here)), true)
		expect.OK(s.SignOut(ctx, fresh))
		expect.Same(t, who(s.ByCookie(ctx, fresh)), nobody)

		s = start(db, trio("secret", "reset from outside"))
		expect.Same(t, refused(s.SignIn(ctx, "ann", "a new password", here)), true)
		cookie = expect.Must(s.SignIn(ctx, "ann", "reset from outside", here))
		expect.Same(t, who(auth.New(aged{db}, trio("secret", "reset from outside"), startup).ByCookie(ctx, cookie)), nobody)
	})
}

// aged shows sessions as they will be when their time is up.
type aged struct{ *store.Store }

func (a aged) Session(ctx context.Context, hash string) (*auth.Session, error) {
	session := expect.Must(a.Store.Session(ctx, hash))
	session.Expires = session.Expires.Add(-auth.SessionTime - time.Second)
	return session, nil
}

func TestAccountsAndTokens(t *testing.T) {
	everywhere(t, func(t *testing.T, db *store.Store) {
		s := start(db, trio("secret", password))
		for _, bad := range [][2]string{{"", password}, {" x", password}, {"a\x00", password}, {"\xff", password}, {"ann", password}, {"x", "short"}, {"x", "change-me"}} {
			expect.Same(t, refused(s.Add(ctx, bad[0], bad[1], false)), true)
			expect.Same(t, bad[0] == "ann" || refused(s.SignIn(ctx, bad[0], bad[1], here)), true)
		}
		expect.Same(t, refused(0, s.Remove(ctx, "ann")), true)
		expect.Must(s.Add(ctx, "bob", password, false))
		bob := auth.User{Name: "bob", Account: true}
		expect.Same(t, expect.Must(s.Users(ctx)), []auth.User{ann, bob})

		revoked, token, err := s.NewToken(ctx, "bob", "old")
		expect.OK(errors.Join(err, db.RevokeToken(ctx, token.ID)))
		kept, _, err := s.NewToken(ctx, "bob", "new")
		expect.OK(err)
		cookie := expect.Must(s.SignIn(ctx, "bob", password, here))
		expect.Same(t, []auth.User{who(s.ByToken(ctx, revoked)), who(s.ByToken(ctx, kept)), who(s.ByCookie(ctx, cookie))}, []auth.User{nobody, bob, bob})

		expect.OK(s.Remove(ctx, "bob"))
		expect.Same(t, expect.Must(s.Add(ctx, "bob", password, false)), true)
		expect.Same(t, []auth.User{who(s.ByToken(ctx, kept)), who(s.ByCookie(ctx, cookie))}, []auth.User{nobody, nobody})
	})
}

func TestWrongPasswordsAreThrottled(t *testing.T) {
	db := expect.Must(store.OpenMemory(ctx))
	defer db.Close()
	s := start(db, trio("secret", password))
	for range 5 {
		expect.Same(t, refused(s.SignIn(ctx, "ann", "wrong", here)), true)
	}
	_, err := s.SignIn(ctx, "ann", password, here)
	_, throttled := errors.AsType[auth.Throttled](err)
	expect.Same(t, throttled, true)
	expect.Same(t, who(s.ByCookie(ctx, expect.Must(s.SignIn(ctx, "ann", password, here.Next())))), ann)
}

func TestSamplesAreRefusedOnAnExposedServer(t *testing.T) {
	expect.Same(t, auth.CheckExposed(trio("secret", password)), nil)
	for _, env := range []config.Auth{trio("secret", "change-me"), trio("replace-with-a-long-random-string", password)} {
		expect.Same(t, auth.CheckExposed(env) != nil, true)
	}
}
