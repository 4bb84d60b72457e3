package turn

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/flow/conversation"
	"github.com/chanfleet/chanfleet/worker/flow/notice"
	"github.com/chanfleet/chanfleet/worker/flow/outbox"
	"github.com/chanfleet/chanfleet/worker/store"
)

// disposition is what becomes of a turn's inputs.
type disposition int

const (
	consumed disposition = iota
	parked               // for /retry
	requeued             // the agent never saw them
)

// ending is how a turn ends, and what its chat is told.
type ending struct {
	event       chat.Event
	disposition disposition
	// answered is true if the agent's text goes out; notice follows it.
	answered bool
	// interrupted is true if a new message cut the agent short.
	interrupted bool
	notice      string
	result      *agentpb.Result
}

func failed(cause, text string) ending {
	return ending{event: chat.Event{Type: chat.Failed, Error: cause}, disposition: parked, answered: true, notice: text}
}

// ended interprets the daemon's result.
func (r *run) ended(result *agentpb.Result) (end ending) {
	reason := cmp.Or(r.turn.cancelReason(), result.GetCancelled())
	switch failure := result.GetFailure(); {
	case !r.admitted():
		end = r.cancellation(agentpb.CancelReason_CANCEL_REASON_REVOKED, result)
	case reason != agentpb.CancelReason_CANCEL_REASON_UNSPECIFIED:
		end = r.cancellation(reason, result)
	case failure.GetKind() == agentpb.FailureKind_FAILURE_KIND_SESSION_NOT_LOADED:
		end = failed(failure.GetMessage(), notice.Failure(failure)+"\n\n"+r.env.Of(notice.SessionKept))
	case failure != nil:
		end = failed(failure.GetMessage(), notice.Failure(failure))
	default:
		end = ending{event: chat.Event{Type: chat.Completed}, answered: true, notice: notice.Completed(r.env.Language, result)}
	}
	end.result = result
	return end
}

func (r *run) cancellation(reason agentpb.CancelReason, result *agentpb.Result) ending {
	end := ending{event: cancelled(reason), answered: true, notice: notice.Cancelled(r.env.Language, reason)}
	// An agent that finished before the cancel reached it has a whole answer.
	finished := result.GetStopReason() == "end_turn"
	switch reason {
	case agentpb.CancelReason_CANCEL_REASON_STEER:
		if end.interrupted = result.GetPrompted() && !finished; !end.interrupted {
			end.notice = ""
		}
		if !result.GetPrompted() {
			end.disposition = requeued
		}
	case agentpb.CancelReason_CANCEL_REASON_CLEAR:
		end.answered = finished
	case agentpb.CancelReason_CANCEL_REASON_TIMEOUT, agentpb.CancelReason_CANCEL_REASON_STOPPED, agentpb.CancelReason_CANCEL_REASON_SHUTDOWN:
		end.disposition = parked
	case agentpb.CancelReason_CANCEL_REASON_REVOKED:
		end.answered = false
	default:
	}
	return end
}

// conclude stores the reply and the inputs' disposition in one transaction, frees the
// conversation, and reports the outcome.
func (r *run) conclude(ctx context.Context, end ending) {
	t := r.turn
	t.Result = end.result
	replies, err := r.store(end)
	if err != nil && ctx.Err() == nil {
		// The next worker would fail on the same answer, and so would every one after it.
		end = failed(err.Error(), r.env.Of(notice.NotStored))
		end.answered = false
		replies, err = r.store(end)
	}
	if err != nil {
		r.finishTurn(t, nil, nil)
		return
	}
	if call := t.currentCall(); call != nil {
		r.releases.add(call.GetId())
		if t.Ephemeral || end.event.Reason == chat.ByClear || r.endsBackground() {
			r.closeSession(call.GetSession())
		}
	}
	_, again := r.split(end)
	r.finishTurn(t, again, r.interruption(end))
	r.emit(t, r.await(ctx, replies, end.event))
}

