package agent_test

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/test/scripted"
	"github.com/chanfleet/chanfleet/workspace/agent"
	"github.com/chanfleet/chanfleet/workspace/agent/acp"
)

func (r *rig) spec() agent.Spec { return agent.Spec{Root: r.channel.Cwd, Agent: r.channel.Agent} }

func (r *rig) create() *agent.Session {
	r.t.Helper()
	s, _, err := r.runtime.Sessions().Create(r.t.Context(), r.spec())
	must(r.t, err)
	return s
}

func prompt(t *testing.T, s *agent.Session, text string) agent.Receipt {
	t.Helper()
	receipt, err := s.Prompt(acp.Blocks(acp.Text(text)))
	must(t, err)
	return receipt
}

// awaitEvent returns the first event of that type in a prompt.
func awaitEvent(t *testing.T, s *agent.Session, in agent.Receipt, kind string) gjson.Result {
	t.Helper()
	sub, err := s.Log.Subscribe(in.LastEventID)
	must(t, err)
	defer sub.Close()
	for {
		receive(t, sub.Ready())
		entries, _ := sub.Take()
		for _, entry := range entries {
			if its, data := s.Event(entry); its == kind && entry.Turn == in.PromptID {
				return gjson.ParseBytes(data)
			}
		}
	}
}

func story(s *agent.Session) string {
	var words []string
	for _, entry := range s.Log.After(0) {
		kind, data := s.Event(entry)
		words = append(words, cmp.Or(gjson.GetBytes(data, "update.content.text").Str, kind))
	}
	return strings.Join(words, "|")
}

func TestPromptsQueueAndAreLogged(t *testing.T) {
	r := newRig(t, options{})
	s := r.create()
	prompt(t, s, "@@wait(never)")
	second, third := prompt(t, s, "@@say("+canary+")"), prompt(t, s, "@@fail(no)")
	r.agent.Await("never")
	equal(t, "active", s.Active(), true)
	s.Cancel()
	equal(t, "end", awaitEvent(t, s, second, agent.EventTurnComplete).Raw,
		`{"sessionId":"`+s.ID+`","promptId":"`+second.PromptID+`","stopReason":"end_turn"}`)
	equal(t, "code", awaitEvent(t, s, third, agent.EventTurnError).Get("code").Str, "agent_error")
	equal(t, "events", story(s),
		"@@wait(never)|prompt_cancelled|turn_complete|@@say([redacted])|[redacted]|turn_complete|@@fail(no)|turn_error")
}

func TestPromptRefusals(t *testing.T) {
	r := newRig(t, options{})
	s := r.create()
	for _, bad := range []string{``, `null`, `[]`, `"hi"`, `["hi"]`, `[{}]`} {
		_, err := s.Prompt(json.RawMessage(bad))
		equal(t, bad, err, agent.ErrInvalidPrompt)
	}
	for range agent.MaxQueuedPrompts + 1 {
		prompt(t, s, "@@wait(never)")
	}
	_, err := s.Prompt(acp.Blocks(acp.Text("hi")))
	equal(t, "full", err, agent.ErrQueueFull)
	must(t, s.Close("me"))
	_, err = s.Prompt(acp.Blocks(acp.Text("hi")))
	equal(t, "closed", err, agent.ErrNotFound)
}

func TestVote(t *testing.T) {
	r := newRig(t, options{})
	s, sessions := r.create(), r.runtime.Sessions()
	receipt := prompt(t, s, "@@ask(ls)")
	id := awaitEvent(t, s, receipt, agent.EventPermissionRequest).Get("requestId").Str
	equal(t, "unknown option", sessions.Vote(id, acp.Outcome{Outcome: "selected", OptionID: "maybe"}, "me"), agent.ErrInvalidOption)
	must(t, sessions.Vote(id, acp.Outcome{Outcome: "selected", OptionID: "always"}, "me"))
	equal(t, "second vote", s.Vote(id, acp.Outcome{Outcome: "cancelled"}, "you"), agent.ErrNotPending)
	equal(t, "resolved", awaitEvent(t, s, receipt, agent.EventPermissionResolved).Raw,
		`{"requestId":"`+id+`","outcome":{"outcome":"selected","optionId":"always"},"voterClientId":"me"}`)
	awaitEvent(t, s, receipt, agent.EventTurnComplete)
	equal(t, "the agent heard", strings.HasSuffix(story(s), "always|turn_complete"), true)
}

func TestSharedSessionIsCreatedOnce(t *testing.T) {
	r := newRig(t, options{})
	spec := r.spec()
	spec.Shared = true
	var clients errgroup.Group
	for range 8 {
		clients.Go(func() error {
			_, _, err := r.runtime.Sessions().Create(t.Context(), spec)
			return err
		})
	}
	must(t, clients.Wait())
	equal(t, "sessions", len(r.agent.Calls("session/new")), 1)
}

func TestCloseAndLoad(t *testing.T) {
	r := newRig(t, options{flags: []string{"-resume"}})
	s, sessions := r.create(), r.runtime.Sessions()
	client := s.Join()
	equal(t, "known clients", s.Knows(client) && !s.Knows("stranger"), true)
	must(t, s.Close(client))
	equal(t, "second close", s.Close(client), agent.ErrNotFound)
	equal(t, "events", story(s), "session_closed")

	loaded, attached, err := sessions.Load(t.Context(), r.spec(), s.ID)
	must(t, err)
	equal(t, "attached, or the same epoch", attached || loaded.Log.Epoch() == s.Log.Epoch(), false)
	prompt(t, loaded, "@@crash")
	awaitEvent(t, loaded, prompt(t, loaded, "hi"), agent.EventTurnComplete)
	equal(t, "events", story(loaded), scripted.History+"|@@crash|turn_error|hi|ok|turn_complete")

	_, _, err = sessions.Load(t.Context(), r.spec(), "unknown")
	equal(t, "unknown", err, agent.ErrNotFound)
}

func TestIdleSessionClosesItself(t *testing.T) {
	r := newRig(t, options{timings: agent.Timings{Idle: 20 * time.Millisecond}})
	r.create()
	eventually(t, "it is closed", func() bool { return len(r.runtime.Sessions().List()) == 0 })
}

// Qwen Code saves its settings as it starts, which makes the daemon reconsider its agents.
func TestAgentIsKeptForASessionThatIsOpening(t *testing.T) {
	r := newRig(t, options{flags: []string{"-no-load"}, channel: func(c *config.Channel) {
		const slowStart = `touch started; until [ -e go ]; do sleep 0.01; done; exec "$@"`
		c.Agent.Command, c.Agent.Args = "/bin/sh", append([]string{"-c", slowStart, "sh", c.Agent.Command}, c.Agent.Args...)
	}})
	created := make(chan error, 1)
	go func() {
		_, _, err := r.runtime.Sessions().Create(t.Context(), r.spec())
		created <- err
	}()
	eventually(t, "the agent to start", func() bool {
		_, err := os.Stat(filepath.Join(r.channel.Cwd, "started"))
		return err == nil
	})
	r.runtime.Retain(nil)
	must(t, os.WriteFile(filepath.Join(r.channel.Cwd, "go"), nil, 0o600))
	must(t, receive(t, created))
}
