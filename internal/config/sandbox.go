package config

// SandboxLevel is how far an agent is confined.
type SandboxLevel string

// The levels, from the strictest.
const (
	SandboxWorkspace SandboxLevel = "workspace" // also write little but the workspace, and see no credentials
	SandboxBasic     SandboxLevel = "basic"     // keep away from Chanfleet's own files
	SandboxOff       SandboxLevel = "off"
)

// Sandbox confines an agent. The zero value does not.
type Sandbox struct {
	Level SandboxLevel
	// Paths are absolute, and may be read and written under SandboxWorkspace.
	Paths []string
	// ReadOnly keeps the agent from changing its workspace.
	ReadOnly bool
	// Owner is the root of the workspace whose received files the agent may read.
	Owner string
}

// On reports whether the agent is to be confined.
func (s Sandbox) On() bool { return s.Level != "" && s.Level != SandboxOff }
