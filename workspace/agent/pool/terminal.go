package pool

import (
	"context"

	"github.com/chanfleet/chanfleet/internal/routines"
	"github.com/chanfleet/chanfleet/workspace/agent/acp"
)

// List returns the sessions that the target's agent has for a folder, those of its terminal among them.
func (p *Pool) List(ctx context.Context, target Target, dir string) ([]acp.SessionInfo, error) {
	proc, err := p.use(ctx, target)
	if err != nil {
		return nil, err
	}
	defer p.unuse(proc)
	ctx, cancel := context.WithTimeout(ctx, p.config.Call)
	defer cancel()
	return proc.agent.List(ctx, dir)
}

// Lend waits for a session's turn to end, and takes the session out of its process, so that
// another program may open it. No turn runs in it until release, and the next loads it afresh.
func (p *Pool) Lend(ctx context.Context, root, id string) (release func(), err error) {
	lease, err := p.Acquire(ctx, Ref{Target: Target{Root: root}, ID: id})
	if err != nil {
		return nil, err
	}
	p.unload(lease.session)
	for _, proc := range p.retireKeepers(root) {
		select {
		case <-proc.gone:
		case <-ctx.Done():
			lease.Release()
			return nil, ctx.Err()
		}
	}
	return lease.Release, nil
}

// retireKeepers retires the workspace's processes that may still have a session which they
// were told to leave. It returns those that keep other programs out of it until they are gone.
func (p *Pool) retireKeepers(root string) (locking []*process) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for proc := range p.living {
		switch {
		case proc.target.Root != root:
		case proc.command.LocksSessions():
			locking = append(locking, proc)
			proc.retireLocked()
		case proc.keepsSessions():
			proc.retireLocked()
		}
	}
	return locking
}

// keepsSessions is true of an agent that can load sessions, but has not closed one. It may
// answer a load from its memory, and miss what another program has added.
func (proc *process) keepsSessions() bool {
	return routines.Closed(proc.ready) && proc.agent != nil && proc.agent.Capabilities.Restores() && proc.agent.KeepsSessions()
}
