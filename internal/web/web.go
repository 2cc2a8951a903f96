// Package web serves the page. Its handlers are small: they find what the user
// may see, pass mail to the runner, and render a template.
package web

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/a-h/templ"
	"github.com/gofiber/fiber/v2"

	"deepagent/internal/auth"
	"deepagent/internal/background"
	"deepagent/internal/edge"
	"deepagent/internal/repo"
	"deepagent/internal/roster"
	"deepagent/internal/runner"
	"deepagent/internal/store"
	"deepagent/templates"
)

// Web holds what the handlers need.
type Web struct {
	// Closing ends when the server shuts down, and open streams with it.
	Closing    context.Context
	Store      *store.Store
	Runner     *runner.Runner
	Background *background.Service
	Roster     *roster.Live
	Auth       *auth.Service
	Repos      *repo.Service
	Gate       *edge.Gate
	Root       string
	Demo       bool
	Earlier    func(context.Context) []templates.Earlier
}

// Access says who may use a route.
type Access int

// The kinds of access. Owner and Writer routes name one of the user's threads,
// and a Writer's must be a chat, not a subagent's thread.
const (
	Anyone Access = iota
	SignedIn
	Admin
	Owner
	Writer
)

// Route is one entry of the route table.
type Route struct {
	Method, Path string
	Access       Access
	handle       func(*request) error
}

// Routes is the route table. Access is checked from it, in one place.
var Routes = append([]Route{
	{"GET", "/static/:version/*", Anyone, (*request).static},
	{"GET", "/brand/logo", Anyone, (*request).logo},
	{"GET", "/brand/accent.css", Anyone, (*request).accent},
	{"GET", "/frames/diagram", Anyone, (*request).diagramFrame},
	{"GET", "/login", Anyone, (*request).loginPage},
	{"POST", "/login", Anyone, (*request).signIn},
	{"POST", "/logout", Anyone, (*request).signOut},

	{"GET", "/", SignedIn, (*request).newChatPage},
	{"GET", "/events", SignedIn, (*request).events},
	{"GET", "/around", SignedIn, (*request).around},
	{"GET", "/history", SignedIn, (*request).olderHistory},
	{"GET", "/open", SignedIn, (*request).openThread},
	{"GET", "/suggest", SignedIn, (*request).suggest},
	{"GET", "/models", SignedIn, (*request).models},
	{"GET", "/probe", SignedIn, (*request).probe},
	{"GET", "/frames/image", SignedIn, (*request).imageFrame},
	{"GET", "/overview", SignedIn, (*request).overviewPage},
	{"GET", "/overview/servers", SignedIn, (*request).servers},
	{"GET", "/memories", SignedIn, (*request).memoriesPage},
	{"POST", "/memories", SignedIn, (*request).saveMemory},
	{"DELETE", "/memories", SignedIn, (*request).deleteMemory},
	{"GET", "/permissions", SignedIn, (*request).permissionsPage},
	{"DELETE", "/permissions", SignedIn, (*request).revoke},
	{"GET", "/account", SignedIn, (*request).accountPage},
	{"POST", "/account/password", SignedIn, (*request).changePassword},
	{"POST", "/chat/:id/start", SignedIn, keyed((*request).startChat)},

	{"POST", "/overview/reconnect", Admin, (*request).reconnect},
	{"POST", "/permissions/held/:hold", Admin, (*request).decideHold},
	{"GET", "/setup", Admin, (*request).setupPage},
	{"POST", "/setup", Admin, (*request).saveSetup},
	{"POST", "/setup/models", Admin, (*request).setupModels},
	{"POST", "/setup/pull", Admin, (*request).pull},

	{"GET", "/chat/:id", Owner, (*request).chatPage},
	{"GET", "/chat/:id/events", Owner, (*request).events},
	{"GET", "/chat/:id/older/:seq", Owner, (*request).older},
	{"GET", "/chat/:id/steps/:seq", Owner, (*request).step},
	{"GET", "/chat/:id/inspect/:seq", Owner, (*request).inspect},
	{"GET", "/chat/:id/turns/:seq/:format", Owner, (*request).exportAnswer},
	{"GET", "/chat/:id/export/:format", Owner, (*request).exportChat},
	{"GET", "/chat/:id/file", Owner, (*request).file},
	{"GET", "/chat/:id/pictures/:blob", Owner, (*request).picture},
	{"GET", "/chat/:id/tasks/:task", Owner, (*request).taskPage},

	{"POST", "/chat/:id/messages", Writer, keyed((*request).send)},
	{"POST", "/chat/:id/stop", Writer, (*request).stop},
	{"POST", "/chat/:id/resume", Writer, keyed((*request).resume)},
	{"POST", "/chat/:id/answers/:ask", Writer, keyed((*request).answer)},
	{"POST", "/chat/:id/edit/:seq", Writer, keyed((*request).edit)},
	{"POST", "/chat/:id/regenerate/:seq", Writer, keyed((*request).regenerate)},
	{"POST", "/chat/:id/switch/:seq", Writer, (*request).switchVersion},
	{"POST", "/chat/:id/settings", Writer, keyed((*request).saveSettings)},
	{"POST", "/chat/:id/title", Writer, (*request).rename},
	{"POST", "/chat/:id/pin", Writer, (*request).pin},
	{"POST", "/chat/:id/tasks/:task/cancel", Writer, (*request).cancelTask},
	{"DELETE", "/chat/:id", Writer, (*request).deleteChat},
}, workbenchRoutes...)

