package permission

import (
	"context"
	"strings"

	"github.com/chanfleet/chanfleet/internal/bridge"
	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/flow/command"
	"github.com/chanfleet/chanfleet/worker/flow/prompttext"
	"github.com/chanfleet/chanfleet/worker/flow/turn"
	"github.com/chanfleet/chanfleet/worker/render"
	"github.com/chanfleet/chanfleet/worker/store"
)

// Commands returns the feature's rows.
func (p *Prompter) Commands() []command.Spec {
	return []command.Spec{
		{Name: "approve", Args: "[ID]", Help: "Allow what the agent asks", Run: p.about(p.approve(false))},
		{Name: "approve-always", Args: "[ID]", Help: "Allow this command from now on, or the rest of this turn's edits", Run: p.about(p.approve(true))},
		{Name: "deny", Args: "[ID] [REASON]", Help: "Refuse it, and tell the agent why", Run: p.about(p.deny)},
		{Name: "answer", Args: "[ID] ANSWER", Help: "Answer the agent's question", Private: true, Run: p.about(p.answer)},
		{Name: "grants", Args: "[add PATTERN | revoke N]", Help: "List the commands that run unasked, or change that", Run: p.runGrants},
	}
}

// ambiguous, in place of an ID, only lists the requests that could be meant.
const ambiguous = "?"

// handler acts on a request that the caller controls. Text is what follows its ID.
type handler func(ctx context.Context, call command.Call, r *request, text string) (command.Reply, error)

// about finds the request that a call means.
func (p *Prompter) about(handle handler) command.Handler {
	return func(ctx context.Context, call command.Call) (command.Reply, error) {
		if call.Args == ambiguous {
			return choose(call, p.matching(func(r *request) bool {
				return r.reaches(&call.Message, call.Operator) && r.For.ControlledBy(turn.Caller(call))
			}))
		}
		id, text := command.Word(call.Args)
		r, err := p.named(strings.ToLower(id))
		switch {
		case err != nil:
			return command.Reply{}, err
		case r == nil && call.Message.Pressed, r != nil && !r.canBeNamed(call):
			return expired(call)
		case r == nil:
			meant, err := store.Query(p.Env.DB, func(tx *store.Tx) ([]*request, error) { return p.inSight(tx, &call.Message, p.unnamed(call)) })
			if err != nil {
				return command.Reply{}, err
			} else if len(meant) != 1 {
				return choose(call, meant)
			}
			r, text = meant[0], call.Args
		}
		if !r.For.ControlledBy(turn.Caller(call)) {
			return call.Say("Only the turn's sender or an operator can answer this request.")
		}
		return handle(ctx, call, r, text)
	}
}

// canBeNamed reports whether the request takes an answer by its ID from where a call was made.
func (r *request) canBeNamed(call command.Call) bool {
	return r.Asked != nil && (r.For.InChatOf(&call.Message) || r.Member && call.Operator && !call.Message.Reply.Group)
}

func (p *Prompter) named(id string) (*request, error) {
	if r := p.find(id); r != nil || id == "" {
		return r, nil
	}
	return p.stored(id)
}

// unnamed lists the requests that a call without an ID may mean: the selected
// conversation's, or else those in the same place that nobody there has started.
func (p *Prompter) unnamed(call command.Call) []*request {
	selected := p.matching(func(r *request) bool {
		return r.For.Conversation.Key == call.Conversation.Key && r.For.InChatOf(&call.Message)
	})
	if len(selected) > 0 {
		return selected
	}
	return p.matching(func(r *request) bool {
		return r.For.Origin != turn.FromChat && r.For.InPlaceOf(&call.Message) || r.relayedTo(&call.Message, call.Operator)
	})
}

func choose(call command.Call, requests []*request) (command.Reply, error) {
	if len(requests) == 0 {
		return call.Say("No request is waiting for you here. To answer another conversation's, add its ID.")
	}
	var list strings.Builder
	for _, r := range requests {
		list.WriteString("\n- " + render.Span(r.id()) + ": " + render.Span(summary(r.Asked)))
	}
	return call.Say("Several requests are waiting. Use /approve, /deny or /answer with the ID of the one that you mean:\n%s", list.String())
}

func expired(call command.Call) (command.Reply, error) {
	return call.Say("That request has expired or was answered already.")
}

func answerBy(sender chat.Sender, choice string) *agentpb.Outcome {
	return &agentpb.Outcome{By: agentpb.SettledBy_SETTLED_BY_ANSWER, Choice: choice, Who: string(sender.ID), WhoName: prompttext.Name(sender)}
}

func (p *Prompter) approve(always bool) handler {
	return func(ctx context.Context, call command.Call, r *request, text string) (command.Reply, error) {
		outcome := answerBy(call.Message.Sender, bridge.Allow)
		switch {
		case r.isQuestion():
			return call.Say("That is a question. %s", p.cards.howToAnswer(r.Asked.GetQuestion()))
		case p.grants.operatorsOnly && !call.Operator:
			return call.Say("Only an operator can approve this. It goes on waiting for one.")
		case text != "": // It is an unknown ID, or a condition that could not be kept.
			return call.Say("Nothing was approved: only a waiting request's ID can follow. To approve this one, send %s.", render.Span("/approve "+r.id()))
		case always && r.Asked.GetCommand() != nil:
			return p.approveCommand(ctx, call, r, outcome)
		case always && r.offers(bridge.AllowEdits):
			outcome.Choice = bridge.AllowEdits
		}
		if accepted, err := p.Turns.Answer(ctx, r.Asked, outcome); accepted || err != nil {
			return command.Reply{}, err
		}
		return expired(call)
	}
}

func (p *Prompter) deny(ctx context.Context, call command.Call, r *request, reason string) (command.Reply, error) {
	outcome := answerBy(call.Message.Sender, bridge.Deny)
	outcome.Text = reason
	if r.Asked.GetQuestion().GetAsync() && p.find(r.id()) == nil {
		if _, err := p.answerLate(call, r, outcome); err != nil {
			return command.Reply{}, err
		}
	} else if accepted, err := p.Turns.Answer(ctx, r.Asked, outcome); err != nil {
		return command.Reply{}, err
	} else if !accepted {
		return expired(call)
	}
	if reason == "" {
		return command.Reply{}, nil
	}
	// The protocol's refusal has no room for a reason, so that follows as a message.
	lead := "I refused your request: "
	if r.isQuestion() {
		lead = "I did not answer your question: "
	} else if r.Asked.GetKind() == agentpb.InteractionKind_INTERACTION_KIND_PLAN {
		lead = "I sent your plan back: "
	}
	return command.Reply{}, p.Env.WriteRetrying(func(tx *store.Tx) error { return p.Turns.Submit(tx, followUp(call, r, lead+reason)) })
}

// followUp is a message from the caller to the conversation that asked. In someone else's
// conversation it runs as that person's, so that it brings no operator's rights along.
func followUp(call command.Call, r *request, text string) turn.Request {
	next := r.For
	next.Hold, next.Quiet, next.Unprompted = 0, false, nil
	if unattended(&next) || next.Message.Sender.ID != call.Message.Sender.ID || !next.InPlaceOf(&call.Message) {
		next.Message.Text = prompttext.Name(call.Message.Sender) + ", who supervises this conversation, says: " + prompttext.Defuse(text)
	} else {
		next.Message = call.Message
		next.Message.Text, next.Message.Pressed = text, false
	}
	if !unattended(&next) {
		next.Origin = turn.FromChat
	}
	return next
}
