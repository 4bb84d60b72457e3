package agent_test

import (
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/internal/home"
	"github.com/chanfleet/chanfleet/test/scripted"
	"github.com/chanfleet/chanfleet/workspace/agent"
)

// neighbour is a channel in another workspace, with an agent of its own.
func neighbour(t *testing.T, name string, flags ...string) (config.Channel, *scripted.Agent) {
	t.Helper()
	a := scripted.New(t, flags...)
	return config.Channel{Name: name, Cwd: folder(t), Agent: a.Config()}, a
}

func TestWarmPrefersAWorkspaceThatWasUsedBeforeARestart(t *testing.T) {
	var settings agent.Config
	r := newRig(t, options{config: func(c *agent.Config) { settings = *c }})
	if err := os.MkdirAll(settings.Home.State(r.channel.Cwd), 0o700); err != nil {
		t.Fatal(err)
	}
	r.answer(r.open(), "hello", "ok")
	first, unused := neighbour(t, "first")
	missing := config.Channel{Name: "missing", Cwd: folder(t), Agent: config.Agent{Command: "/no/such/agent"}}

	restarted := agent.New(settings)
	restarted.Warm([]config.Channel{first, missing, r.channel})
	r.agent.AwaitCalls("initialize", 2)
	if problems := restarted.Problems(); len(problems) != 1 || !strings.Contains(problems[0].Message, "/no/such/agent") {
		t.Errorf("problems: %v", problems)
	}
	equal(t, "close", restarted.Close(), nil)
	equal(t, "starts in the unused workspace", len(unused.Calls("initialize")), 0)
}

func TestWarmStartsOnlyTheFirstOfUnusedWorkspaces(t *testing.T) {
	t.Parallel()
	first, started := neighbour(t, "first")
	second, unused := neighbour(t, "second")
	runtime := agent.New(agent.Config{Home: home.Home{Dir: folder(t)}, Environment: func(string, config.Agent) []string { return nil }})
	runtime.Warm([]config.Channel{first, second})
	started.AwaitCalls("initialize", 1)
	equal(t, "close", runtime.Close(), nil)
	equal(t, "starts in the second", len(unused.Calls("initialize")), 0)
}

func TestLongestIdleAgentMakesRoom(t *testing.T) {
	r := newRig(t, options{timings: agent.Timings{ShortIdle: time.Millisecond}, config: func(c *agent.Config) { c.IdleAgents = 1 }})
	session := r.open()
	r.answer(session, "hello", "ok")
	older := r.agent.Await("hello").PID
	other, newer := neighbour(t, "other")
	r.runtime.Warm([]config.Channel{other})
	kept := newer.AwaitCalls("initialize", 1)[0].PID
	for deadline := time.Now().Add(patience); syscall.Kill(older, 0) == nil; time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the older agent still runs")
		}
	}
	equal(t, "the newer agent runs", syscall.Kill(kept, 0), nil)
	r.answer(session, "again", "ok")
}
