package manager

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/chanfleet/chanfleet/manager/fleetstate"
	"github.com/chanfleet/chanfleet/workspace/agent"
)

// Run boots the fleet and serves the lane until ctx ends. It then lets the turns
// drain and stops the workers. It fails if the boot does, or if an exit is
// unconfirmed; the lease then ends with this process.
func (m *Manager) Run(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, m.lane.close)

	err := m.boot(ctx)
	if err == nil {
		close(m.booted)
		m.lane.run(ctx)
	} else if ctx.Err() != nil {
		err = nil
	}
	cancel()
	return errors.Join(err, m.shutdown(context.WithoutCancel(ctx)))
}

// shutdown lets the turns finish, and has the workers report those that do not. The agents
// outlast the workers, and their owner ends them.
func (m *Manager) shutdown(ctx context.Context) error {
	f := m.fleet
	f.transition = fleetstate.Stopping
	f.publish()
	patience, cancel := context.WithTimeout(ctx, m.config.Timeouts.Drain)
	defer cancel()
	// Workers come first, so that none starts a turn which the agents would refuse.
	f.drain(patience)
	_ = m.config.Agents.Drain(patience) // What is left is interrupted.
	ctx, cancel = context.WithTimeout(ctx, agent.InterruptTime)
	defer cancel()
	if m.config.Agents.Interrupt(ctx) {
		f.drain(ctx)
	}
	defer f.settle()
	f.selection, f.groups = nil, nil
	return f.stop(slices.Collect(maps.Keys(f.slots)))
}
