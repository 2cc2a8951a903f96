package web

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/url"
	"strings"
	"time"

	"github.com/gofiber/fiber/v2"

	"deepagent/internal/auth"
	"deepagent/internal/edge"
	"deepagent/templates"
)

// tokenCookieTime is the longest that browsers keep a cookie.
const tokenCookieTime = 400 * 24 * time.Hour

// admit checks a route's access. If it returns false and no error, it has answered.
func (r *request) admit(access Access) (ok bool, err error) {
	if access == Anyone {
		return true, nil
	}
	if token := r.c.Query("token"); token != "" && r.navigating() {
		return false, r.enterByLink(token)
	}
	if r.user, err = r.identify()(r.ctx); errors.Is(err, auth.ErrUnknown) {
		return false, r.challenge(false)
	} else if err != nil {
		return false, err
	}
	r.site.User = r.user
	if r.user.Account {
		r.roster = r.Roster.Shared()
	}
	switch {
	case access == Admin && !r.user.Admin:
		return false, fiber.NewError(fiber.StatusForbidden, "Only an administrator can do this.")
	case access >= Owner:
		r.chat, err = r.Store.Thread(r.ctx, r.user.Name, r.param("id"))
	}
	if err == nil && access == Writer && r.chat.Parent != "" {
		err = refuse("A subagent's transcript cannot be changed.")
	}
	if err == nil && access == Writer && r.chat.Repo != "" && !r.user.Admin && r.c.Method() != fiber.MethodDelete {
		err = errNotAdmin
	}
	return err == nil, err
}

// identify returns a check of the request's credential that outlives the request.
func (r *request) identify() func(context.Context) (auth.User, error) {
	service, token, cookie := r.Auth, edge.Token(r.c), r.c.Cookies(r.cookieName())
	if origin := r.c.Get(fiber.HeaderOrigin); origin != "" && !r.Gate.Own(r.c, origin) {
		cookie = "" // an allowed origin may use a token, never the user's session
	}
	return func(ctx context.Context) (auth.User, error) {
		if token != "" && cookie == "" {
			return service.ByToken(ctx, token)
		}
		return service.ByCookie(ctx, cookie)
	}
}

// cookieName holds the port, because browsers share cookies between ports.
func (r *request) cookieName() string {
	_, port, _ := net.SplitHostPort(string(r.c.Request().Host()))
	return "deepagent" + port
}

func (r *request) setCookie(value string, lasts time.Duration) {
	r.c.Cookie(&fiber.Cookie{
		Name: r.cookieName(), Value: value, Path: cmp.Or(r.Root, "/"), Expires: time.Now().Add(lasts),
		HTTPOnly: true, SameSite: fiber.CookieSameSiteLaxMode, Secure: r.Gate.Secure(r.c),
	})
}

func (r *request) navigating() bool { return r.c.Method() == fiber.MethodGet && !r.fromScript() }

// enterByLink trades the start-up token for a cookie, and takes it out of the address bar.
func (r *request) enterByLink(token string) error {
	if pasted, err := url.Parse(token); err == nil && pasted.Query().Has("token") {
		token = pasted.Query().Get("token") // the whole link was pasted into the form
	}
	cookie, err := r.Auth.Admit(r.ctx, strings.TrimSpace(token))
	if err == nil {
		r.setCookie(cookie, tokenCookieTime)
	} else if errors.Is(err, auth.ErrUnknown) {
		if _, err = r.identify()(r.ctx); errors.Is(err, auth.ErrUnknown) {
			return r.challenge(true)
		}
	}
	if err != nil {
		return err
	}
	return r.goTo(r.path)
}

// challenge answers someone who is not signed in.
func (r *request) challenge(wrongToken bool) error {
	loginOn, err := r.Auth.LoginOn(r.ctx)
	switch {
	case err != nil:
		return err
	case !r.navigating():
		return fiber.NewError(fiber.StatusUnauthorized, "You are signed out. Reload the page to sign in; what you typed is kept.")
	case loginOn && r.path == "/":
		return r.goTo("/login")
	case loginOn:
		return r.goTo("/login?next=" + url.QueryEscape(r.path))
	}
	r.c.Status(fiber.StatusUnauthorized)
	return r.render(templates.TokenPage(wrongToken))
}

// local returns a path on this server, whatever was asked for.
func local(path string) string {
	if parsed, err := url.Parse(path); err != nil || parsed.Host != "" || !strings.HasPrefix(path, "/") || strings.HasPrefix(path, "//") || strings.Contains(path, `\`) {
		return "/"
	}
	return path
}

func (r *request) loginPage() error {
	loginOn, err := r.Auth.LoginOn(r.ctx)
	if err != nil {
		return err
	}
	next := local(r.c.Query("next"))
	if _, unknown := r.identify()(r.ctx); unknown == nil || !loginOn {
		return r.goTo(next)
	}
	return r.render(templates.LoginPage("", next, ""))
}

func (r *request) signIn() error {
	name, next := strings.TrimSpace(r.c.FormValue("username")), local(r.c.FormValue("next"))
	cookie, err := r.Auth.SignIn(r.ctx, name, r.c.FormValue("password"), r.Gate.Client(r.c))
	if err != nil {
		refusal := edge.Explain(r.c, err)
		if r.c.Status(refusal.Code); refusal.Code == fiber.StatusUnprocessableEntity {
			r.c.Status(fiber.StatusUnauthorized)
		}
		return r.render(templates.LoginPage(name, next, refusal.Message))
	}
	r.setCookie(cookie, auth.SessionTime)
	return r.goTo(next)
}

func (r *request) signOut() error {
	if err := r.Auth.SignOut(r.ctx, r.c.Cookies(r.cookieName())); err != nil {
		return err
	}
	r.setCookie("", -time.Hour)
	return r.goTo("/login")
}

func (r *request) accountPage() error {
	if !r.user.Account {
		return r.goTo("/")
	}
	return r.page(templates.AccountPage)
}

func (r *request) changePassword() error {
	cookie, err := r.Auth.ChangePassword(r.ctx, r.user.Name, r.c.FormValue("current"), r.c.FormValue("new"), r.Gate.Client(r.c))
	if err != nil {
		return err
	}
	r.setCookie(cookie, auth.SessionTime)
	return r.render(templates.Partial("#password-form", "innerHTML", templates.PasswordForm()), templates.Toast("Your password is changed.", false))
}
