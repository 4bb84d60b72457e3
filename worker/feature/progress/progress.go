// Package progress shows that a turn is under way: a typing signal, and for a
// longer turn one preview that is edited in place. Lifecycle events drive it.
// The answer is always a new message, since edits do not notify, and the preview
// is then removed.
package progress

import (
	"context"
	"sync"
	"time"

	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/flow/env"
	"github.com/chanfleet/chanfleet/worker/flow/outbox"
	"github.com/chanfleet/chanfleet/worker/flow/turn"
	"github.com/chanfleet/chanfleet/worker/store"
)

// Table is the package's table.
var Table = store.Table{Name: "previews", Keep: 7 * store.Day, PerBot: true}

// A quicker turn is over before either would be seen. Where edits are cheap enough
// to stream, the preview comes as early as the first edit could.
const (
	typingAfter  = 300 * time.Millisecond
	previewAfter = time.Second
)

// Display shows one channel's progress.
type Display struct {
	env    env.Env
	outbox *outbox.Outbox
	can    chat.Capabilities
	typist chat.Typist // nil if the platform has no such signal
	editor chat.Editor // likewise
	sender chat.Adapter

	mu    sync.Mutex
	views map[string]*view
	// left holds an earlier worker's previews until their turns claim them.
	left map[string]preview
}

type preview struct {
	turn    string
	to      chat.Target
	message chat.MessageID
}

// New returns a display that does as much as the adapter allows.
func New(s env.Env, adapter chat.Adapter, out *outbox.Outbox) *Display {
	d := &Display{env: s, outbox: out, can: adapter.Capabilities(), sender: adapter, views: map[string]*view{}, left: map[string]preview{}}
	if d.can.TypingEvery > 0 {
		d.typist, _ = adapter.(chat.Typist)
	}
	if d.can.EditEvery > 0 {
		d.editor, _ = adapter.(chat.Editor)
	}
	return d
}

// Load reads the previews that an earlier worker left. Call it before turns resume.
func (d *Display) Load(tx *store.Tx) error {
	previews, err := store.All(tx, func(p *preview) []any { return []any{&p.turn, store.AsJSON(&p.to), &p.message} },
		"SELECT turn, target, message FROM previews WHERE channel = ?", d.env.Channel)
	for _, p := range previews {
		d.left[p.turn] = p
	}
	return err
}

// Tidy removes the left previews whose turns did not resume.
func (d *Display) Tidy(resumed []*turn.Turn) {
	d.mu.Lock()
	defer d.mu.Unlock()
	claimed := map[string]preview{}
	for _, t := range resumed {
		if p, ok := d.left[t.ID]; ok {
			claimed[t.ID] = p
			delete(d.left, t.ID)
		}
	}
	for _, p := range d.left {
		d.env.Routines.Go(func(ctx context.Context) { d.remove(ctx, p) })
	}
	d.left = claimed
}

// Watch takes a lifecycle event.
func (d *Display) Watch(t *turn.Turn, event chat.Event) {
	if d.typist == nil && d.editor == nil {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	v := d.views[t.ID]
	switch {
	case event.Type == chat.Started:
		v = &view{Display: d, turn: t, message: d.left[t.ID].message, over: make(chan struct{})}
		delete(d.left, t.ID)
		d.views[t.ID] = v
		v.timer = d.env.Routines.After(typingAfter, v.run)
	case v == nil:
	case event.Type == chat.ToolCall:
		v.tool = event.Tool
	case turn.Over(event):
		delete(d.views, t.ID)
		close(v.over)
		if v.timer.Stop() && v.message != "" {
			d.env.Routines.Go(v.run)
		}
	}
}

// remove waits for the answer to go out first, and outlasts a rate limit.
func (d *Display) remove(ctx context.Context, p preview) {
	if d.editor != nil {
		err := d.outbox.BestEffortRetrying(ctx, p.to, func(ctx context.Context, to chat.Target) error {
			return d.editor.Remove(ctx, to, p.message)
		})
		if err != nil && ctx.Err() != nil {
			return // The next worker finds its row.
		}
	}
	_ = d.env.WriteRetrying(func(tx *store.Tx) error {
		return tx.Exec("DELETE FROM previews WHERE channel = ? AND turn = ?", d.env.Channel, p.turn)
	})
}
