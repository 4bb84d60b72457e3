// Package command is the table of chat commands. Help, aliases and access checks
// derive from its rows, and a button runs the same row as typed text.
package command

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/chanfleet/chanfleet/internal/lang"
	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/flow/conversation"
	"github.com/chanfleet/chanfleet/worker/render"
)

// Spec is one row.
type Spec struct {
	Name    string
	Aliases []string
	// Args shows the arguments in help, such as "[ID]".
	Args string
	Help lang.Text
	// Operators restricts the command to them.
	Operators bool
	// Hidden keeps it out of help and menus.
	Hidden bool
	// ChatWide means that all in the chat can see what the command stores.
	ChatWide bool
	// Private keeps its arguments out of the audit record.
	Private bool
	// Run holds up the channel's later messages, so it only uses the store and
	// leaves slow work to Reply.Then. After a crash it may run a second time.
	Run Handler
}

// Handler returns a reply; it does not send it.
type Handler func(ctx context.Context, call Call) (Reply, error)

// Call is one use of a command by an admitted sender.
type Call struct {
	lang.Language
	Message chat.Envelope
	Args    string
	// Conversation is the one that the sender's next message would join.
	Conversation conversation.Conversation
	Operator     bool
	// Key is the same if the call runs again, and differs for any other.
	Key string
}

// Reply is a command's answer. The zero Reply says nothing.
type Reply struct {
	// Text is Markdown.
	Text    string
	Buttons []chat.Button
	// Files are as in outbox.Message.
	Files []chat.File
	// Then, if set, runs in the background and gives the answer.
	Then func(ctx context.Context) (Reply, error)
}

// Say returns a reply in the channel's language. Its arguments are Markdown too: escape what users wrote.
func (c Call) Say(format string, args ...any) (Reply, error) {
	return Reply{Text: c.T(format, args...)}, nil
}

// Parse splits "/name args". A path such as "/etc/hosts" is no command.
func Parse(text string) (name, args string, ok bool) {
	// A Chinese keyboard types the slash at full width.
	slash, size := utf8.DecodeRuneInString(strings.TrimSpace(text))
	if slash != '/' && slash != '／' {
		return "", "", false
	}
	text = strings.TrimSpace(text)[size:]
	name, args = Word(text)
	foreign := func(r rune) bool {
		return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_:", r)
	}
	if name == "" || !strings.HasPrefix(text, name) || strings.ContainsFunc(name, foreign) {
		return "", "", false
	}
	return strings.ToLower(name), args, true
}

// Word splits the first word off text.
func Word(text string) (word, rest string) {
	text = strings.TrimSpace(text)
	if i := strings.IndexFunc(text, unicode.IsSpace); i >= 0 {
		return text[:i], strings.TrimSpace(text[i:])
	}
	return text, ""
}

// Table is a channel's commands, in the order of its help.
type Table []Spec

// Find returns the row that text calls. Any other text is for the agent.
func (t Table) Find(text string) (spec Spec, args string, ok bool) {
	name, args, ok := Parse(text)
	if !ok {
		return Spec{}, "", false
	}
	// Telegram makes only letters, digits and "_" tappable.
	name = strings.ReplaceAll(name, "_", "-")
	i := slices.IndexFunc(t, func(s Spec) bool { return s.Name == name || slices.Contains(s.Aliases, name) })
	if i < 0 {
		return Spec{}, "", false
	}
	return t[i], args, true
}

// Call runs the row, if the caller may.
func (s Spec) Call(ctx context.Context, call Call) (Reply, error) {
	if s.Operators && !call.Operator {
		return call.Say("Only an operator can use /%s. The channel's `operators` setting lists them; your ID is %s.",
			s.Name, render.Span(string(call.Message.Sender.ID)))
	}
	if s.ChatWide && call.Message.Confidential {
		return call.Say("/%s would show outside this confidential thread. Use it where everyone may read along.", s.Name)
	}
	return s.Run(ctx, call)
}

// Help lists the commands that a caller may use.
func (t Table) Help(call Call) string {
	var help strings.Builder
	for _, s := range t {
		if s.Hidden || s.Operators && !call.Operator {
			continue
		}
		fmt.Fprintf(&help, "- %s: %s", render.Escape(strings.TrimSpace("/"+s.Name+" "+s.Args)), call.Of(s.Help))
		if len(s.Aliases) > 0 {
			help.WriteString(call.T(" (also /%s)", strings.Join(s.Aliases, ", /")))
		}
		help.WriteByte('\n')
	}
	return help.String()
}
