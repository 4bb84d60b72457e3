package agent_test

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/test/scripted"
	"github.com/chanfleet/chanfleet/workspace/agent"
)

func TestCrashIsReportedOnceAndSessionsComeBack(t *testing.T) {
	for method, flags := range map[string][]string{"session/load": nil, "session/resume": {"-resume", "-set-model"}} {
		t.Run(method, func(t *testing.T) {
			r := newRig(t, options{
				flags:   append(flags, "-modes=auto,default", "-models=small,large(openai)"),
				channel: func(c *config.Channel) { c.Model = "large" },
			})
			crashing, idle := r.open(), r.open()
			r.answer(idle, "hello", "ok")
			in := r.start(crashing, "@@say(last words) @@crash").fails(agentDied, "exit status 3")
			equal(t, "text", in.text.String(), "last words")
			r.agent.AwaitCalls("initialize", 2)

			r.answer(crashing, "@@count", "2")
			equal(t, "prompted", r.start(idle, "unsent").fails(sessionDied, "").result.GetPrompted(), false)
			r.answer(idle, "again @@count", "2")
			got := r.agent.Await("again")
			equal(t, "choices after the load", got.Mode+" "+got.Model, "default large(openai)")
			equal(t, "loads", len(r.agent.Calls(method)), 2)
		})
	}
}

func TestOnlyAnUnknownSessionIsLost(t *testing.T) {
	r := newRig(t, options{flags: []string{"-load-gate=g"}})
	s := r.open()
	r.run(s, "@@crash")

	in := r.start(s, "hello")
	must(t, syscall.Kill(r.agent.AwaitCalls("session/load", 1)[0].PID, syscall.SIGKILL))
	equal(t, "prompted", in.fails(agentDied, "").result.GetPrompted(), false)

	r.agent.Open("g")
	r.agent.LogOut()
	r.start(s, "hello").fails(agentError, "not logged in")
	r.agent.LogIn()
	r.answer(s, "@@count", "2")

	r.run(s, "@@crash")
	r.agent.Lose(s.GetId())
	r.start(s, "hello").fails(sessionLost, "")
}

func TestSessionThatTheAgentDroppedIsLoadedAgain(t *testing.T) {
	r := newRig(t, options{})
	s := r.open()
	r.start(s, "@@fail(Session not found)").fails(agentError, "not found")
	r.answer(s, "@@count", "2")
	equal(t, "loads", len(r.agent.Calls("session/load")), 1)
}

func TestOptionsDoNotWaitForATurnThatIsStillLoading(t *testing.T) {
	r := newRig(t, options{flags: []string{"-load-gate=g", "-models=a"}})
	s := r.open()
	r.run(s, "@@crash")
	r.start(s, "@@wait(never)")
	r.agent.AwaitCalls("session/load", 1)
	listed := make(chan int)
	go func() {
		got, _ := r.bridge.Options(t.Context(), s)
		listed <- len(got.GetModels())
	}()
	r.agent.Open("g")
	equal(t, "models", receive(t, listed), 1)
}

func TestCancelDuringALoadReplaysNothing(t *testing.T) {
	r := newRig(t, options{flags: []string{"-load-gate=g"}})
	s := r.open()
	r.run(s, "@@crash")
	in := r.start(s, "unsent")
	r.agent.AwaitCalls("session/load", 1)
	r.cancel(in.turn, bySteer)
	in.cancelled(bySteer, false)

	next := r.start(s, "hello")
	r.agent.Open("g")
	next.completes("ok")
	equal(t, "unsent prompts", len(r.agent.Prompts("unsent")), 0)
}

