package routines

import (
	"context"
	"sync"
)

// Signal tells any number of waiters of a change. The zero value is ready.
type Signal struct {
	mu   sync.Mutex
	next chan struct{} // nil while nobody waits
}

// Next is closed at the next Notify. Call it before looking at the state, so that no
// change falls between the two.
func (s *Signal) Next() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next == nil {
		s.next = make(chan struct{})
	}
	return s.next
}

// Notify follows a change.
func (s *Signal) Notify() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next != nil {
		close(s.next)
		s.next = nil
	}
}

// Until waits for a condition, which it checks again after each Notify.
func (s *Signal) Until(ctx context.Context, holds func() bool) error {
	for next := s.Next(); !holds(); next = s.Next() {
		select {
		case <-next:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// Wake leaves a value in a channel with room for one, unless one is there.
func Wake(waiter chan<- struct{}) {
	select {
	case waiter <- struct{}{}:
	default:
	}
}

// Closed reports whether an event has happened.
func Closed(event <-chan struct{}) bool {
	select {
	case <-event:
		return true
	default:
		return false
	}
}