// keyed marks a handler that may start a run, which needs the caller's own model
// key where the settings say so.
func keyed(handle func(*request) error) func(*request) error {
	return func(r *request) error {
		key, err := edge.ModelKey(r.c, r.roster.Config)
		if err != nil {
			r.c.Set(fiber.HeaderWWWAuthenticate, edge.ModelKeyHeader) // the page then asks for it
			return fiber.NewError(fiber.StatusUnauthorized, "This server needs your own model key. Add it below the message box.")
		}
		r.ctx = runner.WithKey(r.ctx, key)
		return handle(r)
	}
}

// Mount adds the routes under a prefix.
func (w *Web) Mount(router fiber.Router, prefix string) {
	for _, route := range Routes {
		router.Add(route.Method, prefix+route.Path, func(c *fiber.Ctx) error {
			r := w.newRequest(c)
			r.path = local(strings.TrimPrefix(c.Path(), prefix))
			admitted, err := r.admit(route.Access)
			if admitted {
				err = route.handle(r)
			}
			if err != nil {
				return r.fail(err)
			}
			return nil
		})
	}
}

// Fail answers a request that no handler could.
func (w *Web) Fail(c *fiber.Ctx, err error) error { return w.newRequest(c).fail(err) }

// request is one request, with what its route's access has established.
type request struct {
	*Web
	c      *fiber.Ctx
	ctx    context.Context // carries site
	site   *templates.Site
	roster *roster.Roster
	path   string // without the root
	user   auth.User
	chat   store.Thread
}

const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; font-src 'self'; connect-src 'self'; " +
	"frame-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

func (w *Web) newRequest(c *fiber.Ctx) *request {
	c.Set(fiber.HeaderContentSecurityPolicy, policy)
	c.Set(fiber.HeaderXContentTypeOptions, "nosniff")
	c.Set(fiber.HeaderReferrerPolicy, "same-origin")
	c.Set(fiber.HeaderCacheControl, "no-store")
	r := &request{Web: w, c: c, roster: w.Roster.Current()}
	r.site = &templates.Site{Root: w.Root, Version: staticVersion(), Page: r.roster.Config.Page, Demo: w.Demo, OwnKey: r.roster.Config.OwnKey}
	if theme := c.Cookies("theme"); theme == "light" || theme == "dark" {
		r.site.Theme = theme
	}
	r.ctx = templates.WithSite(w.Closing, r.site)
	return r
}

func (r *request) param(name string) string {
	value, _ := url.PathUnescape(r.c.Params(name)) // a bad escape names nothing
	return value
}

// position reads an event's number, which must lie within the chat.
func (r *request) position(text string) (int64, error) {
	seq, err := strconv.ParseInt(text, 10, 64)
	if err != nil || seq < 1 || seq > r.chat.Seq {
		return 0, store.ErrNotFound
	}
	return seq, nil
}

func (r *request) fromScript() bool { return r.c.Get("HX-Request") != "" }

// compressAbove is the size from which compressing saves more than it costs.
const compressAbove = 2 << 10

func (r *request) render(components ...templ.Component) error {
	r.c.Set(fiber.HeaderContentType, fiber.MIMETextHTMLCharsetUTF8)
	r.c.Response().ResetBody()
	if err := templ.Join(components...).Render(r.ctx, r.c); err != nil {
		return err
	}
	if len(r.c.Response().Body()) > compressAbove {
		compress(r.c.Context())
	}
	return nil
}

func (r *request) done() error { return r.c.SendStatus(fiber.StatusNoContent) }

// goTo sends the browser to another page of this server.
func (r *request) goTo(path string) error {
	if r.fromScript() {
		r.c.Set("HX-Redirect", r.Root+path)
		return r.done()
	}
	return r.c.Redirect(r.Root+path, fiber.StatusSeeOther)
}

func refuse(message string) error { return fiber.NewError(fiber.StatusUnprocessableEntity, message) }

// fail shows an error where the user is looking.
func (r *request) fail(err error) error {
	refusal := edge.Explain(r.c, err)
	r.c.Status(refusal.Code)
	r.c.Response().Header.Del(fiber.HeaderContentDisposition)
	switch {
	case r.fromScript():
		r.c.Set("HX-Reswap", "none")
		return r.render(templates.Toast(refusal.Message, true))
	case !strings.Contains(r.c.Get(fiber.HeaderAccept), "text/html"):
		return r.c.JSON(fiber.Map{"error": refusal.Message})
	}
	return r.render(templates.ErrorPage(http.StatusText(refusal.Code), refusal.Message, refusal.Code == http.StatusServiceUnavailable))
}
