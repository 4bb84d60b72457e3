package pool

import (
	"log/slog"
	"testing"
	"time"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/internal/redact"
	"github.com/chanfleet/chanfleet/test/scripted"
	"github.com/chanfleet/chanfleet/workspace/agent/launch"
)

func TestMain(m *testing.M) {
	scripted.Main()
	m.Run()
}

func newPool(t *testing.T, maxSessions int, idle time.Duration) (*Pool, *scripted.Agent, func() Ref) {
	agent := scripted.New(t)
	p := New(Config{
		Environment: func(string, config.Agent) []string { return nil },
		Secrets:     &redact.Set{}, Log: slog.New(slog.DiscardHandler),
		Launcher: launch.Local{Grace: time.Minute}, Sweep: func() error { return nil },
		Call: time.Minute, StopGrace: time.Minute, Idle: idle, ShortIdle: time.Hour, LongIdle: time.Hour, MaxSessions: maxSessions,
	})
	t.Cleanup(func() { _ = p.Close() })
	target := NewTarget(agent.Dir, agent.Config())
	return p, agent, func() Ref {
		id, err := p.Open(t.Context(), Ref{Target: target, Dir: agent.Dir})
		if err != nil {
			t.Fatal(err)
		}
		return Ref{Target: target, Dir: agent.Dir, ID: id}
	}
}

func load(t *testing.T, p *Pool, ref Ref) *Lease {
	t.Helper()
	lease, err := p.Acquire(t.Context(), ref)
	if err == nil {
		err = lease.Load(t.Context(), nil, false)
	}
	if err != nil {
		t.Fatal(err)
	}
	return lease
}

func TestLongestIdleSessionMakesRoom(t *testing.T) {
	p, agent, open := newPool(t, 2, time.Hour)
	first, second, third := open(), open(), open()
	if closed := agent.AwaitCalls("session/close", 1)[0].Session; closed != first.ID {
		t.Errorf("closed %s, want %s", closed, first.ID)
	}
	defer load(t, p, second).Release()
	defer load(t, p, third).Release()
	if _, err := p.Acquire(t.Context(), Ref{Target: first.Target, ID: "fourth"}); err == nil {
		t.Error("a session was admitted while all were in use")
	}
}

func TestNothingIsKeptAfterIdling(t *testing.T) {
	p, _, open := newPool(t, 10_000, 100*time.Millisecond)
	first := open()
	for range 1000 {
		open()
	}
	kept := func() int {
		p.mu.Lock()
		defer p.mu.Unlock()
		return len(p.sessions) + len(p.living) + len(p.current)
	}
	for deadline := time.Now().Add(time.Minute); kept() > 0; time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%d sessions and processes are kept", kept())
		}
	}
	load(t, p, first).Release()
}
