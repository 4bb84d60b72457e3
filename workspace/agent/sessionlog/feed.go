package sessionlog

import (
	"crypto/rand"
	"fmt"
	"slices"
)

// The limits of a feed. The oldest entries make room, but the newest is kept whatever its size.
const (
	MaxEvents      = 8000
	MaxBytes       = 16 << 20
	MaxSubscribers = 128
)

// ErrTooManySubscribers refuses a reader past MaxSubscribers.
var ErrTooManySubscribers = fmt.Errorf("the session has %d readers already; close one first", MaxSubscribers)

// Feed is the recent entries of a log, with the agent's own JSON. It numbers them from 1.
type Feed struct {
	log   *Log
	epoch string
	// base is the log's last ID before the feed began, and first its oldest that the feed has.
	base, first uint64
	bytes       int
	subscribers int
	// final has the entries once the feed is closed.
	final []Entry
}

// Follow starts the log's feed. A log has one at a time.
func (l *Log) Follow() *Feed {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.publishLocked()
	l.feed = &Feed{log: l, epoch: rand.Text(), base: l.last, first: l.last + 1}
	return l.feed
}

// Epoch tells this feed's numbers from those of any other.
func (f *Feed) Epoch() string { return f.epoch }

func (f *Feed) growLocked(size int) {
	f.bytes += size
	for kept := f.entriesLocked(); len(kept) > MaxEvents || f.bytes > MaxBytes && len(kept) > 1; kept = kept[1:] {
		f.bytes -= len(kept[0].Raw)
		f.first++
	}
}

func (f *Feed) entriesLocked() []Entry {
	if f.final != nil {
		return f.final
	}
	return after(f.log.entries, f.first-1)
}

// Close ends the feed with an entry of kind Closed. Subscribers still get what they
// have not read.
func (f *Feed) Close(raw string) {
	l := f.log
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.feed == f {
		l.appendLocked(Entry{Kind: Closed, Raw: raw})
		f.final, l.feed = slices.Clone(f.entriesLocked()), nil
		l.trimLocked()
	}
}

// Bounds returns the IDs of the oldest entry and of the newest. In an empty feed they are 1 and 0.
func (f *Feed) Bounds() (earliest, last uint64) {
	f.log.mu.Lock()
	defer f.log.mu.Unlock()
	return f.first - f.base, f.lastLocked()
}

func (f *Feed) lastLocked() uint64 { return f.first - f.base + uint64(len(f.entriesLocked())) - 1 }

// After returns the entries whose ID is above id.
func (f *Feed) After(id uint64) []Entry {
	f.log.mu.Lock()
	defer f.log.mu.Unlock()
	return f.afterLocked(id)
}

func (f *Feed) afterLocked(id uint64) []Entry {
	entries := slices.Clone(after(f.entriesLocked(), f.base+id))
	for i := range entries {
		entries[i].ID -= f.base
	}
	return entries
}

// Subscribers counts the open subscriptions.
func (f *Feed) Subscribers() int {
	f.log.mu.Lock()
	defer f.log.mu.Unlock()
	return f.subscribers
}

// Subscription is one reader's place in a feed.
type Subscription struct {
	feed  *Feed
	ready chan struct{}
	last  uint64
}

// Subscribe reads from the entry above after. The caller must close the subscription, once.
func (f *Feed) Subscribe(after uint64) (*Subscription, error) {
	f.log.mu.Lock()
	defer f.log.mu.Unlock()
	if f.subscribers >= MaxSubscribers {
		return nil, ErrTooManySubscribers
	}
	f.subscribers++
	return &Subscription{feed: f, ready: f.log.watchLocked(), last: min(after, f.lastLocked())}, nil
}

// Ready has a value when Take may have news.
func (s *Subscription) Ready() <-chan struct{} { return s.ready }

// Take returns the unread entries without waiting, and whether more can follow. A
// reader that fell behind the oldest entry sees a jump in the IDs.
func (s *Subscription) Take() (entries []Entry, open bool) {
	f := s.feed
	f.log.mu.Lock()
	defer f.log.mu.Unlock()
	entries, s.last = f.afterLocked(s.last), f.lastLocked()
	return entries, f.final == nil
}

// Close ends the subscription.
func (s *Subscription) Close() {
	s.feed.log.unwatch(s.ready)
	s.feed.log.mu.Lock()
	defer s.feed.log.mu.Unlock()
	s.feed.subscribers--
}