func TestTurnThatIgnoresACancelIsAbandoned(t *testing.T) {
	busy := make(chan bool, 8)
	r := newRig(t, options{
		timings: agent.Timings{CancelGrace: time.Millisecond},
		config:  func(c *agent.Config) { c.Work = reportBusy(busy) },
	})
	s := r.open()
	other := r.start(r.open(), "@@wait(other) @@say(undisturbed)")
	stuck := r.start(s, "@@huge(12000000) @@stuck(g) @@say(old text) @@write(late=)")
	stuck.read()
	old := r.agent.Await("other").PID
	r.cancel(stuck.turn, byCommand)
	stuck.cancelled(byCommand, true)

	next := r.start(s, "next @@wait(next) @@say(new text)")
	if r.agent.Await("next").PID == old {
		t.Fatal("the next turn went to the same process")
	}
	r.agent.Open("g")
	eventually(t, "the abandoned turn has spoken", func() bool {
		_, err := os.Stat(filepath.Join(r.channel.Cwd, "late"))
		return err == nil
	})
	r.agent.Open("next")
	next.completes("new text")
	equal(t, "the old process lives for its other turn", alive(old), true)
	r.agent.Open("other")
	other.completes("undisturbed")
	equal(t, "busy", receive(t, busy), true)
	equal(t, "busy", receive(t, busy), false)
	equal(t, "the old process lives once the workspace is quiet", alive(old), false)
}

func TestFrozenAgentIsGoneBeforeItsSessionMoves(t *testing.T) {
	r := newRig(t, options{timings: agent.Timings{CancelGrace: time.Millisecond, StopGrace: 50 * time.Millisecond}})
	s := r.open()
	in := r.start(s, "@@stuck(never)")
	old := r.agent.Await("stuck").PID
	must(t, syscall.Kill(old, syscall.SIGSTOP))
	r.cancel(in.turn, byCommand)
	in.cancelled(byCommand, true)
	r.answer(s, "@@count", "2")
	equal(t, "alive", alive(old), false)
}

func TestChangedSettingGetsANewProcess(t *testing.T) {
	r := newRig(t, options{})
	s := r.open()
	running := r.start(s, "@@wait(g) @@say(finished)")
	old := r.agent.Await("wait").PID

	r.channel.Agent.Env = maps.Clone(r.channel.Agent.Env)
	r.channel.Agent.Env["COLOUR"] = "green"
	r.reload()
	r.runtime.Retain([]config.Channel{r.channel})
	next := r.start(s, "@@env")
	r.agent.Open("g")
	running.completes("finished")
	if text := next.finish().text.String(); !strings.Contains(text, "COLOUR=green") || strings.Contains(text, scripted.History) {
		t.Errorf("got %q and %v", text, next.result)
	}
	equal(t, "alive", alive(old), false)
}

func TestIdleAgentStopsAndSessionsResume(t *testing.T) {
	r := newRig(t, options{timings: agent.Timings{Idle: 20 * time.Millisecond}})
	s := r.open()
	r.answer(s, "hello", "ok")
	pid := r.agent.Await("hello").PID
	eventually(t, "the agent stops", func() bool { return !alive(pid) })
	r.answer(s, "@@count", "2")
}

func TestIdleSessionIsClosedInABusyAgent(t *testing.T) {
	r := newRig(t, options{timings: agent.Timings{Idle: 20 * time.Millisecond}})
	r.start(r.open(), "@@wait(never)")
	r.agent.Await("never")
	s := r.open()
	eventually(t, "the session is closed", func() bool {
		calls := r.agent.Calls("session/close")
		return len(calls) > 0 && calls[len(calls)-1].Session == s.GetId()
	})
	r.answer(s, "hello", "ok")
}

func TestAgentThatCannotLoadIsKeptLonger(t *testing.T) {
	r := newRig(t, options{flags: []string{"-no-load"}, timings: agent.Timings{Idle: time.Nanosecond}})
	s := r.open()
	for range 20 {
		r.answer(s, "hello", "ok")
	}
	r.run(s, "@@crash")
	r.start(s, "hello").fails(sessionLost, "")
}

func TestWarmStartsOneProcessForEqualSettings(t *testing.T) {
	r := newRig(t, options{})
	twin := r.channel
	twin.Name = "twin"
	r.runtime.Warm([]config.Channel{r.channel, twin})
	pid := r.agent.AwaitCalls("initialize", 1)[0].PID
	r.answer(r.open(), "hello", "ok")
	equal(t, "process", r.agent.Await("hello").PID, pid)
	equal(t, "processes", len(r.agent.Calls("initialize")), 1)
}

