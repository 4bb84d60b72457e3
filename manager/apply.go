package manager

import (
	"context"
	"errors"
	"reflect"
	"slices"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/routes/api"
	"github.com/chanfleet/chanfleet/workspace"
)

// change is a wish for the fleet.
type change struct {
	// selection is nil to turn the channels off.
	selection *api.Selection
	groups    []workspace.Group
	// renew picks the slots that get a new worker although their group is the same.
	renew func(slot) bool
	// unattended is set when nobody waits to hear of a failure and try again.
	unattended bool
}

func renewNone(slot) bool   { return false }
func renewAll(slot) bool    { return true }
func renewDead(s slot) bool { return !s.running() }

// apply commits a change or undoes it, and reports whether it touched a worker.
func (f *fleet) apply(ctx context.Context, c change) (touched bool, err error) {
	var have []present
	for _, slot := range f.ordered() {
		have = append(have, present{slot.group, slot.unconfirmed || c.renew(*slot)})
	}
	steps := plan(have, c.groups)
	if len(steps.start) > 0 {
		if err := f.takeLease(); err != nil {
			return false, err
		}
	}
	defer f.settle()
	// After an undo, this ends what the new workers began for channels that are not selected.
	defer func() { f.config.Agents.Retain(channelsOf(f.groups)) }()
	if !steps.empty() {
		f.pending, f.transition = c.selection, transitionOf(f.selection, c.selection)
		if err := f.perform(ctx, steps, c.unattended); err != nil {
			return false, err
		}
	}
	if f.selection, f.groups = c.selection, c.groups; c.selection != nil {
		f.unrestored = ""
	}
	return !steps.empty(), nil
}

func transitionOf(from, to *api.Selection) api.Transition {
	switch {
	case to == nil:
		return api.Stopping
	case from == nil:
		return api.Starting
	}
	return api.Reconciling
}

func (f *fleet) perform(ctx context.Context, steps steps, unattended bool) error {
	if err := f.stop(steps.stop); err != nil {
		failure := &api.Error{Code: api.CodeStopFailed, Message: err.Error()}
		if err := f.restore(ctx); err != nil {
			failure.RollbackError = err.Error()
		}
		return failure
	}
	var fresh []*slot
	var roots []string
	for _, group := range steps.start {
		f.slots[group.Workspace.Root] = &slot{group: group}
		fresh, roots = append(fresh, f.slots[group.Workspace.Root]), append(roots, group.Workspace.Root)
	}
	// An outage must not keep out a saved edit, such as the removal of a user,
	// unless the edit may be the outage's cause.
	patient := func(group workspace.Group) bool { return unattended && f.connectsAsBefore(group) }
	err := errors.Join(f.start(ctx, fresh, patient)...)
	if err == nil {
		return nil
	}
	failure := &api.Error{Code: api.CodeStartFailed, Message: err.Error()}
	for _, slot := range fresh {
		status := slot.worker.Status()
		failure.StartupFailures = append(failure.StartupFailures, failuresOf(status, slot.root())...)
		failure.StartupFailuresTruncated = failure.StartupFailuresTruncated || status.Truncated
	}
	f.transition = api.RollingBack
	if err = errors.Join(f.stop(roots), f.restore(ctx)); err != nil {
		failure.RollbackError = err.Error()
	}
	failure.RolledBack = new(err == nil)
	return failure
}

// connectsAsBefore reports whether a committed group reaches its platforms as this one does.
func (f *fleet) connectsAsBefore(group workspace.Group) bool {
	connection := func(c config.Channel) config.Channel {
		return config.Channel{Name: c.Name, Type: c.Type, Options: c.Options, Command: c.Command, Proxy: c.Proxy}
	}
	return slices.ContainsFunc(f.groups, func(old workspace.Group) bool {
		return old.Workspace.Root == group.Workspace.Root && slices.Equal(old.Env, group.Env) &&
			slices.EqualFunc(old.Channels, group.Channels, func(a, b config.Channel) bool {
				return reflect.DeepEqual(connection(a), connection(b))
			})
	})
}

// restore starts the committed groups that have no slot, on their last good
// settings. One whose place or bots a dying worker may still hold is left for
// when that worker's exit is seen.
func (f *fleet) restore(ctx context.Context) error {
	var missing []*slot
	for _, group := range f.groups {
		if f.slots[group.Workspace.Root] == nil && !f.contested(group) && ctx.Err() == nil {
			f.slots[group.Workspace.Root] = &slot{group: group}
			missing = append(missing, f.slots[group.Workspace.Root])
		}
	}
	return f.revive(ctx, missing)
}

func (f *fleet) contested(group workspace.Group) bool {
	return slices.ContainsFunc(f.ordered(), func(s *slot) bool {
		return s.unconfirmed && slices.ContainsFunc(s.group.Channels, func(held config.Channel) bool {
			return slices.ContainsFunc(group.Channels, func(c config.Channel) bool {
				return c.Name == held.Name || slices.ContainsFunc(c.Secrets, func(secret string) bool { return slices.Contains(held.Secrets, secret) })
			})
		})
	})
}
