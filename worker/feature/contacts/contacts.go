// Package contacts remembers where admitted senders were seen, so that an
// operator can find the IDs to send to.
package contacts

import (
	"sync"
	"time"

	"github.com/chanfleet/chanfleet/proto/workerpb"
	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/flow/prompttext"
	"github.com/chanfleet/chanfleet/worker/store"
)

// Table is the package's table.
var Table = store.Table{Name: "contacts", Keep: 365 * store.Day, PerBot: true}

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

// Recorder records one channel's contacts.
type Recorder struct {
	channel string

	mu     sync.Mutex
	since  time.Time
	recent map[Contact]bool
}

// NewRecorder returns the recorder of a channel.
func NewRecorder(channel string) *Recorder { return &Recorder{channel: channel} }

// Observe notes the sender of an admitted message.
func (r *Recorder) Observe(tx *store.Tx, message *chat.Envelope) error {
	to := message.Reply
	c := Contact{r.channel, to.Chat, to.Thread, to.Group, message.Sender.ID, message.ChatName, message.Sender.Name}
	if message.Pressed || r.known(c) {
		return nil
	}
	tx.OnCommit(func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.recent[c] = true
	})
	return tx.Exec("INSERT OR REPLACE INTO contacts VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
		c.Channel, c.Chat, c.Thread, c.Sender, c.Group, prompttext.Cut(c.ChatName, 128), prompttext.Cut(c.SenderName, 128), store.Now())
}

func (r *Recorder) known(c Contact) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.since) > precision {
		r.since, r.recent = time.Now(), map[Contact]bool{}
	}
	return r.recent[c]
}

// List returns the contacts of all channels seen since then, latest first.
func List(tx *store.Tx, since int64) ([]*workerpb.Contact, error) {
	return store.Pointers(tx, func(c *workerpb.Contact) []any {
		c.Target = &workerpb.Target{}
		return []any{&c.Channel, &c.Target.Chat, &c.Target.Thread, &c.Sender, &c.Target.Group, &c.ChatName, &c.SenderName, &c.Seen}
	}, `SELECT channel, chat, thread, sender, is_group, chat_name, sender_name, at FROM contacts
		WHERE at >= ? ORDER BY at DESC LIMIT ?`, since, maxListed)
}
