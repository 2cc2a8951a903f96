package auth_test

import (
	"context"
	"errors"
	"net/netip"
	"reflect"
	"testing"
	"time"

	"deepagent/internal/auth"
	"deepagent/internal/config"
	"deepagent/internal/store"
	"deepagent/internal/testkit"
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
		"memory":   func(*testing.T) *store.Store { return must(store.OpenMemory(ctx)) },
		"postgres": func(t *testing.T) *store.Store { return must(store.OpenPostgres(ctx, testkit.Postgres(t))) },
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
	check(s.Prepare(ctx))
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
	return must(user, err)
}

func refused[T any](_ T, err error) bool {
	_, is := errors.AsType[auth.Refusal](err)
	return is
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v, want %+v", got, want)
	}
}

func TestTheStartupTokenWorksUntilThereAreAccounts(t *testing.T) {
	everywhere(t, func(t *testing.T, db *store.Store) {
		s := start(db, config.Auth{})
		cookie := must(s.Admit(ctx, startup))
		same(t, []auth.User{who(s.ByCookie(ctx, cookie)), who(s.ByToken(ctx, startup))}, []auth.User{{Admin: true}, {Admin: true}})
		for _, wrong := range []string{"", "guess"} {
			_, err := s.Admit(ctx, wrong)
			same(t, []any{err, who(s.ByCookie(ctx, wrong)), who(s.ByToken(ctx, wrong))}, []any{auth.ErrUnknown, nobody, nobody})
		}
		must(db.EnsureThread(ctx, store.Thread{Key: "early", ID: "early"}))

		must(s.Add(ctx, "bob", password, false))
		same(t, []auth.User{who(s.ByCookie(ctx, cookie)), who(s.ByToken(ctx, startup))}, []auth.User{nobody, nobody})
		same(t, must(db.ThreadByKey(ctx, "early")).Owner, "")
		must(s.Add(ctx, "admin", password, false))
		same(t, must(db.ThreadByKey(ctx, "early")).Owner, "admin")
		same(t, who(start(db, config.Auth{APIToken: "set"}).ByToken(ctx, "set")), auth.User{Name: "admin", Admin: true})

		check(errors.Join(s.Remove(ctx, "admin"), s.Remove(ctx, "bob")))
		same(t, who(s.ByCookie(ctx, cookie)).Name, "admin") // so the chats do not vanish
	})
}

func TestWhatEndsASession(t *testing.T) {
	everywhere(t, func(t *testing.T, db *store.Store) {
		s := start(db, trio("secret", password))
		cookie := must(s.SignIn(ctx, "ann", password, here))
		same(t, who(start(db, trio("secret", password)).ByCookie(ctx, cookie)), ann)
		for _, changed := range []config.Auth{trio("another", password), trio("secret", "another"), {}} {
			same(t, who(start(db, changed).ByCookie(ctx, cookie)), nobody)
		}

		same(t, refused(s.ChangePassword(ctx, "ann", "wrong", "a new password", here)), true)
		same(t, refused(s.ChangePassword(ctx, "ann", password, "short", here)), true)
		fresh := must(s.ChangePassword(ctx, "ann", password, "a new password", here))
		s = start(db, trio("secret", password))
		same(t, []auth.User{who(s.ByCookie(ctx, cookie)), who(s.ByCookie(ctx, fresh))}, []auth.User{nobody, ann})
		same(t, refused(s.SignIn(ctx, "ann", password, here)), true)
		check(s.SignOut(ctx, fresh))
		same(t, who(s.ByCookie(ctx, fresh)), nobody)

		s = start(db, trio("secret", "reset from outside"))
		same(t, refused(s.SignIn(ctx, "ann", "a new password", here)), true)
		cookie = must(s.SignIn(ctx, "ann", "reset from outside", here))
		same(t, who(auth.New(aged{db}, trio("secret", "reset from outside"), startup).ByCookie(ctx, cookie)), nobody)
	})
}

// aged shows sessions as they will be when their time is up.
type aged struct{ *store.Store }

func (a aged) Session(ctx context.Context, hash string) (*auth.Session, error) {
	session := must(a.Store.Session(ctx, hash))
	session.Expires = session.Expires.Add(-auth.SessionTime - time.Second)
	return session, nil
}

func TestAccountsAndTokens(t *testing.T) {
	everywhere(t, func(t *testing.T, db *store.Store) {
		s := start(db, trio("secret", password))
		for _, bad := range [][2]string{{"", password}, {" x", password}, {"a\x00", password}, {"\xff", password}, {"ann", password}, {"x", "short"}, {"x", "change-me"}} {
			same(t, refused(s.Add(ctx, bad[0], bad[1], false)), true)
			same(t, bad[0] == "ann" || refused(s.SignIn(ctx, bad[0], bad[1], here)), true)
		}
		same(t, refused(0, s.Remove(ctx, "ann")), true)
		must(s.Add(ctx, "bob", password, false))
		bob := auth.User{Name: "bob", Account: true}
		same(t, must(s.Users(ctx)), []auth.User{ann, bob})

		revoked, token, err := s.NewToken(ctx, "bob", "old")
		check(errors.Join(err, db.RevokeToken(ctx, token.ID)))
		kept, _, err := s.NewToken(ctx, "bob", "new")
		check(err)
		cookie := must(s.SignIn(ctx, "bob", password, here))
		same(t, []auth.User{who(s.ByToken(ctx, revoked)), who(s.ByToken(ctx, kept)), who(s.ByCookie(ctx, cookie))}, []auth.User{nobody, bob, bob})

		check(s.Remove(ctx, "bob"))
		same(t, must(s.Add(ctx, "bob", password, false)), true)
		same(t, []auth.User{who(s.ByToken(ctx, kept)), who(s.ByCookie(ctx, cookie))}, []auth.User{nobody, nobody})
	})
}

func TestWrongPasswordsAreThrottled(t *testing.T) {
	db := must(store.OpenMemory(ctx))
	defer db.Close()
	s := start(db, trio("secret", password))
	for range 5 {
		same(t, refused(s.SignIn(ctx, "ann", "wrong", here)), true)
	}
	_, err := s.SignIn(ctx, "ann", password, here)
	_, throttled := errors.AsType[auth.Throttled](err)
	same(t, throttled, true)
	same(t, who(s.ByCookie(ctx, must(s.SignIn(ctx, "ann", password, here.Next())))), ann)
}

func TestSamplesAreRefusedOnAnExposedServer(t *testing.T) {
	same(t, auth.CheckExposed(trio("secret", password)), nil)
	for _, env := range []config.Auth{trio("secret", "change-me"), trio("replace-with-a-long-random-string", password)} {
		same(t, auth.CheckExposed(env) != nil, true)
	}
}
