// Package moves follows chats that the platform gives a new ID. Inside the flow a
// chat keeps its first ID, so its sessions, tasks, notes and access stay with it.
package moves

import (
	"sync"

	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/store"
)

// Book holds one channel's moves.
type Book struct {
	channel string

	mu      sync.RWMutex
	current map[chat.ID]chat.ID
	first   map[chat.ID]chat.ID
}

// NewBook returns an empty book.
func NewBook(channel string) *Book {
	return &Book{channel: channel, current: map[chat.ID]chat.ID{}, first: map[chat.ID]chat.ID{}}
}

// Load reads the stored moves.
func (b *Book) Load(tx *store.Tx) error {
	type move struct{ first, current chat.ID }
	all, err := store.All(tx, func(m *move) []any { return []any{&m.first, &m.current} },
		"SELECT first, current FROM moves WHERE channel = ?", b.channel)
	for _, m := range all {
		b.note(m.first, m.current)
	}
	return err
}

// Record notes that the chat from continues as to.
func (b *Book) Record(tx *store.Tx, from, to chat.ID) error {
	first := b.First(from)
	tx.OnCommit(func() { b.note(first, to) })
	return tx.Exec("INSERT OR REPLACE INTO moves VALUES (?, ?, ?)", b.channel, first, to)
}

func (b *Book) note(first, current chat.ID) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.current[first], b.first[current] = current, first
}

// First is the ID by which the flow knows a chat.
func (b *Book) First(id chat.ID) chat.ID { return b.follow(b.first, id) }

// Current is the ID by which the platform knows a chat.
func (b *Book) Current(id chat.ID) chat.ID { return b.follow(b.current, id) }

func (b *Book) follow(links map[chat.ID]chat.ID, id chat.ID) chat.ID {
	b.mu.RLock()
	defer b.mu.RUnlock()
	if other, ok := links[id]; ok {
		return other
	}
	return id
}
