package weixin

import (
	"context"
	"time"

	"github.com/chanfleet/chanfleet/worker/adapter/wire"
	"github.com/chanfleet/chanfleet/worker/chat"
)

// The states of the typing signal.
const (
	typingOn  = 1
	typingOff = 2
)

// cancelTimeout is short, since the next part of the answer waits for it.
const cancelTimeout = 2 * time.Second

type typingTicket struct {
	Person chat.ID `json:"ilink_user_id"`
	Ticket string  `json:"typing_ticket"`
}

func (a *adapter) Typing(ctx context.Context, to chat.Target) error {
	ticket, err := a.ticketFor(ctx, to.Chat)
	if err == nil {
		a.typing.Store(to.Chat, ticket)
		err = a.signal(ctx, ticket, typingOn, 0)
	}
	if err != nil {
		ticket = nil // it may have expired
	}
	a.ticket.Store(ticket)
	return wire.AsRetryable(err)
}

// stopTyping follows a message, which does not end the signal by itself.
func (a *adapter) stopTyping(ctx context.Context, person chat.ID) {
	if ticket, showing := a.typing.LoadAndDelete(person); showing {
		if err := a.signal(ctx, ticket.(*typingTicket), typingOff, cancelTimeout); err != nil {
			a.log.Debug("the typing signal was not cancelled", "error", err)
		}
	}
}

func (a *adapter) signal(ctx context.Context, ticket *typingTicket, status int, timeout time.Duration) error {
	return a.api.call(ctx, "sendtyping", &struct {
		signed
		*typingTicket
		Status int `json:"status"`
	}{typingTicket: ticket, Status: status}, nil, timeout)
}

func (a *adapter) ticketFor(ctx context.Context, person chat.ID) (*typingTicket, error) {
	if known := a.ticket.Load(); known != nil && known.Person == person {
		return known, nil
	}
	newest, err := a.contexts.newest(ctx, person)
	if err != nil {
		return nil, err
	}
	ticket := &typingTicket{Person: person}
	return ticket, a.api.call(ctx, "getconfig", &struct {
		signed
		Person  chat.ID `json:"ilink_user_id"`
		Context string  `json:"context_token,omitempty"`
	}{Person: person, Context: newest.Token}, ticket, 0)
}
