package rig

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/chanfleet/chanfleet/test/fake"
	"github.com/chanfleet/chanfleet/worker/chat"
)

// Bot is a configured channel and its platform.
type Bot struct {
	fake.Platform
	Name  string
	fleet *Fleet
}

// AwaitListening waits until a new bot's first message would reach it. A gateway
// delivers nothing from before its first session, and on the forges whatever the
// first poll finds is backlog.
func (b *Bot) AwaitListening() {
	b.fleet.T.Helper()
	if gateway, ok := b.Platform.(interface{ Identifies() int }); ok {
		b.fleet.Eventually("a gateway session", func() bool { return gateway.Identifies() > 0 })
	}
	if !b.Traits().Direct {
		const pastFirstPoll = 4
		b.fleet.Must(b.AwaitCalls(b.fleet.Context(), fake.Receive, pastFirstPoll))
	}
}

// Person is someone in one place, who reads each of the bot's messages once.
type Person struct {
	User  fake.User
	Place fake.Place
	bot   *Bot
	read  map[chat.MessageID]bool
}

// Person is the nth user where the platform lets them talk to the bot alone.
func (b *Bot) Person(n int) *Person { return b.PersonIn(n, b.Address(n, "").In) }

// PersonIn is the nth user in a place, who has read what is there now.
func (b *Bot) PersonIn(n int, place fake.Place) *Person {
	p := &Person{User: b.User(n), Place: place, bot: b, read: map[chat.MessageID]bool{}}
	for _, m := range b.Messages(place) {
		p.read[m.ID] = true
	}
	return p
}

// Inbound is a message to the bot, with a mention in a group.
func (p *Person) Inbound(text string) fake.Inbound {
	if name, slashed := strings.CutPrefix(text, "/"); slashed {
		text = cmp.Or(p.bot.Traits().CommandPrefix, "/") + name
	}
	return fake.Inbound{From: p.User, In: p.Place, Text: text, Mention: p.Place.Group}
}

// Say sends a message, and waits until the worker has dealt with its arrival.
func (p *Person) Say(text string) chat.MessageID {
	p.bot.fleet.T.Helper()
	return p.Send(p.Inbound(text))
}

// Send is Say for any message.
func (p *Person) Send(in fake.Inbound) chat.MessageID {
	p.bot.fleet.T.Helper()
	return p.acked(p.bot.Say(in))
}

func (p *Person) acked(id chat.MessageID) chat.MessageID {
	f := p.bot.fleet
	f.T.Helper()
	if p.bot.Traits().Redelivery {
		f.Must(p.bot.AwaitAck(f.Context(), id))
	}
	return id
}

// Press presses the button with that label.
func (p *Person) Press(under fake.Message, label string) {
	p.bot.fleet.T.Helper()
	i := slices.IndexFunc(under.Buttons, func(b chat.Button) bool { return b.Label == label })
	if i < 0 {
		p.bot.fleet.T.Fatalf("%q has no button %q, only %v", under.Text, label, under.Buttons)
	}
	p.acked(p.bot.Press(p.User, under, under.Buttons[i]))
}

// IsPreview reports whether a message shows progress, and so will go away.
func IsPreview(m fake.Message) bool {
	return strings.Contains(m.Text, "Working…") || strings.Contains(m.Text, "Working: ") || strings.Contains(m.Text, "Waiting for an answer…")
}

// Sees waits for an unread message, other than a preview, that contains want.
func (p *Person) Sees(want string) fake.Message {
	p.bot.fleet.T.Helper()
	return p.Await(want, func(m fake.Message) bool { return !IsPreview(m) && strings.Contains(m.Text, want) })
}

// Await waits for the oldest unread message that matches.
func (p *Person) Await(what string, match func(fake.Message) bool) (found fake.Message) {
	f := p.bot.fleet
	f.T.Helper()
	err := p.bot.AwaitAll(f.Context(), p.Place, func(all []fake.Message) bool {
		i := slices.IndexFunc(all, func(m fake.Message) bool { return !p.read[m.ID] && match(m) })
		if i >= 0 {
			found = all[i]
		}
		return i >= 0
	})
	if err != nil {
		f.T.Fatalf("%s never saw %q; the chat shows:\n%.4000s", p.User.ID, what, p.Transcript())
	}
	p.read[found.ID] = true
	f.checkSecrets("a chat", found.Source)
	return found
}

// Ask says text, and waits for a message that contains want.
func (p *Person) Ask(text, want string) fake.Message {
	p.bot.fleet.T.Helper()
	p.bot.Say(p.Inbound(text))
	return p.Sees(want)
}

// Transcript is all that the bot shows in the place, previews aside.
func (p *Person) Transcript() string {
	var all strings.Builder
	for _, m := range p.bot.Messages(p.Place) {
		if !IsPreview(m) {
			fmt.Fprintln(&all, m.Text)
		}
	}
	return all.String()
}
