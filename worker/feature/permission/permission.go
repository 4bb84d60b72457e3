// Package permission shows in chat what the agent waits for, which is a permission, a
// plan or a question, and takes the answers. It also keeps the grants that spare an answer.
//
// The daemon holds each request and its deadline, so a request outlives the worker. The
// worker records only what it has shown, and where.
package permission

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chanfleet/chanfleet/internal/bridge"
	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/internal/trail"
	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/flow/conversation"
	"github.com/chanfleet/chanfleet/worker/flow/env"
	"github.com/chanfleet/chanfleet/worker/flow/outbox"
	"github.com/chanfleet/chanfleet/worker/flow/turn"
	"github.com/chanfleet/chanfleet/worker/render"
	"github.com/chanfleet/chanfleet/worker/store"
)

// Config is what a Prompter is built from.
type Config struct {
	Env    env.Env
	Turns  *turn.Engine
	Outbox *outbox.Outbox
	Access config.Access
	// Operator reports whether a sender is one.
	Operator func(chat.UserID) bool
}

// Prompter handles one channel's requests.
type Prompter struct {
	Config
	cards  cards
	grants grants
	// lag is how far the platform's clock seemed to be behind ours at the latest message.
	lag atomic.Int64

	// mu is never held while the store is used, since transactions take it.
	mu   sync.Mutex
	open []*request // oldest first
	// refused has the turns whose latest request was refused.
	refused map[string]bool
}

// New returns a prompter. Call Load before turns resume, and Tidy afterwards.
func New(c Config) *Prompter {
	p := &Prompter{Config: c, refused: map[string]bool{}}
	p.cards = cards{Language: c.Env.Language, outbox: c.Outbox, mask: c.Env.Secrets.String}
	p.grants = grants{channel: c.Env.Channel, operator: c.Operator, operatorsOnly: c.Access.Approvals == config.ApprovalsOperators}
	for _, text := range c.Access.AllowCommands {
		p.grants.configured = append(p.grants.configured, grant{command: text})
	}
	return p
}

// Watch takes an event of a turn's log.
func (p *Prompter) Watch(t *turn.Turn, event *agentpb.Event) {
	switch asked := event.GetInteraction(); {
	case asked == nil:
	case asked.GetOutcome() != nil:
		p.report(t, asked)
	case !p.allowByGrant(t.Conversation, asked):
		p.show(t, asked)
	}
}

// show shows a request once, however often workers attach to its turn.
func (p *Prompter) show(t *turn.Turn, asked *agentpb.Interaction) {
	if p.find(asked.GetId()) != nil {
		return
	}
	r := newRequest(t, asked)
	r.Lag = time.Duration(p.lag.Load())
	if p.grants.operatorsOnly && !r.isQuestion() && (t.Origin == turn.FromWebhook || !p.Operator(t.Message.Sender.ID)) {
		r.Member, r.NoOperator = true, len(p.Access.Operators) == 0
		r.Relayed = slices.DeleteFunc(p.Outbox.OperatorChats(p.Access), t.Message.Reply.SamePlace) // That chat has it anyway.
	}
	replies, copies := p.cards.ask(r, asked)
	_ = p.Env.WriteRetrying(func(tx *store.Tx) error {
		if added, err := p.insert(tx, r); !added {
			return err
		}
		tx.OnCommit(func() {
			p.Env.Trace(&t.Message, trail.Asked, cmp.Or(asked.GetTool().GetKind(), "question")+" "+asked.GetId())
			if len(copies) > 0 {
				p.Env.Routines.Go(func(ctx context.Context) { p.watchCopies(ctx, r, copies) })
			}
		})
		return p.post(tx, replies)
	})
}

// watchCopies tells a member if no operator has got their request, so that they need not wait in vain.
func (p *Prompter) watchCopies(ctx context.Context, r *request, copies []*outbox.Reply) {
	held := false
	for _, card := range copies {
		err := card.Outcome(ctx)
		if err == nil || ctx.Err() != nil || p.find(r.id()) == nil {
			return
		}
		held = held || errors.Is(err, outbox.ErrWaiting)
	}
	text := p.Env.T("This request has not reached an operator. On most platforms, one has to write to me directly first.")
	if !held {
		text += " " + p.Env.T("Once one has, send %s and ask again.", render.Span("/deny "+r.id()))
	}
	p.Outbox.Enqueue(r.For.Answer(text))
}

func (p *Prompter) post(tx *store.Tx, replies []*outbox.Reply) error {
	for _, reply := range replies {
		if err := p.Outbox.Post(tx, reply); err != nil {
			return err
		}
	}
	return nil
}

// report shows how a request ended. Coming from the turn, and not from the command that
// answered, it is sure to precede the turn's reply.
func (p *Prompter) report(t *turn.Turn, asked *agentpb.Interaction) {
	outcome := asked.GetOutcome()
	// An agent that does not wait for its answer takes it after the turn as well.
	lasts := asked.GetQuestion().GetAsync() && outcome.GetBy() == agentpb.SettledBy_SETTLED_BY_TURN_END
	if lasts {
		p.show(t, asked)
	}
	r := p.find(asked.GetId())
	p.mu.Lock()
	if r != nil && r.refusal != nil && outcome.GetChoice() == "" {
		outcome, lasts = r.refusal, false // The message that refused it has also cancelled the turn.
	}
	p.refused[t.ID] = outcome.GetChoice() == bridge.Deny
	p.mu.Unlock()
	if r == nil {
		p.reportUnasked(t, asked)
		return
	}
	var replies []*outbox.Reply
	if !lasts {
		replies = p.cards.settled(r, asked, outcome)
	}
	_ = p.Env.WriteRetrying(func(tx *store.Tx) error {
		tx.OnCommit(func() { p.trace(t, asked.GetId(), outcome) })
		return errors.Join(p.close(tx, r, lasts), p.followPlan(tx, t, asked, outcome), p.post(tx, replies))
	})
}

