package agent

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"google.golang.org/grpc"

	"github.com/chanfleet/chanfleet/internal/lang"
	"github.com/chanfleet/chanfleet/internal/routines"
	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/workspace/agent/acp"
	"github.com/chanfleet/chanfleet/workspace/agent/interaction"
	"github.com/chanfleet/chanfleet/workspace/agent/preset"
)

// activity is what an agent last did in an unprompted turn. The protocol gives such a
// turn no end, so this decides how long a silence must last to count as one.
type activity int

const (
	working  activity = iota // its model is likely to answer next
	speaking                 // it may have said its last word
	finished                 // it has said so, or a prompt has taken over
)

// workingQuiet is how many times longer than Timings.Quiet a working agent may be silent.
const workingQuiet = 30

// maxEarlyRequests bounds those that wait for a worker.
const maxEarlyRequests = 64

// unprompted is a turn that the agent began by itself.
type unprompted struct {
	turn *turn
	gone <-chan struct{} // closed when the agent has ended
	wake chan struct{}

	mu    sync.Mutex
	last  activity
	heard time.Time
	// early has the requests that must wait. The settings may have changed since the last
	// prompt, and only a worker's call brings the present ones. And no edit may be allowed
	// before the turn's checkpoint is prepared.
	early                      []acp.Request
	attached, prepared, closed bool
}

func newUnprompted(from origin) *unprompted {
	t := from.engine.newTurn(from.spec)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.agent, t.modes = from.agent, from.modes
	return &unprompted{turn: t, gone: from.agent.Done(), wake: make(chan struct{}, 1), heard: time.Now()}
}

func (u *unprompted) hear(what activity) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.hearLocked(what)
}

func (u *unprompted) hearLocked(what activity) {
	u.last, u.heard = what, time.Now()
	routines.Wake(u.wake)
}

// update takes an update, unless the turn is over.
func (u *unprompted) update(update acp.Update) bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.closed || !u.turn.update(update) {
		return false
	}
	switch kind := update.Kind; {
	case update.Mark.Kind == acp.MarkDone:
		u.hearLocked(finished)
	case preset.FromSubagent(update):
	case kind == acp.UpdateTool, kind == acp.UpdateToolChange, kind == acp.UpdateThought, update.Mark.Kind == acp.MarkRetry:
		u.hearLocked(working)
	case kind == acp.UpdateMessage && update.Content().Type != "" && preset.Tokens(update) == acp.Tokens{}:
		u.hearLocked(speaking)
	}
	return true
}

// request takes a request in the same way.
func (u *unprompted) request(call acp.Request) bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	switch {
	case u.closed:
		return false
	case u.attached && u.prepared:
		u.turn.request(call)
	case len(u.early) < maxEarlyRequests:
		u.early = append(u.early, call)
	default:
		interaction.Withdraw(call)
	}
	u.hearLocked(working)
	return true
}

// attach applies the present policy.
func (u *unprompted) attach(policy interaction.Policy) {
	u.release(func() {
		u.turn.mu.Lock()
		defer u.turn.mu.Unlock()
		u.turn.policy, u.turn.approvalMode, u.attached = policy, policy.Mode, true
	})
}

// release makes a change under the lock, and lets the early requests through if they may go now.
func (u *unprompted) release(change func()) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if change(); !u.attached || !u.prepared || len(u.early) == 0 {
		return
	}
	for _, call := range u.early {
		u.turn.request(call)
	}
	u.early = nil
	u.hearLocked(u.last)
}

func (u *unprompted) run(unpin func()) {
	t := u.turn
	defer t.cancelCtx()
	leave := t.engine.work(t.ref.Root)
	result := &agentpb.Result{Prompted: true, StopReason: acp.StopEndTurn}
	endCheckpoint := t.beginCheckpoint()
	u.release(func() { u.prepared = true })
	if !u.await() {
		result.Failure = failureIn(t.language, acp.NewProblem(acp.Died, lang.M("The agent ended while it was working by itself."), ""))
	}
	result.Changes = endCheckpoint()
	leave()
	unpin()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.endLocked(result)
}

// await returns once the turn takes nothing more, and reports whether the agent lives.
func (u *unprompted) await() bool {
	t := u.turn
	if t.timeout > 0 {
		defer time.AfterFunc(t.timeout, func() { t.cancel(agentpb.CancelReason_CANCEL_REASON_TIMEOUT) }).Stop()
	}
	quiet := time.NewTicker(t.engine.config.Timings.Quiet / 4)
	defer quiet.Stop()
	for !u.closeIfOver() {
		select {
		case <-u.wake:
		case <-quiet.C:
		case <-u.gone:
			u.mu.Lock()
			defer u.mu.Unlock()
			u.closeLocked()
			return u.last != working
		}
	}
	return true
}

func (u *unprompted) closeIfOver() bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	t, timings := u.turn, u.turn.engine.config.Timings
	var patience time.Duration
	switch {
	case t.ctx.Err() != nil:
		patience = timings.Quiet
	case len(t.pending.List()) > 0:
		u.heard = time.Now()
		return false
	case len(u.early) > 0:
		patience = timings.Permission
	case u.last == finished:
	case u.last == speaking:
		patience = timings.Quiet
	case t.runsCommand():
		patience = timings.Idle
	default:
		patience = workingQuiet * timings.Quiet
	}
	if time.Since(u.heard) >= patience {
		u.closeLocked()
	}
	return u.closed
}

func (u *unprompted) closeLocked() {
	for _, call := range u.early {
		interaction.Withdraw(call)
	}
	u.closed, u.early = true, nil
}

// runsCommand reports whether a command has begun and not finished.
func (t *turn) runsCommand() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, call := range t.parser.tools {
		if call.Kind == "execute" && call.Status == "in_progress" {
			return true
		}
	}
	return false
}

// announce is obtain for a new turn that no worker has asked for.
func (c *chatTurns) announce(key channelKey, t *agentpb.Turn, create func(id string) chatTurn) (chatTurn, error) {
	return c.obtain(key, t.GetId(), func() chatTurn {
		c.announced[key] = append(c.announced[key], t)
		c.changed.Notify()
		return create(t.GetId())
	})
}

// claim ends a turn's announcement: a worker has it in its store.
func (c *chatTurns) claim(key channelKey, id string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.announced[key] = slices.DeleteFunc(c.announced[key], func(t *agentpb.Turn) bool { return t.GetId() == id }); len(c.announced[key]) == 0 {
		delete(c.announced, key)
	}
	c.changed.Notify()
}

func (c *chatTurns) allClaimed() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.announced) == 0
}

func (c *chatTurns) unclaimed(key channelKey) []*agentpb.Turn {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.announced[key])
}

func (b *workerBridge) Unprompted(in *agentpb.Turns, stream grpc.ServerStreamingServer[agentpb.Turn]) error {
	c, err := b.channel(in.GetChannel())
	if err != nil {
		return err
	}
	var sent []*agentpb.Turn
	for {
		changed := b.turns.changed.Next()
		turns := b.turns.unclaimed(c.key)
		for _, t := range turns {
			if slices.Contains(sent, t) {
				continue
			}
			if err := stream.Send(t); err != nil {
				return fmt.Errorf("pass on turn %s: %w", t.GetId(), err)
			}
		}
		sent = turns
		select {
		case <-changed:
		case <-stream.Context().Done():
			return stream.Context().Err()
		}
	}
}
