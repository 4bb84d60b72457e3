package chat

// Observer is the lifecycle hook, which an adapter may implement. A turn's
// events come in order and one at a time, so the hook must return promptly. An
// error or a panic is logged and does not affect the turn.
type Observer interface {
	OnTaskLifecycle(event Event) error
}

// EventType is a step in the life of a turn. Every turn that has Started ends in
// exactly one of Completed, Cancelled and Failed.
type EventType string

// The lifecycle events.
const (
	Started   EventType = "started"
	TextChunk EventType = "text_chunk"
	ToolCall  EventType = "tool_call"
	Cancelled EventType = "cancelled"
	Completed EventType = "completed"
	Failed    EventType = "failed"
)

// CancelReason says why a turn was Cancelled.
type CancelReason string

// The reasons for a cancellation.
const (
	ByCommand CancelReason = "cancel_command"
	ByClear   CancelReason = "clear"
	BySteer   CancelReason = "steer"
	ByTimeout CancelReason = "timeout"
)

// Event is one lifecycle event.
type Event struct {
	Type        EventType   `json:"type"`
	Channel     string      `json:"channelName"`
	Chat        ID          `json:"chatId"`
	Session     string      `json:"sessionId"`
	Turn        string      `json:"turnId"`
	Message     MessageID   `json:"messageId,omitempty"`
	Identity    Identity    `json:"identity"`
	MemoryScope MemoryScope `json:"memoryScope"`

	// Resumed marks the Started of a turn that an earlier worker began. Its text
	// and tool calls follow again from the beginning.
	Resumed bool `json:"resumed,omitempty"`

	Chunk  string       `json:"chunk,omitempty"`   // TextChunk
	Tool   Tool         `json:"toolCall,omitzero"` // ToolCall
	Reason CancelReason `json:"reason,omitempty"`  // Cancelled
	Error  string       `json:"error,omitempty"`   // Failed
}

// Tool is the state of one of the agent's tool calls.
type Tool struct {
	ID     string `json:"toolCallId"`
	Title  string `json:"title"`
	Kind   string `json:"kind,omitempty"`
	Status string `json:"status,omitempty"`
}

// Identity is the channel's resident agent. It affects neither routing nor access.
type Identity struct {
	ID          string `json:"id"`
	DisplayName string `json:"displayName"`
	Description string `json:"description,omitempty"`
}

// MemoryScope marks a channel's memory boundary. It does not isolate the agent's
// own memory, so Mode is always MetadataOnly.
type MemoryScope struct {
	Namespace string `json:"namespace"`
	Mode      string `json:"mode"`
}

// MetadataOnly is the only memory mode.
const MetadataOnly = "metadata-only"
