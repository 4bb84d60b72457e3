package manager

import (
	"context"
	"errors"
	"reflect"
	"slices"

	"github.com/chanfleet/chanfleet/manager/fleetstate"
	"github.com/chanfleet/chanfleet/workspace"
)

// Set makes selection the one that runs, for the life of this process. Names are
// trimmed and deduplicated. Running workers whose settings stay the same are kept.
func (m *Manager) Set(ctx context.Context, selection fleetstate.Selection) (result fleetstate.SetResult, err error) {
	chosen, err := normalize(selection)
	if err != nil {
		return result, err
	}
	err = m.mutate(ctx, func(ctx context.Context) error {
		before := m.fleet.selection
		m.fleet.reread()
		touched, err := m.fleet.choose(ctx, change{selection: chosen, renew: renewDead})
		same := reflect.DeepEqual(before, chosen)
		result = fleetstate.SetResult{Created: before == nil, Changed: touched || !same, Replaced: before != nil && !same, State: m.State()}
		result.Partial = slices.ContainsFunc(result.State.Workers, func(w fleetstate.Worker) bool { return len(w.Channels) < len(w.RequestedChannels) })
		return err
	})
	return result, err
}

// Stop ends every worker and gives up the lease. It is idempotent.
func (m *Manager) Stop(ctx context.Context) (result fleetstate.StopResult, err error) {
	err = m.mutate(ctx, func(ctx context.Context) error {
		wasOn := m.fleet.selection != nil
		touched, err := m.fleet.apply(ctx, change{renew: renewNone})
		result = fleetstate.StopResult{Changed: wasOn || touched, State: m.State()}
		return err
	})
	return result, err
}

// Reload rereads the settings, lets waiting edits in and replaces every worker.
// With channels off it does the first two, and fails with WorkerNotEnabled.
func (m *Manager) Reload(ctx context.Context) (fleetstate.ReloadResult, error) {
	return m.reload(ctx, m.config.Registry.Reload)
}

// Renew is Reload for a request that may not be a person's: waiting edits stay out.
func (m *Manager) Renew(ctx context.Context) (fleetstate.ReloadResult, error) {
	return m.reload(ctx, func() (*workspace.Snapshot, error) { return m.config.Registry.Load(), nil })
}

func (m *Manager) reload(ctx context.Context, load func() (*workspace.Snapshot, error)) (result fleetstate.ReloadResult, err error) {
	err = m.mutate(ctx, func(ctx context.Context) error {
		f := m.fleet
		snapshot, err := load()
		if err != nil {
			return err
		}
		f.settingsState.read(snapshot)
		f.publish()
		if _, err := f.choose(ctx, change{selection: f.selection, renew: renewAll}); err != nil {
			return err
		}
		if f.selection == nil {
			return refuse(WorkerNotEnabled, "the settings were read again, but no channel is running: select some with `channel set`")
		}
		result = fleetstate.ReloadResult{Reloaded: true, Worker: m.State().Workers[0]}
		return nil
	})
	return result, err
}

// mutate is do for work whose own errors mean that workers could not be started.
func (m *Manager) mutate(ctx context.Context, work func(context.Context) error) error {
	return m.do(ctx, func(ctx context.Context) error { return m.refusal(ctx, work(ctx)) })
}

// do runs work in the lane.
func (m *Manager) do(ctx context.Context, work func(context.Context) error) error {
	err := m.lane.do(ctx, work)
	if errors.Is(err, errDraining) {
		return &Error{Reason: Draining, Message: errDraining.Error(), State: new(m.State())}
	}
	return err
}

// refusal gives the failure of a change its final form. ctx is the lane's.
func (m *Manager) refusal(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return errDraining
	}
	refusal := Error{Reason: StartFailed, Message: err.Error(), RolledBack: new(true)}
	if known, ok := errors.AsType[*Error](err); ok {
		refusal = *known
	}
	refusal.Message = m.config.Secrets.String(refusal.Message)
	refusal.RollbackError = m.config.Secrets.String(refusal.RollbackError)
	if refusal.Reason == StartFailed || refusal.Reason == StopFailed {
		refusal.State = new(m.State())
	}
	return &refusal
}
