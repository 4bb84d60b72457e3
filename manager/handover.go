package manager

import (
	"context"
	"reflect"
	"sync"

	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/chanfleet/chanfleet/internal/routines"
	"github.com/chanfleet/chanfleet/manager/fleetstate"
)

// Handover is what a Manager tells its successor across a restart. The two may be of
// different versions, so its JSON can only grow.
type Handover struct {
	// Selection is what runs; nil if channels are off.
	Selection *fleetstate.Selection `json:"selection,omitempty"`
	// Stored means that Selection is what the boot made of serve.channels, which the
	// successor then reads afresh.
	Stored bool `json:"stored,omitempty"`
	// Trial has the successor's boot fail if a worker cannot start, since there is a
	// version to go back to.
	Trial bool `json:"trial,omitempty"`
}

// Handover describes the fleet for a successor. It fails if the saved settings are
// known not to connect, since a successor would have no others.
func (m *Manager) Handover(ctx context.Context) (handover Handover, err error) {
	err = m.do(ctx, func(context.Context) error {
		f := m.fleet
		if f.unapplied.rejected {
			return refuse(StartFailed, "the bots run on earlier settings, because the saved ones do not connect: %s; mend them, and run `channel reload`", f.unapplied.reason)
		}
		handover = Handover{Selection: f.selection, Stored: f.stored && reflect.DeepEqual(f.selection, f.restored)}
		return nil
	})
	return handover, err
}

// Pause has the workers start no further turn, and returns once their running ones
// are answered. They go on storing messages and taking commands. It waits outside the
// lane, so changes and crashes are dealt with meanwhile, and their workers pause too.
func (m *Manager) Pause(ctx context.Context) error {
	for {
		changed, view := m.statusHub.changed.Next(), m.statusHub.view()
		settled := view.transition == fleetstate.Idle
		var draining sync.WaitGroup
		round, end := context.WithCancel(ctx)
		failures := make(chan error, len(view.slots))
		for _, s := range view.slots {
			if !s.running() {
				settled = settled && s.phase == fleetstate.WorkerFailed // Any other will soon have a worker.
				continue
			}
			draining.Go(func() {
				if _, err := s.worker.Client().Drain(round, &emptypb.Empty{}); err != nil {
					failures <- err
				}
			})
		}
		drained := make(chan struct{})
		go func() {
			if draining.Wait(); settled && len(failures) == 0 {
				close(drained)
			}
		}()
		select {
		case <-drained:
		case <-changed:
		case <-ctx.Done():
		}
		if end(); !routines.Closed(changed) {
			return ctx.Err()
		}
	}
}

// Resume undoes Pause, by replacing the workers. Running turns go on.
func (m *Manager) Resume(ctx context.Context) error {
	return m.mutate(ctx, func(ctx context.Context) error {
		f := m.fleet
		_, err := f.apply(ctx, change{selection: f.selection, groups: f.groups, renew: renewAll, lenient: true})
		return err
	})
}
