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

// Browsers issues login codes and the sessions that they buy. A session outlives a
// restart, unless the token has changed.
//
// A session travels as a bearer token, and never as a cookie: browsers send those
// to every port of a host, and so to any server that an agent starts there.
type Browsers struct {
	token    Token
	hostname string
	codes    tickets
	sessions tickets
	origins  http.CrossOriginProtection
}

// NewBrowsers returns Browsers with the sessions that dir holds; with no dir they live
// in memory. hostname is the name that the daemon listens on.
func NewBrowsers(token Token, hostname, dir string) *Browsers {
	b := &Browsers{
		token: token, hostname: hostname,
		codes: tickets{lifetime: codeLifetime}, sessions: tickets{lifetime: sessionLifetime, key: token, dir: dir},
	}
	b.sessions.restore()
	return b
}

// NewCode mints a code that works once. The link has it in the fragment, which
// browsers send to no server and so to no log.
func (b *Browsers) NewCode() api.LoginCode {
	code := b.codes.issue()
	return api.LoginCode{Code: code, Path: "/#code=" + code, ExpiresInMs: codeLifetime.Milliseconds()}
}

// Login starts a session if the code or the token is right, and ends the one that
// the request carries.
func (b *Browsers) Login(r *http.Request, login api.Login) (api.LoginSession, error) {
	if err := b.checkPage(r); err != nil {
		return api.LoginSession{}, err
	}
	taken, _ := b.codes.take(login.Code) // Codes have no file to remove.
	if !taken && !Equal(strings.TrimSpace(login.Token), string(b.token)) {
		return api.LoginSession{}, unauthorized("the code is used or expired, or the token is wrong; open a new login link, or enter the daemon's token")
	}
	if err := b.Logout(r); err != nil {
		return api.LoginSession{}, err
	}
	return api.LoginSession{Session: b.sessions.issue(), ExpiresInMs: sessionLifetime.Milliseconds()}, nil
}

// Logout ends the request's session, if it has one.
func (b *Browsers) Logout(r *http.Request) error {
	_, err := b.sessions.take(bearer(r))
	return err
}

// Check refuses a request unless it carries a session and comes from the daemon's
// own page. The context that it returns ends with the session.
func (b *Browsers) Check(r *http.Request) (context.Context, error) {
	session, ok := b.sessions.find(bearer(r))
	if !ok {
		return nil, unauthorized(sendToken)
	}
	return session.valid, b.checkPage(r)
}

// checkPage refuses a request from any page but the daemon's own, so that no site
// can guess at the login through its visitor, or collect one under its own name.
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
