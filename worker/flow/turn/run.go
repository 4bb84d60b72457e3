package turn

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/chanfleet/chanfleet/internal/bridge"
	"github.com/chanfleet/chanfleet/internal/routines"
	"github.com/chanfleet/chanfleet/internal/trail"
	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/flow/conversation"
	"github.com/chanfleet/chanfleet/worker/flow/notice"
	"github.com/chanfleet/chanfleet/worker/flow/prompttext"
	"github.com/chanfleet/chanfleet/worker/store"
)

// maxStarts allows for a session that died, then could not be loaded.
const maxStarts = 3

// run is the goroutine of one turn.
type run struct {
	*Engine
	turn *Turn

	draft *Draft
	// prepared counts the Prepare hooks that are done, so that none runs twice.
	prepared int
	// route is the conversation's as the turn began; zero if it was resumed.
	route conversation.Route
	// digest is what the session will have been told once it has the prompt.
	digest string
	// briefing begins the prompt, if it is not empty.
	briefing string
	// joined are the inputs that the agent took while the turn ran.
	joined []*input
	// overBudget is why an unprompted turn must be its session's last, or empty.
	overBudget Refusal

	revoked atomic.Bool
}

func (r *run) run(ctx context.Context) {
	end, ok := r.execute(ctx)
	r.turn.cleanUp()
	if !ok {
		r.finishTurn(r.turn, nil, nil) // The store has it, for the next worker.
		return
	}
	r.conclude(ctx, end)
}

// execute takes the turn to its ending, unless the worker stops first.
func (r *run) execute(ctx context.Context) (end ending, ok bool) {
	t := r.turn
	if t.Resumed {
		r.admitted()
	}
	if r.hooks.Revocable {
		r.env.Routines.Go(r.watchAccess)
	}
	for starts := 1; ; starts++ {
		if starts > 1 || !t.Resumed {
			if err := store.Retrying(t.ctx, r.env.Log, r.start); err != nil {
				return r.notStarted(ctx, err)
			}
		}
		r.emit(t, chat.Event{Type: chat.Started, Resumed: t.Resumed})
		result, err := r.follow(ctx)
		if err != nil && ctx.Err() != nil {
			return ending{}, false
		} else if err != nil {
			r.env.Log.Error("the daemon refused a turn", "error", err)
			return failed(err.Error(), r.env.Of(notice.BrokeOff)), true
		}
		kind := result.GetFailure().GetKind()
		// Nothing goes with a session that was never prompted, whatever keeps it from loading.
		lost := kind == agentpb.FailureKind_FAILURE_KIND_SESSION_LOST ||
			kind == agentpb.FailureKind_FAILURE_KIND_SESSION_NOT_LOADED && r.route.Session != "" && r.route.Used == 0
		// An agent that died before it had the prompt has done nothing with it.
		died := kind == agentpb.FailureKind_FAILURE_KIND_SESSION_DIED ||
			kind == agentpb.FailureKind_FAILURE_KIND_AGENT_DIED && !result.GetPrompted()
		if !lost && !died || t.Unprompted != nil || starts == maxStarts {
			return r.ended(result), true
		}
		if err := r.resetSession(lost); err != nil {
			return r.notStarted(ctx, err)
		}
	}
}

// start prepares the prompt, and commits the started mark before it goes out. It may be
// called again, and then goes on where it failed.
func (r *run) start() error {
	t := r.turn
	if t.Unprompted != nil {
		return r.attach()
	}
	admission, err := r.hooks.Admit(t.Request)
	if err != nil {
		return err
	} else if admission.Refusal != "" {
		return Refusal(r.env.Of(notice.NotAdmitted))
	}
	if r.draft == nil {
		r.draft = &Draft{}
		if t.afterSteer != nil && !t.ForAgent() {
			r.draft.Images = slices.Clone(t.afterSteer.images)
		}
	}
	for ; r.prepared < len(r.hooks.Prepare); r.prepared++ {
		if err := r.hooks.Prepare[r.prepared](t.ctx, t, r.draft); err != nil {
			return err
		}
	}
	session, route, err := r.Session(t.ctx, t.Conversation)
	if err != nil {
		return err
	}
	r.route = route
	brief := r.hooks.Brief(t, route.Brief)
	r.digest, r.briefing = brief.Digest, brief.Text
	// Each start has its own ID, since the daemon remembers the last one's result.
	call := &agentpb.Turn{
		Id: NewID(), Session: session, Prompt: compose(t, brief.Text, r.draft), Images: r.draft.Images,
		ReadOnly: t.ReadOnly, Chat: string(t.Message.Reply.Chat), Sender: string(t.Message.Sender.ID),
		SenderName: prompttext.Name(t.Message.Sender), Excerpt: prompttext.Cut(r.env.Secrets.String(t.Message.Text), 200),
		Operator: admission.Operator, Address: t.address(),
	}
	if err := t.commit(); err != nil {
		return err
	}
	err = r.env.WriteRetrying(func(tx *store.Tx) error {
		for _, commit := range r.draft.Commit {
			if err := commit(tx); err != nil {
				return err
			}
		}
		if route.Start.At == 0 {
			if err := r.routes.Begin(tx, t.Conversation, route.Session, t.Messages()[0]); err != nil {
				return err
			}
		}
		return markStarted(tx, t, r.bootID, call, r.digest)
	})
	if err != nil {
		return err
	}
	r.draft.Commit = nil
	if earlier := t.currentCall(); earlier != nil {
		r.releases.add(earlier.GetId())
	}
	t.setCall(call)
	return nil
}

