package turn

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/chanfleet/chanfleet/internal/bridge"
	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/worker/flow/conversation"
	"github.com/chanfleet/chanfleet/worker/store"
)

// Unprompted names a turn that the agent has begun by itself.
type Unprompted struct {
	Turn    string `json:"turn"`
	Session string `json:"session"`
}

// unpromptedQueue follows a conversation's key, and cannot be the end of a task's name.
// Such turns have a queue of their own: they
// run already, and their requests must not wait behind a turn that waits for the agent.
const unpromptedQueue = "|\x00unprompted"

// queueKey names the queue in which the request waits.
func (r *Request) queueKey() string {
	if r.Unprompted != nil {
		return r.Conversation.Key + unpromptedQueue
	}
	return r.Conversation.Key
}

// turnID is new, but for an unprompted turn, whose buttons must outlast a reload.
func (r *Request) turnID() string {
	if r.Unprompted != nil {
		return r.Unprompted.Turn
	}
	return NewID()
}

// address is the request without its content. The daemon keeps it with the session, which
// spares each turn a write.
func (r *Request) address() []byte {
	if r.Ephemeral {
		return nil
	}
	later := r.WithoutContent()
	later.Hold = 0
	encoded, _ := json.Marshal(&later) //nolint:errchkjson // The request has been stored as JSON.
	return encoded
}

// watchUnprompted stores each turn that an agent begins, which then ends like any other.
func (e *Engine) watchUnprompted(ctx context.Context) {
	err := e.callRetrying(ctx, func() error {
		return bridge.Follow(ctx, e.agents.Unprompted, &agentpb.Turns{Channel: e.env.Channel}, e.adopt)
	})
	if ctx.Err() == nil {
		e.env.Log.Error("what agents say after their turns will wait for the next start", "error", err)
	}
}

func (e *Engine) adopt(call *agentpb.Turn) error {
	var request Request
	if err := json.Unmarshal(call.GetAddress(), &request); err != nil {
		return fmt.Errorf("read the address: %w", err)
	}
	request.Unprompted = &Unprompted{Turn: call.GetId(), Session: call.GetSession().GetId()}
	if request.Quiet = true; request.Origin != FromWebhook {
		request.Origin = FromAgent
	}
	// The daemon repeats it until a worker has attached.
	return e.SubmitOnce(store.Key("unprompted", call.GetId()), request)
}

// attach is start for an unprompted turn. Its row is never marked as started: attaching
// prompts nothing, so any worker may repeat it.
func (r *run) attach() error {
	t := r.turn
	route, err := store.Query(r.env.DB, func(tx *store.Tx) (conversation.Route, error) { return r.routes.Get(tx, t.Conversation) })
	if err != nil {
		return err
	}
	if err := r.hooks.charge(t); err != nil && !errors.As(err, &r.overBudget) {
		return err
	}
	r.route = route
	route.Session = t.Unprompted.Session
	t.setCall(&agentpb.Turn{Id: t.Unprompted.Turn, Session: r.sessionOf(t.Conversation, route), ReadOnly: t.ReadOnly, Unprompted: true})
	r.admitted()
	return nil
}

// endsBackground reports whether the agent works by itself for someone who may start no
// turn. Its timers would otherwise go on spending in their name.
func (r *run) endsBackground() bool {
	return r.turn.Unprompted != nil && (r.overBudget != "" || r.revoked.Load())
}