// reportUnasked says nothing of what a mode or a grant decided, but a plan is worth reading anyway.
func (p *Prompter) reportUnasked(t *turn.Turn, asked *agentpb.Interaction) {
	outcome := asked.GetOutcome()
	byPolicy := outcome.GetBy() == agentpb.SettledBy_SETTLED_BY_POLICY
	if byPolicy || outcome.GetBy() == agentpb.SettledBy_SETTLED_BY_GRANT {
		p.trace(t, asked.GetId(), outcome)
	}
	if !byPolicy || asked.GetPlan() == "" {
		return
	}
	reply := p.cards.decidedPlan(t.Request, asked)
	_ = p.Env.WriteRetrying(func(tx *store.Tx) error {
		if first, err := tx.FirstSight(p.Env.Channel, store.Key("plan", t.ID, asked.GetId())); !first {
			return err
		}
		return errors.Join(p.followPlan(tx, t, asked, outcome), p.Outbox.Post(tx, reply))
	})
}

// followPlan keeps the conversation's mode, which each turn sets, in step with the agent's.
// That leaves its plan mode when the plan is approved, and stays in it when it is sent back.
func (p *Prompter) followPlan(tx *store.Tx, t *turn.Turn, asked *agentpb.Interaction, outcome *agentpb.Outcome) error {
	planning := asked.GetPlanMode()
	if planning == "" {
		return nil
	}
	_, err := conversation.Routes(p.Env.Channel).Update(tx, t.Conversation, func(route *conversation.Route) {
		switch choice := outcome.GetChoice(); {
		case choice == bridge.Allow && route.Mode == planning:
			route.Mode = ""
		case choice == bridge.Deny && outcome.GetBy() == agentpb.SettledBy_SETTLED_BY_ANSWER && !unattended(t.Request):
			route.Mode = planning
		}
	})
	return err
}

func (p *Prompter) trace(t *turn.Turn, id string, outcome *agentpb.Outcome) {
	step, by := trail.Allowed, outcome.GetWho()
	if choice := outcome.GetChoice(); choice == "" || choice == bridge.Deny {
		step = trail.Denied
	}
	switch outcome.GetBy() {
	case agentpb.SettledBy_SETTLED_BY_POLICY:
		by = "approvalMode"
	case agentpb.SettledBy_SETTLED_BY_GRANT:
		by = "a grant"
	case agentpb.SettledBy_SETTLED_BY_TIMEOUT:
		by = "timeout"
	case agentpb.SettledBy_SETTLED_BY_TURN_END, agentpb.SettledBy_SETTLED_BY_WITHDRAWN:
		by = "withdrawal"
	default:
	}
	p.Env.Trace(&t.Message, step, id+" by "+by)
}

// ExplainSilence is an Answer hook. Many agents end their turn at a refusal, and say nothing.
func (p *Prompter) ExplainSilence(t *turn.Turn, answer *outbox.Message) {
	p.mu.Lock()
	refused := p.refused[t.ID]
	p.mu.Unlock()
	result := t.Result
	if refused && result != nil && result.GetFailure() == nil && result.GetCancelled() == agentpb.CancelReason_CANCEL_REASON_UNSPECIFIED &&
		strings.TrimSpace(answer.Text) == "" && len(answer.Files) == 0 {
		answer.Text = p.Env.T("The agent stopped after the refusal.")
	}
}

// EndTurn is a Store hook. It closes the requests whose outcome never came.
func (p *Prompter) EndTurn(tx *store.Tx, t *turn.Turn) error {
	p.mu.Lock()
	delete(p.refused, t.ID)
	for _, r := range p.open {
		r.buried = r.buried || r.reaches(&t.Message, t.Operator)
	}
	p.mu.Unlock()
	return p.abandon(tx, p.matching(func(r *request) bool { return r.turn == t.ID }))
}

// Tidy closes the requests whose turns did not resume.
func (p *Prompter) Tidy() error {
	if len(p.matching(func(*request) bool { return true })) == 0 {
		return nil
	}
	return p.Env.DB.Write(func(tx *store.Tx) error {
		return p.abandon(tx, p.matching(func(r *request) bool {
			return len(p.Turns.Active(func(t *turn.Turn) bool { return t.ID == r.turn })) == 0
		}))
	})
}

func (p *Prompter) abandon(tx *store.Tx, requests []*request) (err error) {
	for _, r := range requests {
		ended := &agentpb.Outcome{By: agentpb.SettledBy_SETTLED_BY_TURN_END}
		err = errors.Join(err, p.close(tx, r, false), p.post(tx, p.cards.settled(r, r.Asked, ended)))
	}
	return err
}
