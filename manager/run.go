package manager

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/chanfleet/chanfleet/routes/api"
)

// Run boots the fleet and serves the lane until ctx ends. It then lets the turns
// drain and stops the workers. It fails if the boot does, or if an exit is
// unconfirmed; the lease then ends with this process.
func (m *Manager) Run(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, m.lane.close)

	var watching sync.WaitGroup
	defer watching.Wait()
	// The watch begins before the first read, so that no save falls between them.
	if watch, err := newWatcher(m.config.Settings.Files()); err != nil {
		m.config.Log.Warn("saved settings will need `channel reload`, because their files cannot be watched", "error", err)
	} else {
		watching.Go(func() { watch.run(ctx, m.config.Log, func() { m.saved(ctx) }) })
	}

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

func (m *Manager) saved(ctx context.Context) {
	_ = m.lane.do(ctx, func(ctx context.Context) error { // A failure is logged, and shows in State.
		return m.fleet.refresh(ctx, m.fleet.selection)
	})
}

func (m *Manager) boot(ctx context.Context) error {
	limit := m.config.Timeouts.Boot
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("the boot took longer than %s", limit))
	defer cancel()
	m.fleet.reread(true)
	selection := m.config.Selection
	if selection == nil {
		selection = m.config.Settings.Startup()
	}
	if selection == nil {
		m.config.Log.Info("no channel is selected: start some with `channel set`, or list them in serve.channels")
		return nil
	}
	chosen, err := normalize(*selection)
	if err == nil {
		_, err = m.fleet.choose(ctx, change{selection: &chosen, renew: renewNone})
	}
	if err == nil || m.config.Selection != nil || ctx.Err() != nil || m.fleet.anyUnconfirmed() {
		return err
	}
	m.config.Log.Error("serve.channels was not restored: mend the cause, then run `channel set`", "error", err)
	m.fleet.problems = []api.SettingsProblem{{Message: m.config.Secrets.String("serve.channels was not restored: " + err.Error())}}
	m.fleet.publish()
	return nil
}

// shutdown cancels no turn: the agents outlast the workers, and their owner ends them.
func (m *Manager) shutdown(ctx context.Context) error {
	f := m.fleet
	f.transition = api.Stopping
	f.publish()
	ctx, cancel := context.WithTimeout(ctx, m.config.Timeouts.Drain)
	defer cancel()
	// Workers come first, so that none starts a turn which the agents would refuse.
	sideBySide(f.ordered(), func(s slot) (err error) { // Whatever is unfinished stays in the store.
		if s.running() {
			_, err = s.worker.Client().Drain(ctx, &emptypb.Empty{})
		}
		return err
	})
	m.config.Agents.Drain(ctx)
	defer f.settle()
	f.selection, f.groups = nil, nil
	return f.stop(slices.Collect(maps.Keys(f.slots)))
}
