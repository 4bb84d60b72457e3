package fake

import (
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/netip"
	"slices"
	"sync"
)

// Proxy is an HTTP proxy that reaches only loopback addresses.
type Proxy struct {
	server    *httptest.Server
	transport *http.Transport
	dialled   sync.Map // the local address of each onward connection
}

// StartProxy serves until Close.
func StartProxy() *Proxy {
	p := &Proxy{}
	p.transport = &http.Transport{DialContext: p.dial}
	forward := &httputil.ReverseProxy{
		Rewrite:   func(*httputil.ProxyRequest) {},
		Transport: p.transport,
		ErrorLog:  log.New(io.Discard, "", 0),
	}
	p.server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodConnect {
			p.tunnel(w, r)
		} else {
			forward.ServeHTTP(w, r)
		}
	}))
	return p
}

// URL is the value of a channel's "proxy".
func (p *Proxy) URL() string { return p.server.URL }

// Close stops the proxy.
func (p *Proxy) Close() {
	p.server.CloseClientConnections()
	p.server.Close()
	p.transport.CloseIdleConnections()
}

// Bypassed lists the platform's peers that did not come through the proxy.
func (p *Proxy) Bypassed(platform Platform) []string {
	return slices.DeleteFunc(platform.Peers(), func(peer string) bool {
		_, ours := p.dialled.Load(peer)
		return ours
	})
}

func (p *Proxy) dial(_ context.Context, network, address string) (net.Conn, error) {
	if to, err := netip.ParseAddrPort(address); err != nil || !to.Addr().IsLoopback() {
		return nil, fmt.Errorf("%s is not a loopback address", address)
	}
	onward, err := net.Dial(network, address)
	if err == nil {
		p.dialled.Store(onward.LocalAddr().String(), true)
	}
	return onward, err
}

func (p *Proxy) tunnel(w http.ResponseWriter, r *http.Request) {
	onward, err := p.dial(r.Context(), "tcp", r.Host)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	defer onward.Close()
	client, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer client.Close()
	_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
	go func() {
		_, _ = io.Copy(onward, buffered)
		onward.Close()
	}()
	_, _ = io.Copy(client, onward)
}
