package manager

import (
	"time"

	"github.com/chanfleet/chanfleet/manager/fleetstate"
	"github.com/chanfleet/chanfleet/proto/workerpb"
	"github.com/chanfleet/chanfleet/supervisor"
	"github.com/chanfleet/chanfleet/workspace"
)

// slot is a workspace's place for its one worker, across that worker's crashes.
type slot struct {
	group workspace.Group
	// worker is the latest process, which may have ended. It is nil before the first.
	worker Worker
	phase  fleetstate.WorkerState
	// problem says why the phase is exited or failed.
	problem string
	// unconfirmed means that worker was killed and may still be alive.
	unconfirmed bool

	exits                    []time.Time
	lastExit                 *supervisor.Exit
	restarts                 int
	lastRestart, nextRestart time.Time
}

func (s slot) root() string { return s.group.Workspace.Root }

// running also knows of a crash that the lane has not yet come to.
func (s slot) running() bool {
	return s.phase == fleetstate.WorkerRunning && s.worker.Status().Exit == nil
}

func (s slot) link() Link {
	return Link{Root: s.root(), Client: s.worker.Client(), HTTPSocket: s.worker.Status().HTTPSocket}
}

func (s slot) describe() fleetstate.Worker {
	w := fleetstate.Worker{
		Enabled: true, State: s.phase, Error: s.problem, RequestedChannels: s.group.Names(),
		WorkspaceID: s.group.Workspace.ID, WorkspaceCwd: s.root(), Primary: s.group.Workspace.Primary,
		RestartCount: s.restarts, LastRestartAt: s.lastRestart.UTC(), NextRestartAt: s.nextRestart.UTC(),
	}
	if s.worker == nil {
		return w
	}
	status, exit := s.worker.Status(), s.lastExit
	w.StartedAt, w.LastHeartbeatAt, w.StaleHeartbeatAt = status.StartedAt.UTC(), status.LastHeartbeat.UTC(), status.StaleAt.UTC()
	w.StartupFailures, w.StartupFailuresTruncated = failuresOf(status, ""), status.Truncated
	if status.Exit == nil {
		w.PID = status.PID
		w.Channels, w.Adapters = adaptersOf(status)
	} else if s.phase == fleetstate.WorkerRunning {
		w.State, w.Error, exit = fleetstate.WorkerExited, status.Exit.Reason, status.Exit
	}
	if exit != nil {
		w.LastExitAt, w.Signal = exit.At.UTC(), exit.Signal
		if exit.Signal == "" {
			w.ExitCode = new(exit.Code)
		}
	}
	return w
}

func adaptersOf(status supervisor.Status) (connected []string, adapters []fleetstate.Adapter) {
	for _, adapter := range status.Adapters {
		shown := fleetstate.Adapter{Name: adapter.Channel, State: fleetstate.AdapterStarting}
		switch adapter.State {
		case workerpb.AdapterState_ADAPTER_STATE_CONNECTED:
			shown.State, connected = fleetstate.AdapterConnected, append(connected, adapter.Channel)
		case workerpb.AdapterState_ADAPTER_STATE_ERROR:
			shown.State, shown.Error = fleetstate.AdapterError, adapter.Message
		}
		adapters = append(adapters, shown)
	}
	return connected, adapters
}

func failuresOf(status supervisor.Status, root string) (failures []fleetstate.StartupFailure) {
	for _, adapter := range status.Failures {
		failures = append(failures, fleetstate.StartupFailure{
			Channel: adapter.Channel, Phase: fleetstate.PhaseConnect, Code: adapter.Code, Message: adapter.Message, WorkspaceCwd: root,
		})
	}
	return failures
}
