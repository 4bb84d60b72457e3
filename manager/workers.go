package manager

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/manager/fleetstate"
	"github.com/chanfleet/chanfleet/supervisor"
	"github.com/chanfleet/chanfleet/workspace"
)

// inParallel does one job for each slot, and returns their errors in that order.
func inParallel(slots []*slot, do func(slot) error) []error {
	errs := make([]error, len(slots))
	var jobs sync.WaitGroup
	for i, slot := range slots {
		jobs.Go(func() { errs[i] = do(*slot) })
	}
	jobs.Wait()
	return errs
}

// excuse reports whether an adapter that is not connected is still worth a worker.
type excuse func(workspace.Group, supervisor.Adapter) bool

// start gives each slot a new worker. The caller stops those that have an error.
func (f *fleet) start(ctx context.Context, slots []*slot, excused excuse) []error {
	agents := f.config.Agents
	for _, s := range slots {
		s.phase, s.problem, s.nextRestart = fleetstate.WorkerStarting, "", time.Time{}
		s.worker = f.config.NewWorker(supervisor.Spec{
			Dir: s.root(), Env: s.group.Env, Channels: s.group.Channels,
			BootID: agents.BootID(), Bridge: agents.Bridge(s.group.Channels),
			OnChange: f.statusHub.changed.Notify, OnEvent: f.statusHub.emit,
		})
	}
	f.publish()
	var channels []config.Channel
	for _, s := range f.ordered() {
		if slices.Contains(slots, s) {
			channels = append(channels, s.group.Channels...)
		}
	}
	agents.Warm(channels)
	errs := inParallel(slots, func(s slot) error {
		err := s.worker.Start(ctx)
		if err == nil {
			err = checkConnected(s, excused)
		}
		if err != nil {
			return cannotStart(s.group, err)
		}
		return nil
	})
	for i, s := range slots {
		if errs[i] == nil {
			s.phase = fleetstate.WorkerRunning
			status := s.worker.Status()
			connected, _ := adaptersOf(status)
			f.config.Log.Info("worker running", "workspace", s.root(), "pid", status.PID, "connected", strings.Join(connected, ","))
			f.when(s.worker.Done(), s, f.crashed)
		}
	}
	return errs
}

// checkConnected says why a worker that has started is not worth keeping.
func checkConnected(s slot, excused excuse) error {
	adapters := s.worker.Status().Adapters
	if slices.ContainsFunc(adapters, func(a supervisor.Adapter) bool { return a.Connected() || excused(s.group, a) }) {
		return nil
	}
	const mostShown = 8
	var causes []string
	for _, adapter := range adapters[:min(len(adapters), mostShown)] {
		causes = append(causes, adapter.Channel+": "+adapter.Message)
	}
	return fmt.Errorf("%w (%s)", errNotConnected, strings.Join(causes, "; "))
}

var errNotConnected = errors.New("no channel connected")

// check finds what would keep these groups' workers from starting, at no cost to those that run.
func (f *fleet) check(groups []workspace.Group) error {
	if f.config.CheckWorker == nil {
		return nil
	}
	var errs []error
	for _, group := range groups {
		if err := f.config.CheckWorker(group.Workspace.Root); err != nil {
			errs = append(errs, cannotStart(group, err))
		}
	}
	return errors.Join(errs...)
}

func cannotStart(group workspace.Group, cause error) error {
	return fmt.Errorf("%s in %s could not start: %w", strings.Join(group.Names(), ", "), group.Workspace.Root, cause)
}

// stop ends the workers of these workspaces and frees their slots, except where
// the exit is unconfirmed.
func (f *fleet) stop(roots []string) error {
	var slots []*slot
	for _, root := range roots {
		f.slots[root].phase = fleetstate.WorkerStopped
		slots = append(slots, f.slots[root])
	}
	f.publish()
	errs := inParallel(slots, func(s slot) error { return s.worker.Stop() })
	for i, s := range slots {
		if errs[i] != nil {
			errs[i] = f.hold(s, errs[i])
		} else {
			delete(f.slots, s.root())
		}
	}
	return errors.Join(errs...)
}

// hold keeps the slot, and so the lease, until its worker's exit is seen.
func (f *fleet) hold(s *slot, cause error) error {
	err := fmt.Errorf("the worker in %s outlived SIGKILL (%w), so no other takes its place until it is gone; look for a hung disk or mount", s.root(), cause)
	s.phase, s.problem = fleetstate.WorkerFailed, err.Error()
	if !s.unconfirmed {
		s.unconfirmed = true
		f.config.Log.Error("worker's exit is unconfirmed", "workspace", s.root(), "error", cause)
		f.when(s.worker.Done(), s, f.confirmed)
	}
	return err
}
