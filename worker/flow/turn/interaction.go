package turn

import (
	"context"
	"errors"
	"slices"

	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/worker/flow/command"
)

// Pending asks the daemon whether an interaction still waits for its answer.
func (e *Engine) Pending(ctx context.Context, i *agentpb.Interaction) (bool, error) {
	list, err := e.agents.Pending(ctx, &agentpb.Turns{Channel: e.env.Channel, Ids: []string{i.GetTurn()}})
	return slices.ContainsFunc(list.GetPending(), func(open *agentpb.Interaction) bool { return open.GetId() == i.GetId() }), err
}

// Answer settles an interaction, and reports whether it was still pending and took the outcome.
func (e *Engine) Answer(ctx context.Context, i *agentpb.Interaction, outcome *agentpb.Outcome) (bool, error) {
	answered, err := e.agents.Answer(ctx, &agentpb.AnswerRequest{Channel: e.env.Channel, Turn: i.GetTurn(), Interaction: i.GetId(), Outcome: outcome})
	return answered.GetAccepted(), err
}

// Return gives the agent the result of one of a turn's chat calls.
func (e *Engine) Return(ctx context.Context, t *Turn, result *agentpb.ChatResult) error {
	result.Channel, result.Turn = e.env.Channel, t.currentCall().GetId()
	return e.callRetrying(ctx, func() error {
		_, err := e.agents.Return(ctx, result)
		return err
	})
}

// AsReply shows a Refusal as a command's reply, for what both a command and a chat call can do.
func AsReply(reply command.Reply, err error) (command.Reply, error) {
	if refusal, ok := errors.AsType[Refusal](err); ok {
		return command.Reply{Text: string(refusal)}, nil
	}
	return reply, err
}
