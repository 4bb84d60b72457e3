// Package api holds the JSON types and error codes of the daemon's HTTP API. It
// needs no third-party package, so that both ends of a call can share it.
package api

import "github.com/chanfleet/chanfleet/manager/fleetstate"

// SetRequest is the body of PUT /workspace/channel. A SetResult that is Created has status 201.
type SetRequest struct {
	Selection Selection `json:"selection"`
}

// The fleet's state, which package fleetstate documents.
//
//nolint:revive // Their comments are there.
type (
	SelectionMode   = fleetstate.SelectionMode
	Selection       = fleetstate.Selection
	Transition      = fleetstate.Transition
	State           = fleetstate.State
	SettingsProblem = fleetstate.SettingsProblem
	WaitingEdit     = fleetstate.WaitingEdit
	WorkerState     = fleetstate.WorkerState
	Worker          = fleetstate.Worker
	AdapterState    = fleetstate.AdapterState
	Adapter         = fleetstate.Adapter
	Queue           = fleetstate.Queue
	StartupFailure  = fleetstate.StartupFailure
	SetResult       = fleetstate.SetResult
	StopResult      = fleetstate.StopResult
	ReloadResult    = fleetstate.ReloadResult
	List[T any]     = fleetstate.List[T]
)

// The values of those types.
const (
	SelectAll        = fleetstate.SelectAll
	SelectNames      = fleetstate.SelectNames
	Idle             = fleetstate.Idle
	Starting         = fleetstate.Starting
	Reconciling      = fleetstate.Reconciling
	Stopping         = fleetstate.Stopping
	RollingBack      = fleetstate.RollingBack
	WorkerDisabled   = fleetstate.WorkerDisabled
	WorkerStarting   = fleetstate.WorkerStarting
	WorkerRunning    = fleetstate.WorkerRunning
	WorkerExited     = fleetstate.WorkerExited
	WorkerFailed     = fleetstate.WorkerFailed
	WorkerStopped    = fleetstate.WorkerStopped
	AdapterStarting  = fleetstate.AdapterStarting
	AdapterConnected = fleetstate.AdapterConnected
	AdapterError     = fleetstate.AdapterError
	PhaseConnect     = fleetstate.PhaseConnect
)
