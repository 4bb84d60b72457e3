package routes

import (
	"context"
	"net/http"

	"github.com/chanfleet/chanfleet/routes/api"
	"github.com/chanfleet/chanfleet/routes/internal/auth"
	"github.com/chanfleet/chanfleet/routes/internal/body"
)

const (
	// consolePolicy lets the page load and call nothing but the daemon.
	consolePolicy = "default-src 'none'; script-src 'self'; style-src 'self'; font-src 'self'; connect-src 'self'; " +
		"img-src 'self' blob: data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
	// inertPolicy keeps a response from acting as a page at all.
	inertPolicy = "default-src 'none'; frame-ancestors 'none'; sandbox"
)

// web serves the console's files, and lets browsers in and out.
type web struct {
	console  http.Handler
	browsers *auth.Browsers
}

// mount takes the routes that need nothing, and those that need the token itself.
func (b web) mount(open, tokenOnly router) {
	open.handle("GET /", b.page)
	open.handle("GET /assets/*", b.page)
	open.handle("POST /auth/login", b.login)
	open.handle("POST /auth/logout", b.logout)
	// A session that could mint codes would never expire.
	tokenOnly.handle("POST /auth/code", b.code)
}

func (b web) page(w http.ResponseWriter, r *http.Request) error {
	w.Header().Set("Content-Security-Policy", consolePolicy)
	w.Header().Set("Cache-Control", "no-cache")
	b.console.ServeHTTP(w, r)
	return nil
}

func (b web) login(w http.ResponseWriter, r *http.Request) error {
	var login api.Login
	if err := (body.Format{Code: api.CodeInvalidRequest, Example: `{"code":"CODE"}`}).Read(w, r, &login); err != nil {
		return err
	}
	return replyWith(w)(b.browsers.Login(r, login))
}

func (b web) logout(w http.ResponseWriter, r *http.Request) error {
	return noContent(w, b.browsers.Logout(r))
}

func (b web) code(w http.ResponseWriter, _ *http.Request) error {
	return reply(w, http.StatusOK, b.browsers.NewCode())
}

// requireToken lets in only a request that carries the token.
func requireToken(token auth.Token) guard {
	return func(next handler) handler {
		return func(w http.ResponseWriter, r *http.Request) error {
			if err := token.Check(r); err != nil {
				return err
			}
			return next(w, r)
		}
	}
}

// requireLogin also lets in a browser that has logged in, until it logs out.
func requireLogin(token auth.Token, browsers *auth.Browsers) guard {
	return func(next handler) handler {
		return func(w http.ResponseWriter, r *http.Request) error {
			if token.Check(r) == nil {
				return next(w, r)
			}
			session, err := browsers.Check(r)
			if err != nil {
				return err
			}
			ctx, cancel := context.WithCancel(r.Context())
			defer cancel()
			defer context.AfterFunc(session, cancel)()
			return next(w, r.WithContext(ctx))
		}
	}
}
