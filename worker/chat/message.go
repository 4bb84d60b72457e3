package chat

import "time"

// Identifiers as the platform gives them. They never change with a display name.
type (
	// ID names a direct chat or a group.
	ID string
	// ThreadID names a thread or topic in its chat.
	ThreadID string
	// UserID names a sender.
	UserID string
	// MessageID names a message in its chat.
	MessageID string
)

// Envelope is one inbound message or button press.
type Envelope struct {
	// ID is unique in its chat and the same on redelivery.
	ID     MessageID `json:"id"`
	Sender Sender    `json:"sender"`
	// Reply is where the answer belongs.
	Reply    Target `json:"reply"`
	ChatName string `json:"chatName,omitempty"`
	// Text has the bot's own mention removed, also from "/command@bot". For a
	// button press it is the button's Command.
	Text string `json:"text,omitempty"`
	// Spoken means that Text is the platform's transcript of the sender's voice note.
	Spoken bool `json:"spoken,omitempty"`
	// Mentioned is true when the message names this bot, replies to it or
	// presses its button. A mention of everyone does not count.
	Mentioned bool `json:"mentioned,omitempty"`
	// Pressed marks a button press, which only ever runs a command.
	Pressed bool   `json:"pressed,omitempty"`
	Quote   *Quote `json:"quote,omitempty"`
	// Forwarded holds the messages that the sender passed on. They are not the sender's
	// words, so they are never in Text, and no mention in them counts.
	Forwarded []Quote `json:"forwarded,omitempty"`
	// Earlier holds what was said in the thread before, where the agent has not seen it.
	Earlier []Quote `json:"earlier,omitempty"`
	// Unread has the platform's names for the kinds of content that the adapter could
	// not read. The sender is told.
	Unread []string `json:"unread,omitempty"`
	// Replaces makes the envelope an edit of the message with that ID. Its own ID
	// differs for each edit.
	Replaces    MessageID    `json:"replaces,omitempty"`
	Attachments []Attachment `json:"attachments,omitempty"`
	// Partial means that more of the same message may follow at once: it is an
	// item of an album, or as long as the platform allows.
	Partial bool `json:"partial,omitempty"`
	// Confidential means that only some in the chat may read this thread. It then
	// shares no session and no note with the rest.
	Confidential bool `json:"confidential,omitempty"`
	// Sent is the platform's timestamp; zero if it gives none.
	Sent time.Time `json:"sent,omitzero"`
	// MovedFrom makes the envelope a notice, with no sender or text, that the
	// chat of this ID continues as Reply.Chat.
	MovedFrom ID `json:"movedFrom,omitempty"`
}

// Sender is the author of a message.
type Sender struct {
	ID   UserID `json:"id"`
	Name string `json:"name,omitempty"`
	Bot  bool   `json:"bot,omitempty"`
}

// Target is a fixed reply address. One with only Chat, Thread, Group and User
// set is a proactive send; if not Group, Chat may then be a user's ID.
type Target struct {
	Chat   ID       `json:"chat"`
	Thread ThreadID `json:"thread,omitempty"`
	Group  bool     `json:"group,omitempty"`
	// User is the person being answered.
	User UserID `json:"user,omitempty"`
	// ReplyTo is the message being answered.
	ReplyTo MessageID `json:"replyTo,omitempty"`
	// Handle is whatever else the adapter needs to answer, such as a session
	// webhook and its expiry. It is stored, and never shown or logged.
	Handle string `json:"handle,omitempty"`
}

// SamePlace reports whether two targets have the same audience.
func (t Target) SamePlace(other Target) bool {
	return t.Chat == other.Chat && t.Thread == other.Thread
}

// Quote is a message that an envelope replies to or forwards.
type Quote struct {
	// ID is that of a message replied to, as Send returned it; empty if unknown.
	ID     MessageID `json:"id,omitempty"`
	Author string    `json:"author,omitempty"`
	Text   string    `json:"text"`
}

// Attachment describes a file that has not been downloaded.
type Attachment struct {
	// Ref is what the adapter's Download needs. It must outlive a restart.
	Ref  string `json:"ref"`
	Name string `json:"name,omitempty"`
	MIME string `json:"mime,omitempty"`
	// Size is 0 when unknown.
	Size int64 `json:"size,omitempty"`
	// Voice marks a voice note that the platform has not transcribed. A music file, or a
	// note that the message only quotes, is none.
	Voice bool `json:"voice,omitempty"`
}

// Part is one outbound message, within the adapter's Format and valid alone.
type Part struct {
	// Text is in the adapter's Markup, or unformatted if Plain.
	Text string `json:"text"`
	// Plain is set after the platform refused the markup.
	Plain   bool     `json:"plain,omitempty"`
	Buttons []Button `json:"buttons,omitempty"`
	// Key is the same on every attempt: 24 letters and digits, for the
	// platform's idempotency key.
	Key string `json:"key,omitempty"`
	// Unconfirmed is set when an earlier attempt may have arrived. An adapter
	// that can look for it does so before sending again.
	Unconfirmed bool `json:"unconfirmed,omitempty"`
	// Preview marks a progress message, which will be edited and then removed.
	// It should not notify.
	Preview bool `json:"preview,omitempty"`
	// Form says again what the text and the buttons ask, so an adapter can ignore it.
	Form *Form `json:"form,omitempty"`
}

// Button runs a command, as if the person who pressed it had typed it.
type Button struct {
	Label string `json:"label"`
	// Command is at most 64 bytes, such as "/approve k3x9qd".
	Command string `json:"command"`
}

// File is a local file to be sent.
type File struct {
	Path string `json:"path"`
	Name string `json:"name"`
	MIME string `json:"mime"`
	Size int64  `json:"size"`
	// Caption is plain text: the task label, if any.
	Caption string `json:"caption,omitempty"`
	// Key is as in Part.
	Key string `json:"key,omitempty"`
}
