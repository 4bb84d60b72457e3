package turn

import (
	"time"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/flow/command"
	"github.com/chanfleet/chanfleet/worker/flow/conversation"
	"github.com/chanfleet/chanfleet/worker/flow/outbox"
)

// Origin is where a request comes from.
type Origin string

// The origins. All but FromChat carry a finished prompt, always queue, and are
// never steered.
const (
	FromChat     Origin = ""
	FromWebhook  Origin = "webhook"
	FromSchedule Origin = "schedule"
	// FromAgent is an unprompted turn. One that follows a webhook's stays FromWebhook, and so has no owner.
	FromAgent Origin = "agent"
)

// Request asks for a turn. Chats, webhooks and schedules differ only in its fields.
type Request struct {
	Conversation conversation.Conversation `json:"conversation"`
	Message      chat.Envelope             `json:"message"`
	Origin       Origin                    `json:"origin,omitempty"`
	Mode         config.DispatchMode       `json:"mode,omitempty"`
	// Hold is how long to wait for the sender's next message, which then joins it.
	Hold time.Duration `json:"hold,omitempty"`
	// ReadOnly refuses every change, and Ephemeral forgets the session afterwards.
	ReadOnly  bool `json:"readOnly,omitempty"`
	Ephemeral bool `json:"ephemeral,omitempty"`
	// Quiet means that an empty answer is in order, and shows nothing.
	Quiet bool `json:"quiet,omitempty"`
	// Operator is true if the sender may steer anyone's turn.
	Operator bool `json:"operator,omitempty"`
	// Unprompted is set if the agent began the turn. Message is then its last one, without the content.
	Unprompted *Unprompted `json:"unprompted,omitempty"`
}

// Actor is someone who wants to act on a turn.
type Actor struct {
	ID       chat.UserID
	Operator bool
}

// Caller is the actor behind a command.
func Caller(call command.Call) Actor { return Actor{call.Message.Sender.ID, call.Operator} }

// ControlledBy reports whether an actor may steer, cancel, retry or approve the request.
// A webhook's sender is only a name from the settings, and owns nothing.
func (r *Request) ControlledBy(actor Actor) bool {
	return actor.Operator || r.Origin != FromWebhook && actor.ID == r.Message.Sender.ID
}

// InChatOf reports whether the request is answered in a message's chat. An
// unattended one may name a direct chat by its person's ID.
func (r *Request) InChatOf(message *chat.Envelope) bool {
	to, from := r.Message.Reply, message.Reply
	return to.Chat == from.Chat || !to.Group && !from.Group && to.Chat == chat.ID(message.Sender.ID)
}

// InPlaceOf is InChatOf for the same thread.
func (r *Request) InPlaceOf(message *chat.Envelope) bool {
	return r.InChatOf(message) && r.Message.Reply.Thread == message.Reply.Thread
}

// Answer addresses Markdown to the request's chat, under its label.
func (r *Request) Answer(text string, buttons ...chat.Button) outbox.Message {
	m := outbox.Message{To: r.Message.Reply, Label: r.Conversation.Label, Text: text, Buttons: buttons}
	switch {
	case r.Ephemeral:
	case r.Origin == FromWebhook:
		m.Source = &conversation.Source{Conversation: r.Conversation}
	case r.Origin != FromChat || r.Conversation.Task != "":
		m.Source = &conversation.Source{Conversation: r.Conversation, Owner: r.Message.Sender.ID}
	}
	return m
}

// WithoutContent keeps who asked, and where the answer goes.
func (r *Request) WithoutContent() Request {
	bare, m := *r, &r.Message
	bare.Message = chat.Envelope{ID: m.ID, Sender: m.Sender, Reply: m.Reply, ChatName: m.ChatName, Mentioned: m.Mentioned, Confidential: m.Confidential}
	return bare
}

// ForAgent reports whether the message is one of the agent's own commands, which
// the agent recognises only alone and at the start of a prompt.
func (r *Request) ForAgent() bool {
	_, _, ok := command.Parse(r.Message.Text)
	return ok && r.Origin == FromChat
}

// input is a stored request.
type input struct {
	Request
	id       int64
	received time.Time
}
