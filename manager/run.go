package manager

import (
	"context"
	"errors"
	"fmt"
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

func (m *Manager) boot(ctx context.Context) error {
	limit := m.config.Timeouts.Boot
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("the boot took longer than %s", limit))
	defer cancel()
	if m.config.Selection == nil {
		return m.restore(ctx)
	}
	selection, err := normalize(*m.config.Selection)
	if err == nil {
		_, err = m.fleet.choose(ctx, change{selection: selection, renew: renewNone})
	}
	return err
}

// restore starts serve.channels. A failure ends the boot only if it ran out of
// time, or if a worker may have been left behind.
func (m *Manager) restore(ctx context.Context) error {
	f := m.fleet
	stored, skipped := f.settingsState.latest.Startup()
	for _, problem := range skipped {
		m.config.Log.Warn("skipped in serve.channels", "error", problem)
	}
	selection := named(stored.Names)
	if stored.All {
		selection = &fleetstate.Selection{Mode: fleetstate.SelectAll}
	}
	if selection == nil {
		m.config.Log.Info("no channel is selected: start some with `channel set`, or list them in serve.channels")
		return nil
	}
	_, err := f.choose(ctx, change{selection: selection, renew: renewNone})
	if err == nil {
		return nil
	}
	err = fmt.Errorf("serve.channels was not restored: %w", err)
	if ctx.Err() != nil || f.anyUnconfirmed() {
		return err
	}
	m.config.Log.Error("going on without channels: mend the cause, then run `channel set`", "error", err)
	f.unrestored = m.config.Secrets.String(err.Error())
	f.publish()
	return nil
}

// shutdown cancels no turn: the agents outlast the workers, and their owner ends them.
func (m *Manager) shutdown(ctx context.Context) error {
	f := m.fleet
	f.transition = fleetstate.Stopping
	f.publish()
	ctx, cancel := context.WithTimeout(ctx, m.config.Timeouts.Drain)
	defer cancel()
	// Workers come first, so that none starts a turn which the agents would refuse.
	f.drain(ctx)
	if m.config.Agents.Drain(ctx) != nil {
		m.config.Log.Warn("turns are still running: their chats will be offered /retry at the next start")
	}
	defer f.settle()
	f.selection, f.groups = nil, nil
	return f.stop(slices.Collect(maps.Keys(f.slots)))
}
