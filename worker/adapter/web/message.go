package web

import (
	"fmt"
	"strings"
	"time"

	"github.com/chanfleet/chanfleet/worker/chat"
)

const (
	maxTextBytes = 128 << 10
	maxFiles     = 10
	maxNameBytes = 255
	maxIDBytes   = 64
)

// Post is what the page sends.
type Post struct {
	// ID is the page's choice. A post that is repeated under its ID runs once.
	ID    chat.MessageID `json:"id"`
	Text  string         `json:"text,omitempty"`
	Files []File         `json:"files,omitempty"`
	// Under makes this a press of a button of that message; Text is its command.
	Under chat.MessageID `json:"under,omitempty"`
}

// Message is an entry of the transcript, and the data of a "message" event.
type Message struct {
	ID chat.MessageID `json:"id"`
	At time.Time      `json:"at"`
	// Own is true of the owner's messages, and false of the agent's.
	Own bool `json:"own,omitempty"`
	// A message has either HTML, in the dialect chat.WebHTML, or plain Text.
	HTML    string         `json:"html,omitempty"`
	Text    string         `json:"text,omitempty"`
	Buttons []chat.Button  `json:"buttons,omitempty"`
	Files   []File         `json:"files,omitempty"`
	ReplyTo chat.MessageID `json:"replyTo,omitempty"`
	Under   chat.MessageID `json:"under,omitempty"`
	Form    *chat.Form     `json:"form,omitempty"`
	// Revised is true once the bot has changed it, as when a request has ended.
	Revised bool `json:"revised,omitempty"`
	// Task and Session say whose transcript it is part of. A message with no Session
	// belongs to the next one that its task opens.
	Task    string `json:"task,omitempty"`
	Session string `json:"session,omitempty"`
	// Activity is that of the turn which this message began, once that has ended.
	Activity *chat.Activity `json:"activity,omitempty"`
}

// File is an attachment in either direction.
type File struct {
	Ref  string `json:"ref"`
	Name string `json:"name,omitempty"`
	MIME string `json:"mime,omitempty"`
	Size int64  `json:"size"`
}

// Live is what is not stored. Each "live" event replaces the one before, and the
// first on a connection means that the reader has caught up.
type Live struct {
	Previews []Message `json:"previews,omitempty"`
	// TypingMs is how much longer to show that an answer is on its way.
	TypingMs int64 `json:"typingMs,omitempty"`
}

// Work is the data of a "work" event, which replaces the one before.
type Work struct {
	chat.Overview
	Running []chat.Activity `json:"running,omitempty"`
}

// limits lets the page refuse early what the adapter would refuse.
type limits struct {
	TextBytes int `json:"textBytes"`
	FileBytes int `json:"fileBytes"`
	Files     int `json:"files"`
	Messages  int `json:"messages"`
}

// fault says what is wrong with the post, or is "".
func (p Post) fault() string {
	switch {
	case !validID(p.ID) || p.Under != "" && !validID(p.Under):
		return fmt.Sprintf(`"id" and "under" take 1 to %d letters, digits, "-" or "_"`, maxIDBytes)
	case strings.TrimSpace(p.Text) == "" && len(p.Files) == 0:
		return "the message is empty; write something or attach a file"
	case len(p.Text) > maxTextBytes:
		return fmt.Sprintf("the text is over %d KiB; attach it as a file", maxTextBytes>>10)
	case len(p.Files) > maxFiles:
		return fmt.Sprintf("a message takes at most %d files; send the rest in another", maxFiles)
	}
	for _, file := range p.Files {
		if max(len(file.Name), len(file.MIME)) > maxNameBytes {
			return fmt.Sprintf("a file's name or type is over %d bytes; rename the file", maxNameBytes)
		}
	}
	return ""
}

// validID keeps an ID fit for a line of an event stream.
func validID(id chat.MessageID) bool {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"
	return id != "" && len(id) <= maxIDBytes && strings.Trim(string(id), allowed) == ""
}

func (m Message) envelope() chat.Envelope {
	e := chat.Envelope{
		ID: m.ID, Sender: chat.Sender{ID: Owner, Name: "Owner"},
		Reply: chat.Target{Chat: Owner, User: Owner, ReplyTo: m.ID},
		Text:  m.Text, Pressed: m.Under != "", Mentioned: m.Under != "", Sent: m.At,
	}
	for _, file := range m.Files {
		e.Attachments = append(e.Attachments, chat.Attachment{Ref: file.Ref, Name: file.Name, MIME: file.MIME, Size: file.Size})
	}
	return e
}
