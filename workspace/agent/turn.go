package agent

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"time"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/internal/lang"
	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/workspace/agent/acp"
	"github.com/chanfleet/chanfleet/workspace/agent/acp/jsonrpc"
	"github.com/chanfleet/chanfleet/workspace/agent/interaction"
	"github.com/chanfleet/chanfleet/workspace/agent/pool"
	"github.com/chanfleet/chanfleet/workspace/agent/preset"
	"github.com/chanfleet/chanfleet/workspace/agent/sessionlog"
	"github.com/chanfleet/chanfleet/workspace/agent/tools"
)

// turnSpec is what is asked of a turn.
type turnSpec struct {
	setup
	info    TurnInfo
	prompt  func(acp.Capabilities) json.RawMessage
	timeout time.Duration
	// reportDeath ends the turn unprompted if the session's agent has crashed.
	reportDeath bool
	replyTo     replyTo
}

// turn is one prompt, from the wait for its session to its result.
type turn struct {
	turnSpec
	engine    *engine
	session   *session
	log       *sessionlog.Span
	pending   *interaction.Pending
	toolCalls tools.Calls
	steering  steering
	// ctx ends when the turn is cancelled.
	ctx       context.Context
	cancelCtx context.CancelFunc

	mu     sync.Mutex
	agent  *acp.Agent // set while the prompt is out
	modes  acp.Menu
	reason agentpb.CancelReason
	parser parser
	// approvalMode starts as the policy's, and follows the settings.
	approvalMode config.ApprovalMode
	ended        bool
}

// newTurn returns a turn that counts as running. The caller must call run, and release its log.
func (e *engine) newTurn(spec turnSpec) *turn {
	spec.info.Root, spec.info.Session, spec.info.Started = spec.ref.Root, spec.ref.ID, time.Now()
	t := &turn{turnSpec: spec, engine: e, session: e.sessions.get(spec.ref), approvalMode: spec.policy.Mode}
	t.log = t.session.log.Begin(spec.info.ID)
	t.parser.secrets, t.parser.policy = e.config.Secrets, spec.policy
	t.pending = interaction.NewPending(spec.info.ID, e.ids, e.config.Timings.Permission, t.log)
	t.ctx, t.cancelCtx = context.WithCancel(context.Background())
	e.running.add(t)
	return t
}

