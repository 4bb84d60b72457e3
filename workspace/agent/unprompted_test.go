package agent_test

import (
	"context"
	"io"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/chanfleet/chanfleet/internal/bridge"
	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/test/scripted"
	"github.com/chanfleet/chanfleet/workspace/agent"
)

// chat runs a turn whose later words have somewhere to go.
func (r *rig) chat(s *agentpb.Session, prompt string) *reader {
	r.t.Helper()
	turn := r.turn(s, prompt)
	turn.Address = []byte("chat 7")
	return r.attach(turn).finish()
}

// unprompted waits for the first turn that a new worker would be told of.
func (r *rig) unprompted() (turn *agentpb.Turn) {
	r.t.Helper()
	ctx, cancel := context.WithTimeout(r.t.Context(), patience)
	defer cancel()
	err := bridge.Follow(ctx, r.bridge.Unprompted, &agentpb.Turns{Channel: "bot"}, func(begun *agentpb.Turn) error {
		turn = begun
		return io.EOF
	})
	if turn == nil {
		r.t.Fatal(err)
	}
	return turn
}

func TestUnpromptedTurnWaitsForAWorkerThatAttaches(t *testing.T) {
	r := newRig(t, options{timings: agent.Timings{Quiet: 20 * time.Millisecond}})
	s := r.open()
	r.chat(s, "@@say(started)@@later(one)@@say(failed)").completes("started")
	r.agent.Open("one")
	first := r.unprompted()
	equal(t, "address", string(first.GetAddress()), "chat 7")

	r.reload()
	called(t)(r.bridge.Keep(t.Context(), &agentpb.Turns{Channel: "bot"}))
	equal(t, "the next worker's turn", r.unprompted().GetId(), first.GetId())
	r.attach(first).completes("failed")

	r.chat(s, "@@later(two)@@say(fixed)")
	r.agent.Open("two")
	r.attach(r.unprompted()).completes("fixed")
}

func TestNewsOfEarlierWorkBeginsNoTurn(t *testing.T) {
	r := newRig(t, options{timings: agent.Timings{Quiet: patience}})
	r.chat(r.open(), "@@later(end)"+
		scripted.Do("update", `{"sessionUpdate":"tool_call_update","toolCallId":"old","status":"completed"}`)+
		scripted.Do("update", `{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"sub"},"_meta":{"parentToolCallId":"old"}}`)+
		"@@say(own)"+scripted.Do("update", `{"sessionUpdate":"usage_update","_meta":{"_claude/origin":{"kind":"task-notification"}}}`))
	r.agent.Open("end")
	// The agent's mark ends it, long before a silence would.
	equal(t, "tool calls", slices.ContainsFunc(r.attach(r.unprompted()).completes("own").events, func(e *agentpb.Event) bool { return e.GetTool() != nil }), false)
}

func TestBackgroundWorkKeepsAnIdleSession(t *testing.T) {
	for name, call := range map[string]string{
		"a task":    `"rawInput":{"command":"make","run_in_background":true}`,
		"a timer":   `"_meta":{"toolName":"cron_create"}`,
		"a command": `"kind":"execute","status":"in_progress"`,
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, options{timings: agent.Timings{Idle: 20 * time.Millisecond, Quiet: 20 * time.Millisecond}})
			busy, idle := r.open(), r.open()
			r.chat(busy, scripted.Do("update", `{"sessionUpdate":"tool_call","toolCallId":"1",`+call+`}`)+"@@later(end)@@say(built)")
			closes := func(s *agentpb.Session) (n int) {
				for _, call := range r.agent.Calls("session/close") {
					if call.Session == s.GetId() {
						n++
					}
				}
				return n
			}
			before := closes(idle)
			r.chat(idle, "hello")
			eventually(t, "the other session is closed", func() bool { return closes(idle) > before })
			r.agent.Open("end")
			r.attach(r.unprompted()).completes("built")
		})
	}
}

func TestASessionThatLeavesALivingProcessReportsItsBackgroundWork(t *testing.T) {
	r := newRig(t, options{})
	s := r.open()
	r.chat(s, scripted.Do("update", `{"sessionUpdate":"tool_call","toolCallId":"1","_meta":{"toolName":"cron_create"}}`))
	r.start(r.open(), "@@wait(never)") // It keeps the old process.
	r.agent.Await("never")

	r.channel.Agent.Env = maps.Clone(r.channel.Agent.Env)
	r.channel.Agent.Env["COLOUR"] = "green"
	r.reload()
	r.runtime.Retain([]config.Channel{r.channel})
	r.chat(s, "hello").completes("ok")
	r.attach(r.unprompted()).fails(agentpb.FailureKind_FAILURE_KIND_AGENT_DIED, "background work")
}
