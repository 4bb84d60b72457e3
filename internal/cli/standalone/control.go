package standalone

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/chanfleet/chanfleet/internal/home"
	"github.com/chanfleet/chanfleet/internal/lease"
	"github.com/chanfleet/chanfleet/internal/routines"
	"github.com/chanfleet/chanfleet/routes/api"
)

// A service listens on no socket. Another command reaches it by a signal to the
// lease's holder, and it answers askState in stateFile.
const (
	askState = syscall.SIGUSR1
	lookEach = 10 * time.Millisecond
)

func stateFile(h home.Home) string { return filepath.Join(h.Channels(), "standalone.json") }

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

// State asks the service with that PID how it is doing.
func State(ctx context.Context, h home.Home, pid int) (state api.State, err error) {
	_ = os.Remove(stateFile(h)) // Only a new answer counts.
	for {
		// A service that is still starting ignores the signal.
		if err := send(h, pid, askState); err != nil {
			return state, err
		}
		if !routines.Sleep(ctx, lookEach) {
			return state, fmt.Errorf("`channel start` (pid %d) does not answer; it may be suspended: %w", pid, context.Cause(ctx))
		}
		if data, err := os.ReadFile(stateFile(h)); err == nil {
			return state, json.Unmarshal(data, &state)
		}
	}
}

// Stop ends the service with that PID, and waits until it has given up the lease.
func Stop(ctx context.Context, h home.Home, pid int) error {
	err := send(h, pid, syscall.SIGTERM)
	for err == nil {
		if !routines.Sleep(ctx, lookEach) {
			return fmt.Errorf("`channel start` (pid %d) was told to stop and has not yet: %w", pid, context.Cause(ctx))
		}
		err = send(h, pid, 0)
	}
	if errors.Is(err, errGone) {
		return nil
	}
	return err
}
