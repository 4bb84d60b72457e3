package auth

import (
	"context"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/chanfleet/chanfleet/routes/api"
)

const (
	codeLifetime    = 10 * time.Minute
	sessionLifetime = 7 * 24 * time.Hour
)

// Browsers issues login codes and the session cookies that they buy. Both live
// in memory, so a restart logs everyone out.
type Browsers struct {
	token    Token
	hostname string
	codes    tickets
	sessions tickets
	origins  http.CrossOriginProtection
}

// NewBrowsers returns Browsers with nobody logged in. hostname is the name that
// the daemon listens on.
func NewBrowsers(token Token, hostname string) *Browsers {
	return &Browsers{
		token: token, hostname: hostname,
		codes: tickets{lifetime: codeLifetime}, sessions: tickets{lifetime: sessionLifetime},
	}
}

// NewCode mints a code that works once. The link has it in the fragment, which
// browsers send to no server and so to no log.
func (b *Browsers) NewCode() api.LoginCode {
	code := b.codes.issue("")
	return api.LoginCode{Code: code, Path: "/#code=" + code, ExpiresInMs: codeLifetime.Milliseconds()}
}

// Login sets a session cookie if the code or the token is right.
func (b *Browsers) Login(w http.ResponseWriter, r *http.Request, login api.Login) error {
	if err := b.checkPage(r); err != nil {
		return err
	}
	if !b.codes.take(login.Code) && !Equal(strings.TrimSpace(login.Token), string(b.token)) {
		return unauthorized("the code is used or expired, or the token is wrong; open a new login link, or enter the daemon's token")
	}
	b.endSession(r)
	http.SetCookie(w, cookie(r, b.sessions.issue(r.Host), int(sessionLifetime.Seconds())))
	return nil
}

// Logout ends the request's session, if it has one.
func (b *Browsers) Logout(w http.ResponseWriter, r *http.Request) error {
	if err := b.checkPage(r); err != nil {
		return err
	}
	b.endSession(r)
	http.SetCookie(w, cookie(r, "", -1))
	return nil
}

func (b *Browsers) endSession(r *http.Request) {
	for _, sent := range r.CookiesNamed(cookieName(r)) {
		b.sessions.take(sent.Value)
	}
}

// Check refuses a request unless it has a session cookie and comes from the
// daemon's own page. The context that it returns ends with the session.
func (b *Browsers) Check(r *http.Request) (context.Context, error) {
	// A page on another port can add a cookie of the same name, so try them all.
	for _, sent := range r.CookiesNamed(cookieName(r)) {
		session, ok := b.sessions.find(sent.Value)
		if !ok {
			continue
		}
		if session.host != r.Host {
			return nil, api.Errorf(api.CodeForbiddenOrigin, "this login is not for %q; log in again at this address", r.Host)
		}
		return session.valid, b.checkPage(r)
	}
	return nil, unauthorized("log in, or send the daemon's token as \"Authorization: Bearer TOKEN\"")
}

// checkPage refuses a request that some other page made the browser send.
// SameSite is not enough: to a cookie, every port of a host is the same site.
func (b *Browsers) checkPage(r *http.Request) error {
	if b.rebound(r) {
		return api.Errorf(api.CodeForbiddenOrigin,
			"%q is not a name of this daemon; open it as localhost or by its IP address, and have a proxy send that as Host", r.Host)
	}
	// The check exempts reads, but another page has no business with ours either.
	asWrite := &http.Request{Method: http.MethodPost, URL: r.URL, Host: r.Host, Header: r.Header}
	if b.origins.Check(asWrite) != nil {
		return api.Errorf(api.CodeForbiddenOrigin, "a login works only for the daemon's own page; from elsewhere, send the token")
	}
	return nil
}

// rebound reports whether a request came over loopback under a foreign name, as
// it does when a site points its own DNS name at 127.0.0.1.
func (b *Browsers) rebound(r *http.Request) bool {
	if local, ok := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr); ok && !local.IP.IsLoopback() {
		return false
	}
	name := strings.ToLower((&url.URL{Host: r.Host}).Hostname())
	if _, err := netip.ParseAddr(name); err == nil {
		return false
	}
	return name != "localhost" && !strings.HasSuffix(name, ".localhost") && !strings.EqualFold(name, b.hostname)
}

// cookieName has the port in it, so that two daemons on a host keep their logins.
func cookieName(r *http.Request) string {
	return "chanfleet_" + (&url.URL{Host: r.Host}).Port()
}

func cookie(r *http.Request, value string, maxAge int) *http.Cookie {
	return &http.Cookie{
		Name: cookieName(r), Value: value, Path: "/", MaxAge: maxAge,
		HttpOnly: true, SameSite: http.SameSiteStrictMode,
		// Behind a proxy that ends TLS, only the page's origin shows it.
		Secure: r.TLS != nil || strings.HasPrefix(r.Header.Get("Origin"), "https://"),
	}
}