// follow streams the turn from the daemon. It fails when the worker stops, or when
// the daemon refuses the call itself.
func (r *run) follow(ctx context.Context) (*agentpb.Result, error) {
	t, call := r.turn, r.turn.currentCall()
	passed := make(chan struct{})
	unhook := context.AfterFunc(t.ctx, func() {
		defer close(passed)
		r.passCancel(ctx, call)
	})
	defer func() {
		if !unhook() {
			<-passed // A cancel that came after the release would be remembered for good.
		}
	}()

	var result *agentpb.Result
	err := r.callRetrying(ctx, func() error {
		t.setCall(call)
		return bridge.Follow(ctx, r.agents.Run, call, func(step *agentpb.Progress) error {
			for _, event := range step.GetEvents() {
				r.handle(event)
			}
			result = step.GetResult()
			return nil
		})
	})
	if err == nil && result == nil {
		err = errors.New("the turn's log ended with no result")
	}
	return result, err
}

func (r *run) passCancel(ctx context.Context, call *agentpb.Turn) {
	reason := r.turn.cancelReason()
	if reason == agentpb.CancelReason_CANCEL_REASON_UNSPECIFIED {
		return // The worker is stopping, which leaves the turn running.
	}
	r.emit(r.turn, cancelled(reason))
	// Someone asked for this, so a stopping worker still tries it once.
	_ = r.callRetrying(ctx, func() error {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
		defer cancel()
		_, err := r.agents.Cancel(ctx, &agentpb.CancelRequest{Channel: r.env.Channel, Turn: call.GetId(), Reason: reason})
		return err
	})
}

// callRetrying repeats an idempotent call while the daemon is out of reach, until ctx is done.
func (e *Engine) callRetrying(ctx context.Context, call func() error) error {
	err := call()
	if !bridge.Transient(err) || ctx.Err() != nil {
		return err
	}
	e.env.Log.Warn("a call to the daemon failed; trying again", "error", err)
	return routines.Retry(ctx, call, bridge.Transient, backoff.WithMaxElapsedTime(0))
}

// maxTitle bounds a tool's title in a lifecycle event, in code points.
const maxTitle = 500

func (r *run) handle(event *agentpb.Event) {
	t := r.turn
	t.record(event)
	if text := event.GetText(); text != nil {
		r.emit(t, chat.Event{Type: chat.TextChunk, Chunk: text.GetText()})
	} else if tool := event.GetTool(); tool != nil {
		r.emit(t, chat.Event{Type: chat.ToolCall, Tool: chat.Tool{
			ID: tool.GetId(), Title: prompttext.Cut(tool.GetTitle(), maxTitle), Kind: tool.GetKind(), Status: tool.GetStatus(),
		}})
	} else if steered := event.GetSteered(); steered != nil {
		r.absorb(steered.GetId())
	} else if event.GetInteraction() != nil && !r.admitted() {
		return
	}
	for _, subscriber := range r.hooks.Events {
		subscriber(t, event)
	}
}

// resetSession updates the route of a session that died, or that the agent has lost,
// so that the turn can start again.
func (r *run) resetSession(lost bool) error {
	t := r.turn
	var refusal error
	err := r.env.WriteRetrying(func(tx *store.Tx) error {
		var hadHistory bool
		_, err := r.routes.Update(tx, t.Conversation, func(route *conversation.Route) {
			if route.Session != t.currentCall().GetSession().GetId() {
				return // It was cleared meanwhile.
			}
			hadHistory, route.Brief = route.Used != 0, ""
			if lost && (!hadHistory || t.Conversation.Task == "") {
				*route = conversation.Route{Model: route.Model, Mode: route.Mode}
			}
		})
		if lost && hadHistory && t.Conversation.Task != "" {
			refusal = Refusal(notice.TaskSessionLost(r.env.Language, t.Conversation.Task))
		} else if lost && hadHistory {
			err = errors.Join(err, r.outbox.EnqueueTx(tx, t.Answer(r.env.Of(notice.SessionReplaced))))
		}
		// The agent never had the prompt, so a stop before the next start interrupts nothing.
		return errors.Join(err, markQueued(tx, t.inputs))
	})
	return cmp.Or(err, refusal)
}

// notStarted is the ending of a turn whose prompt did not go out.
func (r *run) notStarted(ctx context.Context, err error) (end ending, ok bool) {
	if reason := r.turn.cancelReason(); reason != agentpb.CancelReason_CANCEL_REASON_UNSPECIFIED {
		return r.ended(&agentpb.Result{Cancelled: reason}), true
	}
	if ctx.Err() != nil || errors.Is(err, context.Canceled) || r.isDraining() {
		return ending{}, false
	}
	refusal, ok := errors.AsType[Refusal](err)
	if !ok {
		r.env.Log.Error("a turn could not start", "error", err)
		refusal = Refusal(r.env.Of(notice.NotStarted))
	}
	return failed(string(refusal), string(refusal)), true
}

// recheckEvery bounds how long a turn outlasts a revocation by another process.
const recheckEvery = time.Second

// admitted cancels the turn, and reports false, once its sender has lost access.
func (r *run) admitted() bool {
	if admission, err := r.hooks.Admit(r.turn.Request); err == nil && admission.Refusal != "" && !r.revoked.Swap(true) {
		r.env.Trace(&r.turn.Message, trail.Refused, admission.Refusal)
		r.turn.Cancel(agentpb.CancelReason_CANCEL_REASON_REVOKED)
	}
	return !r.revoked.Load()
}

// watchAccess goes on until the agent is done with the turn.
func (r *run) watchAccess(context.Context) {
	for routines.Sleep(r.turn.ctx, recheckEvery) {
		r.admitted()
	}
}
