// Package routes is the daemon's HTTP API, which docs/openapi.yaml describes.
//
// Each resource has a small type that mounts its routes and knows only what they
// need. A handler returns its error, and one function picks status and code.
package routes

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"time"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/internal/redact"
	"github.com/chanfleet/chanfleet/manager"
	"github.com/chanfleet/chanfleet/proto/workerpb"
	"github.com/chanfleet/chanfleet/routes/api"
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

	Fleet     Fleet
	Agents    Agents
	Restarter Restarter
	// Registry is for editing the settings files.
	Registry *workspace.Registry
	// Metrics must also be the agent runtime's agent.Config.TurnEnded.
	Metrics *metrics.Metrics
	Secrets *redact.Set
	Log     *slog.Logger
}

// Fleet is what a *manager.Manager does, which documents each method.
type Fleet interface {
	Controller
	Watcher
	Linker
	Stores
	Operator
}

// Controller changes the selection as a whole.
type Controller interface {
	Set(context.Context, api.Selection) (api.SetResult, error)
	Stop(context.Context) (api.StopResult, error)
	Reload(context.Context) (api.ReloadResult, error)
}

// Watcher shows the fleet, and never waits for a change in progress.
type Watcher interface {
	State() api.State
	Snapshot() *workspace.Snapshot
	Changed() <-chan struct{}
	Booted() <-chan struct{}
	Draining() <-chan struct{}
	Links() []manager.Link
	Restarts() map[string]int
	Events(context.Context) <-chan []byte
}

// Linker reaches the channels of the committed selection.
type Linker interface {
	Channel(name string) (config.Channel, bool)
	Link(ctx context.Context, channel string) (manager.Link, error)
}

// Stores reaches a workspace's store, whether or not its channels run.
type Stores interface {
	Store(ctx context.Context, root string, call func(context.Context, workerpb.AdminClient) error) error
}

// Operator changes single channels.
type Operator interface {
	StartChannel(ctx context.Context, root, name string) error
	StopChannel(ctx context.Context, root, name string) error
	RestartChannel(ctx context.Context, root, name string) error
	Edit(context.Context, manager.Edit) error
	Probe(ctx context.Context, name string) (refusal string, err error)
}

// Agents is what a *agent.Runtime does, which documents each method.
type Agents interface {
	Turns() []agent.TurnInfo
	StopTurn(channel, id string) bool
	Problems() []agent.Problem
	Sessions() *agent.Sessions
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
		agentCheck{fleet: c.Fleet, settings: c.Fleet.Snapshot, secrets: refuser.secrets},
		control{fleet: c.Fleet},
		events{fleet: c.Fleet, streams: h.streams},
		turns{agents: c.Agents},
		gauges{fleet: c.Fleet, metrics: cmp.Or(c.Metrics, metrics.New())},
		notify{fleet: c.Fleet},
		contacts{stores: c.Fleet},
		record{stores: c.Fleet},
		outbox{stores: c.Fleet, secrets: refuser.secrets},
		pairing{stores: c.Fleet, fleet: c.Fleet, settings: c.Fleet.Snapshot},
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
