package manager

import (
	"fmt"

	"github.com/chanfleet/chanfleet/internal/lease"
	"github.com/chanfleet/chanfleet/manager/fleetstate"
)

// Reason is why a call was refused.
type Reason int

// The reasons.
const (
	AmbiguousWorkspace Reason = iota + 1
	ChannelWorkspaceMismatch
	Draining
	InvalidSelection
	OwnerMismatch
	ServiceConflict
	StartFailed
	StopFailed
	UntrustedWorkspace
	WorkerNotEnabled
	WorkerUnavailable
	WorkspaceLimit
)

// Error is a refusal. Its texts are masked, and name cause and remedy.
type Error struct {
	Reason  Reason
	Message string
	// Holder has the lease, in a ServiceConflict.
	Holder lease.Record

	// RolledBack is set when workers failed to start.
	RolledBack               *bool
	RollbackError            string
	StartupFailures          []fleetstate.StartupFailure
	StartupFailuresTruncated bool
	// State is the fleet after the failure and any rollback.
	State *fleetstate.State
}

func (e *Error) Error() string { return e.Message }

func refuse(reason Reason, format string, args ...any) *Error {
	return &Error{Reason: reason, Message: fmt.Sprintf(format, args...)}
}
