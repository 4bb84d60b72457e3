package web

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/chanfleet/chanfleet/worker/chat"
)

const maxPreviews = 32

// preview shows a preview, in place of any with the same ID.
func (t *transcript) preview(m Message) {
	t.change(func() {
		if i := slices.IndexFunc(t.previews, func(old Message) bool { return old.ID == m.ID }); i >= 0 {
			t.previews[i] = m
		} else {
			t.previews = append(slices.Delete(t.previews, 0, max(0, len(t.previews)+1-maxPreviews)), m)
		}
	})
}

func (t *transcript) dropPreview(id chat.MessageID) {
	t.change(func() {
		t.previews = slices.DeleteFunc(t.previews, func(m Message) bool { return m.ID == id })
	})
}

func (t *transcript) typeUntil(end time.Time) { t.change(func() { t.typing = end }) }

// showActivity shows a running turn's activity, or keeps an ended one with its message.
func (t *transcript) showActivity(ctx context.Context, activity chat.Activity) (err error) {
	if activity.Ended != "" {
		err = t.exclusively(ctx, func() error { return t.keepActivity(ctx, activity) })
	}
	t.change(func() {
		t.revision++
		t.activities = slices.DeleteFunc(t.activities, func(old chat.Activity) bool { return old.Turn == activity.Turn })
		if activity.Ended == "" {
			t.activities = append(t.activities, activity)
		}
	})
	return err
}

// keepActivity also moves the turn's messages to the session that it ran in.
func (t *transcript) keepActivity(ctx context.Context, activity chat.Activity) error {
	worked := len(activity.Steps) > 0 || len(activity.Todos) > 0
	for _, id := range slices.Backward(activity.Messages) {
		i := t.index(id)
		if i < 0 || t.records[i].Activity != nil || !worked && (activity.Session == "" || activity.Session == t.records[i].Session) {
			continue
		}
		err := t.rewrite(ctx, i, func(m *Message) {
			if m.Session = cmp.Or(activity.Session, m.Session); worked {
				m.Activity, worked = &activity, false
			}
		})
		if err != nil {
			return err
		}
	}
	// A turn with no message of its own, such as a schedule's or a retry, has its answer keep it.
	if last := len(t.records) - 1; worked && last >= 0 && t.records[last].Activity == nil && !t.records[last].Own {
		return t.rewrite(ctx, last, func(m *Message) { m.Activity = &activity })
	}
	return nil
}

// cursor is how far a reader has come.
type cursor struct {
	last chat.MessageID
	// revision is 0 on a new connection.
	revision int
}

// update is what a reader lacks.
type update struct {
	// reset means that the reader's last message is unknown, and all are given.
	reset           bool
	edits, messages []Message
	// work is nil unless a message or an activity has changed.
	work *Work
	live Live
	// outdated is closed when there is more.
	outdated <-chan struct{}
}

// since returns what is new to a reader, and moves its cursor past that.
func (t *transcript) since(c *cursor) update {
	t.mu.Lock()
	defer t.mu.Unlock()
	known := t.index(c.last)
	u := update{
		reset: known < 0 && c.last != "", outdated: t.changed.Next(),
		live: Live{Previews: slices.Clone(t.previews), TypingMs: max(0, time.Until(t.typing).Milliseconds())},
	}
	if c.revision == t.revision {
		return u
	}
	u.work = &Work{Running: slices.Clone(t.activities)}
	c.last = ""
	for i, r := range t.records {
		if c.last = r.ID; i > known {
			u.messages = append(u.messages, r.Message)
		} else if r.Edited && r.revision > c.revision {
			u.edits = append(u.edits, r.Message)
		}
	}
	c.revision = t.revision
	return u
}
