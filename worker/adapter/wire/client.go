// Package wire is the plumbing that all adapters share: an HTTP client, requests
// whose failures are classified as a *chat.Error, access tokens and WebSockets.
// It leaves request URLs out of errors, because many carry a credential.
package wire

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

const (
	dialTimeout     = 10 * time.Second
	requestTimeout  = 30 * time.Second
	transferTimeout = 5 * time.Minute
	maxRedirects    = 10
	// maxPayload caps one response or frame.
	maxPayload = 16 << 20
)

// Timing holds an adapter's waits, so that a test can shorten them. A zero field
// stands for the platform's own value.
type Timing struct {
	// Poll is how long a long poll is held, or the pause between short ones.
	Poll time.Duration
	// KeepAlive is the time between pings on a socket.
	KeepAlive time.Duration
	// Silence ends a socket that says nothing, or a poll that is this much overdue.
	Silence time.Duration
}

// Or fills t's zero fields from usual.
func (t Timing) Or(usual Timing) Timing {
	return Timing{
		Poll:      cmp.Or(t.Poll, usual.Poll),
		KeepAlive: cmp.Or(t.KeepAlive, usual.KeepAlive),
		Silence:   cmp.Or(t.Silence, usual.Silence),
	}
}

// NewClient returns a client with connections of its own, which go through the
// proxy or, if that is "", the one that the environment names. Close its idle
// connections after a failed Receive, so that the next starts on a fresh one.
func NewClient(proxy string) (*http.Client, error) {
	route := http.ProxyFromEnvironment
	if proxy != "" {
		u, err := url.Parse(proxy)
		if err != nil || u.Hostname() == "" || !slices.Contains([]string{"http", "https", "socks5", "socks5h"}, u.Scheme) {
			// The value is not repeated: it may hold a password.
			return nil, errors.New(`"proxy" must be an http, https or socks5 URL, such as http://127.0.0.1:8080`)
		}
		route = http.ProxyURL(u)
	}
	return &http.Client{
		CheckRedirect: redirect,
		Transport: &http.Transport{
			Proxy:               route,
			DialContext:         (&net.Dialer{Timeout: dialTimeout}).DialContext,
			TLSHandshakeTimeout: dialTimeout,
			MaxIdleConns:        128,
			MaxIdleConnsPerHost: 32,
			IdleConnTimeout:     90 * time.Second,
			ForceAttemptHTTP2:   true,
			HTTP2: &http.HTTP2Config{
				SendPingTimeout:  30 * time.Second,
				PingTimeout:      15 * time.Second,
				WriteByteTimeout: requestTimeout,
			},
		},
	}, nil
}

// errRedirected ends a write that would go on as a GET, whose success would pass for its own.
var errRedirected = errors.New(`a redirect would drop what is being sent; set "baseUrl" to the address that it leads to`)

func redirect(next *http.Request, via []*http.Request) error {
	if len(via) >= maxRedirects {
		return errors.New("too many redirects")
	}
	// Another path, or 303, may be the result of a write that was carried out.
	if next.Method != via[0].Method && next.URL.Path == via[0].URL.Path && next.Response.StatusCode != http.StatusSeeOther {
		return fmt.Errorf("%w, at %s://%s", errRedirected, next.URL.Scheme, next.URL.Host)
	}
	next.Header.Del("Referer") // it would hand a credential in the URL to the next host
	// The library guards only the standard headers, and none against a change to http.
	if first := via[0].URL; next.URL.Host != first.Host || first.Scheme == "https" && next.URL.Scheme != "https" {
		maps.DeleteFunc(next.Header, func(name string, _ []string) bool {
			return name == "Authorization" || strings.HasSuffix(name, "Token")
		})
	}
	return nil
}
