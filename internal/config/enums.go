package config

// Policy decides who passes a gate.
type Policy string

// The policies. Each gate allows some of them.
const (
	Disabled  Policy = "disabled"
	Allowlist Policy = "allowlist"
	Pairing   Policy = "pairing"
	Open      Policy = "open"
)

// SessionScope decides which messages share an agent session.
type SessionScope string

// The session scopes.
const (
	ScopeUser       SessionScope = "user"        // each sender in each chat
	ScopeChatThread SessionScope = "chat_thread" // each chat or thread
	ScopeThread     SessionScope = "thread"      // the older name of ScopeChatThread
	ScopeSingle     SessionScope = "single"      // the whole channel
)

// DispatchMode decides what a message does to its sender's running turn.
type DispatchMode string

// The dispatch modes.
const (
	Steer    DispatchMode = "steer"    // cancel it and take its place
	Collect  DispatchMode = "collect"  // wait, then run merged with other waiting ones
	Followup DispatchMode = "followup" // wait, then run alone
)

// ApprovalMode decides how the agent's permission requests are answered.
type ApprovalMode string

// The approval modes.
const (
	ApprovalDefault  ApprovalMode = "default"   // ask in chat
	ApprovalAutoEdit ApprovalMode = "auto-edit" // allow edits inside the workspace
	ApprovalPlan     ApprovalMode = "plan"      // refuse changes
	ApprovalAuto     ApprovalMode = "auto"      // leave it to the agent
	ApprovalYolo     ApprovalMode = "yolo"      // allow everything
)

// Approvals says who decides on what the agent asks to do.
type Approvals string

// The roles that can decide.
const (
	ApprovalsOperators Approvals = "operators"
	ApprovalsSender    Approvals = "sender" // the turn's sender, or an operator
)
