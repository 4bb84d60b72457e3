// Package control has the commands that act on a conversation's turns.
package control

import (
	"context"
	"strings"

	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/worker/flow/command"
	"github.com/chanfleet/chanfleet/worker/flow/env"
	"github.com/chanfleet/chanfleet/worker/flow/turn"
	"github.com/chanfleet/chanfleet/worker/render"
	"github.com/chanfleet/chanfleet/worker/store"
)

// Control answers /cancel, /clear and /retry.
type Control struct {
	Env   env.Env
	Turns *turn.Engine
}

// Commands returns the feature's rows.
func (c Control) Commands() []command.Spec {
	return []command.Spec{
		{Name: "cancel", Aliases: []string{"stop"}, Help: "Stop the running turn", Run: c.cancel},
		{Name: "clear", Aliases: []string{"new", "reset"}, Help: "Start a new session", Run: c.clear},
		{Name: "retry", Help: "Run again what failed or was interrupted", Run: c.retry},
	}
}

// cancel takes a turn's ID from its Stop button, so that an old button cannot
// stop a later turn. The turn itself says when it has stopped.
func (c Control) cancel(_ context.Context, call command.Call) (command.Reply, error) {
	actor := turn.Caller(call)
	t, _ := c.Turns.State(call.Conversation)
	if call.Args != "" || t == nil {
		found := c.Turns.Active(func(t *turn.Turn) bool {
			if call.Args != "" {
				return t.ID == call.Args && t.InChatOf(&call.Message)
			}
			return t.Origin != turn.FromChat && t.InPlaceOf(&call.Message) && t.ControlledBy(actor)
		})
		if len(found) == 0 && t != nil && !call.Message.Pressed {
			return call.Say("No running turn has that ID. /cancel alone stops this conversation's.")
		}
		if len(found) == 0 {
			return call.Say("Nothing is running.")
		}
		if t = found[0]; len(found) > 1 {
			return choose(call, found)
		}
	}
	if !t.ControlledBy(actor) {
		return call.Say("Only its sender or an operator can stop this turn.")
	}
	if !t.Cancel(agentpb.CancelReason_CANCEL_REASON_COMMAND) {
		return call.Say("It is stopping already.")
	}
	if !t.InPlaceOf(&call.Message) && !call.Message.Pressed {
		return call.Say("Stopping the turn, which was started elsewhere.")
	}
	return command.Reply{}, nil
}

func choose(call command.Call, turns []*turn.Turn) (command.Reply, error) {
	lines := []string{call.T("Several are running. Which one?"), ""}
	for _, t := range turns {
		lines = append(lines, "- "+string(t.Origin)+": `/cancel "+t.ID+"`")
	}
	return command.Reply{Text: strings.Join(lines, "\n")}, nil
}

func (c Control) clear(_ context.Context, call command.Call) (command.Reply, error) {
	if t, _ := c.Turns.State(call.Conversation); t != nil && !t.ControlledBy(turn.Caller(call)) {
		return call.Say("Someone else's turn is running. Only they or an operator can clear the session now.")
	}
	if call.Conversation.Shared && call.Args != "confirm" {
		return call.Say("This session is shared. Send `/clear confirm` to start a new one for everyone.")
	}
	if err := c.Env.DB.Write(func(tx *store.Tx) error { return c.Turns.Clear(tx, call.Conversation) }); err != nil {
		return command.Reply{}, err
	}
	return call.Say("Cleared. Your next message starts a new session.")
}

func (c Control) retry(_ context.Context, call command.Call) (command.Reply, error) {
	if c.Turns.Room(call.Conversation) <= 0 {
		return call.Say("Too many messages are waiting. Try again when some have run.")
	}
	var found bool
	err := c.Env.DB.Write(func(tx *store.Tx) error {
		// Run a second time after a crash, a bare /retry would take another turn.
		first, err := tx.FirstSight(c.Env.Channel, call.Key)
		if found = !first; !first {
			return err
		}
		found, err = c.Turns.Retry(tx, turn.Retry{
			Ticket: call.Args, Conversation: call.Conversation, Actor: turn.Caller(call), From: &call.Message,
		})
		return err
	})
	if err != nil || found {
		return command.Reply{}, err
	}
	return call.Say("You have nothing to retry here.")
}

// Off returns stand-ins for the commands of a feature that a setting leaves off. Without
// them the commands would go to the agent, which does not know them.
func Off(setting string, commands []command.Spec) []command.Spec {
	rows := make([]command.Spec, len(commands))
	for i, spec := range commands {
		rows[i] = command.Spec{Name: spec.Name, Aliases: spec.Aliases, Help: spec.Help, Hidden: true, Run: func(_ context.Context, call command.Call) (command.Reply, error) {
			return call.Say("/%s is off in this channel. The setting %s turns it on.", spec.Name, render.Span(setting))
		}}
	}
	return rows
}
