// Package chatalias follows chats that the platform gives a new ID. Inside the flow a
// chat keeps its first ID, so its sessions, tasks, notes and access stay with it.
package chatalias

import (
	"sync"

	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/store"
)

// Table is the package's table.
var Table = store.Table{Name: "moves"}

// Map holds one channel's moves.
type Map struct {
	channel string

	mu      sync.RWMutex
	current map[chat.ID]chat.ID
	first   map[chat.ID]chat.ID
}

// New returns an empty map.
func New(channel string) *Map {
	return &Map{channel: channel, current: map[chat.ID]chat.ID{}, first: map[chat.ID]chat.ID{}}
}

// Load reads the stored moves.
func (a *Map) Load(tx *store.Tx) error {
	type move struct{ first, current chat.ID }
	all, err := store.All(tx, func(m *move) []any { return []any{&m.first, &m.current} },
		"SELECT first, current FROM moves WHERE channel = ?", a.channel)
	for _, m := range all {
		a.note(m.first, m.current)
	}
	return err
}

// Record notes that the chat from continues as to.
func (a *Map) Record(tx *store.Tx, from, to chat.ID) error {
	first := a.First(from)
	tx.OnCommit(func() { a.note(first, to) })
	return tx.Exec("INSERT OR REPLACE INTO moves VALUES (?, ?, ?)", a.channel, first, to)
}

func (a *Map) note(first, current chat.ID) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.current[first], a.first[current] = current, first
}

// First is the ID by which the flow knows a chat.
func (a *Map) First(id chat.ID) chat.ID { return a.follow(a.first, id) }

// Current is the ID by which the platform knows a chat.
func (a *Map) Current(id chat.ID) chat.ID { return a.follow(a.current, id) }

func (a *Map) follow(links map[chat.ID]chat.ID, id chat.ID) chat.ID {
	a.mu.RLock()
	defer a.mu.RUnlock()
	if other, ok := links[id]; ok {
		return other
	}
	return id
}
