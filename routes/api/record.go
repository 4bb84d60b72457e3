package api

import "time"

// The limits of an AuditQuery and a UsageQuery.
const (
	MaxAuditLimit = 1000
	MaxUsageDays  = 400
)

// AuditKinds lists what an AuditEntry can be about.
func AuditKinds() []string {
	return []string{"permission", "question", "plan", "tool", "changes", "command", "pairing"}
}

// AuditQuery picks entries of the record. A zero field picks all; a zero Limit is 100.
type AuditQuery struct {
	Channel string
	// Sender is the ID of who asked, or of who decided.
	Sender string
	Kind   string
	// Search is a part of What.
	Search string
	Since  time.Time
	// Before is the last ID of the page before.
	Before int64
	Limit  int
}

// Audit has the newest entry first.
type Audit struct {
	Entries List[AuditEntry] `json:"entries"`
}

// AuditEntry is one line of the record, as docs/record.md describes it.
type AuditEntry struct {
	ID          int64     `json:"id"`
	At          time.Time `json:"at"`
	ChannelName string    `json:"channelName"`
	ChatID      string    `json:"chatId,omitempty"`
	SenderID    string    `json:"senderId,omitempty"`
	SenderName  string    `json:"senderName,omitempty"`
	TurnID      string    `json:"turnId,omitempty"`
	Kind        string    `json:"kind"`
	What        string    `json:"what"`
	Decision    string    `json:"decision,omitempty"`
	By          string    `json:"by,omitempty"`
	DeciderID   string    `json:"deciderId,omitempty"`
	DeciderName string    `json:"deciderName,omitempty"`
	Grant       string    `json:"grant,omitempty"`
}

// UsageQuery picks rows of the usage. An empty field picks all; zero Days is 30.
type UsageQuery struct {
	Channel, Sender string
	Days            int
}

// Usage has the newest day first.
type Usage struct {
	Rows List[UsageRow] `json:"rows"`
}

// UsageRow is one person's use of one channel on one day, in one currency.
type UsageRow struct {
	Day          string  `json:"day"`
	ChannelName  string  `json:"channelName"`
	SenderID     string  `json:"senderId"`
	SenderName   string  `json:"senderName"`
	Turns        int64   `json:"turns"`
	InputTokens  int64   `json:"inputTokens"`
	OutputTokens int64   `json:"outputTokens"`
	Cost         float64 `json:"cost"`
	// Currency is empty if the agent reported no cost.
	Currency string `json:"currency"`
}

// PairingDenied answers the denial of a PairingCode.
type PairingDenied struct {
	Denied PairingRequest `json:"denied"`
	PairingRequests
}
