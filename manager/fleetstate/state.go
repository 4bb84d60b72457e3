// Package fleetstate describes the fleet as its manager sees it. It needs only the
// standard library, so that clients can share it.
package fleetstate

import "time"

// SelectionMode says how a Selection names its channels.
type SelectionMode string

// The selection modes.
const (
	SelectAll   SelectionMode = "all" // every channel of the primary workspace
	SelectNames SelectionMode = "names"
)

// Selection is the set of channels that should run. The order of Names counts.
type Selection struct {
	Mode  SelectionMode `json:"mode"`
	Names []string      `json:"names,omitempty"`
}

// Transition is what the fleet is busy with.
type Transition string

// The transitions.
const (
	Idle        Transition = "idle"
	Starting    Transition = "starting"
	Reconciling Transition = "reconciling"
	Stopping    Transition = "stopping"
	RollingBack Transition = "rolling_back"
)

// State is the fleet at one moment.
type State struct {
	Enabled          bool         `json:"enabled"`
	Selection        *Selection   `json:"selection"`
	PendingSelection *Selection   `json:"pendingSelection,omitempty"`
	Transition       Transition   `json:"transition"`
	Workers          List[Worker] `json:"workers"`
	// SettingsProblems says why saved settings were not applied.
	SettingsProblems []SettingsProblem `json:"settingsProblems,omitempty"`
	// WaitingEdits take effect at the next explicit reload.
	WaitingEdits []WaitingEdit `json:"waitingEdits,omitempty"`
}

// SettingsProblem is a settings file that is invalid or missing, or whose
// channels could not start.
type SettingsProblem struct {
	WorkspaceCwd string `json:"workspaceCwd,omitempty"`
	Message      string `json:"message"`
}

// WaitingEdit is a change to the settings that a workspace reads, which was made while
// a turn ran, and so may be the agent's work.
type WaitingEdit struct {
	WorkspaceCwd string    `json:"workspaceCwd"`
	Files        []string  `json:"files,omitempty"`
	Since        time.Time `json:"since,omitzero"`
}

// WorkerState is a step in the life of a worker process.
type WorkerState string

// The worker states.
const (
	WorkerDisabled WorkerState = "disabled"
	WorkerStarting WorkerState = "starting"
	WorkerRunning  WorkerState = "running"
	WorkerExited   WorkerState = "exited" // a restart is pending
	WorkerFailed   WorkerState = "failed"
	WorkerStopped  WorkerState = "stopped"
)

// Worker is the process that runs one workspace's channels.
type Worker struct {
	Enabled bool        `json:"enabled"`
	State   WorkerState `json:"state"`
	// Channels are the connected ones among RequestedChannels.
	Channels          List[string] `json:"channels"`
	RequestedChannels []string     `json:"requestedChannels,omitempty"`
	Adapters          []Adapter    `json:"adapters,omitempty"`
	PID               int          `json:"pid,omitempty"`
	StartedAt         time.Time    `json:"startedAt,omitzero"`
	RestartCount      int          `json:"restartCount"`

	WorkspaceID  string `json:"workspaceId,omitempty"`
	WorkspaceCwd string `json:"workspaceCwd,omitempty"`
	Primary      bool   `json:"primary"`

	Error            string    `json:"error,omitempty"`
	ExitCode         *int      `json:"exitCode,omitempty"`
	Signal           string    `json:"signal,omitempty"`
	LastExitAt       time.Time `json:"lastExitAt,omitzero"`
	LastRestartAt    time.Time `json:"lastRestartAt,omitzero"`
	NextRestartAt    time.Time `json:"nextRestartAt,omitzero"`
	LastHeartbeatAt  time.Time `json:"lastHeartbeatAt,omitzero"`
	StaleHeartbeatAt time.Time `json:"staleHeartbeatAt,omitzero"`

	// StoreIncident says what became of a store whose files were taken away under the worker.
	StoreIncident string `json:"storeIncident,omitempty"`

	StartupFailures          []StartupFailure `json:"startupFailures,omitempty"`
	StartupFailuresTruncated bool             `json:"startupFailuresTruncated,omitempty"`
}

// AdapterState follows a channel's connection to its platform.
type AdapterState string

// The adapter states.
const (
	AdapterStarting  AdapterState = "starting"
	AdapterConnected AdapterState = "connected"
	AdapterError     AdapterState = "error"
)

// Adapter is one channel inside a worker.
type Adapter struct {
	Name  string       `json:"name"`
	State AdapterState `json:"state"`
	Error string       `json:"error,omitempty"`
	// Queue is nil unless the worker was asked for it and answered.
	Queue *Queue `json:"queue,omitempty"`
}

// Queue counts a channel's unfinished work.
type Queue struct {
	Running int `json:"running"`
	Queued  int `json:"queued"`
	// Outbox counts undelivered replies, and Held those of them that are not
	// being tried.
	Outbox int `json:"outbox"`
	Held   int `json:"held"`
}

// PhaseConnect is the only phase of a StartupFailure.
const PhaseConnect = "connect"

// StartupFailure is an adapter that could not connect.
type StartupFailure struct {
	Channel string `json:"channel"`
	Phase   string `json:"phase"`
	Code    string `json:"code,omitempty"`
	Message string `json:"message"`
	// WorkspaceCwd is set only in a failed change.
	WorkspaceCwd string `json:"workspaceCwd,omitempty"`
}

// SetResult is the outcome of a new selection.
type SetResult struct {
	Changed  bool  `json:"changed"`
	Replaced bool  `json:"replaced"`
	Partial  bool  `json:"partial"`
	State    State `json:"state"`
	// Created is true if channels were off before.
	Created bool `json:"-"`
}

// StopResult is the outcome of a stop.
type StopResult struct {
	Changed bool  `json:"changed"`
	State   State `json:"state"`
}

// ReloadResult is the outcome of a reload.
type ReloadResult struct {
	Reloaded bool `json:"reloaded"`
	// Worker is the primary workspace's, or else the first.
	Worker Worker `json:"worker"`
}
