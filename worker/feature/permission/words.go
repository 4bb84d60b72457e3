package permission

import (
	"context"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/width"

	"github.com/chanfleet/chanfleet/internal/bridge"
	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/flow/command"
	"github.com/chanfleet/chanfleet/worker/flow/conversation"
	"github.com/chanfleet/chanfleet/worker/flow/turn"
	"github.com/chanfleet/chanfleet/worker/store"
)

// maxLag is the most that is put down to a clock. A message that is older has waited.
const maxLag = time.Minute

var (
	yesWords = []string{
		"yes", "y", "yeah", "yep", "yup", "yes please", "ok", "okay", "sure", "allow", "approve", "approved", "go ahead", "do it", "👍", "✅",
		"允许", "同意", "批准", "确认", "是", "是的", "好", "好的", "可以", "行",
	}
	noWords = []string{
		"no", "n", "nope", "no thanks", "deny", "denied", "reject", "refuse", "don't", "don’t", "👎", "❌",
		"拒绝", "不允许", "不同意", "否", "不", "不要", "不用", "不行", "不可以",
	}
)

func normalize(text string) string {
	return strings.ToLower(width.Fold.String(strings.TrimSpace(text)))
}

// verdict returns bridge.Allow for a bare yes, bridge.Deny for a bare no, and else "".
func verdict(text string) string {
	const longest = 64
	if len(text) > longest {
		return ""
	}
	switch word := strings.ReplaceAll(strings.TrimRight(normalize(text), ".!。~ \ufe0f"), ",", ""); {
	case slices.Contains(yesWords, word):
		return bridge.Allow
	case slices.Contains(noWords, word):
		return bridge.Deny
	}
	return ""
}

// Interpret rewrites an admitted message that answers an open request into the command
// that does so. Route gives the conversation that the message would join.
func (p *Prompter) Interpret(message *chat.Envelope, route func(*store.Tx, *chat.Envelope) (conversation.Conversation, error)) error {
	if message.Pressed || message.Partial || message.Replaces != "" || len(message.Forwarded)+len(message.Attachments) > 0 {
		return nil
	}
	if !message.Sent.IsZero() {
		p.lag.Store(int64(min(max(time.Since(message.Sent), 0), maxLag)))
	}
	actor := turn.Actor{ID: message.Sender.ID, Operator: p.Operator(message.Sender.ID)}
	open := p.matching(func(r *request) bool {
		return r.reaches(message, actor.Operator) && r.For.ControlledBy(actor) && r.refusal == nil
	})
	if _, _, isCommand := command.Parse(message.Text); isCommand || len(open) == 0 {
		return nil
	}
	var selected conversation.Conversation
	err := p.Env.DB.Read(func(tx *store.Tx) (err error) {
		if open, err = p.inSight(tx, message, open); err == nil {
			selected, err = route(tx, message)
		}
		return err
	})
	if err != nil {
		return err
	}
	meant := p.matching(func(r *request) bool {
		return slices.Contains(open, r) && message.Quote != nil && strings.Contains(message.Quote.Text, " "+r.id())
	})
	if len(meant) == 0 {
		meant = p.matching(func(r *request) bool {
			forSender := r.For.Message.Sender.ID == actor.ID || unattended(&r.For) || r.relayedTo(message, actor.Operator)
			return slices.Contains(open, r) && (r.For.Conversation.Key == selected.Key || forSender && !r.buried)
		})
	}
	if text := asCommand(message.Text, meant); text != "" {
		message.Text = text
	}
	return nil
}

func asCommand(text string, meant []*request) string {
	said := verdict(text)
	switch {
	case len(meant) == 0:
	case len(meant) > 1 && said != "":
		return "/approve " + ambiguous
	case len(meant) > 1:
	case meant[0].isQuestion():
		if _, _, ok := readAnswer(meant[0].Asked.GetQuestion(), text); ok {
			return "/answer " + meant[0].id() + " " + text
		}
	case said == bridge.Allow:
		return "/approve " + meant[0].id()
	case said == bridge.Deny:
		return "/deny " + meant[0].id()
	}
	return ""
}

// Refuse takes a message that was no answer. When tx commits, it refuses what the message's
// conversation waits for, so that the agent gets on to the message.
func (p *Prompter) Refuse(tx *store.Tx, next *turn.Request) error {
	message := &next.Message
	if _, _, isCommand := command.Parse(message.Text); isCommand || message.Text == "" && len(message.Attachments) == 0 {
		return nil // A bare forward is not the sender's word, and the agent's own commands wait.
	}
	seen, err := p.inSight(tx, message, p.matching(func(r *request) bool {
		return r.For.Conversation.Key == next.Conversation.Key && r.For.InPlaceOf(message) &&
			r.For.ControlledBy(turn.Actor{ID: message.Sender.ID, Operator: next.Operator})
	}))
	for _, r := range seen {
		tx.OnCommit(func() { p.refuse(r, answerBy(message.Sender, bridge.Deny)) })
	}
	return err
}

// refuse does not block.
func (p *Prompter) refuse(r *request, refusal *agentpb.Outcome) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if r.refusal != nil {
		return
	}
	r.refusal = refusal
	p.Env.Routines.Go(func(ctx context.Context) {
		if _, err := p.Turns.Answer(ctx, r.Asked, refusal); err != nil && ctx.Err() == nil {
			p.Env.Log.Warn("a request could not be refused", "error", err)
			p.mu.Lock()
			defer p.mu.Unlock()
			r.refusal = nil // It can be answered again.
		}
	})
}
