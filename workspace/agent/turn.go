package agent

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"time"

	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/workspace/agent/acp"
	"github.com/chanfleet/chanfleet/workspace/agent/acp/jsonrpc"
	"github.com/chanfleet/chanfleet/workspace/agent/interaction"
	"github.com/chanfleet/chanfleet/workspace/agent/pool"
)

// recorder keeps a turn for its readers. No method may block.
type recorder interface {
	interaction.Observer
	// update gets every update, and tool the calls whose title or status is new.
	update(acp.Update)
	tool(call acp.Tool, first bool)
	cancelling()
	// end is the last call.
	end(*agentpb.Result)
}

// turnSpec is what is asked of a turn.
type turnSpec struct {
	setup
	info    TurnInfo
	prompt  func(acp.Capabilities) json.RawMessage
	timeout time.Duration
	// reportDeath ends the turn unprompted if the session's agent has crashed.
	reportDeath bool
	// between, if set, hears the session outside the turn.
	between acp.Listener
}

// turn is one prompt, from the wait for its session to its result.
type turn struct {
	turnSpec
	engine *engine
	out    recorder
	desk   *interaction.Desk
	// wanted ends when the turn is cancelled.
	wanted context.Context
	unwant context.CancelFunc

	mu     sync.Mutex
	agent  *acp.Agent // set while the prompt is out
	modes  acp.Menu
	reason agentpb.CancelReason
	tools  map[string]acp.Tool // the calls that have not finished
	usage  agentpb.Usage
	ended  bool
}

// maxOpenTools bounds the unfinished calls that a turn remembers.
const maxOpenTools = 1024

// newTurn returns a turn that counts as running. The caller must call run.
func (e *engine) newTurn(spec turnSpec, out recorder) *turn {
	spec.info.Root, spec.info.Session, spec.info.Started = spec.ref.Root, spec.ref.ID, time.Now()
	t := &turn{turnSpec: spec, engine: e, out: out, desk: interaction.NewDesk(spec.policy, e.ids, e.config.Timings.Permission, out)}
	t.wanted, t.unwant = context.WithCancel(context.Background())
	e.running.add(t)
	return t
}

func (t *turn) run() {
	defer t.unwant()
	result := &agentpb.Result{}
	err := t.play(result)
	t.prompt = nil // A kept result should not keep the prompt.
	if err != nil && !errors.Is(err, context.Canceled) {
		t.engine.config.Log.Warn("turn failed", "channel", t.info.Channel, "turn", t.info.ID, "error", err)
		result.Failure = failure(err)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.endLocked(result)
}

func (t *turn) play(result *agentpb.Result) error {
	lease, err := t.engine.pool.Acquire(t.wanted, t.ref)
	if err != nil {
		return err
	}
	defer lease.Release()
	if err := t.wanted.Err(); err != nil {
		return err
	}
	if lease.TakeDeath() && t.reportDeath {
		result.Failure = sessionDied()
		return nil
	}
	if err := t.ready(t.wanted, lease, nil); err != nil {
		return err
	}

	leave := t.engine.busy.enter(t.ref.Root)
	defer func() { leave() }()
	lease.Begin(t)
	defer lease.Listen(t.between)
	answer, err := t.send(lease)
	if errors.Is(err, jsonrpc.ErrClosed) {
		lease.Crashed()
		lease.TakeDeath()
		result.Failure = sessionDied()
		return nil
	} else if err != nil {
		return err
	}
	result.Prompted = true

	response, answered := t.await(answer)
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
	if t.wanted.Err() != nil {
		return nil // Some agents answer a cancel with an error. A crash is left for the next turn to report.
	}
	return lease.Check(err)
}

func sessionDied() *agentpb.Failure {
	return &agentpb.Failure{
		Kind:    agentpb.FailureKind_FAILURE_KIND_SESSION_DIED,
		Message: "The agent has ended since the last message. The next one starts it again.",
	}
}

// send sends the prompt unless the turn is cancelled. The lock puts any cancel
// either before the prompt or behind it on the wire.
func (t *turn) send(lease *pool.Lease) (<-chan jsonrpc.Response, error) {
	agent, modes := lease.Agent(), lease.State().Modes
	blocks := t.prompt(agent.Capabilities)
	t.mu.Lock()
	defer t.mu.Unlock()
	if err := t.wanted.Err(); err != nil {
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
	case <-t.wanted.Done():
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
	if t.ended || t.wanted.Err() != nil {
		return
	}
	t.reason = reason
	t.unwant()
	t.out.cancelling()
	if t.agent == nil {
		t.endLocked(&agentpb.Result{})
		return
	}
	t.agent.Cancel(t.ref.ID)
	t.desk.Close()
}

func (t *turn) endLocked(result *agentpb.Result) {
	if t.ended {
		return
	}
	t.ended, t.agent, t.tools = true, nil, nil
	t.desk.Close()
	result.Cancelled = t.reason
	if reported := result.GetUsage(); reported.GetInputTokens()+reported.GetOutputTokens() > 0 {
		t.usage.InputTokens, t.usage.OutputTokens = reported.GetInputTokens(), reported.GetOutputTokens()
	}
	result.Usage = &t.usage
	t.engine.running.remove(t)
	t.out.end(result)
	if ended := t.engine.config.TurnEnded; ended != nil {
		ended(t.info, result)
	}
}

// Update implements acp.Listener.
func (t *turn) Update(u acp.Update) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.agent == nil {
		return
	}
	t.out.update(u)
	switch u.Kind {
	case acp.UpdateMessage:
		tokens := u.Tokens()
		t.usage.InputTokens += tokens.Input
		t.usage.OutputTokens += tokens.Output
	case acp.UpdateUsage:
		t.usage.ContextUsed, t.usage.ContextSize = u.Context()
	case acp.UpdateTool, acp.UpdateToolChange:
		change := acp.ParseTool(u.Raw)
		before, known := t.tools[change.ID]
		call := t.noteToolLocked(change)
		if !known || call.Title != before.Title || call.Status != before.Status {
			t.out.tool(call, u.Kind == acp.UpdateTool)
		}
	}
}

// Permission implements acp.Listener.
func (t *turn) Permission(request acp.Permission, answer func(acp.Option)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.agent == nil {
		answer(acp.Option{})
		return
	}
	call := t.noteToolLocked(acp.ParseTool(string(request.ToolCall)))
	t.desk.Submit(interaction.Request{Tool: call, Raw: request, Modes: t.modes}, answer)
}

// noteToolLocked returns all that is known of a call, after a change to it.
func (t *turn) noteToolLocked(change acp.Tool) acp.Tool {
	before, known := t.tools[change.ID]
	call := before.Merge(change)
	switch {
	case call.Finished():
		delete(t.tools, call.ID)
	case call.ID != "" && (known || len(t.tools) < maxOpenTools):
		if t.tools == nil {
			t.tools = map[string]acp.Tool{}
		}
		t.tools[call.ID] = call
	}
	return call
}
