// Package acp runs a coding agent and speaks version 1 of the Agent Client
// Protocol to it. It declares only the fields that Chanfleet uses, and lets all
// else pass, so that a newer agent keeps working.
package acp

import "encoding/json"

// Version is the protocol version.
const Version = 1

// The methods.
const (
	MethodInitialize    = "initialize"
	MethodNew           = "session/new"
	MethodLoad          = "session/load"
	MethodResume        = "session/resume"
	MethodClose         = "session/close"
	MethodPrompt        = "session/prompt"
	MethodCancel        = "session/cancel"
	MethodSetMode       = "session/set_mode"
	MethodSetModel      = "session/set_model"
	MethodSetOption     = "session/set_config_option"
	MethodUpdate        = "session/update"
	MethodPermission    = "session/request_permission"
	MethodList          = "session/list"
	MethodElicit        = "elicitation/create"
	MethodCancelRequest = "$/cancel_request"
	MethodAuthStatus    = "auth/status"
	MethodSteer         = "_session/steering"
)

// The error codes that the protocol adds to JSON-RPC's.
const (
	CodeAuthRequired = -32000
	CodeNotFound     = -32002
)

// Reasons for which a turn stops.
const (
	StopEndTurn   = "end_turn"
	StopCancelled = "cancelled"
)

// Capabilities is what an agent says it can do.
type Capabilities struct {
	Load   bool `json:"loadSession"`
	Prompt struct {
		Image bool `json:"image"`
		Audio bool `json:"audio,omitempty"`
	} `json:"promptCapabilities"`
	MCP struct {
		HTTP bool `json:"http"`
	} `json:"mcpCapabilities,omitzero"`
	Auth struct {
		Status *struct{} `json:"status,omitempty"`
	} `json:"auth,omitzero"`
	Session struct {
		Resume *struct{} `json:"resume,omitempty"`
		Close  *struct{} `json:"close,omitempty"`
		List   *struct{} `json:"list,omitempty"`
	} `json:"sessionCapabilities"`
}

// Restores reports whether a session can outlive the agent's process.
func (c Capabilities) Restores() bool { return c.Load || c.Session.Resume != nil }

// Implementation names a client or an agent.
type Implementation struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}

// Greeting is the answer to MethodInitialize.
type Greeting struct {
	Version      int            `json:"protocolVersion"`
	Info         Implementation `json:"agentInfo"`
	Capabilities Capabilities   `json:"agentCapabilities"`
	Meta         struct {
		Steering struct {
			Supported bool `json:"supported"`
		} `json:"steering"`
	} `json:"_meta,omitzero"`
}

// Block is a piece of content: text, an image or a link.
type Block struct {
	Type string `json:"type"`
	Text string `json:"text,omitempty"`
	Data []byte `json:"data,omitempty"`
	Mime string `json:"mimeType,omitempty"`
	URI  string `json:"uri,omitempty"`
	Name string `json:"name,omitempty"`
}

// Text returns a block of text.
func Text(text string) Block { return Block{Type: "text", Text: text} }

// Blocks encodes a prompt.
func Blocks(blocks ...Block) json.RawMessage {
	encoded, _ := json.Marshal(append([]Block{}, blocks...)) //nolint:errchkjson // Strings and bytes always encode.
	return encoded
}

// MCPServer is a server of tools that the agent reaches over HTTP.
type MCPServer struct {
	// Type is "http".
	Type string `json:"type"`
	Name string `json:"name"`
	URL  string `json:"url"`
	// Headers must not be nil.
	Headers []Header `json:"headers"`
}

// Header is sent with each request to an MCPServer.
type Header struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// SessionParams are the parameters of the calls that concern a session. Each
// method uses some of them.
type SessionParams struct {
	SessionID  string          `json:"sessionId,omitempty"`
	Cwd        string          `json:"cwd,omitempty"`
	MCPServers []MCPServer     `json:"mcpServers,omitzero"`
	Cursor     string          `json:"cursor,omitempty"`
	Prompt     json.RawMessage `json:"prompt,omitempty"`
	ModeID     string          `json:"modeId,omitempty"`
	ModelID    string          `json:"modelId,omitempty"`
	ConfigID   string          `json:"configId,omitempty"`
	Value      string          `json:"value,omitempty"`
	Meta       json.RawMessage `json:"_meta,omitempty"`
}

// Steering is the answer to MethodSteer.
type Steering struct {
	Outcome string `json:"outcome"`
}

// Injected is the outcome of a message that has joined the running turn.
const Injected = "injected"

// Stop is the answer to MethodPrompt.
type Stop struct {
	Reason string `json:"stopReason"`
	Usage  Tokens `json:"usage,omitzero"`
}

// Tokens is what a turn cost.
type Tokens struct {
	Input  int64 `json:"inputTokens"`
	Output int64 `json:"outputTokens"`
}

// OptionKind says what choosing a permission option means. Option IDs differ
// between agents; kinds do not.
type OptionKind string

// The kinds of permission option.
const (
	AllowOnce    OptionKind = "allow_once"
	AllowAlways  OptionKind = "allow_always"
	RejectOnce   OptionKind = "reject_once"
	RejectAlways OptionKind = "reject_always"
)

// Option is one answer to a permission request.
type Option struct {
	ID   string     `json:"optionId"`
	Name string     `json:"name"`
	Kind OptionKind `json:"kind"`
}

// Allows reports whether the option lets the tool run.
func (o Option) Allows() bool { return o.Kind == AllowOnce || o.Kind == AllowAlways }

// Permission is the parameters of MethodPermission.
type Permission struct {
	SessionID string          `json:"sessionId"`
	ToolCall  json.RawMessage `json:"toolCall"`
	Options   []Option        `json:"options"`
}

// Outcome is how a permission request ended.
type Outcome struct {
	Outcome  string `json:"outcome"`
	OptionID string `json:"optionId,omitempty"`
}

// Outcome returns the choice of this option. That of the zero Option is "cancelled".
func (o Option) Outcome() Outcome {
	if o == (Option{}) {
		return Outcome{Outcome: "cancelled"}
	}
	return Outcome{Outcome: "selected", OptionID: o.ID}
}

// Verdict is the answer to MethodPermission.
type Verdict struct {
	Outcome Outcome `json:"outcome"`
}
