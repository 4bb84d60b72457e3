package outbox

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/chanfleet/chanfleet/internal/routines"
	"github.com/chanfleet/chanfleet/worker/chat"
)

// chatQueue is the line of parts for one chat. It exists, with one goroutine, for as
// long as it has any. Outbox.mu guards its fields.
type chatQueue struct {
	parts []*part
	wake  chan struct{}
	// heard is the address of the chat's latest message.
	heard chat.Target
	// idle is closed while the queue waits after a failure, and when it ends.
	idle    chan struct{}
	stalled bool
	// sending is the part that is with the platform, until its outcome is recorded.
	sending atomic.Pointer[part]
}

func (l *chatQueue) setStalled(stalled bool) {
	switch {
	case stalled && !l.stalled:
		close(l.idle)
		for _, p := range l.parts {
			p.settle(ErrWaiting)
		}
	case !stalled && l.stalled:
		l.idle = make(chan struct{})
	}
	l.stalled = stalled
}

func (o *Outbox) queue(parts []*part) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, p := range parts {
		id := p.To.Chat
		l := o.queues[id]
		if l == nil {
			l = &chatQueue{wake: make(chan struct{}, 1), idle: make(chan struct{})}
			o.queues[id] = l
			o.env.Routines.Go(func(ctx context.Context) { (&sender{Outbox: o, chat: id, chatQueue: l}).run(ctx) })
		} else if l.heard.Handle == "" && p.To.Handle != "" && p.Index == 0 {
			// It may answer a message that came before the queue began, and so have
			// the fresh handle that a held part needs.
			l.heard = p.To
			routines.Wake(l.wake)
		}
		l.parts = append(l.parts, p)
		if l.stalled {
			p.settle(ErrWaiting)
		}
	}
}

// front returns the queue's first part and the chat's latest address, or else
// ends the queue.
func (o *Outbox) front(id chat.ID, l *chatQueue) (*part, chat.Target) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(l.parts) == 0 {
		l.setStalled(true)
		delete(o.queues, id)
		return nil, chat.Target{}
	}
	return l.parts[0], l.heard
}

func (o *Outbox) stall(l *chatQueue) {
	o.mu.Lock()
	defer o.mu.Unlock()
	l.setStalled(true)
}

// advance takes a part that was dealt with off its queue.
func (o *Outbox) advance(l *chatQueue, p *part) {
	o.mu.Lock()
	defer o.mu.Unlock()
	l.setStalled(false)
	if len(l.parts) > 0 && l.parts[0] == p { // It may have been dropped meanwhile.
		l.parts[0] = nil
		l.parts = l.parts[1:]
	}
}

// forget stops trying a reply whose rows are gone or failed.
func (o *Outbox) forget(reply int64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, l := range o.queues {
		before := len(l.parts)
		if l.parts = slices.DeleteFunc(l.parts, func(p *part) bool { return p.reply == reply }); len(l.parts) < before {
			routines.Wake(l.wake)
		}
	}
}

// retryNow ends the wait of the queue that holds a reply.
func (o *Outbox) retryNow(reply int64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, l := range o.queues {
		if slices.ContainsFunc(l.parts, func(p *part) bool { return p.reply == reply }) {
			routines.Wake(l.wake)
		}
	}
}
