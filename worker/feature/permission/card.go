package permission

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"

	"github.com/chanfleet/chanfleet/internal/bridge"
	"github.com/chanfleet/chanfleet/internal/lang"
	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/flow/outbox"
	"github.com/chanfleet/chanfleet/worker/flow/prompttext"
	"github.com/chanfleet/chanfleet/worker/flow/turn"
	"github.com/chanfleet/chanfleet/worker/render"
)

// cards words requests. A request's card is the one message that has its buttons, and that
// later shows its outcome.
type cards struct {
	lang.Language
	outbox *outbox.Outbox
	mask   func(string) string
}

// ask renders a request for each place that shows it. Copies are the cards among the
// replies that go to operators.
func (c cards) ask(r *request, asked *agentpb.Interaction) (replies, copies []*outbox.Reply) {
	b := c.body(asked, c.outbox.Capabilities().MaxUpload)
	var files []chat.File
	if b.file != "" {
		if file, ok := c.outbox.TextFile(diffFile, c.mask(b.file)); ok {
			files = []chat.File{file}
		} else {
			b = c.body(asked, 0)
		}
	}
	for n := range 1 + len(r.Relayed) {
		if b.lead != "" {
			lead := c.address(r, n, b.lead)
			lead.Name = ""
			replies = append(replies, c.outbox.Render(lead))
		}
		card := c.card(r, n, b.text, nil)
		card.Files = files
		if replies = append(replies, c.outbox.Render(card)); n > 0 {
			copies = append(copies, replies[len(replies)-1])
		}
	}
	return replies, copies
}

// card is an open request in its nth place.
func (c cards) card(r *request, n int, body string, picked []int32) outbox.Message {
	m := c.address(r, n, prompttext.Paragraphs(c.headline(r.Asked), c.source(r, n), body))
	switch {
	case r.isQuestion():
		c.offerChoices(&m, r, picked)
	case r.Member && n == 0:
		c.offerWaiting(&m, r)
	default:
		c.offerApproval(&m, r)
	}
	if r.For.Origin == turn.FromWebhook && !r.Member {
		m.Footer += " " + c.T("Only an operator can answer.")
	}
	if m.To.Group {
		m.Footer += " " + c.T("Mention me in your reply.")
	}
	return m
}

// settled renders the changes that make each of a request's cards show its outcome.
func (c cards) settled(r *request, asked *agentpb.Interaction, outcome *agentpb.Outcome) (replies []*outbox.Reply) {
	headline, body := c.outcome(asked, outcome), c.body(asked, c.outbox.Capabilities().MaxUpload).text
	for n := range 1 + len(r.Relayed) {
		note := prompttext.Paragraphs(headline, render.Span(summary(asked)))
		if n == 0 && !isNews(r, outcome) {
			note = ""
		}
		replies = append(replies, c.outbox.RenderRevision(c.address(r, n, prompttext.Paragraphs(headline, c.source(r, n), body)), note))
	}
	return replies
}

// isNews reports whether an outcome is worth a notification in the request's own chat. That
// is told how a turn ended, and a person knows what they have just answered.
func isNews(r *request, outcome *agentpb.Outcome) bool {
	message := &r.For.Message
	own := outcome.GetBy() == agentpb.SettledBy_SETTLED_BY_ANSWER && outcome.GetWho() == string(message.Sender.ID)
	return outcome.GetBy() != agentpb.SettledBy_SETTLED_BY_TURN_END && (!own || message.Reply.Group || outcome.GetGrant() != "")
}

// decidedPlan renders a plan that the approval mode has decided on.
func (c cards) decidedPlan(to *turn.Request, asked *agentpb.Interaction) *outbox.Reply {
	headline := c.T("**The agent's plan**, which it now follows")
	if asked.GetOutcome().GetChoice() != bridge.Allow {
		headline = c.T("**The agent's plan**, which it may not carry out here")
	}
	return c.outbox.Render(to.Answer(prompttext.Paragraphs(headline, asked.GetPlan())))
}

func (cards) address(r *request, n int, text string) outbox.Message {
	m := r.For.Answer(text)
	if n > 0 {
		m = outbox.Message{To: r.place(n), Text: text}
	}
	m.Name = r.name(n)
	return m
}

func (c cards) headline(asked *agentpb.Interaction) string {
	switch q := asked.GetQuestion(); {
	case q.GetCount() > 1:
		return c.T("**The agent asks** (%d of %d)", q.GetNumber(), q.GetCount())
	case q != nil:
		return c.T("**The agent asks**")
	case asked.GetKind() == agentpb.InteractionKind_INTERACTION_KIND_PLAN:
		return c.T("**The agent proposes a plan**")
	}
	return c.T("**The agent asks permission**")
}

// source says what the turn is for, where the reader has not just asked for it.
func (c cards) source(r *request, n int) string {
	message := &r.For.Message
	who := render.Escape(prompttext.Name(message.Sender)) + " (" + render.Span(string(message.Sender.ID)) + ")"
	switch {
	case r.For.Origin == turn.FromWebhook:
		_, source, _ := strings.Cut(r.For.Conversation.Key, "|")
		source, _, _ = strings.Cut(source, "|")
		return c.T("For the webhook %s.", render.Span(source))
	case r.For.Origin == turn.FromSchedule:
		id, _, _ := strings.Cut(string(message.ID), "@")
		return c.T("For the schedule %s of %s.", render.Span(id), who)
	case n == 0:
		return ""
	case message.Reply.Group:
		return c.T("For %s, in %s.", who, render.Escape(prompttext.Line(cmp.Or(message.ChatName, string(message.Reply.Chat)), 64)))
	}
	return c.T("For %s.", who)
}

