package outbox

import (
	"context"
	"slices"

	"github.com/chanfleet/chanfleet/worker/chat"
)

// lane is the line of parts for one chat. It exists, with one goroutine, for as
// long as it has any. Outbox.mu guards its fields.
type lane struct {
	parts []*part
	wake  chan struct{}
	// heard is the address of the chat's latest message.
	heard chat.Target
	// rested is closed while the lane waits after a failure, and when it ends.
	rested  chan struct{}
	stalled bool
}

func (l *lane) nudge() {
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

func (l *lane) setStalled(stalled bool) {
	switch {
	case stalled && !l.stalled:
		close(l.rested)
		for _, p := range l.parts {
			p.settle(ErrWaiting)
		}
	case !stalled && l.stalled:
		l.rested = make(chan struct{})
	}
	l.stalled = stalled
}

func (o *Outbox) enqueue(parts []*part) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, p := range parts {
		id := p.To.Chat
		l := o.lanes[id]
		if l == nil {
			l = &lane{wake: make(chan struct{}, 1), rested: make(chan struct{})}
			o.lanes[id] = l
			o.site.Crew.Go(func(ctx context.Context) { (&courier{Outbox: o, chat: id, lane: l}).run(ctx) })
		} else if l.heard.Handle == "" && p.To.Handle != "" && p.Index == 0 {
			// It may answer a message that came before the lane began, and so have
			// the fresh handle that a held part needs.
			l.heard = p.To
			l.nudge()
		}
		l.parts = append(l.parts, p)
		if l.stalled {
			p.settle(ErrWaiting)
		}
	}
}

// front returns the lane's first part and the chat's latest address, or else
// ends the lane.
func (o *Outbox) front(id chat.ID, l *lane) (*part, chat.Target) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(l.parts) == 0 {
		l.setStalled(true)
		delete(o.lanes, id)
		return nil, chat.Target{}
	}
	return l.parts[0], l.heard
}

func (o *Outbox) stall(l *lane) {
	o.mu.Lock()
	defer o.mu.Unlock()
	l.setStalled(true)
}

// advance takes a part that was dealt with off its lane.
func (o *Outbox) advance(l *lane, p *part) {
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
	for _, l := range o.lanes {
		before := len(l.parts)
		if l.parts = slices.DeleteFunc(l.parts, func(p *part) bool { return p.reply == reply }); len(l.parts) < before {
			l.nudge()
		}
	}
}

// hurry ends the wait of the lane that holds a reply.
func (o *Outbox) hurry(reply int64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, l := range o.lanes {
		if slices.ContainsFunc(l.parts, func(p *part) bool { return p.reply == reply }) {
			l.nudge()
		}
	}
}
