// Package contacts remembers where admitted senders were seen, so that an
// operator can find the IDs to send to.
package contacts

import (
	"sync"
	"time"

	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/quote"
	"github.com/chanfleet/chanfleet/worker/store"
)

const (
	// precision spares most messages a write.
	precision = 30 * time.Second
	maxListed = 10_000
)

// Contact is a sender in one chat or thread.
type Contact struct {
	Channel              string
	Chat                 chat.ID
	Thread               chat.ThreadID
	Group                bool
	Sender               chat.UserID
	ChatName, SenderName string
}

// Sighting is when a contact was last seen, in Unix milliseconds.
type Sighting struct {
	Contact
	At int64
}

// Book records one channel's contacts.
type Book struct {
	channel string

	mu     sync.Mutex
	since  time.Time
	recent map[Contact]bool
}

// NewBook returns the book of a channel.
func NewBook(channel string) *Book { return &Book{channel: channel} }

// Observe notes the sender of an admitted message.
func (b *Book) Observe(tx *store.Tx, message *chat.Envelope) error {
	to := message.Reply
	c := Contact{b.channel, to.Chat, to.Thread, to.Group, message.Sender.ID, message.ChatName, message.Sender.Name}
	if message.Pressed || b.known(c) {
		return nil
	}
	tx.OnCommit(func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.recent[c] = true
	})
	return tx.Exec("INSERT OR REPLACE INTO contacts VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
		c.Channel, c.Chat, c.Thread, c.Sender, c.Group, quote.Cut(c.ChatName, 128), quote.Cut(c.SenderName, 128), store.Now())
}

func (b *Book) known(c Contact) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if time.Since(b.since) > precision {
		b.since, b.recent = time.Now(), map[Contact]bool{}
	}
	return b.recent[c]
}

// List returns the contacts of all channels seen since then, latest first.
func List(tx *store.Tx, since time.Time) ([]Sighting, error) {
	return store.All(tx, func(s *Sighting) []any {
		return []any{&s.Channel, &s.Chat, &s.Thread, &s.Sender, &s.Group, &s.ChatName, &s.SenderName, &s.At}
	}, `SELECT channel, chat, thread, sender, is_group, chat_name, sender_name, at FROM contacts
		WHERE at >= ? ORDER BY at DESC LIMIT ?`, since.UnixMilli(), maxListed)
}
