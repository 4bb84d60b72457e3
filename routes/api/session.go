package api

import (
	"encoding/json"
	"time"
)

// The headers of the session routes.
const (
	HeaderClientID    = "X-Qwen-Client-Id"
	HeaderEventEpoch  = "X-Qwen-Event-Epoch"
	HeaderLastEventID = "Last-Event-ID"
)

// SessionScope says whether a new session is shared.
type SessionScope string

// The session scopes.
const (
	ScopeSingle SessionScope = "single" // join the workspace's shared session; the default
	ScopeThread SessionScope = "thread" // always a new one
)

// SessionRequest creates or loads a session. Loading ignores SessionScope.
type SessionRequest struct {
	Cwd          string       `json:"cwd,omitempty"`
	SessionScope SessionScope `json:"sessionScope,omitempty"`
	ApprovalMode string       `json:"approvalMode,omitempty"`
	// ModelServiceID is the agent's name for a model.
	ModelServiceID string `json:"modelServiceId,omitempty"`
}

// Session is an agent session and the caller's place in it.
type Session struct {
	SessionID    string `json:"sessionId"`
	WorkspaceCwd string `json:"workspaceCwd"`
	// Attached is true if the session was already open.
	Attached  bool      `json:"attached"`
	ClientID  string    `json:"clientId"`
	CreatedAt time.Time `json:"createdAt"`
}

// Cursor is a place in a session's events. IDs count only within their epoch.
type Cursor struct {
	LastEventID int64  `json:"lastEventId"`
	EventEpoch  string `json:"eventEpoch"`
}

// LoadedSession is a Session with its history up to Cursor.
type LoadedSession struct {
	Session
	Cursor
	State           struct{}    `json:"state"`
	HasActivePrompt bool        `json:"hasActivePrompt"`
	CompactedReplay List[Event] `json:"compactedReplay"`
	LiveJournal     List[Event] `json:"liveJournal"`
}

// Prompt starts a turn.
type Prompt struct {
	Prompt []Content `json:"prompt"`
}

// Content is a block of a prompt: "text", or an "image" in base64.
type Content struct {
	Type     string `json:"type"`
	Text     string `json:"text,omitempty"`
	Data     string `json:"data,omitempty"`
	MimeType string `json:"mimeType,omitempty"`
}

// PromptAccepted names a turn, whose events all come after Cursor.
type PromptAccepted struct {
	PromptID string `json:"promptId"`
	Cursor
}

// Vote answers a permission request.
type Vote struct {
	Outcome Outcome `json:"outcome"`
}

// The kinds of Outcome.
const (
	OutcomeSelected  = "selected"
	OutcomeCancelled = "cancelled"
)

// Outcome has an OptionID if it is OutcomeSelected.
type Outcome struct {
	Outcome  string `json:"outcome"`
	OptionID string `json:"optionId,omitempty"`
}

// EventType says what an Event's data holds.
type EventType string

// The session events. The last two are about the stream, and have no ID.
const (
	EventSessionUpdate      EventType = "session_update"
	EventPermissionRequest  EventType = "permission_request"
	EventPermissionResolved EventType = "permission_resolved"
	EventPromptCancelled    EventType = "prompt_cancelled"
	EventTurnComplete       EventType = "turn_complete"
	EventTurnError          EventType = "turn_error"
	EventSessionClosed      EventType = "session_closed"
	EventReplayComplete     EventType = "replay_complete"
	EventResyncRequired     EventType = "state_resync_required"
)

// Event is one frame of a session's stream.
type Event struct {
	ID int64 `json:"id,omitempty"`
	// V is always 1.
	V        int             `json:"v"`
	Type     EventType       `json:"type"`
	PromptID string          `json:"promptId,omitempty"`
	Data     json.RawMessage `json:"data"`
}

// ReplayComplete is the data of EventReplayComplete.
type ReplayComplete struct {
	LastEventID   int64 `json:"lastEventId"`
	ReplayedCount int   `json:"replayedCount"`
}

// The reasons for a Resync.
const (
	ResyncEpochReset  = "epoch_reset"
	ResyncRingEvicted = "ring_evicted"
)

// Resync is the data of EventResyncRequired: the events that follow do not
// continue from where the reader was.
type Resync struct {
	Reason              string `json:"reason"`
	LastDeliveredID     int64  `json:"lastDeliveredId"`
	EarliestAvailableID int64  `json:"earliestAvailableId"`
}