func (c cards) offerApproval(m *outbox.Message, r *request) {
	approve, always, deny := "/approve "+r.id(), "/approve-always "+r.id(), "/deny "+r.id()
	if r.Asked.GetKind() == agentpb.InteractionKind_INTERACTION_KIND_PLAN {
		m.Buttons = []chat.Button{{Label: c.T("Approve"), Command: approve}, {Label: c.T("Keep planning"), Command: deny}}
		m.Footer = c.T("Reply yes or %s to approve it. To send it back, reply %s and what should change.", render.Span(approve), render.Span(deny))
		m.Form = &chat.Form{Command: deny, Text: true}
		return
	}
	m.Buttons = []chat.Button{{Label: c.T("Allow"), Command: approve}}
	m.Footer = c.T("Reply yes or no, or %s or %s.", render.Span(approve), render.Span(deny))
	switch {
	case r.Asked.GetCommand() != nil:
		m.Buttons = append(m.Buttons, chat.Button{Label: c.T("Always allow"), Command: always})
		m.Footer += " " + c.T("%s allows exactly this command in this conversation from now on.", render.Span(always))
	case r.offers(bridge.AllowEdits):
		m.Buttons = append(m.Buttons, chat.Button{Label: c.T("Allow all edits"), Command: always})
		m.Footer += " " + c.T("%s also allows the rest of this turn's edits inside the workspace.", render.Span(always))
	}
	m.Buttons = append(m.Buttons, chat.Button{Label: c.T("Deny"), Command: deny})
}

// offerWaiting is for the chat of someone who may not approve.
func (c cards) offerWaiting(m *outbox.Message, r *request) {
	if c.offerApproval(m, r); !m.To.Group && len(r.Relayed) > 0 { // Otherwise an operator may be reading here.
		m.Buttons, m.Form = m.Buttons[len(m.Buttons)-1:], nil
	}
	approve, deny := render.Span("/approve "+r.id()), render.Span("/deny "+r.id())
	switch {
	case r.NoOperator:
		m.Footer = c.T("Only an operator can approve this, and the channel's `operators` setting lists none. %s refuses it.", deny)
	case len(r.Relayed) > 0:
		m.Footer = c.T("This waits for an operator. %s refuses it.", deny)
	default:
		m.Footer = c.T("This waits for an operator, who can reply %s or %s.", approve, deny)
	}
}

// outcome says how a request ended, and who decided.
func (c cards) outcome(asked *agentpb.Interaction, o *agentpb.Outcome) string {
	who := render.Escape(prompttext.Name(chat.Sender{ID: chat.UserID(o.GetWho()), Name: o.GetWhoName()}))
	question, plan := asked.GetQuestion(), asked.GetKind() == agentpb.InteractionKind_INTERACTION_KIND_PLAN
	switch by, choice := o.GetBy(), o.GetChoice(); {
	case by == agentpb.SettledBy_SETTLED_BY_TIMEOUT && question != nil:
		return c.T("**Not answered** in time.")
	case by == agentpb.SettledBy_SETTLED_BY_TIMEOUT:
		return c.T("**Denied.** Nobody answered in time.")
	case by == agentpb.SettledBy_SETTLED_BY_WITHDRAWN:
		return c.T("**Withdrawn** by the agent.")
	case choice == "":
		return c.T("**Withdrawn**, since the turn has ended.")
	case by == agentpb.SettledBy_SETTLED_BY_GRANT && choice == bridge.Allow:
		return c.T("**Allowed** by a grant.")
	case choice == bridge.Answer:
		return c.T("**Answered** by %s: %s", who, render.Escape(prompttext.OneLine(answerText(question, o), 200)))
	case question != nil:
		return c.T("**Skipped** by %s.", who)
	case choice == bridge.Deny && o.GetText() != "":
		return c.T("**Denied** by %s: %s", who, render.Escape(prompttext.OneLine(o.GetText(), 200)))
	case choice == bridge.Deny && plan:
		return c.T("**Denied** by %s. The agent goes on planning.", who)
	case choice == bridge.Deny:
		return c.T("**Denied** by %s.", who)
	case plan:
		return c.T("**Approved** by %s.", who)
	case o.GetGrant() == bridge.GrantEdits:
		return c.T("**Allowed** by %s, with the rest of this turn's edits inside the workspace.", who)
	case o.GetGrant() == bridge.GrantCommand:
		return c.T("**Allowed** by %s. Exactly this command now runs unasked in this conversation; /grants revokes that.", who)
	}
	return c.T("**Allowed** by %s.", who)
}

// reveal spells out the characters that could hide or reorder part of a command.
func reveal(text string) string {
	var out strings.Builder
	for _, r := range text {
		if r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp) {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// summary names a request in one short line.
func summary(asked *agentpb.Interaction) string {
	return prompttext.OneLine(reveal(cmp.Or(asked.GetDetail(), asked.GetTitle())), 120)
}
