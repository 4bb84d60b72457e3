// Package sessionlog is the one record of what happens in an agent's session: numbered
// entries, masked as they come in. A Span reads one turn of it, and a Feed all that is
// recent. Readers go at their own pace and never hold up the writer.
//
// An entry is kept for as long as a span or the feed needs it.
package sessionlog

import (
	"slices"
	"sync"
	"time"

	"github.com/chanfleet/chanfleet/internal/redact"
	"github.com/chanfleet/chanfleet/internal/routines"
	"github.com/chanfleet/chanfleet/proto/agentpb"
)

// Kind says what an entry records.
type Kind int

// The kinds of entry.
const (
	Update     Kind = iota // news from the agent, or a prompt to it
	Asked                  // an interaction is pending
	Settled                // it has its outcome
	Cancelling             // the turn was asked to end
	Ended                  // the turn has its result
	Closed                 // the feed's last entry
)

// Entry is shared between readers, and must not be changed.
type Entry struct {
	ID   uint64
	Kind Kind
	// Turn is empty between turns.
	Turn string
	// Event is nil for news that Chanfleet does not interpret.
	Event  *agentpb.Event
	Result *agentpb.Result
	// Raw is the message as JSON. It is kept only while there is a feed.
	Raw string
}

// Log is safe for concurrent use. No method but Span.Read blocks.
type Log struct {
	secrets *redact.Set
	hold    time.Duration

	// mu also guards the log's spans and its feed.
	mu      sync.Mutex
	entries []Entry
	last    uint64
	spans   []*Span
	feed    *Feed
	readers []chan struct{}
	// holding runs while there is news that the readers have not been told of.
	holding *time.Timer
}

// New returns a log that holds news back for up to hold, so that a span's readers get
// few, large messages.
func New(secrets *redact.Set, hold time.Duration) *Log { return &Log{secrets: secrets, hold: hold} }

// Add records something that belongs to no span.
func (l *Log) Add(e Entry) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.feed != nil {
		l.appendLocked(e)
	}
}

func (l *Log) appendLocked(e Entry) {
	l.last++
	e.ID = l.last
	if l.feed == nil {
		e.Raw = ""
	}
	maskEntry(l.secrets, &e)
	l.entries = append(l.entries, e)
	if l.feed != nil {
		l.feed.growLocked(len(e.Raw))
		l.trimLocked()
		l.wakeLocked()
	}
}

// trimLocked drops the entries that nobody can read any more.
func (l *Log) trimLocked() {
	first := l.last + 1
	if l.feed != nil {
		first = l.feed.first
	}
	if len(l.spans) > 0 {
		first = min(first, l.spans[0].first)
	}
	kept := after(l.entries, first-1)
	clear(l.entries[:len(l.entries)-len(kept)])
	if l.entries = kept; len(kept) == 0 {
		l.entries = nil
	}
}

// after returns the entries whose ID is above id.
func after(entries []Entry, id uint64) []Entry {
	if len(entries) == 0 || id < entries[0].ID {
		return entries
	}
	return entries[min(id-entries[0].ID+1, uint64(len(entries))):]
}

// holdLocked sees to it that the readers are told soon.
func (l *Log) holdLocked() {
	if l.holding == nil {
		l.holding = time.AfterFunc(l.hold, func() {
			l.mu.Lock()
			defer l.mu.Unlock()
			l.publishLocked()
		})
	}
}

func (l *Log) publishLocked() {
	if l.holding != nil {
		l.holding.Stop()
		l.holding = nil
	}
	for _, s := range l.spans {
		s.flushLocked()
	}
	l.wakeLocked()
}

func (l *Log) wakeLocked() {
	for _, ready := range l.readers {
		routines.Wake(ready)
	}
}

// watchLocked returns a channel that has a value whenever there may be news.
func (l *Log) watchLocked() chan struct{} {
	ready := make(chan struct{}, 1)
	ready <- struct{}{}
	l.readers = append(l.readers, ready)
	return ready
}

func (l *Log) unwatch(ready chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.readers = slices.DeleteFunc(l.readers, func(other chan struct{}) bool { return other == ready })
}
