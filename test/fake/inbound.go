package fake

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/chanfleet/chanfleet/worker/chat"
)

// Event is one delivery to the bot, which the platform's fake puts on its wire.
type Event struct {
	// Seq counts deliveries from 1. A redelivery has a new one, and the same ID.
	Seq int
	ID  chat.MessageID
	At  time.Time
	Inbound
	// Under makes this a press of Button below that message.
	Under  *Message
	Button chat.Button
	// Garbled asks for something that the bot cannot understand.
	Garbled bool
	// Native is for what only one platform has, in that fake's own terms.
	Native any

	acked bool
}

// inbound is the log of deliveries.
type inbound struct {
	events []Event // the one with Seq n is at n-1
	// settled is the length of the acknowledged prefix of events.
	settled int
	// expired is the last Seq whose reply handle has ended.
	expired         int
	latest          map[chat.MessageID]int // to Seq
	files           map[string]File
	queued, ackSeen signal
}

// Push queues an event, filling in Seq, the files' Ref, and ID and At if unset.
func (c *Core) Push(e Event) chat.MessageID {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e.ID == "" {
		e.ID = c.nextIDLocked()
	}
	if e.At.IsZero() {
		e.At = time.Now()
	}
	e.Files = slices.Clone(e.Files)
	for i := range e.Files {
		if file := &e.Files[i]; file.Ref == "" {
			file.Ref = fmt.Sprint("file", len(c.files)+1)
			c.files[file.Ref] = *file
		}
	}
	e.Seq, e.acked = len(c.events)+1, false
	c.events = append(c.events, e)
	c.latest[e.ID] = e.Seq
	c.queued.fire()
	return e.ID
}

// Say implements Platform.
func (c *Core) Say(in Inbound) chat.MessageID { return c.Push(Event{Inbound: in}) }

// Press implements Platform.
func (c *Core) Press(by User, under Message, button chat.Button) chat.MessageID {
	return c.Push(Event{Inbound: Inbound{From: by, In: under.In}, Under: &under, Button: button})
}

// Garble implements Platform.
func (c *Core) Garble() { c.Push(Event{Garbled: true}) }

// Redeliver implements Platform.
func (c *Core) Redeliver(id chat.MessageID) {
	e, ok := c.Event(id)
	if !ok {
		panic("fake: no event " + id)
	}
	c.Push(e)
}

// Event finds the latest delivery of an ID.
func (c *Core) Event(id chat.MessageID) (Event, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if seq, ok := c.latest[id]; ok {
		return c.events[seq-1], true
	}
	return Event{}, false
}

// Since returns the deliveries after seq, acknowledged or not.
func (c *Core) Since(seq int) []Event {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.events[min(seq, len(c.events)):])
}

// File finds an inbound attachment by its Ref.
func (c *Core) File(ref string) (File, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	file, ok := c.files[ref]
	return file, ok
}

// Ack stops offering one delivery. A platform with no acknowledgements calls it
// once it has written the event.
func (c *Core) Ack(seq int) { c.ack(seq, seq) }

// AckThrough stops offering all deliveries up to seq.
func (c *Core) AckThrough(seq int) { c.ack(1, seq) }

func (c *Core) ack(first, last int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for i := max(first-1, c.settled); i < min(last, len(c.events)); i++ {
		c.events[i].acked = true
	}
	for c.settled < len(c.events) && c.events[c.settled].acked {
		c.settled++
	}
	c.ackSeen.fire()
}

// Acked implements Platform.
func (c *Core) Acked(id chat.MessageID) bool {
	e, _ := c.Event(id)
	return e.acked
}

// AwaitAck implements Platform.
func (c *Core) AwaitAck(ctx context.Context, id chat.MessageID) error {
	return c.until(ctx, &c.ackSeen, func() bool {
		seq, ok := c.latest[id]
		return ok && c.events[seq-1].acked
	})
}

// ExpireHandles implements Platform.
func (c *Core) ExpireHandles() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.expired = len(c.events)
}

// Expired reports whether the reply handle of a delivery has ended.
func (c *Core) Expired(seq int) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return seq <= c.expired
}
