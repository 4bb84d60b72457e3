// Package chaos holds the product to its promise while everything around it fails.
// The tests drive the real binaries and write a Record; Check judges a Record, and
// touches no process, file or clock.
package chaos

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/test/scripted"
	"github.com/chanfleet/chanfleet/worker/chat"
)

// Record is what people sent, and what the agent and the chats saw.
//
// A run has two acts. Faults strike in the first. In the second, all is calm and
// every Retry button is pressed, which shows exactly which messages were reported
// as interrupted.
type Record struct {
	Chats     []*Chat
	Schedules []*Schedule
	// Ran is the agent's log of the first act, and Reran that of the second.
	Ran, Reran []scripted.Prompt
	Faults     []Fault
	// Left lists the processes that outlived the daemon.
	Left []int
}

// Chat is one place, with one session for each folder that it works in.
type Chat struct {
	Name, Channel string
	// Steers is true in the dispatch mode steer, and Idempotent on a platform with keys.
	Steers, Idempotent bool
	Messages           []Message
	// Commands has a piece of the reply to each command sent. Neighbours differ.
	Commands []string
	// Shown is what the bot showed in the first act, and Reshown what it added in the second.
	Shown, Reshown []fake.Message
}

// life bounds the time in which the bot dealt with a message. The next burst is not
// yet its end, since an agent can die between its last word and the end of its turn.
func (c *Chat) life(m Message) Span {
	if i := slices.IndexFunc(c.Messages, func(next Message) bool { return next.Burst > m.Burst+1 }); i >= 0 {
		return Span{m.At, c.Messages[i].At}
	}
	return Span{m.At, m.At.Add(24 * time.Hour)}
}

// followed reports whether a message's sender sent another without waiting for the answer.
func (c *Chat) followed(i int) bool {
	m := c.Messages[i]
	return slices.ContainsFunc(c.Messages[i+1:], func(next Message) bool { return next.Burst == m.Burst && next.Sender == m.Sender })
}

// Message is a message for the agent.
type Message struct {
	// N is unique in the run, and grows within a chat.
	N      int
	Sender chat.UserID
	// Burst is the same for messages that were sent without waiting for an answer.
	Burst  int
	Folder string
	// Body is what the answer has between its first and last word.
	Body string
	At   time.Time
	// Later is set if the agent was made to speak again after its answer. It lasts until
	// the bot had proved to be up since.
	Later Span
}

// LaterWord is what the agent says then.
func (m Message) LaterWord() string { return fmt.Sprint("later", m.N) }

// First is the first word of the answer, and stands in the prompt too.
func (m Message) First() string { return fmt.Sprint("start", m.N) }

// Last is the last word of the answer.
func (m Message) Last() string { return fmt.Sprint("end", m.N) }

// Schedule is a job for every minute, alone in its chat.
type Schedule struct {
	Chat
	// Word stands in its prompt and in its answers, which all differ.
	Word, Folder string
	// The job surely existed during Surely, and possibly during Possibly.
	Surely, Possibly Span
}

// Span is a stretch of time.
type Span struct{ From, To time.Time }

func (s Span) overlaps(other Span) bool { return !s.From.After(other.To) && !other.From.After(s.To) }

// Minutes counts the times that a minute begins in the span.
func (s Span) Minutes() int {
	return int(s.To.Truncate(time.Minute).Sub(s.From.Truncate(time.Minute)) / time.Minute)
}

// Fault is something that the run did to the product.
type Fault struct {
	Kind string
	Span
	// Channels lists those that it strikes.
	Channels []string
	// Repeats is true if it opens a documented window for a duplicate part.
	Repeats bool
	// Interrupts lists the notices that it may cause. Most faults must cause none.
	Interrupts []Notice
}

// DaemonTerminated is the kind of fault that shuts the daemon down in good order.
const DaemonTerminated = "daemon terminated"

// Notice is a piece of the message that tells a chat why its turn was interrupted.
type Notice string

// The notices.
const (
	DaemonEnded    Notice = "interrupted by a restart"
	AgentEnded     Notice = "The agent "
	ChannelStopped Notice = "the channel was stopped"
)

func (f Fault) strikes(chat *Chat, during Span) bool {
	return slices.Contains(f.Channels, chat.Channel) && f.overlaps(during)
}

// Button finds the button with that label under a message.
func Button(m fake.Message, label string) (chat.Button, bool) {
	if i := slices.IndexFunc(m.Buttons, func(b chat.Button) bool { return b.Label == label }); i >= 0 {
		return m.Buttons[i], true
	}
	return chat.Button{}, false
}

// OffersRetry reports whether a message tells of an interruption.
func OffersRetry(m fake.Message) bool {
	_, ok := Button(m, "Retry")
	return ok
}

// HasWord reports whether text has that whole word.
func HasWord(text, word string) bool {
	return strings.Contains(text, word) && slices.Contains(strings.Fields(text), word)
}
