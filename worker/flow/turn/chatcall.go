package turn

import (
	"context"
	"errors"

	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/worker/flow/command"
)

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
