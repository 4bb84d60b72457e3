package api

import (
	"encoding/json"
	"time"
)

// The headers of a plain webhook.
const (
	HeaderWebhookSecret  = "X-Qwen-Webhook-Secret"
	HeaderIdempotencyKey = "Idempotency-Key"
)

// Webhook is the body of a plain webhook.
type Webhook struct {
	EventType string `json:"eventType"`
	TargetRef string `json:"targetRef"`
	Title     string `json:"title"`
	Summary   string `json:"summary,omitempty"`
	// Payload is a JSON object.
	Payload json.RawMessage `json:"payload,omitempty"`
}

// WebhookResult is not Accepted if the delivery starts no task: a ping, the bot's own
// comment, or one that is filtered out.
type WebhookResult struct {
	Accepted bool `json:"accepted"`
}

// Notification is a message to send without a turn.
type Notification struct {
	Text     string   `json:"text"`
	Delivery Delivery `json:"delivery"`
}

// DeliveryChannel is the only kind of Delivery.
const DeliveryChannel = "channel"

// Delivery says where a Notification goes.
type Delivery struct {
	Kind   string         `json:"kind"`
	Target DeliveryTarget `json:"target"`
}

// TargetType tells a direct chat from a group.
type TargetType string

// The target types.
const (
	TargetUser TargetType = "user"
	TargetChat TargetType = "chat"
)

// DeliveryTarget is a user or a group of one channel.
type DeliveryTarget struct {
	ChannelName string     `json:"channelName"`
	Type        TargetType `json:"type"`
	ID          string     `json:"id"`
	ThreadID    string     `json:"threadId,omitempty"`
}

// Notified answers a Notification. One that is not Delivered is stored, and
// waits in the outbox under DeliveryID.
type Notified struct {
	Delivered  bool   `json:"delivered"`
	DeliveryID string `json:"deliveryId"`
}

// Contacts are the admitted senders and groups that were seen lately.
type Contacts struct {
	Users  List[Contact]      `json:"users"`
	Groups List[GroupContact] `json:"groups"`
}

// Contact is a user, group or topic. Nested ones have no ChannelName.
type Contact struct {
	ChannelName    string    `json:"channelName,omitempty"`
	ID             string    `json:"id"`
	Label          string    `json:"label"`
	LastObservedAt time.Time `json:"lastObservedAt"`
}

// GroupContact is a group and who wrote in it.
type GroupContact struct {
	Contact
	Users  List[Contact]      `json:"users"`
	Topics List[TopicContact] `json:"topics"`
}

// TopicContact is a thread of a group and who wrote in it.
type TopicContact struct {
	Contact
	Users List[Contact] `json:"users"`
}

// Outbox lists a workspace's undelivered replies.
type Outbox struct {
	Replies List[Reply] `json:"replies"`
}

// Reply is an undelivered message.
type Reply struct {
	ID          int64  `json:"id"`
	ChannelName string `json:"channelName"`
	ChatID      string `json:"chatId"`
	ThreadID    string `json:"threadId,omitempty"`
	// State is "waiting" for a retry, "held" until the chat writes, or "failed".
	State string `json:"state"`
	Error string `json:"error,omitempty"`
	Parts int    `json:"parts"`
	Sent  int    `json:"sent"`
	// Text is how the first unsent part begins, or its file's name.
	Text      string    `json:"text,omitempty"`
	CreatedAt time.Time `json:"createdAt"`
}

// Turns lists the chat turns that are running.
type Turns struct {
	Turns List[Turn] `json:"turns"`
}

// Turn is a running chat turn.
type Turn struct {
	ID           string    `json:"id"`
	ChannelName  string    `json:"channelName"`
	WorkspaceCwd string    `json:"workspaceCwd"`
	SessionID    string    `json:"sessionId"`
	ChatID       string    `json:"chatId"`
	SenderID     string    `json:"senderId"`
	StartedAt    time.Time `json:"startedAt"`
	// AwaitsPermission is true while a permission request is pending.
	AwaitsPermission bool `json:"awaitsPermission"`
	// WaitsFor is how that request begins.
	WaitsFor   string `json:"waitsFor,omitempty"`
	SenderName string `json:"senderName,omitempty"`
	// Text is how the message begins.
	Text string `json:"text,omitempty"`
}
