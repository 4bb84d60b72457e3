package turn

import (
	"context"
	"slices"
	"strings"

	"github.com/chanfleet/chanfleet/internal/trail"
	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/worker/flow/prompttext"
	"github.com/chanfleet/chanfleet/worker/store"
)

// interruption is a turn that was cancelled for a new message.
type interruption struct {
	// prompt and images are set if the agent has forgotten them.
	prompt string
	images []*agentpb.Image
}

const (
	steerNote     = "[The message below interrupted your work on the previous request. Go on with that too, unless the message says otherwise.]"
	forgottenNote = "[You were working on this request, and may have done part of it:]"
)

// blocks tell the agent of the interruption. There are none for nil.
func (i *interruption) blocks() []string {
	switch {
	case i == nil:
		return nil
	case i.prompt == "":
		return []string{steerNote}
	}
	return []string{forgottenNote, prompttext.Cut(i.prompt, maxJoined/4), steerNote}
}

// steerLocked offers a new message to the running turn. If the agent cannot take it
// there, the turn is cancelled, and the message runs next.
func (e *Engine) steerLocked(q *queue, in *input) {
	t := q.active
	if t.currentCall() == nil {
		t.Cancel(agentpb.CancelReason_CANCEL_REASON_STEER)
		return
	}
	earlier, done := q.offered, make(chan struct{})
	q.offered = done
	e.env.Routines.Go(func(ctx context.Context) {
		defer close(done)
		if earlier != nil {
			<-earlier // Messages reach the agent in order.
		}
		if !t.passedOver {
			t.passedOver = !e.steer(ctx, t, in)
		}
	})
}

// steer reports whether the input has joined the turn.
func (e *Engine) steer(ctx context.Context, t *Turn, in *input) bool {
	// Files and speech need the Prepare hooks, and another sender has other rights.
	if m := &in.Message; len(m.Attachments) == 0 && !m.Spoken && m.Sender.ID == t.Message.Sender.ID && !t.ForAgent() {
		if e.hooks.charge(&Turn{Request: &in.Request, inputs: []*input{in}}) != nil {
			return false
		}
		if e.offer(ctx, t, in.id) {
			t.wasJoined.Store(true)
			return true
		}
	}
	// A cancel drops what the agent has not read yet, and nothing tells whether it has.
	// So a turn that a message has joined is left to end.
	if ctx.Err() == nil && !t.wasJoined.Load() {
		t.Cancel(agentpb.CancelReason_CANCEL_REASON_STEER)
	}
	return false
}

// offer reports whether the agent took the input. It leaves its queue when the turn's log says so.
func (e *Engine) offer(ctx context.Context, t *Turn, id int64) (taken bool) {
	var rows []row
	// From here on it may have reached the agent, so after a crash it is parked with the turn.
	err := e.env.WriteRetrying(func(tx *store.Tx) (err error) {
		if rows, err = loadRows(tx, "id = ? AND turn = ''", id); err != nil {
			return err
		}
		return tx.Exec("UPDATE inbox SET turn = ? WHERE id = ? AND turn = ''", t.ID, id)
	})
	if err != nil || len(rows) == 0 {
		return false
	}
	request := &agentpb.SteerRequest{Channel: e.env.Channel, Turn: t.currentCall().GetId(), Id: id, Prompt: join(words(&rows[0].Request))}
	_ = e.callRetrying(ctx, func() error { // Any failure means that it was not taken.
		answered, err := e.agents.Steer(ctx, request)
		taken = answered.GetAccepted()
		return err
	})
	if !taken && ctx.Err() == nil {
		_ = e.env.WriteRetrying(func(tx *store.Tx) error {
			return tx.Exec("UPDATE inbox SET turn = '' WHERE id = ? AND turn = ? AND boot = '' AND parked IS NULL", id, t.ID)
		})
	}
	return taken
}

// absorb moves an input that the agent has taken from its queue into the turn.
func (r *run) absorb(id int64) {
	r.turn.wasJoined.Store(true)
	r.mu.Lock()
	q := r.queues[r.turn.queueKey()]
	i := slices.IndexFunc(q.waiting, func(in *input) bool { return in.id == id })
	if i >= 0 {
		r.joined = append(r.joined, q.waiting[i])
		q.waiting = slices.Delete(q.waiting, i, i+1)
		r.waiting--
	}
	r.mu.Unlock()
	if i >= 0 {
		r.env.Trace(&r.joined[len(r.joined)-1].Message, trail.Started, "joined the running turn")
	}
}

// split sorts the turn's inputs into those that share its ending and those that run again.
func (r *run) split(end ending) (settled, again []*input) {
	switch {
	case end.disposition == requeued:
		return nil, slices.Concat(r.turn.inputs, r.joined)
	case end.interrupted: // Only a worker that had not read the log yet cancels after a join.
		return r.turn.inputs, r.joined
	}
	return slices.Concat(r.turn.inputs, r.joined), nil
}

// interruption is what the conversation's next turn must be told, or nil.
func (r *run) interruption(end ending) *interruption {
	t := r.turn
	switch {
	case end.disposition == requeued, t.ForAgent():
		return t.afterSteer // The agent has not been told yet.
	case !end.interrupted:
		return nil
	case end.result.GetForgotten():
		call := t.currentCall()
		return &interruption{prompt: strings.TrimSpace(strings.TrimPrefix(call.GetPrompt(), r.briefing)), images: call.GetImages()}
	}
	return &interruption{}
}