func (t *turn) run() {
	defer t.cancelCtx()
	result := &agentpb.Result{}
	err := t.execute(result)
	t.prompt = nil // A kept result should not keep the prompt.
	if err != nil && !errors.Is(err, context.Canceled) {
		t.engine.config.Log.Warn("turn failed", "channel", t.info.Channel, "turn", t.info.ID, "error", err)
		result.Failure = failureIn(t.language, err)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.endLocked(result)
}

func (t *turn) execute(result *agentpb.Result) error {
	lease, err := t.engine.pool.Acquire(t.ctx, t.ref)
	if err != nil {
		return err
	}
	defer lease.Release()
	if err := t.ctx.Err(); err != nil {
		return err
	}
	if lease.TakeDeath() && t.reportDeath {
		result.Failure = sessionDied(t.language)
		return nil
	}
	if err := t.ready(t.ctx, lease, t.session, false); err != nil {
		return err
	}

	leave := t.engine.work(t.ref.Root)
	defer func() { leave() }()
	lease.Begin()
	endCheckpoint := t.beginCheckpoint()
	defer func() { result.Changes = endCheckpoint() }()
	t.session.turn.Store(t)
	defer t.session.turn.Store(nil)
	t.session.later.follow(t, lease)
	answer, err := t.send(lease)
	if errors.Is(err, jsonrpc.ErrClosed) {
		lease.Crashed()
		lease.TakeDeath()
		result.Failure = sessionDied(t.language)
		return nil
	} else if err != nil {
		return err
	}
	result.Prompted = true

	response, answered := t.await(answer)
	t.steering.close()
	result.Forgotten = t.ctx.Err() != nil && preset.ForgetsCancelledTurns(lease.Agent().Info)
	if !answered {
		t.engine.config.Log.Warn("the agent ignored a cancel, and is replaced", "channel", t.info.Channel, "turn", t.info.ID)
		// It may go on changing files for as long as its process lives.
		gone, leaveLater := lease.Abandon(), leave
		leave = func() {}
		go func() { <-gone; leaveLater() }()
		return nil
	}
	stop, err := lease.Agent().Stopped(response)
	result.StopReason = stop.Reason
	result.Usage = &agentpb.Usage{InputTokens: stop.Usage.Input, OutputTokens: stop.Usage.Output}
	if t.ctx.Err() != nil {
		return nil // Some agents answer a cancel with an error. A crash is left for the next turn to report.
	}
	if t.runsCommand() { // Codex leaves the call of a background command open.
		t.session.later.noteBackground(acp.MarkTasks)
	}
	return lease.Check(err)
}

func sessionDied(l lang.Language) *agentpb.Failure {
	died := failureIn(l, refused(lang.M("The agent has ended since the last message. The next one starts it again.")))
	died.Kind = agentpb.FailureKind_FAILURE_KIND_SESSION_DIED
	return died
}

// send sends the prompt unless the turn is cancelled. The lock puts any cancel
// either before the prompt or behind it on the wire.
func (t *turn) send(lease *pool.Lease) (<-chan jsonrpc.Response, error) {
	agent, modes := lease.Agent(), lease.State().Modes
	blocks := t.withToolHint(agent, t.prompt(agent.Capabilities))
	t.mu.Lock()
	defer t.mu.Unlock()
	if err := t.ctx.Err(); err != nil {
		return nil, err
	}
	answer, err := agent.Prompt(t.ref.ID, blocks)
	if err == nil {
		t.agent, t.modes = agent, modes
	}
	return answer, err
}

// await waits for the agent's answer, and after a cancel only for the grace period.
func (t *turn) await(answer <-chan jsonrpc.Response) (jsonrpc.Response, bool) {
	if t.timeout > 0 {
		defer time.AfterFunc(t.timeout, func() { t.cancel(agentpb.CancelReason_CANCEL_REASON_TIMEOUT) }).Stop()
	}
	select {
	case response := <-answer:
		return response, true
	case <-t.ctx.Done():
	}
	select {
	case response := <-answer:
		return response, true
	case <-time.After(t.engine.config.Timings.CancelGrace):
		return jsonrpc.Response{}, false
	}
}

// cancel asks the turn to end, and does not block. One that has not been prompted
// ends here and now.
func (t *turn) cancel(reason agentpb.CancelReason) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ended || t.ctx.Err() != nil {
		return
	}
	t.reason = reason
	t.cancelCtx()
	t.log.Add(sessionlog.Entry{Kind: sessionlog.Cancelling})
	if t.agent == nil {
		t.endLocked(&agentpb.Result{})
		return
	}
	t.agent.Cancel(t.ref.ID)
	t.pending.Close()
}

func (t *turn) endLocked(result *agentpb.Result) {
	if t.ended {
		return
	}
	t.ended, t.agent, t.parser.tools = true, nil, nil
	t.pending.Close()
	usage := &t.parser.usage
	if reported := result.GetUsage(); reported.GetInputTokens()+reported.GetOutputTokens() > 0 {
		usage.InputTokens, usage.OutputTokens = reported.GetInputTokens(), reported.GetOutputTokens()
	}
	result.Cancelled, result.Usage = t.reason, usage
	if t.parser.failed != acp.Unmarked && result.GetFailure() == nil && t.ctx.Err() == nil {
		result.Failure = failureIn(t.language, refused(lang.M("The agent's model failed.")))
	}
	t.engine.running.remove(t)
	t.log.Add(sessionlog.Entry{Kind: sessionlog.Ended, Result: result})
	if ended := t.engine.config.TurnEnded; ended != nil {
		ended(t.info, result)
	}
}

// update takes an update, unless the turn's prompt is not out.
func (t *turn) update(u acp.Update) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case t.agent == nil:
		return false
	case !u.Cut:
		t.log.Add(sessionlog.Entry{Event: t.parser.parse(u), Raw: u.Raw})
		t.pending.Update(u)
	case u.Kind == acp.UpdateMessage:
		t.log.Truncate()
	}
	return true
}

// request takes a request in the same way.
func (t *turn) request(call acp.Request) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.agent == nil {
		return false
	}
	policy := t.policy
	policy.Mode = t.approvalMode
	t.pending.Add(call, interaction.Context{Policy: policy, Modes: t.modes, Tool: func(change acp.Tool) acp.Tool {
		t.parser.newMessage = true // Some agents announce a call only by asking for it.
		return t.parser.noteTool(change)
	}})
	return true
}

// setApprovalMode applies a changed mode to the requests still to come.
func (t *turn) setApprovalMode(mode config.ApprovalMode) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.approvalMode = mode
}
