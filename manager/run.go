package manager

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/chanfleet/chanfleet/manager/fleetstate"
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

// shutdown cancels no turn: the agents outlast the workers, and their owner ends them.
func (m *Manager) shutdown(ctx context.Context) error {
	f := m.fleet
	f.transition = fleetstate.Stopping
	f.publish()
	ctx, cancel := context.WithTimeout(ctx, m.config.Timeouts.Drain)
	defer cancel()
	// Workers come first, so that none starts a turn which the agents would refuse.
	if f.drain(ctx); m.config.Agents.AbandonBackground(ctx) {
		f.drain(ctx)
	}
	if m.config.Agents.Drain(ctx) != nil {
		m.config.Log.Warn("turns are still running: their chats will be offered /retry at the next start")
	}
	defer f.settle()
	f.selection, f.groups = nil, nil
	return f.stop(slices.Collect(maps.Keys(f.slots)))
}
