package api

// RestartRequest is the body of POST /daemon/restart.
type RestartRequest struct {
	// Now gives running turns only the time that SIGTERM does.
	Now bool `json:"now,omitempty"`
}

// RestartPhase is how far a restart has come.
type RestartPhase string

// The phases.
const (
	RestartIdle     RestartPhase = "idle"
	RestartWaiting  RestartPhase = "waiting" // for the chats' turns; it can be called off
	RestartStopping RestartPhase = "stopping"
	RestartStarting RestartPhase = "starting"
)

// Restart says how a restart is going, and what it would run.
type Restart struct {
	Phase RestartPhase `json:"phase"`
	// BootID is another after each restart.
	BootID  string `json:"bootId"`
	Version string `json:"version"`
	// Turns counts those that are running.
	Turns int `json:"turns"`
	// Installed is the version on disk, if that is another build than the running one.
	Installed string `json:"installed,omitempty"`
	// Error says why the last restart left the earlier version running.
	Error string `json:"error,omitempty"`
}

// AgentCheckRequest is the body of POST /daemon/agent-check.
type AgentCheckRequest struct {
	Channel string `json:"channel"`
}

// AgentCheck is what the daemon found when it started a channel's agent.
type AgentCheck struct {
	Name string `json:"name,omitempty"`
	Path string `json:"path,omitempty"`
	// Problem is empty if the agent starts and is logged in.
	Problem string `json:"problem,omitempty"`
}
