package fake

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/chanfleet/chanfleet/worker/chat"
)

// chats is what the bot shows.
type chats struct {
	rooms  map[roomKey]*room
	placed map[chat.MessageID]*room
	keyed  map[string]Message
}

type roomKey struct {
	chat   chat.ID
	thread chat.ThreadID
}

// room has its own signal, so that a send wakes only those who watch its place.
type room struct {
	messages []Message
	changed  signal
}

func (c *Core) room(in Place) *room {
	c.mu.Lock()
	defer c.mu.Unlock()
	key := roomKey{in.Chat, in.Thread}
	if c.rooms[key] == nil {
		c.rooms[key] = &room{}
	}
	return c.rooms[key]
}

// Post shows a message and gives it a time and, if it has none, an ID. If its Key
// was used before, Post shows nothing and returns the earlier message and false.
func (c *Core) Post(m Message) (posted Message, fresh bool) {
	r := c.room(m.In)
	c.mu.Lock()
	defer c.mu.Unlock()
	if earlier, ok := c.keyed[m.Key]; ok {
		return earlier, false
	}
	if m.ID == "" {
		m.ID = c.nextIDLocked()
	}
	m.At = time.Now()
	if m.Key != "" {
		c.keyed[m.Key] = m
	}
	r.messages = append(r.messages, m)
	c.placed[m.ID] = r
	r.changed.fire()
	return m, true
}

// Find returns a message that the bot still shows.
func (c *Core) Find(id chat.MessageID) (found Message, ok bool) {
	ok = c.at(id, func(r *room, i int) { found = r.messages[i] })
	return found, ok
}

// Edit changes a message, if it exists. The callback must not call the platform.
func (c *Core) Edit(id chat.MessageID, change func(*Message)) bool {
	return c.at(id, func(r *room, i int) {
		change(&r.messages[i])
		r.messages[i].Edits++
		r.changed.fire()
	})
}

// Delete removes a message, if it exists.
func (c *Core) Delete(id chat.MessageID) bool {
	return c.at(id, func(r *room, i int) {
		r.messages = slices.Delete(r.messages, i, i+1)
		delete(c.placed, id)
		r.changed.fire()
	})
}

func (c *Core) at(id chat.MessageID, visit func(r *room, index int)) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if r := c.placed[id]; r != nil {
		for i, m := range slices.Backward(r.messages) {
			if m.ID == id {
				visit(r, i)
				return true
			}
		}
	}
	return false
}

// Messages implements Platform.
func (c *Core) Messages(in Place) []Message {
	r := c.room(in)
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(r.messages)
}

// Await implements Platform.
func (c *Core) Await(ctx context.Context, in Place, match func(Message) bool) (found Message, err error) {
	err = c.AwaitAll(ctx, in, func(shown []Message) bool {
		for _, m := range slices.Backward(shown) {
			if match(m) {
				found = m
				return true
			}
		}
		return false
	})
	return found, err
}

// AwaitAll implements Platform.
func (c *Core) AwaitAll(ctx context.Context, in Place, holds func([]Message) bool) error {
	r := c.room(in)
	err := c.until(ctx, &r.changed, func() bool { return holds(r.messages) })
	if err == nil {
		return nil
	}
	var texts []string
	for _, m := range c.Messages(in) {
		texts = append(texts, m.Text)
	}
	return fmt.Errorf("%w; chat %s ends with %.200q", err, in.Chat, texts[max(0, len(texts)-5):])
}
