package standalone

import (
	"context"
	"errors"
	"fmt"
	"syscall"
	"time"

	"github.com/chanfleet/chanfleet/internal/cli/local"
	"github.com/chanfleet/chanfleet/internal/home"
	"github.com/chanfleet/chanfleet/internal/lease"
	"github.com/chanfleet/chanfleet/internal/routines"
	"github.com/chanfleet/chanfleet/proto/workerpb"
	"github.com/chanfleet/chanfleet/routes/api"
	"github.com/chanfleet/chanfleet/routes/records"
)

const pollInterval = 10 * time.Millisecond

var errGone = errors.New("`channel start` has ended")

// send signals the service only while it holds the lease, which proves the PID its own.
func send(h home.Home, pid int, signal syscall.Signal) error {
	holder, held, err := lease.Inspect(h)
	switch {
	case err != nil:
		return err
	case !held || holder.Owner != lease.Channel || holder.PID != pid || pid <= 0:
		return errGone
	}
	if err := syscall.Kill(pid, signal); err != nil && (signal != 0 || !errors.Is(err, syscall.ESRCH)) {
		return fmt.Errorf("signal `channel start` (pid %d): %w; run this as its user, and in its container", pid, err)
	}
	return nil
}

// State asks the service that holds the lease how it is doing.
func State(ctx context.Context, setup *local.Setup) (api.State, error) {
	own := setup.Service.Workers[0]
	status, err := setup.Records(setup.Home.State(own.WorkspaceCwd)).Status(ctx)
	w := api.Worker{
		Enabled: true, State: api.WorkerRunning, RequestedChannels: own.Channels, StoreIncident: status.GetStoreIncident(),
		PID: own.PID, StartedAt: setup.Service.StartedAt, WorkspaceID: own.WorkspaceID, WorkspaceCwd: own.WorkspaceCwd, Primary: true,
	}
	for _, c := range status.GetChannels() {
		adapter := api.Adapter{Name: c.GetChannel(), State: api.AdapterError, Error: c.GetError(), Queue: records.Queue(c)}
		if c.GetState() == workerpb.AdapterState_ADAPTER_STATE_CONNECTED {
			adapter.State, w.Channels = api.AdapterConnected, append(w.Channels, adapter.Name)
		} else if c.GetState() == workerpb.AdapterState_ADAPTER_STATE_STARTING {
			adapter.State, w.State = api.AdapterStarting, api.WorkerStarting
		}
		w.Adapters = append(w.Adapters, adapter)
	}
	selection := &api.Selection{Mode: api.SelectNames, Names: own.Channels}
	return api.State{Enabled: true, Selection: selection, Transition: api.Idle, Workers: api.List[api.Worker]{w}}, err
}

// Stop ends the service with that PID, and waits until it has given up the lease.
func Stop(ctx context.Context, h home.Home, pid int) error {
	err := send(h, pid, syscall.SIGTERM)
	for err == nil {
		if !routines.Sleep(ctx, pollInterval) {
			return fmt.Errorf("`channel start` (pid %d) was told to stop and has not yet: %w", pid, context.Cause(ctx))
		}
		err = send(h, pid, 0)
	}
	if errors.Is(err, errGone) {
		return nil
	}
	return err
}
