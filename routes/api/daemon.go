package api

// Health answers GET /health and GET /ready.
type Health struct {
	Status string `json:"status"`
}

// Capabilities says what a daemon can do.
type Capabilities struct {
	V                int              `json:"v"`
	Version          string           `json:"version"`
	ProtocolVersions ProtocolVersions `json:"protocolVersions"`
	Mode             string           `json:"mode"`
	Features         List[string]     `json:"features"`
	ModelServices    List[string]     `json:"modelServices"`
	WorkspaceCwd     string           `json:"workspaceCwd"`
	Transports       List[string]     `json:"transports"`
	Limits           Limits           `json:"limits"`
	Workspaces       List[Workspace]  `json:"workspaces"`
}

// ProtocolVersions lists the versions of this API that a daemon speaks.
type ProtocolVersions struct {
	Current   string   `json:"current"`
	Supported []string `json:"supported"`
}

// Limits are the sizes past which a request is refused.
type Limits struct {
	MaxBodyBytes    int64 `json:"maxBodyBytes"`
	MaxPromptBytes  int64 `json:"maxPromptBytes"`
	MaxUploadBytes  int64 `json:"maxUploadBytes"`
	MaxJSONDepth    int   `json:"maxJsonDepth"`
	MaxEventStreams int   `json:"maxEventStreams"`
}

// Workspace is a registered folder.
type Workspace struct {
	ID      string `json:"id"`
	Cwd     string `json:"cwd"`
	Primary bool   `json:"primary"`
	Trusted bool   `json:"trusted"`
}

// Severity grades an Issue, and a Status by its worst issue.
type Severity string

// The severities.
const (
	SeverityOK      Severity = "ok"
	SeverityWarning Severity = "warning"
	SeverityError   Severity = "error"
)

// Status answers GET /daemon/status.
type Status struct {
	V       int         `json:"v"`
	Status  Severity    `json:"status"`
	Issues  List[Issue] `json:"issues"`
	Daemon  Process     `json:"daemon"`
	Runtime Runtime     `json:"runtime"`
	// SandboxProblem says why agents cannot be sandboxed here, if a channel asks for that.
	SandboxProblem string `json:"sandboxProblem,omitempty"`
}

// Process identifies a running daemon.
type Process struct {
	PID      int    `json:"pid"`
	Version  string `json:"version"`
	UptimeMs int64  `json:"uptimeMs"`
}

// Runtime lists a daemon's workers.
type Runtime struct {
	// ChannelWorker is the primary workspace's.
	ChannelWorker Worker `json:"channelWorker"`
	// ChannelWorkers is set on a daemon with several workspaces.
	ChannelWorkers List[Worker] `json:"channelWorkers,omitzero"`
}

// Issue is something that needs an operator's attention.
type Issue struct {
	Code     IssueCode `json:"code"`
	Severity Severity  `json:"severity"`
	Message  string    `json:"message"`
	Section  string    `json:"section"`
}

// IssueCode names a kind of Issue.
type IssueCode string

// The kinds of issue.
const (
	IssuePartialConnect  IssueCode = "channel_worker_partial_connect"
	IssueWorkerExited    IssueCode = "channel_worker_exited"
	IssueSettingsProblem IssueCode = "channel_settings_problem"
	IssueWaitingEdit     IssueCode = "channel_settings_waiting"
	IssueHeldReplies     IssueCode = "channel_replies_held"
	IssueStoreIncident   IssueCode = "channel_store_incident"
	IssueRestart         IssueCode = "daemon_restart"
	IssueAgentProblem    IssueCode = "agent_problem"
)

// LoginCode lets one browser log in, once.
type LoginCode struct {
	Code string `json:"code"`
	// Path is the link to open, relative to the daemon's address.
	Path        string `json:"path"`
	ExpiresInMs int64  `json:"expiresInMs"`
}

// Login trades a code, or the daemon's token, for a LoginSession.
type Login struct {
	Code  string `json:"code,omitempty"`
	Token string `json:"token,omitempty"`
}

// LoginSession is a browser's login.
type LoginSession struct {
	// Session is sent in place of the token.
	Session     string `json:"session"`
	ExpiresInMs int64  `json:"expiresInMs"`
}
