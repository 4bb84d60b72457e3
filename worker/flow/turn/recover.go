package turn

import (
	"context"
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/chanfleet/chanfleet/internal/trail"
	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/worker/flow/conversation"
	"github.com/chanfleet/chanfleet/worker/flow/notice"
	"github.com/chanfleet/chanfleet/worker/store"
)

// Recover takes over what earlier workers left: it attaches to the turns that
// still run in the daemon, tells the chats of those that were interrupted, and
// queues the rest. Call it once, before any Submit.
func (e *Engine) Recover(ctx context.Context, maxAge time.Duration) error {
	rows, err := store.Query(e.env.DB, func(tx *store.Tx) ([]row, error) {
		return loadRows(tx, "channel = ? AND parked IS NULL ORDER BY id", e.env.Channel)
	})
	if err != nil {
		return err
	}
	started, queued := group(rows, e.bootID)

	var resumed []*run
	keep := &agentpb.Turns{Channel: e.env.Channel}
	busy := map[string]bool{}
	for _, rows := range started {
		if rows[0].boot != e.bootID {
			if err := e.env.WriteRetrying(func(tx *store.Tx) error { return e.interrupted(tx, rows) }); err != nil {
				return err
			}
			continue
		}
		r, err := e.resume(rows)
		if err != nil {
			return err
		}
		for _, resume := range e.hooks.Resume {
			resume(r.turn)
		}
		resumed = append(resumed, r)
		keep.Ids = append(keep.Ids, r.turn.call.GetId())
		busy[r.turn.Conversation.Key] = true
	}
	for _, in := range queued {
		if in.Unprompted != nil {
			keep.Ids = append(keep.Ids, in.Unprompted.Turn)
		}
	}
	if _, err := e.agents.Keep(ctx, keep); err != nil {
		return fmt.Errorf("claim the running turns: %w", err)
	}

	// A message that waits behind a running turn is not stale, however long that takes.
	away := time.Since(e.lastDrained())
	fresh, err := e.filterQueued(queued, func(in *input) bool {
		return maxAge > 0 && min(time.Since(in.received), away) > maxAge && !busy[in.Conversation.Key]
	})
	if err != nil {
		return err
	}
	e.mu.Lock()
	for _, r := range resumed {
		e.launchLocked(e.queueLocked(r.turn.Conversation.Key), r)
	}
	e.enqueueLocked(fresh, false) // Each had its chance to steer when it arrived.
	e.mu.Unlock()
	e.env.Routines.Go(e.watchUnprompted)
	return nil
}

// group sorts rows into started turns and queued inputs, keeping their order. An input that
// was offered to a turn shares its fate if the daemon is gone; otherwise the turn's log tells.
func group(rows []row, bootID string) (started [][]row, queued []*input) {
	index := map[string]int{}
	for i, r := range rows {
		if at, offered := index[r.turn]; r.boot == "" && (!offered || started[at][0].boot == bootID) {
			queued = append(queued, &rows[i].input)
			continue
		}
		if _, ok := index[r.turn]; !ok {
			index[r.turn] = len(started)
			started = append(started, nil)
		}
		started[index[r.turn]] = append(started[index[r.turn]], r)
	}
	return started, queued
}

func inputsOf(rows []row) []*input {
	inputs := make([]*input, len(rows))
	for i := range rows {
		inputs[i] = &rows[i].input
	}
	return inputs
}

func (e *Engine) resume(rows []row) (*run, error) {
	t := newTurn(e.env.Routines.Context(), rows[0].turn, inputsOf(rows))
	t.Resumed, t.call = true, &agentpb.Turn{}
	if err := proto.Unmarshal(rows[0].call, t.call); err != nil {
		return nil, fmt.Errorf("read turn %s: %w", t.ID, err)
	}
	return &run{Engine: e, turn: t, digest: rows[0].brief}, nil
}

// interrupted parks a turn that died with its daemon. It may have had effects,
// so only its chat can decide to run it again.
func (e *Engine) interrupted(tx *store.Tx, rows []row) error {
	last, ticket := &rows[len(rows)-1].Request, rows[0].turn
	tx.OnCommit(func() { e.env.Trace(&last.Message, trail.Parked, "interrupted by a restart") })
	if err := markParked(tx, inputsOf(rows), ticket); err != nil {
		return err
	}
	_, err := e.routes.Update(tx, last.Conversation, func(route *conversation.Route) {
		if route.Session != "" {
			route.Used = conversation.Today() // So that its loss would not go unmentioned.
		}
	})
	if err != nil {
		return err
	}
	return e.outbox.EnqueueTx(tx, e.offerRetry(last, ticket, e.env.Of(notice.Interrupted)))
}

// filterQueued drops the inputs that the gates now refuse, and parks the stale ones.
func (e *Engine) filterQueued(queued []*input, stale func(*input) bool) (fresh []*input, err error) {
	for _, in := range queued {
		admission, err := e.hooks.Admit(&in.Request)
		switch {
		case err != nil:
		case in.Unprompted != nil: // Only its run can end it in the daemon.
			fresh = append(fresh, in)
		case admission.Refusal != "":
			e.env.Trace(&in.Message, trail.Refused, admission.Refusal)
			err = e.env.WriteRetrying(func(tx *store.Tx) error { return remove(tx, []*input{in}) })
		case stale(in):
			err = e.env.WriteRetrying(func(tx *store.Tx) error { return e.parkStale(tx, in) })
		default:
			fresh = append(fresh, in)
		}
		if err != nil {
			return nil, err
		}
	}
	return fresh, nil
}

// drainedKey holds the time at which a drain last ended. A message that waited for a
// restart is not stale, however long the turns before that took.
const drainedKey = "drained"

func (e *Engine) noteDrained() {
	err := e.env.DB.Write(func(tx *store.Tx) error {
		return tx.SetState(e.env.Channel, drainedKey, time.Now().AppendFormat(nil, time.RFC3339Nano))
	})
	if err != nil {
		e.env.Log.Warn("messages that waited long for this stop may need /retry", "error", err)
	}
}

// lastDrained is zero if that is not known.
func (e *Engine) lastDrained() (at time.Time) {
	text, _ := store.Query(e.env.DB, func(tx *store.Tx) ([]byte, error) { return tx.State(e.env.Channel, drainedKey) })
	_ = at.UnmarshalText(text)
	return at
}

// MarkRestored is for a store that comes from a backup. Its unanswered messages may
// have run since, so each then counts as interrupted, and waits for /retry.
func MarkRestored(tx *store.Tx) error {
	return tx.Exec("UPDATE inbox SET boot = 'restored', turn = iif(turn = '', 'restored' || id, turn) WHERE parked IS NULL")
}
