package routes

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/go-chi/chi/v5"

	"github.com/chanfleet/chanfleet/manager"
	"github.com/chanfleet/chanfleet/routes/api"
	"github.com/chanfleet/chanfleet/routes/internal/body"
	"github.com/chanfleet/chanfleet/routes/internal/sse"
)

const (
	maxUploadBytes = 25 << 20
	uploadTime     = 10 * time.Minute
	// uploadFraming leaves room for the form around a file of the full size.
	uploadFraming = 64 << 10
)

// chatProxy passes a browser's requests on to a web channel in its worker.
type chatProxy struct {
	fleet   *manager.Manager
	streams *sse.Streams
	refuser refuser
}

func (p chatProxy) mount(r router) {
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodDelete} {
		r.handle(method+" /chat/{channel}/*", p.forward)
	}
}

func (p chatProxy) forward(w http.ResponseWriter, r *http.Request) error {
	if r.ContentLength > maxUploadBytes+uploadFraming {
		return body.TooLarge(maxUploadBytes)
	}
	name, rest := param(r, "channel"), param(r, "*")
	link, err := p.fleet.Link(r.Context(), name)
	if err != nil {
		return err
	}
	if channel, _ := p.fleet.Channel(name); channel.Type != "web" || link.HTTPSocket == "" {
		return &api.Error{Status: http.StatusNotFound, Message: `this channel has no chat page; only one of type "web" does`}
	}
	if slices.Contains(strings.Split(rest, "/"), "..") {
		return api.Errorf(api.CodeInvalidRequest, `the path leaves its channel; write it without ".."`)
	}
	body.Within(w, r, uploadTime)
	r.Body = http.MaxBytesReader(w, r.Body, maxUploadBytes+uploadFraming)
	proxy := p.proxy(link.HTTPSocket, &url.URL{
		Scheme: "http", Host: "worker", RawQuery: r.URL.RawQuery,
		Path: "/" + name + "/" + rest, RawPath: "/" + url.PathEscape(name) + "/" + chi.URLParam(r, "*"),
	})
	if rest != "events" && !strings.Contains(r.Header.Get("Accept"), "text/event-stream") {
		proxy.ServeHTTP(sse.WithWriteDeadline(w), r)
		return nil
	}
	return p.streams.Hold(r.Context(), func(ctx context.Context) { proxy.ServeHTTP(sse.WithWriteDeadline(w), r.WithContext(ctx)) })
}

// proxy serves one request. It keeps no connection, which would outlive the worker.
func (p chatProxy) proxy(socket string, target *url.URL) *httputil.ReverseProxy {
	return &httputil.ReverseProxy{
		Rewrite: func(request *httputil.ProxyRequest) {
			request.Out.URL = target
			request.Out.Header.Del("Authorization")
			request.Out.Header.Del("Cookie") // Those of the host's other servers come here too.
		},
		Transport: &http.Transport{
			DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
				return new(net.Dialer).DialContext(ctx, "unix", socket)
			},
			DisableKeepAlives: true, DisableCompression: true,
		},
		ModifyResponse: func(response *http.Response) error {
			response.Header.Del("Set-Cookie")
			// What a channel serves may be an agent's file, and shares the console's origin.
			response.Header.Set("Content-Security-Policy", inertPolicy)
			return nil
		},
		ErrorHandler: func(w http.ResponseWriter, r *http.Request, err error) {
			if _, over := errors.AsType[*http.MaxBytesError](err); over {
				p.refuser.refuse(w, r, body.TooLarge(maxUploadBytes))
				return
			}
			p.refuser.refuse(w, r, api.Errorf(api.CodeWorkerUnavailable, "the channel's worker did not answer; try again"))
		},
		// A stream that a reload cuts is no news.
		ErrorLog: slog.NewLogLogger(p.refuser.log.Handler(), slog.LevelDebug),
	}
}
