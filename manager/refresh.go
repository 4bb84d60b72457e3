package manager

import (
	"context"
	"errors"
	"slices"

	"github.com/chanfleet/chanfleet/manager/fleetstate"
	"github.com/chanfleet/chanfleet/workspace"
)

// Watch applies each save of a settings file to the workers that it changes, until
// ctx ends. It fails only if the system cannot watch files at all.
func (m *Manager) Watch(ctx context.Context) error {
	select {
	case <-m.booted:
	case <-ctx.Done():
		return nil
	}
	w, err := newWatcher(func() []string { return m.statusHub.view().files })
	if err != nil {
		return err
	}
	w.run(ctx, m.config.Log, func() {
		_ = m.lane.do(ctx, m.fleet.saved) // A failure is logged, and shows in State.
	})
	return nil
}

func (f *fleet) reread() {
	f.settingsState.read(f.config.Registry.Load())
	f.publish()
}

// choose applies a change, with the groups that the latest reading gives its selection.
func (f *fleet) choose(ctx context.Context, c change) (touched bool, err error) {
	if c.groups, err = f.settingsState.resolve(c.selection); err != nil {
		return false, err
	}
	if touched, err = f.apply(ctx, c); err == nil {
		f.settingsState.sound, f.settingsState.inForce, f.unapplied = f.settingsState.latest, f.settingsState.latest, unapplied{}
		f.publish()
	}
	return touched, err
}

// unapplied is a save that is not in force.
type unapplied struct {
	reason string
	// groups are set if their workers were tried and failed.
	groups []workspace.Group
	// rejected means that a platform did not take them.
	rejected bool
}

// saved follows a save that nobody waits for.
func (f *fleet) saved(ctx context.Context) error {
	f.reread()
	if err := f.settingsState.latest.Damage(f.settingsState.inForce); err != nil {
		f.applyEachFile(ctx, f.selection)
		return f.refuse(err, nil)
	}
	if groups, _ := f.settingsState.resolve(f.selection); len(groups) > 0 && slices.EqualFunc(groups, f.unapplied.groups, workspace.Group.Equal) {
		return nil // Trying the same again would only interrupt the old workers again.
	}
	return f.refresh(ctx, f.selection)
}

// refresh replaces the workers whose settings differ in the latest reading.
func (f *fleet) refresh(ctx context.Context, selection *fleetstate.Selection) error {
	touched, err := f.choose(ctx, change{selection: selection, renew: renewNone, lenient: true})
	if err != nil && ctx.Err() == nil {
		f.applyEachFile(ctx, selection)
		groups, _ := f.settingsState.resolve(selection)
		return f.refuse(err, groups)
	}
	if touched {
		f.config.Log.Info("saved settings applied")
	}
	return err
}

// applyEachFile follows a reading that cannot be applied as a whole. It tries each changed
// file alone, so that a fault in one does not keep out the removal of a user in another.
func (f *fleet) applyEachFile(ctx context.Context, selection *fleetstate.Selection) {
	l := &f.settingsState
	files := l.latest.Changed(l.inForce)
	if len(files) < 2 {
		return // One file alone is what has just failed.
	}
	for _, file := range files {
		mixed := f.config.Registry.Mix(l.inForce, l.latest, file)
		groups, err := resolve(mixed, selection)
		if err != nil || mixed.Damage(l.inForce) != nil || ctx.Err() != nil {
			continue
		}
		f.config.Secrets.Add(mixed.Secrets()...)
		if _, err := f.apply(ctx, change{selection: selection, groups: groups, renew: renewNone, lenient: true}); err != nil {
			continue
		}
		f.config.Log.Info("saved settings applied", "file", file)
		if l.inForce = mixed; l.sound != l.latest {
			l.sound = mixed
		}
	}
}

func (f *fleet) refuse(cause error, tried []workspace.Group) error {
	reason := f.config.Secrets.String(cause.Error())
	if reason != f.unapplied.reason {
		f.config.Log.Warn("saved settings were not applied: mend them, or try again with `channel reload`", "error", reason)
	}
	failure, known := errors.AsType[*Error](cause)
	f.unapplied = unapplied{reason, tried, known && len(failure.StartupFailures) > 0}
	f.publish()
	return cause
}
