package manager

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/chanfleet/chanfleet/manager/fleetstate"
	"github.com/chanfleet/chanfleet/supervisor"
	"github.com/chanfleet/chanfleet/workspace"
)

// when queues then for the time that event is closed. It is void if by its turn
// the slot has been freed or has another worker.
func (f *fleet) when(event <-chan struct{}, s *slot, then func(context.Context, *slot)) {
	worker := s.worker
	go func() {
		select {
		case <-event:
		case <-f.lane.closed:
			return
		}
		_ = f.lane.do(context.Background(), func(ctx context.Context) error { // Fails only at shutdown.
			if f.slots[s.root()] == s && s.worker == worker {
				then(ctx, s)
				f.settle()
			}
			return nil
		})
	}()
}

func (f *fleet) crashed(_ context.Context, s *slot) {
	if !s.unconfirmed {
		s.lastExit = s.worker.Status().Exit
		f.schedule(s, s.lastExit.Reason)
	}
}

// schedule spends some of a slot's restart budget.
func (f *fleet) schedule(s *slot, cause string) {
	now := time.Now()
	decision := f.config.Restart.Next(s.exits, now)
	s.exits = decision.Exits
	s.phase, s.problem, s.nextRestart = fleetstate.WorkerExited, cause, now.Add(decision.After)
	if decision.Failed {
		s.phase, s.problem = fleetstate.WorkerFailed, fmt.Sprintf("%s; %s, so it is tried every %s, and by `channel reload`", cause, decision.Reason, decision.After)
		f.config.Log.Error("worker failed", "workspace", s.root(), "error", s.problem)
	} else {
		f.config.Log.Warn("worker will be restarted", "workspace", s.root(), "after", decision.After.String(), "error", cause)
	}
	due := make(chan struct{})
	time.AfterFunc(decision.After, func() { close(due) })
	f.when(due, s, f.restart)
}

func (f *fleet) restart(ctx context.Context, s *slot) {
	s.restarts++
	s.lastRestart = time.Now()
	f.restarts[s.root()]++
	_ = f.restartSlots(ctx, []*slot{s}) // The slot shows a failure.
}

// restartSlots starts workers on settings that have worked before. One that finds its
// platform down stays and keeps trying; those that fail are left to the restart policy.
func (f *fleet) restartSlots(ctx context.Context, slots []*slot) error {
	errs := f.start(ctx, slots, outage)
	for i, s := range slots {
		if errs[i] != nil {
			errs[i] = f.retryLater(ctx, s, errs[i])
		}
	}
	return errors.Join(errs...)
}

// retryLater ends a worker that failed to start, and returns all that went wrong.
func (f *fleet) retryLater(ctx context.Context, s *slot, cause error) error {
	if err := s.worker.Stop(); err != nil {
		return errors.Join(cause, f.hold(s, err))
	}
	if ctx.Err() == nil {
		f.schedule(s, cause.Error())
	}
	return cause
}

// outage excuses an adapter that failed for a passing reason.
func outage(_ workspace.Group, adapter supervisor.Adapter) bool { return adapter.Passing }

// confirmed finishes the undo that an unconfirmed exit held up.
func (f *fleet) confirmed(ctx context.Context, s *slot) {
	f.config.Log.Info("worker's exit is confirmed", "workspace", s.root())
	delete(f.slots, s.root())
	_ = f.restore(ctx) // The slots show a failure.
}
