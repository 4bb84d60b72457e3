package supervisor_test

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/chanfleet/chanfleet/internal/pluginhost"
	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/proto/workerpb"
	"github.com/chanfleet/chanfleet/supervisor"
)

func surroundingsOf(t *testing.T, w *supervisor.Worker) (seen surroundings, sockets string) {
	t.Helper()
	reply, err := w.Client().GetPairing(t.Context(), &workerpb.ChannelName{})
	if err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal([]byte(reply.GetSenders()[0]), &seen); err != nil {
		t.Fatal(err)
	}
	for _, variable := range seen.Env {
		if dir, ok := strings.CutPrefix(variable, "PLUGIN_UNIX_SOCKET_DIR="); ok {
			sockets = filepath.Dir(dir)
		}
	}
	return seen, sockets
}

func TestWorkerGetsOnlyWhatItIsGiven(t *testing.T) {
	t.Setenv("DAEMON_ONLY", "1")
	t.Setenv("SHARED", "the daemon's")
	t.Setenv("PLUGIN_MULTIPLEX_GRPC", "true") // As when the daemon is itself a plugin.
	r := newRig(t, "plain", "ok")
	r.spec.Channels[0].Name = "-ops"
	r.spec.Env = append(r.spec.Env, "SHARED=the workspace's", "PLUGIN_CLIENT_CERT=junk")
	seen, _ := surroundingsOf(t, r.start())
	if dir, _ := filepath.EvalSymlinks(r.spec.Dir); seen.Dir != dir || !slices.Equal(seen.Args, []string{"--channel=-ops"}) {
		t.Errorf("ran in %s with %q", seen.Dir, seen.Args)
	}
	if slices.Contains(seen.Env, "DAEMON_ONLY=1") || !slices.Contains(seen.Env, "SHARED=the workspace's") {
		t.Errorf("environment: %q", seen.Env)
	}
}

func TestSocketsArePrivateAndLeaveNoLitter(t *testing.T) {
	r := newRig(t, "plain")
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), strings.Repeat("long", 25)))
	w := r.worker()
	if err := w.Dial(t.Context()); err != nil {
		t.Fatal(err)
	}
	_, sockets := surroundingsOf(t, w)
	ofKilledDaemon := strings.Replace(sockets, "chanfleet-", "chanfleet-killed", 1)
	if err := os.MkdirAll(filepath.Join(ofKilledDaemon, "plugin-dir"), 0o700); err != nil {
		t.Fatal(err)
	}
	pluginhost.SweepSockets()
	if _, err := os.Stat(ofKilledDaemon); err == nil {
		t.Error("a killed daemon's folder was not swept")
	}
	if info, err := os.Stat(sockets); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("a live worker's folder: %v, %v", info, err)
	}
	if err := w.Stop(); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(sockets); err == nil {
		t.Error("the folder outlived its worker")
	}
}

func TestFailedConnectsAreAcknowledgedBoundedAndRedacted(t *testing.T) {
	t.Parallel()
	status := newRig(t, "plain", append(slices.Repeat([]string{"refused"}, 65), "ok")...).start().Status()
	if len(status.Failures) != 64 || !status.Truncated || !status.Adapters[65].Connected() || status.HTTPSocket != "/http" {
		t.Fatalf("%d failures, truncated %v, last adapter %+v", len(status.Failures), status.Truncated, status.Adapters[65])
	}
	failure := status.Failures[0]
	if len(failure.Code) != 64 || utf8.RuneCountInString(failure.Message) != 512 || !strings.HasPrefix(failure.Message, "GET /bot[redacted]: é") {
		t.Errorf("%+v", failure)
	}
}

func TestAdapterThatConnectsLaterLosesItsFailure(t *testing.T) {
	t.Parallel()
	r := newRig(t, "recovers", "refused", "refused")
	w := r.start()
	r.await("the adapter", func() bool { return w.Status().Adapters[0].Connected() })
	if failures := w.Status().Failures; len(failures) != 1 || failures[0].Channel != "bot1" {
		t.Errorf("%+v", failures)
	}
}

func TestStartupTimeoutBeginsAgainAtEachAdapter(t *testing.T) {
	t.Parallel()
	r := newRig(t, "plain", slices.Repeat([]string{"slow"}, 14)...)
	r.config.Timeouts.Startup = 13 * slowFor
	r.start()
}

func TestStartupThatStallsTimesOut(t *testing.T) {
	t.Parallel()
	for _, quirk := range []string{"no-handshake", "plain"} {
		r := newRig(t, quirk, "hangs")
		r.config.Timeouts.Startup = 500 * time.Millisecond
		r.refuses("within 500ms")
	}
}

func TestStartupCanBeAborted(t *testing.T) {
	t.Parallel()
	for quirk, stalled := range map[string]func(supervisor.Status) bool{
		"no-handshake": func(s supervisor.Status) bool { return s.PID != 0 },
		"plain":        func(s supervisor.Status) bool { return s.Adapters[0].Connected() },
	} {
		r := newRig(t, quirk, "ok", "hangs")
		w := r.worker()
		ctx, abort := context.WithCancel(t.Context())
		ended := make(chan error)
		go func() { ended <- w.Start(ctx) }()
		r.await("the stall", func() bool { return stalled(w.Status()) })
		abort()
		if err := <-ended; !errors.Is(err, context.Canceled) {
			t.Errorf("%s: %v", quirk, err)
		}
	}
}

func TestBadWorkerProgramIsExplained(t *testing.T) {
	t.Parallel()
	r := newRig(t, "plain")
	r.config.Version = "v2.0.0"
	r.refuses(version, "v2.0.0", "make install")

	newRig(t, "panics").refuses("exited with code 2: panic: boom [redacted]")
}

type opener struct {
	agentpb.AgentsServer
	opened chan *agentpb.Session
}

func (o opener) Open(_ context.Context, session *agentpb.Session) (*agentpb.Opened, error) {
	o.opened <- session
	return &agentpb.Opened{}, nil
}

func TestLateWorkerReachesTheBridgeWithLargeMessages(t *testing.T) {
	t.Parallel()
	r := newRig(t, "late", "calls")
	agents := opener{opened: make(chan *agentpb.Session, 1)}
	r.spec.Bridge, r.spec.Channels[0].Instructions = agents, strings.Repeat("i", bigSize)
	r.start()
	if session := <-agents.opened; session.GetChannel() != "boot" || len(session.GetDir()) != bigSize {
		t.Errorf("got %q and %d bytes", session.GetChannel(), len(session.GetDir()))
	}
}
