package probe_test

import (
	"os"
	"testing"

	"github.com/chanfleet/chanfleet/internal/home"
	"github.com/chanfleet/chanfleet/internal/redact"
	"github.com/chanfleet/chanfleet/test/scripted"
	"github.com/chanfleet/chanfleet/workspace/agent/acp"
	"github.com/chanfleet/chanfleet/workspace/agent/probe"
)

func TestMain(m *testing.M) {
	scripted.Main()
	os.Exit(m.Run())
}

func TestAProbeTellsWhetherTheAgentIsLoggedIn(t *testing.T) {
	t.Setenv(home.Env, t.TempDir())
	agent := scripted.New(t)
	if _, err := probe.Agent(t.Context(), agent.Config(), agent.Dir, nil, &redact.Set{}); err != nil {
		t.Error(err)
	}
	agent.LogOut()
	if _, err := probe.Agent(t.Context(), agent.Config(), agent.Dir, nil, &redact.Set{}); !acp.Is(err, acp.LoggedOut) {
		t.Errorf("logged out, got %v", err)
	}
}
