package permission

import (
	"slices"
	"strings"
	"time"

	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/store"
)

// clockMargin is for platforms that count whole seconds.
const clockMargin = 2 * time.Second

// place is the address of the request's nth card: its own chat, and then Relayed.
func (r *request) place(n int) chat.Target {
	if n == 0 {
		return r.For.Message.Reply
	}
	return r.Relayed[n-1]
}

// copyFor is the number of the card in the direct chat that a message is from, or else 0.
func (r *request) copyFor(message *chat.Envelope) int {
	return 1 + slices.IndexFunc(r.Relayed, func(to chat.Target) bool {
		return !message.Reply.Group && strings.EqualFold(string(to.User), string(message.Sender.ID))
	})
}

// relayedTo reports whether a message is from an operator's direct chat that has a copy.
func (r *request) relayedTo(message *chat.Envelope, operator bool) bool {
	return operator && r.copyFor(message) > 0
}

// reaches reports whether the request has a card where a message was written.
func (r *request) reaches(message *chat.Envelope, operator bool) bool {
	return r.For.InPlaceOf(message) || r.relayedTo(message, operator)
}

// inSight keeps the requests whose card had reached the chat when a message was written.
// Only those can be answered without their ID: an "ok" that releases held messages, or that
// was written during an outage, says nothing about a request among them.
func (p *Prompter) inSight(tx *store.Tx, message *chat.Envelope, requests []*request) (seen []*request, err error) {
	for _, r := range requests {
		n := r.copyFor(message)
		shown, err := p.Outbox.Shown(tx, r.place(n).Chat, r.name(n))
		if err != nil {
			return nil, err
		}
		if !shown.IsZero() && (message.Sent.IsZero() || message.Sent.Add(r.Lag+clockMargin).After(shown)) {
			seen = append(seen, r)
		}
	}
	return seen, nil
}
