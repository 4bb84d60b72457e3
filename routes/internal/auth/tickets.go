package auth

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"slices"
	"sync"
	"time"
)

// maxTickets bounds login codes, and sessions too. The oldest gives way.
const maxTickets = 64

// tickets holds random secrets that expire. It keeps only their digests, so the
// time that a search takes says nothing about a secret.
type tickets struct {
	lifetime time.Duration

	mu   sync.Mutex
	live []ticket
}

type ticket struct {
	digest [sha256.Size]byte
	// valid ends when the ticket expires or is taken.
	valid context.Context
	end   context.CancelFunc
}

func (t *tickets) issue() string {
	secret := rand.Text()
	valid, end := context.WithTimeout(context.Background(), t.lifetime)

	t.mu.Lock()
	defer t.mu.Unlock()
	t.live = slices.DeleteFunc(t.live, func(old ticket) bool { return old.valid.Err() != nil })
	if len(t.live) == maxTickets {
		t.live[0].end()
		t.live = t.live[1:]
	}
	t.live = append(t.live, ticket{digest: sha256.Sum256([]byte(secret)), valid: valid, end: end})
	return secret
}

func (t *tickets) find(secret string) (ticket, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.findLocked(secret)
}

// take ends a ticket. Of several callers, one is told true.
func (t *tickets) take(secret string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	found, ok := t.findLocked(secret)
	if ok {
		found.end()
	}
	return ok
}

func (t *tickets) findLocked(secret string) (ticket, bool) {
	digest := sha256.Sum256([]byte(secret))
	for _, candidate := range t.live {
		if candidate.digest == digest && candidate.valid.Err() == nil {
			return candidate, true
		}
	}
	return ticket{}, false
}
