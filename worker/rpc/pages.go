package rpc

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/hashicorp/go-plugin"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/worker"
)

// pages serves the adapters that have routes of their own, on a private socket
// that the daemon proxies to behind its token.
type pages struct {
	worker   *worker.Worker
	channels []config.Channel
	server   http.Server
}

func newPages(w *worker.Worker, channels []config.Channel) *pages {
	return &pages{worker: w, channels: channels, server: http.Server{ReadHeaderTimeout: 10 * time.Second}}
}

// listen returns the socket, or "" if no adapter has routes.
func (p *pages) listen() (string, error) {
	if !slices.ContainsFunc(p.channels, func(c config.Channel) bool { return p.worker.Handler(c.Name) != nil }) {
		return "", nil
	}
	socket := filepath.Join(os.Getenv(plugin.EnvUnixSocketDir), "http")
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return "", fmt.Errorf("serve the web channel: %w", err)
	}
	mux := http.NewServeMux()
	mux.HandleFunc("/{channel}/{rest...}", p.forward)
	p.server.Handler = mux
	go p.server.Serve(listener) //nolint:errcheck // It only ends with close.
	return socket, nil
}

func (p *pages) forward(w http.ResponseWriter, r *http.Request) {
	handler := p.worker.Handler(r.PathValue("channel"))
	if handler == nil {
		http.NotFound(w, r)
		return
	}
	inner := r.Clone(r.Context())
	inner.URL.Path, inner.URL.RawPath = "/"+r.PathValue("rest"), ""
	handler.ServeHTTP(w, inner)
}

func (p *pages) close() { _ = p.server.Close() }