func TestUnusableAgentSaysWhy(t *testing.T) {
	shell := func(script string) config.Agent {
		return config.Agent{Command: "/bin/sh", Args: []string{"-c", script}}
	}
	for name, c := range map[string]struct {
		agent          config.Agent
		chat, operator string
	}{
		"missing preset":  {config.Agent{Preset: "qwen", Env: map[string]string{"PATH": "/nowhere"}}, "npm install -g @qwen-code/qwen-code", "/nowhere"},
		"missing command": {config.Agent{Command: "/nowhere/bin/mine"}, "mine is not installed", "/nowhere/bin/mine"},
		"exits at once":   {shell("echo bad flag " + canary + " >&2; exit 2"), "exit status 2", "bad flag [redacted]"},
		"exits for login": {shell("echo Please log in >&2; exit 1"), "not logged in", "Please log in"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, options{channel: func(channel *config.Channel) { channel.Agent = c.agent }})
			opened, err := r.bridge.Open(t.Context(), &agentpb.Session{Channel: "bot"})
			must(t, err)
			if got := opened.GetFailure().GetMessage(); !strings.Contains(got, c.chat) || strings.Contains(got, c.operator) {
				t.Errorf("the chat is told %q", got)
			}
			r.start(&agentpb.Session{Channel: "bot", Id: "old"}, "hello").fails(agentError, c.chat)
			if problems := r.runtime.Problems(); len(problems) != 1 || !strings.Contains(problems[0].Message, c.operator) || !r.log.has(c.operator) {
				t.Errorf("the operator is told %v", problems)
			}
		})
	}
}

func TestLoginClearsTheProblem(t *testing.T) {
	r := newRig(t, options{})
	r.agent.LogOut()
	opened, err := r.bridge.Open(t.Context(), &agentpb.Session{Channel: "bot"})
	must(t, err)
	equal(t, "says so", strings.Contains(opened.GetFailure().GetMessage(), "not logged in") && r.log.has("not logged in"), true)
	equal(t, "problems", len(r.runtime.Problems()), 1)
	r.agent.LogIn()
	r.answer(r.open(), "hello", "ok")
	equal(t, "problems", len(r.runtime.Problems()), 0)
}

func TestCloseEndsAgentsAndTurns(t *testing.T) {
	r := newRig(t, options{})
	s := r.open()
	in := r.start(s, "@@child @@stuck(never)")
	in.read()
	must(t, r.runtime.Close())
	in.fails(agentDied, "shutting down")
	equal(t, "alive", alive(r.agent.Await("stuck").PID), false)
	r.start(s, "hello").fails(agentDied, "shutting down")
}

func TestOptions(t *testing.T) {
	r := newRig(t, options{flags: []string{"-modes=yolo,default,plan", "-models=a,b"}})
	s := r.open()
	current := func(model, mode string) string {
		t.Helper()
		got, err := r.bridge.Options(t.Context(), &agentpb.Session{Channel: "bot", Id: s.GetId(), Model: model, Mode: mode})
		must(t, err)
		var ids []string
		for _, option := range append(got.GetModels(), got.GetModes()...) {
			if option.GetCurrent() {
				ids = append(ids, option.GetId())
			}
		}
		return strings.TrimSpace(strings.Join(ids, " ") + " " + got.GetFailure().GetMessage())
	}
	equal(t, "chosen", current("b", "plan"), "b plan")
	equal(t, "unknown", current("c", ""), "a default")
	equal(t, "by default", current("", ""), "a default")

	in := r.start(s, "@@wait(g) @@mode(yolo)")
	r.agent.Await("wait")
	equal(t, "during a turn", current("b", ""), "b default")
	r.agent.Open("g")
	in.completes("")
	r.answer(s, "hello", "ok")
	equal(t, "mode after the agent left it", r.agent.Await("hello").Mode, "default")
}
