// Package fake is what the fake chat platforms share. Tests drive any of them
// through Platform. A platform's own package embeds a Core, which implements that
// interface, and adds only its wire format and its rules.
package fake

import (
	"context"
	"strings"
	"time"

	"github.com/chanfleet/chanfleet/worker/chat"
)

// Platform is a chat service on loopback with one bot. It is safe for concurrent use.
type Platform interface {
	// Type is the channel type.
	Type() string
	// Settings are the type's own keys that lead a channel here, as a new map.
	Settings() map[string]any
	// Secrets must appear in no log, error or chat.
	Secrets() []string
	Traits() Traits
	Close()

	// User, Direct, Group and Thread name people and places by number, from 1.
	// They need no setting up. Direct(n) is the bot's chat with User(n).
	User(n int) User
	Direct(n int) Place
	Group(n int) Place
	Thread(group, n int) Place
	// Address is a message from User(n) that the bot should answer: in Direct(n),
	// or a mention in Group(n) where there are no direct chats.
	Address(n int, text string) Inbound

	// Say and Press act as a person. The ID is for Acked and Redeliver; that of
	// Say is also the message's own.
	Say(in Inbound) chat.MessageID
	Press(by User, under Message, button chat.Button) chat.MessageID
	// Redeliver sends an event again, as a new delivery.
	Redeliver(id chat.MessageID)
	// Acked reports whether the platform has stopped offering the event.
	Acked(id chat.MessageID) bool
	AwaitAck(ctx context.Context, id chat.MessageID) error

	// Messages is what the bot shows in a place now, files included, oldest first.
	Messages(in Place) []Message
	// Await waits for the newest message that matches.
	Await(ctx context.Context, in Place, match func(Message) bool) (Message, error)
	// AwaitAll waits until holds is true of Messages. It must not keep its
	// argument, and neither callback may call the platform.
	AwaitAll(ctx context.Context, in Place, holds func([]Message) bool) error

	// Calls counts the requests of a kind so far, failed ones too.
	Calls(op Op) int
	AwaitCalls(ctx context.Context, op Op, atLeast int) error
	// Peers lists the remote address of every connection so far.
	Peers() []string

	// Inject makes requests fail until the fault is used up or lifted.
	Inject(fault Fault) (lift func())
	// DropLinks cuts the open polls and sockets or, if there is none, the next.
	DropLinks()
	// StallLinks is like DropLinks, but leaves them open and silent for good.
	StallLinks()
	// Garble delivers a frame or entry that the bot cannot understand.
	Garble()
	// ExpireHandles ends the reply handles of all messages so far.
	ExpireHandles()
}

// Traits says what a platform has.
type Traits struct {
	Direct, Groups, Threads bool
	// Overhears: the bot also gets group messages that do not mention it.
	Overhears bool
	// Quotes: a message can reply to one of the bot's, and carries its text.
	Quotes bool
	// Bots: the bot gets other bots' messages.
	Bots bool
	// Redelivery: an event comes again until it is acknowledged.
	Redelivery bool
	// ErrorsIn200: a successful status may carry a failure.
	ErrorsIn200 bool
	// Handles: replies use something that expires.
	Handles bool
	// StatesWait: a rate limit says how long to wait.
	StatesWait bool
	// BarePreviews: a message that can be edited cannot have buttons.
	BarePreviews bool
	// QuoteIDs: a reply names the message that it quotes.
	QuoteIDs bool
	// Forwards, Edits and UnknownKinds: the fake honours Inbound's Forward, Replaces and UnknownKind.
	Forwards, Edits, UnknownKinds bool
	// VoiceNotes: a file of the type audio/ogg comes as a voice note with no transcript.
	VoiceNotes bool
	// CommandPrefix is what people type for "/", where the platform's apps keep that for themselves.
	CommandPrefix string
}

// User is a person, or another bot.
type User struct {
	ID   chat.UserID
	Name string
	Bot  bool
}

// Place is a direct chat, a group or one of its threads.
type Place struct {
	Chat   chat.ID
	Thread chat.ThreadID
	Group  bool
}

// Inbound is what a person sends.
type Inbound struct {
	From User
	In   Place
	Text string
	// Mention puts a mention of the bot before the text.
	Mention bool
	// Quote is the bot's message that this one replies to.
	Quote *Message
	Files []File
	// Forward makes Text someone else's, which the sender passes on.
	Forward bool
	// Replaces makes this an edit of the sender's message with that ID.
	Replaces chat.MessageID
	// UnknownKind sends, in place of Text, content of a kind that no adapter knows.
	UnknownKind bool
}

// File is an attachment in either direction.
type File struct {
	Name, MIME string
	Data       []byte
	// Ref is set by Say, for Core.File.
	Ref string
}

// Message is one of the bot's.
type Message struct {
	ID chat.MessageID
	In Place
	// Text is what a reader sees, and Source what the bot sent.
	Text, Source string
	Buttons      []chat.Button
	File         *File
	ReplyTo      chat.MessageID
	// Silent is true if it notified nobody.
	Silent bool
	// Key is the idempotency key, where the platform has one.
	Key   string
	Edits int
	At    time.Time
}

// Containing matches a message whose text contains want.
func Containing(want string) func(Message) bool {
	return func(m Message) bool { return strings.Contains(m.Text, want) }
}
