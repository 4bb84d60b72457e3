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

	"github.com/chanfleet/chanfleet/internal/routines"
	"github.com/chanfleet/chanfleet/worker/chat"
)

const (
	maxMessages = 500
	// maxShownBytes bounds the messages in memory. The oldest give way.
	maxShownBytes = 16 << 20
)

// transcript is what the chat shows. Its messages are stored in a ring of keys, so
// one write both adds a message and drops the oldest. What is under way is only in memory.
type transcript struct {
	state chat.State
	log   *slog.Logger
	// overview is nil unless a flow has set it.
	overview func(context.Context, chat.Envelope) (chat.Overview, error)

	// writing orders the writers, and guards loaded and next. It is held during
	// I/O, which mu never is.
	writing *semaphore.Weighted
	loaded  bool
	next    int

	mu         sync.Mutex
	records    []record
	previews   []Message
	activities []chat.Activity
	typing     time.Time
	// revision counts the changes to records and activities.
	revision int
	changed  routines.Signal
}

// record is a Message as it is stored.
type record struct {
	Seq int `json:"seq"`
	// Edited is true if a reader may have an earlier version.
	Edited bool `json:"edited,omitempty"`
	Message

	size int
	// revision is the transcript's at the last edit by this worker.
	revision int
}

func newTranscript(state chat.State, log *slog.Logger) *transcript {
	return &transcript{state: state, log: log, writing: semaphore.NewWeighted(1), revision: 1}
}

func messageKey(seq int) string { return "message/" + strconv.Itoa(seq%maxMessages) }

// exclusively runs do as the only writer, on a transcript that has been read from
// the store. Reading it on first use keeps that out of a worker's start. Only a
// writer changes records, so do may read them without mu.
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
		r := record{size: len(stored), revision: 1}
		if err := json.Unmarshal(stored, &r); err != nil {
			t.log.Warn("skipped a damaged message of the transcript", "error", err)
			continue
		}
		records, t.next = append(records, r), max(t.next, r.Seq+1)
	}
	slices.SortFunc(records, func(a, b record) int { return cmp.Compare(a.Seq, b.Seq) })
	t.change(func() { t.records = newest(records) })
	return nil
}

// add stores and shows a message, unless its ID is there already. If there is an
// inbox, it must accept the message first; no answer can get ahead meanwhile.
func (t *transcript) add(ctx context.Context, m Message, inbox chat.Inbox) error {
	return t.exclusively(ctx, func() error {
		if t.index(m.ID) >= 0 {
			return nil
		}
		if inbox != nil {
			if err := inbox.Accept(ctx, chat.Batch{Envelopes: []chat.Envelope{m.envelope()}}); err != nil {
				return err
			}
		}
		// What was accepted is shown, even if its page has just been closed.
		ctx := context.WithoutCancel(ctx)
		m.Task, m.Session = t.place(ctx, m)
		r := record{Seq: t.next, Message: m}
		if err := t.store(ctx, &r); err != nil {
			return err
		}
		t.next++
		t.change(func() {
			t.revision++
			t.records = newest(append(t.records, r))
			if !m.Own {
				t.typing = time.Time{}
			}
		})
		return nil
	})
}

// place puts a message beside the one that it answers, or else in the selected task.
// A command has run by now, so one that selects another task shows there.
func (t *transcript) place(ctx context.Context, m Message) (task, session string) {
	if i := t.index(cmp.Or(m.ReplyTo, m.Under)); i >= 0 {
		return t.records[i].Task, t.records[i].Session
	}
	for _, task := range t.readOverview(ctx).Tasks {
		if task.Selected {
			return task.Name, task.Session
		}
	}
	return "", ""
}

// readOverview has no tasks if it fails, since the chat works without.
func (t *transcript) readOverview(ctx context.Context) chat.Overview {
	if t.overview == nil {
		return chat.Overview{}
	}
	overview, err := t.overview(ctx, Message{}.envelope())
	if err != nil && ctx.Err() == nil {
		t.log.Warn("the chat's tasks could not be read", "error", err)
	}
	return overview
}

// edit changes a stored message. One that is no longer kept is not an error.
func (t *transcript) edit(ctx context.Context, id chat.MessageID, change func(*Message)) error {
	return t.exclusively(ctx, func() error { return t.rewrite(ctx, t.index(id), change) })
}

func (t *transcript) rewrite(ctx context.Context, i int, change func(*Message)) error {
	if i < 0 {
		return nil
	}
	r := t.records[i]
	r.Edited = true
	change(&r.Message)
	if err := t.store(ctx, &r); err != nil {
		return err
	}
	t.change(func() {
		t.revision++
		r.revision = t.revision
		t.records[i] = r
		t.records = newest(t.records)
	})
	return nil
}

func (t *transcript) store(ctx context.Context, r *record) error {
	stored, err := json.Marshal(r)
	if err == nil {
		r.size, err = len(stored), t.state.Put(ctx, messageKey(r.Seq), stored)
	}
	if err != nil {
		return fmt.Errorf("store the transcript: %w", err)
	}
	return nil
}

func (t *transcript) change(do func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	do()
	t.changed.Notify()
}

func (t *transcript) file(ref string) (File, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, r := range t.records {
		if i := slices.IndexFunc(r.Files, func(f File) bool { return f.Ref == ref }); i >= 0 {
			return r.Files[i], true
		}
	}
	return File{}, false
}

// index looks from the end, where the ID usually is.
func (t *transcript) index(id chat.MessageID) int {
	for i, r := range slices.Backward(t.records) {
		if r.ID == id {
			return i
		}
	}
	return -1
}

// newest drops the records that are past the transcript's limits.
func newest(records []record) []record {
	first, size := len(records), 0
	for first > 0 && len(records)-first < maxMessages && size < maxShownBytes {
		first--
		size += records[first].size
	}
	return slices.Delete(records, 0, first)
}
