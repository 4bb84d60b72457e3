package adaptertest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/chanfleet/chanfleet/worker/chat"
)

// Inbox is a chat.Inbox in memory that ignores redeliveries, as the store does.
type Inbox struct {
	// Full makes Accept fail, as a full disk does.
	Full atomic.Bool

	fresh          chan chat.Envelope
	alive, refused chan struct{}

	mu     sync.Mutex
	cursor string
	seen   map[envelopeKey]bool
}

type envelopeKey struct {
	chat chat.ID
	id   chat.MessageID
}

func newInbox() *Inbox {
	return &Inbox{
		fresh: make(chan chat.Envelope, 1024), alive: make(chan struct{}, 1), refused: make(chan struct{}, 16),
		seen: map[envelopeKey]bool{},
	}
}

// Accept implements chat.Inbox.
func (in *Inbox) Accept(ctx context.Context, batch chat.Batch) error {
	if in.Full.Load() && len(batch.Envelopes) > 0 {
		offer(in.refused, struct{}{})
		return errors.New("the disk is full")
	}
	// Only what survives storage reaches the flow.
	stored, err := json.Marshal(batch.Envelopes)
	if err != nil {
		return err
	}
	var envelopes []chat.Envelope
	if err := json.Unmarshal(stored, &envelopes); err != nil {
		return err
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, e := range envelopes {
		if key := (envelopeKey{e.Reply.Chat, e.ID}); !in.seen[key] {
			select {
			case in.fresh <- e:
				in.seen[key] = true
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	}
	in.cursor = cmp.Or(batch.Cursor, in.cursor)
	return nil
}

// Cursor implements chat.Inbox.
func (in *Inbox) Cursor() string {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.cursor
}

// Alive implements chat.Inbox.
func (in *Inbox) Alive() { offer(in.alive, struct{}{}) }

func (in *Inbox) forgetAlive() {
	select {
	case <-in.alive:
	default:
	}
}

// state is a chat.State in memory.
type state struct{ values sync.Map }

func (s *state) Get(_ context.Context, key string) ([]byte, error) {
	stored, _ := s.values.Load(key)
	value, _ := stored.([]byte)
	return bytes.Clone(value), nil
}

func (s *state) Put(_ context.Context, key string, value []byte) error {
	s.values.Store(key, bytes.Clone(value))
	return nil
}
