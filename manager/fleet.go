package manager

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/chanfleet/chanfleet/internal/lease"
	"github.com/chanfleet/chanfleet/manager/fleetstate"
	"github.com/chanfleet/chanfleet/workspace"
)

// fleet is the state that only work in the lane may touch.
type fleet struct {
	config    *Config
	lane      *lane
	statusHub *statusHub

	// selection and groups are what last committed; selection is nil when off.
	selection *fleetstate.Selection
	groups    []workspace.Group

	pending    *fleetstate.Selection
	transition fleetstate.Transition
	slots      map[string]*slot // by workspace root
	// lease is held while there is a slot, so while any worker may be alive.
	lease *lease.Lease

	restarts map[string]int

	settingsState settingsState
	unapplied     unapplied
	// unrestored says what of serve.channels did not start, until another selection has.
	unrestored string
	// stored is set if the boot took serve.channels, and restored is what it made of them.
	stored   bool
	restored *fleetstate.Selection
}

func newFleet(config *Config, lane *lane, statusHub *statusHub) *fleet {
	return &fleet{
		config: config, lane: lane, statusHub: statusHub, settingsState: settingsState{config: config},
		transition: fleetstate.Idle, slots: map[string]*slot{}, restarts: map[string]int{},
	}
}

// ordered returns the slots, the primary workspace's first.
func (f *fleet) ordered() []*slot {
	rank := func(s *slot) string {
		if s.group.Workspace.Primary {
			return ""
		}
		return s.root()
	}
	return slices.SortedFunc(maps.Values(f.slots), func(a, b *slot) int { return cmp.Compare(rank(a), rank(b)) })
}

// publish lets readers see the present state.
func (f *fleet) publish() {
	v := view{
		selection: f.selection, pending: f.pending, groups: f.groups, transition: f.transition,
		restarts: maps.Clone(f.restarts), waiting: f.settingsState.waiting, snapshot: f.settingsState.sound, files: f.settingsState.latest.Files(),
	}
	for _, problem := range []string{f.unrestored, f.unapplied.reason} {
		if problem != "" {
			v.problems = append(v.problems, fleetstate.SettingsProblem{Message: problem})
		}
	}
	for _, slot := range f.ordered() {
		v.slots = append(v.slots, *slot)
	}
	f.statusHub.show(v)
}

func (f *fleet) takeLease() (err error) {
	if f.lease != nil {
		return nil
	}
	f.lease, err = lease.Acquire(f.config.Home, lease.Record{Owner: lease.Serve, URL: f.config.URL})
	if conflict, ok := errors.AsType[*lease.ConflictError](err); ok {
		return &Error{Reason: ServiceConflict, Message: err.Error(), Holder: conflict.Holder}
	}
	return err
}

// settle ends a change: it brings the lease up to date, and then the readers.
func (f *fleet) settle() {
	f.pending, f.transition = nil, fleetstate.Idle
	defer f.publish()
	if f.lease == nil {
		return
	}
	if len(f.slots) == 0 {
		f.lease.Release()
		f.lease = nil
		return
	}
	var channels []string
	var workers []lease.Worker
	for _, slot := range f.ordered() {
		w := slot.describe()
		channels = append(channels, w.RequestedChannels...)
		workers = append(workers, lease.Worker{WorkspaceID: w.WorkspaceID, WorkspaceCwd: w.WorkspaceCwd, Channels: w.RequestedChannels, PID: w.PID})
	}
	if err := f.lease.Update(channels, workers); err != nil {
		f.config.Log.Warn("could not update the lease's record", "error", err)
	}
}

func (f *fleet) anyUnconfirmed() bool {
	return slices.ContainsFunc(f.ordered(), func(s *slot) bool { return s.unconfirmed })
}
