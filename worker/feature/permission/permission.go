// Package permission shows the agent's permission requests in chat and takes the
// answers. The daemon holds each request and its deadline, so a request outlives
// the worker.
package permission

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/chanfleet/chanfleet/internal/trail"
	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/worker/flow/command"
	"github.com/chanfleet/chanfleet/worker/flow/env"
	"github.com/chanfleet/chanfleet/worker/flow/outbox"
	"github.com/chanfleet/chanfleet/worker/flow/turn"
	"github.com/chanfleet/chanfleet/worker/render"
	"github.com/chanfleet/chanfleet/worker/store"
)

// Desk handles one channel's requests.
type Desk struct {
	Env    env.Env
	Turns  *turn.Engine
	Outbox *outbox.Outbox
}

// Asked registers a request and shows it, once, however often workers attach.
func (d Desk) Asked(t *turn.Turn, request *agentpb.Permission) {
	_ = d.Env.WriteRetrying(func(tx *store.Tx) error {
		added, err := tx.Changed("INSERT OR IGNORE INTO permissions VALUES (?, ?, ?, ?, ?)",
			d.Env.Channel, request.GetId(), t.ID, summary(d.Env.Secrets.String(request.GetTitle())), store.Now())
		if !added {
			return err
		}
		tx.OnCommit(func() { d.Env.Trace(&t.Message, trail.Asked, request.GetKind()+" "+request.GetId()) })
		return d.Outbox.EnqueueTx(tx, prompt(t, request))
	})
}

// Settled forgets a request and says how it ended. Coming from the turn, and not
// from the command that answered, the note is sure to precede the turn's reply.
func (d Desk) Settled(t *turn.Turn, settled *agentpb.Settled) {
	if settled.GetBy() == agentpb.SettledBy_SETTLED_BY_POLICY {
		d.Env.Trace(&t.Message, step(settled.GetAllowed()), "by approvalMode")
		return
	}
	_ = d.Env.WriteRetrying(func(tx *store.Tx) error {
		removed, err := tx.Changed("DELETE FROM permissions WHERE channel = ? AND id = ?", d.Env.Channel, settled.GetId())
		note := "Denied: "
		switch {
		case !removed, settled.GetBy() == agentpb.SettledBy_SETTLED_BY_TURN_END:
			return err
		case settled.GetAllowed():
			note = "Allowed: "
		case settled.GetBy() == agentpb.SettledBy_SETTLED_BY_TIMEOUT:
			note = "Nobody answered in time, so this was denied: "
			tx.OnCommit(func() { d.Env.Trace(&t.Message, trail.Denied, settled.GetId()+" by timeout") })
		}
		return d.Outbox.EnqueueTx(tx, t.Answer(note+render.Span(summary(settled.GetTitle()))))
	})
}

func step(allowed bool) trail.Step {
	if allowed {
		return trail.Allowed
	}
	return trail.Denied
}

// Commands returns the feature's rows.
func (d Desk) Commands() []command.Spec {
	return []command.Spec{
		{Name: "approve", Args: "[ID]", Help: "Allow what the agent asks", Run: d.decide(agentpb.Decision_DECISION_ALLOW)},
		{Name: "approve-always", Args: "[ID]", Help: "The same: an approval counts once", Run: d.decide(agentpb.Decision_DECISION_ALLOW)},
		{Name: "deny", Args: "[ID]", Help: "Refuse it", Run: d.decide(agentpb.Decision_DECISION_DENY)},
	}
}

type pending struct {
	id, turnID, title string
	turn              *turn.Turn
}

func (d Desk) decide(decision agentpb.Decision) command.Handler {
	const expired = "That request has expired or was answered already."
	return func(ctx context.Context, call command.Call) (command.Reply, error) {
		meant, err := d.meant(call)
		switch {
		case err != nil:
			return command.Reply{}, err
		case len(meant) == 0 && call.Args != "":
			return command.Say(expired)
		case len(meant) == 0:
			return command.Say("No request is waiting for you here. To answer another conversation's, add its ID.")
		case len(meant) > 1:
			return choose(meant)
		case !meant[0].turn.ControlledBy(turn.Caller(call)):
			return command.Say("Only the turn's sender or an operator can answer this request.")
		}
		request := meant[0]
		accepted, err := d.Turns.Answer(ctx, request.turn, request.id, decision)
		if err != nil {
			return command.Reply{}, err
		}
		if !accepted {
			return command.Say(expired)
		}
		d.Env.Trace(&request.turn.Message, step(decision != agentpb.Decision_DECISION_DENY),
			fmt.Sprintf("%s by %s", request.id, call.Message.Sender.ID))
		return command.Reply{}, nil
	}
}

// meant lists the requests that a call may refer to. Without an ID those are the
// selected conversation's, or else those of unattended turns in the same place.
func (d Desk) meant(call command.Call) ([]pending, error) {
	here := d.Turns.Active(func(t *turn.Turn) bool { return t.InChatOf(&call.Message) })
	stored, err := store.Query(d.Env.DB, func(tx *store.Tx) ([]pending, error) {
		return store.All(tx, func(p *pending) []any { return []any{&p.id, &p.turnID, &p.title} },
			"SELECT id, turn, title FROM permissions WHERE channel = ? ORDER BY at", d.Env.Channel)
	})
	var selected, unattended []pending
	for _, p := range stored {
		i := slices.IndexFunc(here, func(t *turn.Turn) bool { return t.ID == p.turnID })
		if i < 0 {
			continue
		}
		switch p.turn = here[i]; {
		case call.Args != "":
			if strings.EqualFold(call.Args, p.id) {
				return []pending{p}, nil
			}
		case p.turn.Conversation.Key == call.Conversation.Key:
			selected = append(selected, p)
		case p.turn.Origin != turn.FromChat && p.turn.InPlaceOf(&call.Message):
			unattended = append(unattended, p)
		}
	}
	if len(selected) > 0 {
		return selected, err
	}
	return unattended, err
}

func choose(requests []pending) (command.Reply, error) {
	lines := []string{"Several requests are waiting. Add the ID of the one that you mean:\n"}
	for _, p := range requests {
		lines = append(lines, "- `"+p.id+"`: "+render.Span(p.title))
	}
	return command.Reply{Text: strings.Join(lines, "\n")}, nil
}
