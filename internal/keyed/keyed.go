// Package keyed has a semaphore for each of any number of keys.
package keyed

import (
	"context"
	"sync"
)

// Semaphore lets Size holders in for each key; the zero value lets in one. A key
// takes memory only while it is held or waited for.
type Semaphore[Key comparable] struct {
	Size int

	mu   sync.Mutex
	keys map[Key]*entry
}

type entry struct {
	slots chan struct{}
	users int
}

// Acquire waits for a slot, which release gives back.
func (s *Semaphore[Key]) Acquire(ctx context.Context, key Key) (release func(), err error) {
	s.mu.Lock()
	if s.keys == nil {
		s.keys = map[Key]*entry{}
	}
	e := s.keys[key]
	if e == nil {
		e = &entry{slots: make(chan struct{}, max(s.Size, 1))}
		s.keys[key] = e
	}
	e.users++
	s.mu.Unlock()

	leave := func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if e.users--; e.users == 0 {
			delete(s.keys, key)
		}
	}
	select {
	case e.slots <- struct{}{}:
		return func() { <-e.slots; leave() }, nil
	case <-ctx.Done():
		leave()
		return nil, ctx.Err()
	}
}
