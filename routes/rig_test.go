package routes

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/internal/home"
	"github.com/chanfleet/chanfleet/internal/redact"
	"github.com/chanfleet/chanfleet/manager"
	"github.com/chanfleet/chanfleet/routes/api"
	"github.com/chanfleet/chanfleet/routes/client"
	"github.com/chanfleet/chanfleet/routes/metrics"
	"github.com/chanfleet/chanfleet/test/scripted"
	"github.com/chanfleet/chanfleet/workspace"
	"github.com/chanfleet/chanfleet/workspace/agent"
)

func TestMain(m *testing.M) {
	scripted.Main()
	os.Exit(m.Run())
}

const (
	token      = "daemon-token-canary"
	botToken   = "111:bot-token-canary"
	hookSecret = "hook-secret-canary"
	patience   = time.Minute
)

const primarySettings = `{
  // The team's bots.
  "channels": {
    "ops": {
      "type": "telegram", "token": "` + botToken + `", "senderPolicy": "pairing",
      "webhooks": {"sources": {"ci": {"secret": "` + hookSecret + `", "targets": {"me": {"chatId": "42"}}}}}
    },
    "revoked": {"type": "telegram", "token": "222:revoked-token"},
    "my page": {"type": "web"}
  }
}`

// rig is the API over a real manager, registry and agent runtime. Only the worker
// processes are stand-ins. Of its three workspaces, the last is not trusted.
type rig struct {
	t       *testing.T
	ctx     context.Context
	home    home.Home
	roots   [3]string
	handler *Handler
	server  *httptest.Server
	client  *client.Client
	fleet   *manager.Manager
	agents  *agent.Runtime
	agent   *scripted.Agent
	workers *workers
	// shutDown begins the manager's shutdown.
	shutDown context.CancelFunc
}

func newRig(t *testing.T, options ...func(*Config)) *rig {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	r := &rig{t: t, ctx: ctx, agent: scripted.New(t), workers: &workers{}}
	dir := must(filepath.EvalSymlinks(t.TempDir()))
	r.roots = [3]string{filepath.Join(dir, "main"), filepath.Join(dir, "side 100%"), filepath.Join(dir, "stranger")}
	own := home.Home{Dir: filepath.Join(dir, "home"), Qwen: filepath.Join(dir, "qwen")}
	r.home = own
	r.write(own.Settings(), fmt.Sprintf(`{"agent": %s, "trustedFolders": [%q, %q]}`, r.agent.Setting(), r.roots[0], r.roots[1]))
	r.write(r.settingsFile(0), primarySettings)
	r.write(r.settingsFile(1), `{"channels": {"side": {"type": "telegram", "token": "333:side-token"}}}`)
	r.write(r.settingsFile(2), `{}`)

	secrets, counts, log := &redact.Set{}, metrics.New(), slog.New(slog.DiscardHandler)
	registry := must(workspace.NewRegistry(workspace.Options{Home: own, Folders: r.roots[:], Environ: []string{}, Token: token}))
	r.agents = agent.New(agent.Config{
		Home: own, Secrets: secrets, TurnEnded: counts.TurnEnded, Timings: agent.Timings{CancelGrace: patience},
		Environment: func(string, config.Agent) []string { return []string{"GORACE=atexit_sleep_ms=0"} },
	})
	timeouts := manager.DefaultTimeouts()
	timeouts.Replacement = patience
	r.fleet = manager.New(manager.Config{
		Home: own, Registry: registry, Agents: coldAgents{r.agents}, NewWorker: r.workers.spawn, Timeouts: timeouts, Secrets: secrets, Log: log,
	})
	running, shutDown := context.WithCancel(ctx)
	r.shutDown = shutDown
	ended := make(chan error)
	go func() { ended <- r.fleet.Run(running) }()

	c := Config{
		Token: token, Fleet: r.fleet, Agents: r.agents, Restarter: noRestart{}, Registry: registry, Metrics: counts, Secrets: secrets,
		Console: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, "console ", r.URL.Path) }),
	}
	for _, option := range options {
		option(&c)
	}
	r.handler = New(c)
	r.server = httptest.NewServer(r.handler)
	r.client = must(client.New(client.Config{URL: r.server.URL, Token: token, Transport: r.server.Client().Transport}))
	t.Cleanup(func() {
		r.handler.EndStreams()
		r.server.Close()
		r.ok(r.agents.Close())
		shutDown()
		r.ok(<-ended)
		registry.Close()
	})
	<-r.fleet.Booted()
	return r
}

// coldAgents starts no agent until a test needs one.
type coldAgents struct{ *agent.Runtime }

func (coldAgents) Warm([]config.Channel) {}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (r *rig) ok(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) settingsFile(i int) string {
	return filepath.Join(r.roots[i], ".chanfleet", "settings.json")
}

func (r *rig) write(path, text string) {
	r.ok(os.MkdirAll(filepath.Dir(path), 0o700))
	r.ok(os.WriteFile(path, []byte(text), 0o600))
}

func (r *rig) run(names ...string) api.SetResult {
	r.t.Helper()
	result, err := r.client.Set(r.ctx, api.Selection{Mode: api.SelectNames, Names: names})
	r.ok(err)
	return result
}

// open sends a request such as "GET /health", with the token. headers are pairs of
// name and value, and an empty value removes the header.
func (r *rig) open(route, body string, headers ...string) *http.Response {
	r.t.Helper()
	method, path, _ := strings.Cut(route, " ")
	request := must(http.NewRequestWithContext(r.ctx, method, r.server.URL+path, strings.NewReader(body)))
	request.Header.Set("Authorization", "Bearer "+token)
	for i := 0; i < len(headers); i += 2 {
		if request.Header.Del(headers[i]); headers[i+1] != "" {
			request.Header.Set(headers[i], headers[i+1])
		}
	}
	request.Host = request.Header.Get("Host")
	response, err := r.server.Client().Do(request)
	r.ok(err)
	return response
}

// answer is a response that was read to its end.
type answer struct {
	t      *testing.T
	route  string
	status int
	header http.Header
	body   string
}

func (r *rig) send(route, body string, headers ...string) answer {
	r.t.Helper()
	response := r.open(route, body, headers...)
	defer response.Body.Close()
	text := string(must(io.ReadAll(response.Body)))
	if strings.Contains(text, "canary") {
		r.t.Errorf("%s shows a secret: %s", route, text)
	}
	return answer{r.t, route, response.StatusCode, response.Header, text}
}

// want checks the status, and that the body holds each of parts.
func (a answer) want(status int, parts ...string) answer {
	a.t.Helper()
	if a.status != status {
		a.t.Errorf("%s: status %d, want %d: %s", a.route, a.status, status, a.body)
	}
	for _, part := range parts {
		if !strings.Contains(a.body, part) {
			a.t.Errorf("%s: want %s in %s", a.route, part, a.body)
		}
	}
	return a
}

func (a answer) refused(status int, code api.Code) {
	a.t.Helper()
	var refusal api.Error
	if err := json.Unmarshal([]byte(a.body), &refusal); err != nil || a.status != status || refusal.Code != code || refusal.Message == "" {
		a.t.Errorf("%s: got %d %s, want %d %q", a.route, a.status, a.body, status, code)
	}
}

// same compares a value's JSON with a text, apart from white space.
func same(t *testing.T, got any, want string) {
	t.Helper()
	var compact bytes.Buffer
	if err := json.Compact(&compact, []byte(want)); err != nil {
		t.Fatal(err)
	}
	if text := string(must(json.Marshal(got))); text != compact.String() {
		t.Errorf("got  %s\nwant %s", text, &compact)
	}
}
