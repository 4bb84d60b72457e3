package web

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/chanfleet/chanfleet/worker/chat"
)

const (
	maxMessages = 500
	maxPreviews = 32
)

// transcript is what the chat shows. Its messages are stored in a ring of keys, so
// one write both adds a message and drops the oldest. Previews and the typing
// signal are only in memory.
type transcript struct {
	state chat.State
	log   *slog.Logger

	// writing orders the writers, and guards loaded and next. It is held during
	// I/O, which mu never is.
	writing *semaphore.Weighted
	loaded  bool
	next    int

	mu       sync.Mutex
	messages []Message
	previews []Message
	typing   time.Time
	changed  chan struct{} // closed and replaced at each change
}

// record is a Message as it is stored.
type record struct {
	Seq int `json:"seq"`
	Message
}

func newTranscript(state chat.State, log *slog.Logger) *transcript {
	return &transcript{state: state, log: log, writing: semaphore.NewWeighted(1), changed: make(chan struct{})}
}

func messageKey(seq int) string { return "message/" + strconv.Itoa(seq%maxMessages) }

// exclusively runs do as the only writer, on a transcript that has been read from
// the store. Reading it on first use keeps that out of a worker's start.
func (t *transcript) exclusively(ctx context.Context, do func() error) error {
	if err := t.writing.Acquire(ctx, 1); err != nil {
		return err
	}
	defer t.writing.Release(1)
	if !t.loaded {
		if err := t.read(ctx); err != nil {
			return fmt.Errorf("read the transcript: %w", err)
		}
		t.loaded = true
	}
	return do()
}

// load must precede since and file.
func (t *transcript) load(ctx context.Context) error {
	return t.exclusively(ctx, func() error { return nil })
}

func (t *transcript) read(ctx context.Context) error {
	var records []record
	for slot := range maxMessages {
		stored, err := t.state.Get(ctx, messageKey(slot))
		if err != nil {
			return err
		}
		if stored == nil {
			continue
		}
		var r record
		if err := json.Unmarshal(stored, &r); err != nil {
			t.log.Warn("skipped a damaged message of the transcript", "error", err)
			continue
		}
		records = append(records, r)
	}
	slices.SortFunc(records, func(a, b record) int { return cmp.Compare(a.Seq, b.Seq) })
	t.change(func() {
		for _, r := range records {
			t.messages, t.next = append(t.messages, r.Message), r.Seq+1
		}
	})
	return nil
}

// add stores and shows a message, unless its ID is there already. If there is an
// inbox, it must accept the message first; no answer can get ahead meanwhile.
func (t *transcript) add(ctx context.Context, m Message, inbox chat.Inbox) error {
	return t.exclusively(ctx, func() error {
		if index(t.messages, m.ID) >= 0 { // Only a writer changes messages.
			return nil
		}
		stored, err := json.Marshal(record{t.next, m})
		if err != nil {
			return err
		}
		if inbox != nil {
			if err := inbox.Accept(ctx, chat.Batch{Envelopes: []chat.Envelope{m.envelope()}}); err != nil {
				return err
			}
		}
		// What was accepted is shown, even if its page has just been closed.
		if err := t.state.Put(context.WithoutCancel(ctx), messageKey(t.next), stored); err != nil {
			return fmt.Errorf("store the transcript: %w", err)
		}
		t.next++
		t.change(func() {
			t.messages = push(t.messages, m, maxMessages)
			if !m.Own {
				t.typing = time.Time{}
			}
		})
		return nil
	})
}

// preview shows a preview, in place of any with the same ID.
func (t *transcript) preview(m Message) {
	t.change(func() {
		if i := index(t.previews, m.ID); i >= 0 {
			t.previews[i] = m
		} else {
			t.previews = push(t.previews, m, maxPreviews)
		}
	})
}

func (t *transcript) dropPreview(id chat.MessageID) {
	t.change(func() {
		t.previews = slices.DeleteFunc(t.previews, func(m Message) bool { return m.ID == id })
	})
}

func (t *transcript) typeUntil(end time.Time) { t.change(func() { t.typing = end }) }

func (t *transcript) change(do func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	do()
	close(t.changed)
	t.changed = make(chan struct{})
}

// update is what a reader lacks.
type update struct {
	// reset means that the reader's last message is unknown, and all are given.
	reset    bool
	messages []Message
	live     Live
	// outdated is closed when there is more.
	outdated <-chan struct{}
}

func (t *transcript) since(last chat.MessageID) update {
	t.mu.Lock()
	defer t.mu.Unlock()
	i := index(t.messages, last)
	return update{
		reset: i < 0 && last != "", messages: slices.Clone(t.messages[i+1:]), outdated: t.changed,
		live: Live{Previews: slices.Clone(t.previews), TypingMs: max(0, time.Until(t.typing).Milliseconds())},
	}
}

func (t *transcript) file(ref string) (File, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, m := range t.messages {
		if i := slices.IndexFunc(m.Files, func(f File) bool { return f.Ref == ref }); i >= 0 {
			return m.Files[i], true
		}
	}
	return File{}, false
}

// index looks from the end, where the ID usually is.
func index(messages []Message, id chat.MessageID) int {
	for i, m := range slices.Backward(messages) {
		if m.ID == id {
			return i
		}
	}
	return -1
}

func push(messages []Message, m Message, most int) []Message {
	return append(slices.Delete(messages, 0, max(0, len(messages)+1-most)), m)
}
