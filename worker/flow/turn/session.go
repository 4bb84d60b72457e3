package turn

import (
	"context"

	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/worker/flow/conversation"
	"github.com/chanfleet/chanfleet/worker/flow/notice"
	"github.com/chanfleet/chanfleet/worker/store"
)

// Session returns a conversation's session, which it opens if there is none. If
// the agent cannot, the error is a Refusal.
func (e *Engine) Session(ctx context.Context, c conversation.Conversation) (*agentpb.Session, conversation.Route, error) {
	route, err := store.Query(e.env.DB, func(tx *store.Tx) (conversation.Route, error) { return e.routes.Get(tx, c) })
	if err != nil || route.Session != "" {
		return e.sessionOf(c, route), route, err
	}
	opened, err := e.open(ctx, e.sessionOf(c, route))
	if err != nil {
		return nil, route, err
	}
	if failure := opened.GetFailure(); failure != nil {
		return nil, route, Refusal(notice.Failure(failure))
	}
	err = e.env.WriteRetrying(func(tx *store.Tx) (err error) {
		route, err = e.routes.Update(tx, c, func(r *conversation.Route) {
			if r.Session == "" { // A command may have opened one meanwhile.
				r.Session = opened.GetId()
			}
		})
		return err
	})
	return e.sessionOf(c, route), route, err
}

// open tries once more if the agent died meanwhile, since a fresh one takes its place.
func (e *Engine) open(ctx context.Context, session *agentpb.Session) (*agentpb.Opened, error) {
	opened, err := e.agents.Open(ctx, session)
	if opened.GetFailure().GetKind() == agentpb.FailureKind_FAILURE_KIND_AGENT_DIED {
		return e.agents.Open(ctx, session)
	}
	return opened, err
}

func (e *Engine) sessionOf(c conversation.Conversation, route conversation.Route) *agentpb.Session {
	return &agentpb.Session{
		Channel: e.env.Channel, Id: route.Session, Workspace: c.Workspace.Name, Dir: c.Dir,
		Model: route.Model, Mode: route.Mode, Conversation: c.Key,
	}
}

// Clear forgets a conversation's session when tx commits, and cancels its turn.
// Waiting messages run in the new session.
func (e *Engine) Clear(tx *store.Tx, c conversation.Conversation) error {
	route, err := e.routes.Get(tx, c)
	if err != nil {
		return err
	}
	tx.OnCommit(func() {
		if t, _ := e.State(c); t != nil {
			t.Cancel(agentpb.CancelReason_CANCEL_REASON_CLEAR)
		} else {
			e.closeSession(e.sessionOf(c, route))
		}
	})
	return e.routes.Forget(tx, c)
}

// closeSession has the agent free a session and end its background work. It can be loaded again.
func (e *Engine) closeSession(session *agentpb.Session) {
	if session.GetId() != "" {
		e.env.Routines.Go(func(ctx context.Context) { _, _ = e.agents.Close(ctx, session) })
	}
}
