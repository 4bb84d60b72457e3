// Package eventlog is a session's numbered, bounded log of events. Readers go at
// their own pace, and never hold up the writer.
package eventlog

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
)

// The limits. The oldest events make room, but the newest is kept whatever its size.
const (
	MaxEvents      = 8000
	MaxBytes       = 16 << 20
	MaxSubscribers = 128
)

// ErrTooManySubscribers refuses a reader past MaxSubscribers.
var ErrTooManySubscribers = fmt.Errorf("the session has %d readers already; close one first", MaxSubscribers)

// Event is one entry. It is shared between readers, and must not be changed.
type Event struct {
	// ID counts from 1, without gaps.
	ID   uint64
	Type string
	// PromptID is empty outside a turn.
	PromptID string
	// Data is a JSON object on one line.
	Data json.RawMessage
}

// Log is safe for concurrent use.
type Log struct {
	epoch string

	mu          sync.Mutex
	events      []Event
	bytes       int
	last        uint64
	subscribers []*Subscription
	closed      bool
}

// New returns an empty log.
func New() *Log { return &Log{epoch: rand.Text()} }

// Epoch tells this log's numbers from those of any other.
func (l *Log) Epoch() string { return l.epoch }

// Append adds an event, unless the log is closed.
func (l *Log) Append(kind, promptID string, data json.RawMessage) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return
	}
	l.last++
	l.events = append(l.events, Event{ID: l.last, Type: kind, PromptID: promptID, Data: data})
	l.bytes += len(data)
	for len(l.events) > MaxEvents || l.bytes > MaxBytes && len(l.events) > 1 {
		l.bytes -= len(l.events[0].Data)
		l.events[0] = Event{}
		l.events = l.events[1:]
	}
	l.wakeLocked()
}

// Close ends the log. Subscribers still get what they have not read.
func (l *Log) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
	l.wakeLocked()
}

func (l *Log) wakeLocked() {
	for _, s := range l.subscribers {
		select {
		case s.ready <- struct{}{}:
		default:
		}
	}
}

// Bounds returns the IDs of the oldest event kept and of the newest. In an empty
// log they are 1 and 0.
func (l *Log) Bounds() (earliest, last uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.last + 1 - uint64(len(l.events)), l.last
}

// After returns the kept events whose ID is above id.
func (l *Log) After(id uint64) []Event {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.afterLocked(id)
}

func (l *Log) afterLocked(id uint64) []Event {
	count := min(l.last-min(id, l.last), uint64(len(l.events)))
	return slices.Clone(l.events[uint64(len(l.events))-count:])
}

// Subscribers counts the open subscriptions.
func (l *Log) Subscribers() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.subscribers)
}

// Subscription is one reader's place in a log.
type Subscription struct {
	log   *Log
	ready chan struct{}
	last  uint64
}

// Subscribe reads from the event above after. The caller must close the subscription.
func (l *Log) Subscribe(after uint64) (*Subscription, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.subscribers) >= MaxSubscribers {
		return nil, ErrTooManySubscribers
	}
	s := &Subscription{log: l, ready: make(chan struct{}, 1), last: min(after, l.last)}
	s.ready <- struct{}{}
	l.subscribers = append(l.subscribers, s)
	return s, nil
}

// Ready has a value when Take may have news.
func (s *Subscription) Ready() <-chan struct{} { return s.ready }

// Take returns the unread events without waiting, and whether more can follow. A
// reader that fell behind the oldest event sees a jump in the IDs.
func (s *Subscription) Take() (events []Event, open bool) {
	s.log.mu.Lock()
	defer s.log.mu.Unlock()
	events = s.log.afterLocked(s.last)
	s.last = s.log.last
	return events, !s.log.closed
}

// Close ends the subscription.
func (s *Subscription) Close() {
	s.log.mu.Lock()
	defer s.log.mu.Unlock()
	s.log.subscribers = slices.DeleteFunc(s.log.subscribers, func(other *Subscription) bool { return other == s })
}
