// Package progress shows that a turn is under way: a typing signal, and for a
// longer turn one preview that is edited in place. The turn's events drive it.
// The answer is always a new message, since edits do not notify, and the preview
// is then removed.
package progress

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/chanfleet/chanfleet/proto/agentpb"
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

// A preview waits a twentieth of its turn's age between edits, up to slowestEdit, since
// platforms ration their calls.
const (
	editsPerAge = 20
	slowestEdit = 30 * time.Second
)

// Display shows one channel's progress.
type Display struct {
	env      env.Env
	outbox   *outbox.Outbox
	can      chat.Capabilities
	typist   chat.Typist // nil if the platform has no such signal
	editor   chat.Editor // likewise
	sender   chat.Adapter
	previews bool
	// textOnly is true if the adapter draws the agent's work itself.
	textOnly bool

	mu    sync.Mutex
	views map[string]*view
	// left holds an earlier worker's previews until their turns claim them.
	left map[string]preview
}

type preview struct {
	turn    string
	to      chat.Target
	message chat.MessageID
	// since is when the turn began, in milliseconds since 1970.
	since int64
}

// New returns a display that does as much as the adapter allows. Without previews, it only signals typing.
func New(s env.Env, adapter chat.Adapter, out *outbox.Outbox, previews bool) *Display {
	d := &Display{env: s, outbox: out, can: adapter.Capabilities(), sender: adapter, views: map[string]*view{}, left: map[string]preview{}}
	if d.can.TypingEvery > 0 {
		d.typist, _ = adapter.(chat.Typist)
	}
	if d.can.EditEvery > 0 {
		d.editor, _ = adapter.(chat.Editor)
	}
	d.previews = previews && d.editor != nil
	_, d.textOnly = adapter.(chat.Viewer)
	return d
}

// Load reads the previews that an earlier worker left. Call it before turns resume.
func (d *Display) Load(tx *store.Tx) error {
	previews, err := store.All(tx, func(p *preview) []any { return []any{&p.turn, store.AsJSON(&p.to), &p.message, &p.since} },
		"SELECT turn, target, message, at FROM previews WHERE channel = ?", d.env.Channel)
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
	// A scheduled check may have nothing to say, and then shows nothing.
	if d.typist == nil && d.editor == nil || t.Origin == turn.FromSchedule {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	v := d.views[t.ID]
	switch {
	case event.Type == chat.Started:
		left := d.left[t.ID]
		v = &view{Display: d, turn: t, message: left.message, since: time.UnixMilli(cmp.Or(left.since, store.Now())), over: make(chan struct{})}
		delete(d.left, t.ID)
		d.views[t.ID] = v
		v.timer = d.env.Routines.After(typingAfter, v.run)
	case v == nil:

	case turn.Over(event):
		delete(d.views, t.ID)
		close(v.over)
		if v.timer.Stop() && v.message != "" {
			d.env.Routines.Go(v.run)
		}
	}
}

// Note takes an event of a turn's log.
func (d *Display) Note(t *turn.Turn, event *agentpb.Event) {
	if !d.previews {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if v := d.views[t.ID]; v != nil {
		v.status.note(event)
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
