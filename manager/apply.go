package manager

import (
	"bytes"
	"context"
	"errors"
	"reflect"
	"slices"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/manager/fleetstate"
	"github.com/chanfleet/chanfleet/supervisor"
	"github.com/chanfleet/chanfleet/workspace"
)

// change is a wish for the fleet.
type change struct {
	// selection is nil to turn the channels off.
	selection *fleetstate.Selection
	groups    []workspace.Group
	// renew picks the slots that get a new worker although their group is the same.
	renew func(slot) bool
	// lenient keeps a worker with no channel connected, unless the change may be the cause.
	lenient bool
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
	if len(steps.stop) > 0 {
		if err := f.check(steps.start); err != nil {
			return false, err
		}
	}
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
		f.closeTurns(ctx, c.groups)
		if err := f.perform(ctx, steps, c.lenient); err != nil {
			return false, err
		}
	}
	if c.selection != nil && !reflect.DeepEqual(c.selection, f.selection) {
		f.unrestored = ""
	}
	f.selection, f.groups = c.selection, c.groups
	return !steps.empty(), nil
}

func transitionOf(from, to *fleetstate.Selection) fleetstate.Transition {
	switch {
	case to == nil:
		return fleetstate.Stopping
	case from == nil:
		return fleetstate.Starting
	}
	return fleetstate.Reconciling
}

func (f *fleet) perform(ctx context.Context, steps steps, lenient bool) error {
	if err := f.stop(steps.stop); err != nil {
		failure := &Error{Reason: StopFailed, Message: err.Error()}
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
	// A bot that was failing anyway must not keep out an edit such as the removal of a user.
	excused := func(group workspace.Group, _ supervisor.Adapter) bool { return lenient && f.connectsAsBefore(group) }
	err := errors.Join(f.start(ctx, fresh, excused)...)
	if err == nil {
		return nil
	}
	failure := &Error{Reason: StartFailed, Message: err.Error()}
	for _, slot := range fresh {
		status := slot.worker.Status()
		failure.StartupFailures = append(failure.StartupFailures, failuresOf(status, slot.root())...)
		failure.StartupFailuresTruncated = failure.StartupFailuresTruncated || status.Truncated
	}
	f.transition = fleetstate.RollingBack
	if err = errors.Join(f.stop(roots), f.restore(ctx)); err != nil {
		failure.RollbackError = err.Error()
	}
	failure.RolledBack = new(err == nil)
	return failure
}

// connectsAsBefore reports whether each of a group's channels is committed, and
// reaches its platform in the same way.
func (f *fleet) connectsAsBefore(group workspace.Group) bool {
	i := slices.IndexFunc(f.groups, func(old workspace.Group) bool { return old.Workspace == group.Workspace })
	if i < 0 || !slices.Equal(f.groups[i].Env, group.Env) {
		return false
	}
	for _, now := range group.Channels {
		if !slices.ContainsFunc(f.groups[i].Channels, func(was config.Channel) bool {
			return was.Name == now.Name && was.Type == now.Type && was.Proxy == now.Proxy &&
				bytes.Equal(was.Options, now.Options) && slices.Equal(was.Command, now.Command)
		}) {
			return false
		}
	}
	return true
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
	return f.restartSlots(ctx, missing)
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
