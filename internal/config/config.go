// Package config holds settings after validation: defaults are filled in and
// variables expanded. The daemon builds these values and hands them to workers.
package config

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/chanfleet/chanfleet/internal/lang"
)

// Channel is one bot's settings.
type Channel struct {
	Name string
	Type string
	// Options is a JSON object of the type's own keys, in canonical spelling.
	Options json.RawMessage
	// Command starts the executable that provides Type; empty for a built-in.
	Command []string
	Proxy   string
	// Secrets holds the value of each credential in Options and Proxy.
	Secrets []string

	Access
	SessionScope      SessionScope
	DispatchMode      DispatchMode
	MultiSession      bool
	Previews          bool
	GroupHistoryLimit int
	Language          lang.Language
	Debounce          time.Duration
	MaxMessageAge     time.Duration
	Budget            Budget

	// Cwd is the canonical root of the owning workspace.
	Cwd string
	// Workspaces are those that a conversation may use, the owning one first.
	Workspaces   []Workspace
	Instructions string
	// Identity and MemoryScope are nil unless configured.
	Identity    *Identity
	MemoryScope *MemoryScope
	// TimeZone is the IANA zone of new schedules; empty means the machine's.
	TimeZone     string
	ApprovalMode ApprovalMode
	// ChatTools gives the channel's sessions the MCP server that acts in their chat.
	ChatTools  bool
	Transcribe Transcribe

	// The rest is the daemon's alone, and is not sent to workers.
	Agent       Agent                    `json:"-"`
	Model       string                   `json:"-"`
	TurnTimeout time.Duration            `json:"-"`
	Webhooks    map[string]WebhookSource `json:"-"`
}

// Access says who may talk to a channel, and where.
type Access struct {
	SenderPolicy Policy
	DMPolicy     Policy
	GroupPolicy  Policy
	AllowedUsers []string
	DeniedUsers  []string
	// Operators may act on anyone's turn. Being one also admits the sender.
	Operators []string
	Approvals Approvals
	// AllowCommands has the patterns of shell commands that run unasked.
	AllowCommands []string
	// Groups is keyed by chat ID, by "chat/thread" for a topic, or by "*" for
	// defaults. "*" admits no group.
	Groups map[string]Group
	// IgnoreCase applies to all these IDs.
	IgnoreCase bool
}

// Group overrides settings for one group. Zero values inherit.
type Group struct {
	RequireMention    *bool
	DispatchMode      DispatchMode
	GroupHistoryLimit *int
	// Workspace is the name of one of Channel.Workspaces.
	Workspace string
}

// Workspace is a folder under the name that chats see.
type Workspace struct {
	Name string
	Dir  string
}

// Budget caps a channel's use of the agent. Zero means no cap.
type Budget struct {
	TurnsPerHour    int // for each sender
	TokensPerDay    int // for each sender
	ConcurrentTurns int
}

// Transcribe is an OpenAI-compatible service that turns speech into text. With no URL there is none.
type Transcribe struct{ URL, APIKey, Model, Language string }

// Identity is the configured part of a channel's identity.
type Identity struct{ ID, DisplayName, Description string }

// MemoryScope is the configured part of a channel's memory scope.
type MemoryScope struct{ Namespace string }

// Agent names an ACP agent: a preset, a command, or neither for the first preset
// on PATH.
type Agent struct {
	Preset  string
	Command string
	Args    []string
	Env     map[string]string
	Sandbox Sandbox
}

// WebhookSource is one sender of webhooks.
type WebhookSource struct {
	Secret  string
	Targets map[string]WebhookTarget
	// Events and Outcomes, unless empty, list those that start a task.
	Events, Outcomes []string
}

// WebhookTarget is a chat that a source may address.
type WebhookTarget struct {
	ChatID, SenderID, ThreadID string
	IsGroup                    bool
}

// Environ returns base with the agent's own variables in place of those it has.
func (a Agent) Environ(base []string) []string {
	env := slices.DeleteFunc(slices.Clone(base), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		_, replaced := a.Env[name]
		return replaced
	})
	for _, name := range slices.Sorted(maps.Keys(a.Env)) {
		env = append(env, name+"="+a.Env[name])
	}
	return env
}
