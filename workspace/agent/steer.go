package agent

import (
	"context"
	"slices"
	"sync"

	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/workspace/agent/acp"
	"github.com/chanfleet/chanfleet/workspace/agent/sessionlog"
)

// steering is a turn's record of the messages that joined it.
type steering struct {
	// mu is held during a call to the agent, so that the turn cannot end with its outcome unknown.
	mu     sync.Mutex
	taken  []int64
	closed bool
}

// close waits for a call that is under way.
func (s *steering) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
}

func (b *workerBridge) Steer(_ context.Context, in *agentpb.SteerRequest) (*agentpb.Answered, error) {
	t, err := b.turn(in.GetChannel(), in.GetTurn())
	accepted := t != nil && t.steer(in.GetId(), promptText(b.channels[in.GetChannel()].Channel, &agentpb.Turn{Prompt: in.GetPrompt()}))
	return &agentpb.Answered{Accepted: accepted}, err
}

// steer passes a message to the running turn, and reports whether the agent took it.
func (t *turn) steer(id int64, text string) bool {
	t.steering.mu.Lock()
	defer t.steering.mu.Unlock()
	if slices.Contains(t.steering.taken, id) {
		return true
	}
	t.mu.Lock()
	agent := t.agent
	t.mu.Unlock()
	// The message refuses an open request. Some agents then end the turn, and drop what has just joined it.
	if agent == nil || t.steering.closed || t.ctx.Err() != nil || len(t.pending.List()) > 0 || t.log.JustRefused() {
		return false
	}
	ctx, cancel := context.WithTimeout(t.ctx, t.engine.config.Timings.Call)
	defer cancel()
	taken, err := agent.Steer(ctx, t.ref.ID, acp.Blocks(acp.Text(text)))
	if err != nil && t.ctx.Err() == nil {
		t.engine.config.Log.Warn("the agent did not take a message into its turn", "channel", t.info.Channel, "turn", t.info.ID, "error", err)
	}
	if taken {
		t.steering.taken = append(t.steering.taken, id)
		t.log.Add(sessionlog.Entry{Event: &agentpb.Event{Kind: &agentpb.Event_Steered{Steered: &agentpb.Steered{Id: id}}}})
	}
	return taken
}
