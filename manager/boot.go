package manager

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/chanfleet/chanfleet/manager/fleetstate"
	"github.com/chanfleet/chanfleet/supervisor"
	"github.com/chanfleet/chanfleet/workspace"
)

// boot starts the first selection. An explicit one starts whole or not at all.
func (m *Manager) boot(ctx context.Context) error {
	limit := m.config.Timeouts.Boot
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("the boot took longer than %s", limit))
	defer cancel()
	f := m.fleet
	switch handover := m.config.Handover; {
	case handover != nil && !handover.Stored:
		return f.bringUp(ctx, handover.Selection, nil, "the selection")
	case handover != nil || m.config.Selection == nil:
		wanted, skipped := f.storedSelection()
		err := f.bringUp(ctx, wanted, skipped, "serve.channels")
		f.stored, f.restored = true, f.selection
		return err
	}
	selection, err := normalize(*m.config.Selection)
	if err == nil {
		_, err = f.choose(ctx, change{selection: selection, renew: renewNone})
	}
	return err
}

// storedSelection returns serve.channels, and why some of it is left out.
func (f *fleet) storedSelection() (*fleetstate.Selection, error) {
	stored, skipped := f.settingsState.latest.Startup()
	for _, problem := range skipped {
		f.config.Log.Warn("skipped in serve.channels", "error", problem)
	}
	if stored.All {
		return &fleetstate.Selection{Mode: fleetstate.SelectAll}, errors.Join(skipped...)
	}
	return named(stored.Names), errors.Join(skipped...)
}

// bringUp starts as much as it can of a selection that nobody waits for, and reports
// the rest. It fails only if the boot ran out of time, a worker may have been left
// behind, or a version on trial cannot start its workers.
func (f *fleet) bringUp(ctx context.Context, wanted *fleetstate.Selection, skipped error, what string) error {
	if wanted == nil && skipped == nil {
		f.config.Log.Info("no channel is selected: start some with `channel set`, or list them in serve.channels")
		return nil
	}
	defer f.settle()
	selection, groups, left := resolveEach(f.settingsState.latest, wanted)
	left = errors.Join(skipped, left)
	var broken error
	if len(groups) > 0 {
		var refused error
		if broken = f.takeLease(); broken == nil {
			refused, broken = f.startEach(ctx, selection, groups)
		}
		left = errors.Join(left, refused)
	}
	f.config.Agents.Retain(channelsOf(f.groups))
	trial := f.config.Handover != nil && f.config.Handover.Trial
	if ctx.Err() != nil || f.anyUnconfirmed() || trial && broken != nil {
		return fmt.Errorf("%s was not restored: %w", what, errors.Join(context.Cause(ctx), left, broken))
	}
	if f.selection == nil {
		left = errors.Join(left, broken) // Otherwise the slots show it.
	} else {
		what = "part of " + what
	}
	if left != nil {
		f.unrestored = f.config.Secrets.String(fmt.Sprintf("%s was not restored: %v", what, left))
		f.config.Log.Error("going on without some channels: mend the cause, then run `channel restart`", "error", f.unrestored)
	}
	return nil
}

// resolveEach leaves out of a selection the channels whose settings are faulty.
func resolveEach(settings *workspace.Snapshot, wanted *fleetstate.Selection) (*fleetstate.Selection, []workspace.Group, error) {
	groups, whole := resolve(settings, wanted)
	if whole == nil {
		return wanted, groups, nil
	}
	names := slices.Clone(wanted.Names)
	for _, channel := range settings.Channels() {
		if wanted.Mode == fleetstate.SelectAll && channel.Owner.Primary {
			names = append(names, channel.Name)
		}
	}
	var sound []string
	var faults []error
	for _, name := range names {
		if more, err := resolve(settings, named(append(slices.Clip(sound), name))); err != nil {
			faults = append(faults, err)
		} else {
			sound, groups = append(sound, name), more
		}
	}
	if len(faults) == 0 {
		faults = []error{whole}
	}
	return named(sound), groups, errors.Join(faults...)
}

// startEach commits the groups one by one. A worker whose platform is down stays and
// keeps trying, and a broken one is left to the restart policy. One whose credentials
// are all refused leaves the selection, unless it ran before a restart.
func (f *fleet) startEach(ctx context.Context, selection *fleetstate.Selection, groups []workspace.Group) (refused, broken error) {
	f.pending, f.transition = selection, fleetstate.Starting
	slots := make([]*slot, len(groups))
	for i, group := range groups {
		slots[i] = &slot{group: group}
		f.slots[group.Workspace.Root] = slots[i]
	}
	errs := f.start(ctx, slots, func(group workspace.Group, adapter supervisor.Adapter) bool {
		return outage(group, adapter) || f.config.Handover != nil
	})
	f.selection = selection
	for i, s := range slots {
		switch err := errs[i]; {
		case err == nil:
			f.groups = append(f.groups, s.group)
		case errors.Is(err, errNotConnected) || ctx.Err() != nil:
			refused = errors.Join(refused, err, f.stop([]string{s.root()}))
		default:
			f.groups = append(f.groups, s.group)
			broken = errors.Join(broken, f.retryLater(ctx, s, err))
		}
	}
	if len(f.groups) < len(groups) {
		f.selection = named(namesOf(f.groups))
	}
	return refused, broken
}
