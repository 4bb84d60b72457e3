package web_test

import (
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/chanfleet/chanfleet/test/fake"
	browser "github.com/chanfleet/chanfleet/test/fake/web"
	"github.com/chanfleet/chanfleet/worker/adapter/adaptertest"
	"github.com/chanfleet/chanfleet/worker/adapter/web"
	"github.com/chanfleet/chanfleet/worker/adapter/wire"
	"github.com/chanfleet/chanfleet/worker/chat"
)

// site plays the daemon: it passes a browser's requests to the newest adapter.
type site struct {
	*browser.Browser
	server  *httptest.Server
	adapter atomic.Value
}

func startSite() *site {
	s := &site{Browser: browser.Start()}
	s.server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if adapter, ok := s.adapter.Load().(http.Handler); ok {
			adapter.ServeHTTP(w, r)
		} else {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	s.Visit(s.server.URL, "")
	return s
}

func (s *site) build(c chat.Config, _ wire.Timing) (chat.Adapter, error) {
	adapter, err := web.New(c)
	s.adapter.Store(adapter)
	return adapter, err
}

// Settings names the site, so that the suite's one factory can find it.
func (s *site) Settings() map[string]any { return map[string]any{s.server.URL: true} }

func (s *site) Close() {
	s.Browser.Close()
	s.server.Close()
}

func TestContract(t *testing.T) {
	const (
		local   = "a send is a write to the store, and meets no remote platform"
		noDial  = "the browser connects to the adapter, which dials nothing"
		noLogin = "the channel has no credential; the daemon's token guards it"
	)
	var sites sync.Map
	adaptertest.Run(t, adaptertest.Subject{
		Start: func() fake.Platform {
			s := startSite()
			sites.Store(`{"`+s.server.URL+`":true}`, s)
			return s
		},
		New: func(c chat.Config, timing wire.Timing) (chat.Adapter, error) {
			s, _ := sites.Load(string(c.Options))
			return s.(*site).build(c, timing)
		},
		Skip: map[string]string{
			"outage": local, "rate limit": local, "refusal": local, "lost answer": local,
			"unreachable": noDial, "proxy": noDial, "half-open link": noDial,
			"revoked credential": noLogin,
		},
	})
}
