// Package permission shows the agent's permission requests in chat and takes the
// answers. The daemon holds each request and its deadline, so a request outlives
// the worker.
package permission

import (
	"cmp"
	"context"
	"strings"

	"github.com/chanfleet/chanfleet/internal/bridge"
	"github.com/chanfleet/chanfleet/internal/trail"
	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/worker/flow/command"
	"github.com/chanfleet/chanfleet/worker/flow/env"
	"github.com/chanfleet/chanfleet/worker/flow/outbox"
	"github.com/chanfleet/chanfleet/worker/flow/turn"
	"github.com/chanfleet/chanfleet/worker/render"
	"github.com/chanfleet/chanfleet/worker/store"
)

// Table is the package's table. It has the requests that have been shown.
var Table = store.Table{Name: "permissions", Keep: 7 * store.Day, PerBot: true}

// GrantsTable has the commands that run unasked.
var GrantsTable = store.Table{Name: "grants", Keep: 365 * store.Day, PerBot: true}

// Prompter handles one channel's requests.
type Prompter struct {
	Env    env.Env
	Turns  *turn.Engine
	Outbox *outbox.Outbox
}

// Watch takes an event of a turn's log.
func (p Prompter) Watch(t *turn.Turn, event *agentpb.Event) {
	switch request := event.GetInteraction(); {
	case request.GetKind() != agentpb.InteractionKind_INTERACTION_KIND_PERMISSION:
	case request.GetOutcome() == nil:
		p.show(t, request)
	case request.GetOutcome().GetBy() == agentpb.SettledBy_SETTLED_BY_POLICY:
		p.Env.Trace(&t.Message, step(request.GetOutcome()), "by approvalMode")
	default:
		p.report(t, request)
	}
}

// show shows a request once, however often workers attach to its turn.
func (p Prompter) show(t *turn.Turn, request *agentpb.Interaction) {
	shown := p.Outbox.Render(prompt(t, request))
	_ = p.Env.WriteRetrying(func(tx *store.Tx) error {
		added, err := tx.Changed("INSERT OR IGNORE INTO permissions (channel, id, turn, title, at) VALUES (?, ?, ?, '', ?)", p.Env.Channel, request.GetId(), t.ID, store.Now())
		if !added {
			return err
		}
		tx.OnCommit(func() { p.Env.Trace(&t.Message, trail.Asked, request.GetTool().GetKind()+" "+request.GetId()) })
		return p.Outbox.Post(tx, shown)
	})
}

// report says how a request ended. Coming from the turn, and not from the command
// that answered, the note is sure to precede the turn's reply.
func (p Prompter) report(t *turn.Turn, request *agentpb.Interaction) {
	outcome := request.GetOutcome()
	_ = p.Env.WriteRetrying(func(tx *store.Tx) error {
		removed, err := tx.Changed("DELETE FROM permissions WHERE channel = ? AND id = ?", p.Env.Channel, request.GetId())
		note := "Denied: "
		switch {
		case !removed, outcome.GetBy() == agentpb.SettledBy_SETTLED_BY_TURN_END:
			return err
		case outcome.GetChoice() == bridge.Allow:
			note = "Allowed: "
		case outcome.GetBy() == agentpb.SettledBy_SETTLED_BY_TIMEOUT:
			note = "Nobody answered in time, so this was denied: "
		}
		tx.OnCommit(func() {
			p.Env.Trace(&t.Message, step(outcome), request.GetId()+" by "+cmp.Or(outcome.GetWho(), "timeout"))
		})
		return p.Outbox.EnqueueTx(tx, t.Answer(note+render.Span(summary(request.GetTitle()))))
	})
}

func step(outcome *agentpb.Outcome) trail.Step {
	if outcome.GetChoice() == bridge.Allow {
		return trail.Allowed
	}
	return trail.Denied
}

// Commands returns the feature's rows.
func (p Prompter) Commands() []command.Spec {
	return []command.Spec{
		{Name: "approve", Args: "[ID]", Help: "Allow what the agent asks", Run: p.answer(bridge.Allow)},
		{Name: "approve-always", Args: "[ID]", Help: "The same: an approval counts once", Run: p.answer(bridge.Allow)},
		{Name: "deny", Args: "[ID]", Help: "Refuse it", Run: p.answer(bridge.Deny)},
	}
}

func (p Prompter) answer(choice string) command.Handler {
	const expired = "That request has expired or was answered already."
	return func(ctx context.Context, call command.Call) (command.Reply, error) {
		meant, err := p.meant(ctx, call)
		switch {
		case err != nil:
			return command.Reply{}, err
		case len(meant) == 0 && call.Args != "":
			return command.Say(expired)
		case len(meant) == 0:
			return command.Say("No request is waiting for you here. To answer another conversation's, add its ID.")
		case len(meant) > 1:
			return choose(meant)
		case !meant[0].In.ControlledBy(turn.Caller(call)):
			return command.Say("Only the turn's sender or an operator can answer this request.")
		}
		if accepted, err := p.Turns.Answer(ctx, meant[0], &agentpb.Outcome{By: agentpb.SettledBy_SETTLED_BY_ANSWER, Choice: choice, Who: string(call.Message.Sender.ID)}); accepted || err != nil {
			return command.Reply{}, err
		}
		return command.Say(expired)
	}
}

// meant lists the requests that a call may refer to. Without an ID those are the
// selected conversation's, or else those of unattended turns in the same place.
func (p Prompter) meant(ctx context.Context, call command.Call) ([]turn.Interaction, error) {
	pending, err := p.Turns.Pending(ctx, func(t *turn.Turn) bool { return t.InChatOf(&call.Message) })
	var selected, unattended []turn.Interaction
	for _, request := range pending {
		switch {
		case call.Args != "":
			if strings.EqualFold(call.Args, request.GetId()) {
				return []turn.Interaction{request}, nil
			}
		case request.In.Conversation.Key == call.Conversation.Key:
			selected = append(selected, request)
		case request.In.Origin != turn.FromChat && request.In.InPlaceOf(&call.Message):
			unattended = append(unattended, request)
		}
	}
	if len(selected) > 0 {
		return selected, err
	}
	return unattended, err
}

func choose(requests []turn.Interaction) (command.Reply, error) {
	lines := []string{"Several requests are waiting. Add the ID of the one that you mean:\n"}
	for _, request := range requests {
		lines = append(lines, "- `"+request.GetId()+"`: "+render.Span(summary(request.GetTitle())))
	}
	return command.Reply{Text: strings.Join(lines, "\n")}, nil
}
