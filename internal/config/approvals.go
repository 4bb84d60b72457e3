package config

// Approvals says who decides on what the agent asks to do.
type Approvals string

// The roles that can decide.
const (
	ApprovalsOperators Approvals = "operators"
	ApprovalsSender    Approvals = "sender" // the turn's sender, or an operator
)
