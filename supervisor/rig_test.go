package supervisor_test

import (
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chanfleet/chanfleet/internal/child"
	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/internal/redact"
	"github.com/chanfleet/chanfleet/internal/routines"
	"github.com/chanfleet/chanfleet/supervisor"
)

// rig supervises one fake worker.
type rig struct {
	t      *testing.T
	config supervisor.Config
	spec   supervisor.Spec
	events chan string
	news   chan struct{}

	mu  sync.Mutex
	log strings.Builder
}

func newRig(t *testing.T, quirk string, channelTypes ...string) *rig {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	r := &rig{t: t, events: make(chan string, 16), news: make(chan struct{}, 1)}
	r.config = supervisor.Config{
		Program: func() (string, error) { return self, nil }, Version: version, Spawn: supervisor.Spawner(child.Ledger{}), Secrets: new(redact.Set),
		Timeouts: supervisor.DefaultTimeouts(), Stderr: r, LogFormat: supervisor.LogText, Log: slog.New(slog.NewJSONHandler(r, nil)),
	}
	r.config.Timeouts.Kill = time.Minute
	r.config.Secrets.Add(secret)
	r.spec = supervisor.Spec{
		Dir: t.TempDir(), Env: []string{roleEnv + "=" + quirk, "PATH=" + os.Getenv("PATH")}, BootID: "boot",
		OnChange: r.ring, OnEvent: func(event []byte) { r.events <- string(event) },
	}
	for i, kind := range channelTypes {
		r.spec.Channels = append(r.spec.Channels, config.Channel{Name: fmt.Sprint("bot", i), Type: kind})
	}
	return r
}

func (r *rig) ring() {
	routines.Wake(r.news)
}

func (r *rig) Write(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	defer r.ring()
	return r.log.Write(p)
}

func (r *rig) logged() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.log.String()
}

func (r *rig) worker() *supervisor.Worker {
	w := supervisor.New(&r.config, r.spec)
	r.t.Cleanup(func() {
		if err := w.Stop(); err != nil {
			r.t.Error(err)
		}
	})
	return w
}

func (r *rig) start() *supervisor.Worker {
	r.t.Helper()
	w := r.worker()
	if err := w.Start(r.t.Context()); err != nil {
		r.t.Fatalf("%v\n%s", err, r.logged())
	}
	return w
}

func (r *rig) refuses(want ...string) {
	r.t.Helper()
	err := r.worker().Start(r.t.Context())
	for _, text := range want {
		if err == nil || !strings.Contains(err.Error(), text) {
			r.t.Errorf("got %v, want it to say %q", err, text)
		}
	}
}

// await checks holds after each change of status and each line of log.
func (r *rig) await(what string, holds func() bool) {
	r.t.Helper()
	for limit := time.After(time.Minute); !holds(); {
		select {
		case <-r.news:
		case <-limit:
			r.t.Fatalf("still waiting for %s", what)
		}
	}
}
