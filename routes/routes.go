// Package routes is the daemon's HTTP API, which docs/openapi.yaml describes.
//
// Each resource has a small type that mounts its routes and knows only what they
// need. A handler returns its error, and one function picks status and code.
package routes

import (
	"cmp"
	"log/slog"
	"net/http"
	"time"

	"github.com/chanfleet/chanfleet/internal/redact"
	"github.com/chanfleet/chanfleet/manager"
	"github.com/chanfleet/chanfleet/routes/internal/auth"
	"github.com/chanfleet/chanfleet/routes/internal/body"
	"github.com/chanfleet/chanfleet/routes/internal/sse"
	"github.com/chanfleet/chanfleet/routes/metrics"
	"github.com/chanfleet/chanfleet/workspace"
	"github.com/chanfleet/chanfleet/workspace/agent"
)

// Config is what the API serves, and to whom.
type Config struct {
	// Token is the bearer token. An empty one lets nobody in.
	Token string
	// RequireAuth puts /health behind the token too.
	RequireAuth bool
	// Hostname is the name that the daemon listens on.
	Hostname string
	// Console serves "/" and "/assets/". Nil turns off the console, browser
	// logins and the chat proxy.
	Console http.Handler
	// Logins is the folder in which browsers' logins outlive a restart, if any.
	Logins string

	Fleet     *manager.Manager
	Agents    *agent.Runtime
	Restarter Restarter
	// Registry is for editing the settings files.
	Registry *workspace.Registry
	// Metrics must also be the agent runtime's agent.Config.TurnEnded.
	Metrics *metrics.Metrics
	Secrets *redact.Set
	Log     *slog.Logger
}

// Handler is the whole API.
type Handler struct {
	router   router
	streams  *sse.Streams
	browsers *auth.Browsers // nil without a console
}

// New returns a Handler. Its server must set neither ReadTimeout nor WriteTimeout,
// which would cut streams: each route sets its own deadlines.
func New(c Config) *Handler {
	refuser := refuser{secrets: cmp.Or(c.Secrets, &redact.Set{}), log: cmp.Or(c.Log, slog.New(slog.DiscardHandler))}
	base := newRouter(refuser, c.Fleet.Snapshot)
	h := &Handler{router: base, streams: sse.NewStreams()}

	token := auth.Token(c.Token)
	open, private := base.behind(within(&body.Budget{})), base.behind(requireToken(token))
	if c.Console != nil {
		h.browsers = auth.NewBrowsers(token, c.Hostname, c.Logins)
		web{console: c.Console, browsers: h.browsers}.mount(open, private)
		private = base.behind(requireLogin(token, h.browsers))
		chatProxy{fleet: c.Fleet, streams: h.streams, refuser: refuser}.mount(private)
	}

	self := daemon{
		fleet: c.Fleet, agents: c.Agents, secrets: refuser.secrets,
		restarts: restarts{c.Restarter}, web: c.Console != nil, started: time.Now(),
	}
	open.handle("GET /ready", self.ready)
	if c.RequireAuth {
		private.handle("GET /health", self.health)
	} else {
		open.handle("GET /health", self.health)
	}
	webhooks{fleet: c.Fleet}.mount(open)

	// A client may bring the ID of a session that is gone, and get a new one here.
	(&sessionOpener{open: c.Agents.Sessions(), settings: c.Fleet.Snapshot}).mount(private)
	sessions := sessions{open: c.Agents.Sessions(), streams: h.streams}
	sessions.mount(private)
	private = private.behind(sessions.requireKnownClient)
	for _, resource := range []interface{ mount(router) }{
		self,
		self.restarts,
		agentCheck{fleet: c.Fleet, secrets: refuser.secrets},
		control{fleet: c.Fleet},
		events{fleet: c.Fleet, streams: h.streams},
		turns{agents: c.Agents},
		gauges{fleet: c.Fleet, metrics: cmp.Or(c.Metrics, metrics.New())},
		notify{fleet: c.Fleet},
		record{fleet: c.Fleet},
		outbox{fleet: c.Fleet, secrets: refuser.secrets},
		pairing{fleet: c.Fleet},
		channelTypes{},
		configured{registry: c.Registry, fleet: c.Fleet, secrets: refuser.secrets},
		management{registry: c.Registry, fleet: c.Fleet},
	} {
		resource.mount(private)
	}
	return h
}

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) { h.router.mux.ServeHTTP(w, r) }

// LoginPath mints a code that logs one browser in, and returns the link to append
// to the daemon's address. It is empty without a console.
func (h *Handler) LoginPath() string {
	if h.browsers == nil {
		return ""
	}
	return h.browsers.NewCode().Path
}

// EndStreams ends every event stream and refuses new ones. http.Server.Shutdown
// waits for them, so pass this to its RegisterOnShutdown.
func (h *Handler) EndStreams() { h.streams.Close() }
