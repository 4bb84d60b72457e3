package routes

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/go-chi/chi/v5"

	"github.com/chanfleet/chanfleet/routes/api"
	"github.com/chanfleet/chanfleet/routes/internal/body"
	"github.com/chanfleet/chanfleet/workspace"
)

// guard refuses a request or passes it on.
type guard func(next handler) handler

// scopedHandler is given the root of a registered, trusted workspace.
type scopedHandler func(w http.ResponseWriter, r *http.Request, root string) error

// router adds routes to one mux, behind its guards.
type router struct {
	mux      *chi.Mux
	refuser  refuser
	settings snapshots
	guards   []guard
}

func newRouter(refuser refuser, settings snapshots) router {
	r := router{mux: chi.NewMux(), refuser: refuser, settings: settings}
	r.mux.Use(prepare)
	r.mux.NotFound(refuser.serve(r.noRoute))
	r.mux.MethodNotAllowed(refuser.serve(r.noRoute))
	return r
}

func prepare(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Left alone, chi matches some paths escaped and others not, and param could not tell.
		chi.RouteContext(r.Context()).RoutePath = r.URL.EscapedPath()
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Referrer-Policy", "same-origin")
		w.Header().Set("Cross-Origin-Resource-Policy", "same-origin")
		body.Within(w, r, time.Minute)
		next.ServeHTTP(w, r)
	})
}

// within bounds the bodies that a router's routes hold at once.
func within(budget *body.Budget) guard {
	return func(next handler) handler {
		return func(w http.ResponseWriter, r *http.Request) error {
			defer budget.Charge(r)()
			return next(w, r)
		}
	}
}

func (r router) noRoute(w http.ResponseWriter, request *http.Request) error {
	allowed := slices.DeleteFunc([]string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodDelete}, func(method string) bool {
		return !r.mux.Match(chi.NewRouteContext(), method, request.URL.EscapedPath())
	})
	if len(allowed) == 0 {
		return &api.Error{Status: http.StatusNotFound, Message: "there is no such route; see docs/openapi.yaml"}
	}
	w.Header().Set("Allow", strings.Join(allowed, ", "))
	return &api.Error{Status: http.StatusMethodNotAllowed, Message: fmt.Sprintf("this route does not take %s; use %s", request.Method, strings.Join(allowed, " or "))}
}

// behind returns a router with one more guard, which runs after the others.
func (r router) behind(g guard) router {
	r.guards = append(slices.Clip(r.guards), g)
	return r
}

// handle adds a route such as "GET /health".
func (r router) handle(route string, h handler) {
	for _, g := range slices.Backward(r.guards) {
		h = g(h)
	}
	method, pattern, _ := strings.Cut(route, " ")
	r.mux.Method(method, pattern, r.refuser.serve(h))
}

// scoped adds a route under /workspace, for the primary workspace, and under
// /workspaces/{workspace}, for the one with that ID or path.
func (r router) scoped(route string, h scopedHandler) {
	method, pattern, _ := strings.Cut(route, " ")
	r.handle(method+" /workspace"+pattern, r.rooted(h))
	r.handle(method+" /workspaces/{workspace}"+pattern, r.inWorkspace(h))
}

// inWorkspace serves a route that has a {workspace}.
func (r router) inWorkspace(h scopedHandler) handler {
	return func(w http.ResponseWriter, request *http.Request) error {
		if param(request, "workspace") == "" {
			// An unset variable in a script must not come to mean the primary.
			return api.Errorf(api.CodeWorkspaceMismatch, "the address names no workspace; give an ID or a path from /capabilities")
		}
		return r.rooted(h)(w, request)
	}
}

// rooted gives h the route's {workspace}, or else the primary.
func (r router) rooted(h scopedHandler) handler {
	return func(w http.ResponseWriter, request *http.Request) error {
		root, err := r.settings.root(param(request, "workspace"))
		if err != nil {
			return err
		}
		return h(w, request, root)
	}
}

// snapshots returns the settings as last read.
type snapshots func() *workspace.Snapshot

// root finds a trusted workspace by ID or path; "" is the primary.
func (s snapshots) root(idOrPath string) (string, error) {
	found, err := s().Find(idOrPath)
	switch {
	case errors.Is(err, workspace.ErrUntrusted):
		return "", api.Errorf(api.CodeUntrustedWorkspace, "%v", err)
	case err != nil:
		return "", api.Errorf(api.CodeWorkspaceMismatch, "%v", err)
	}
	return found.Root, nil
}

// param returns a part of the path, unescaped.
func param(r *http.Request, name string) string {
	value, _ := url.PathUnescape(chi.URLParam(r, name)) // EscapedPath is always well formed.
	return value
}