// store commits the ending. An answer that makes rendering panic is an error.
func (r *run) store(end ending) (replies []*outbox.Reply, err error) {
	if r.turn.Unprompted != nil {
		end.disposition = consumed // There is no prompt to run again.
	}
	if !r.recoverPanic(func() { replies = r.replies(end) }) {
		return nil, errors.New("the answer could not be rendered")
	}
	return replies, r.env.WriteRetrying(func(tx *store.Tx) error {
		tx.OnCommit(func() { r.turn.stored.Store(true) })
		for _, reply := range replies {
			if err := r.outbox.Post(tx, reply); err != nil {
				return err
			}
		}
		for _, hook := range r.hooks.Store {
			if err := hook(tx, r.turn); err != nil {
				return err
			}
		}
		return errors.Join(r.settleInputs(tx, end), r.settleRoute(tx, end.result))
	})
}

// replies keeps the notice apart, so that an open code fence in a broken-off
// answer cannot swallow it.
func (r *run) replies(end ending) []*outbox.Reply {
	t := r.turn
	var replies []*outbox.Reply
	if end.answered {
		answer := t.Answer(t.Text())
		answer.Verbatim = true
		for _, amend := range r.hooks.Answer {
			amend(t, &answer)
		}
		if end.event.Type == chat.Completed && !t.Quiet && end.notice == "" && strings.TrimSpace(answer.Text) == "" && len(answer.Files) == 0 {
			answer.Text = r.env.Of(notice.NoAnswer)
		}
		replies = append(replies, r.outbox.Render(answer))
	}
	switch {
	case end.disposition == parked:
		replies = append(replies, r.outbox.Render(r.offerRetry(t.Request, t.ID, end.notice)))
	case end.notice != "":
		replies = append(replies, r.outbox.Render(t.Answer(end.notice)))
	}
	if r.overBudget != "" && end.result.GetPrompted() {
		replies = append(replies, r.outbox.Render(t.Answer(string(r.overBudget)+" "+r.env.Of(notice.BackgroundEnded))))
	}
	return slices.DeleteFunc(replies, (*outbox.Reply).Empty)
}

func (r *run) settleInputs(tx *store.Tx, end ending) error {
	settled, again := r.split(end)
	if end.disposition == parked {
		return markParked(tx, settled, r.turn.ID)
	}
	return errors.Join(remove(tx, settled), markQueued(tx, again))
}

func (r *run) settleRoute(tx *store.Tx, result *agentpb.Result) error {
	t := r.turn
	if t.Ephemeral {
		return r.routes.Forget(tx, t.Conversation)
	}
	if !result.GetPrompted() {
		return nil
	}
	record := func(route *conversation.Route) {
		if route.Session != t.currentCall().GetSession().GetId() {
			return // It was cleared meanwhile.
		}
		route.Used = conversation.Today()
		switch {
		case result.GetFailure().GetKind() == agentpb.FailureKind_FAILURE_KIND_AGENT_DIED, result.GetForgotten():
			route.Brief = ""
		case t.Unprompted != nil:
		case result.GetFailure() == nil: // An agent may not keep a prompt that failed.
			route.Brief = r.digest
		}
		usage := result.GetUsage()
		route.Usage = conversation.Usage{
			Input:       route.Usage.Input + usage.GetInputTokens(),
			Output:      route.Usage.Output + usage.GetOutputTokens(),
			ContextUsed: cmp.Or(usage.GetContextUsed(), route.Usage.ContextUsed),
			ContextSize: cmp.Or(usage.GetContextSize(), route.Usage.ContextSize),
		}
	}
	after := r.route
	if record(&after); after.Session != "" && after == r.route {
		return nil // The turn has brought no news.
	}
	_, err := r.routes.Update(tx, t.Conversation, record)
	return err
}

// await turns a completion into a failure if the platform refuses the reply for good.
func (r *run) await(ctx context.Context, replies []*outbox.Reply, event chat.Event) chat.Event {
	if len(replies) == 0 {
		return event
	}
	switch err := replies[0].Outcome(ctx); {
	case err == nil:
		r.turn.Outcome = Outcome{event.Type, Delivered}
	case errors.Is(err, outbox.ErrWaiting):
		r.turn.Outcome = Outcome{event.Type, Waiting}
	default:
		r.turn.Outcome = Outcome{event.Type, Refused}
		if event.Type == chat.Completed {
			return chat.Event{Type: chat.Failed, Error: "the platform refused the reply: " + err.Error()}
		}
	}
	return event
}
