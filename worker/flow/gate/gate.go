// Package gate decides who may talk to a channel. Text, buttons, commands and
// schedules all pass it, by immutable IDs. Whatever is not admitted is refused.
package gate

import (
	"cmp"
	"slices"
	"strings"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/worker/chat"
)

// Verdict is the outcome for one message. Its text names the gate for the trail.
type Verdict string

// The verdicts.
const (
	Admitted Verdict = "admitted"
	// Overheard passed every gate but the mention.
	Overheard      Verdict = "the group needs a mention (requireMention)"
	UnpairedGroup  Verdict = "the group is not paired (channel pairing list)"
	UnpairedSender Verdict = "the sender is not paired (channel pairing list)"
	FromBot        Verdict = "the sender is a bot"
	DeniedSender   Verdict = "the sender is in deniedUsers"
	UnlistedSender Verdict = "the sender is not in allowedUsers"
	DirectDisabled Verdict = "direct messages are off (dmPolicy)"
	GroupsDisabled Verdict = "groups are off (groupPolicy)"
	UnlistedGroup  Verdict = "the group is not in groups"
)

// Paired reports whether a sender or a group has been approved.
type Paired func(subject string, group bool) (bool, error)

// Gate applies one channel's access settings.
type Gate struct {
	access  config.Access
	paired  Paired
	current func(chat.ID) chat.ID
}

// New returns a gate. Settings may name a chat that has moved by its first ID,
// or by the one that current gives.
func New(access config.Access, paired Paired, current func(chat.ID) chat.ID) *Gate {
	g := &Gate{access, paired, current}
	g.access.Groups = map[string]config.Group{}
	for name, group := range access.Groups {
		g.access.Groups[g.fold(name)] = group
	}
	return g
}

func (g *Gate) fold(id string) string {
	if g.access.IgnoreCase {
		return strings.ToLower(id)
	}
	return id
}

func (g *Gate) listed(users []string, id chat.UserID) bool {
	return slices.ContainsFunc(users, func(user string) bool { return g.fold(user) == g.fold(string(id)) })
}

// Check judges a message.
func (g *Gate) Check(message *chat.Envelope) (Verdict, error) {
	switch {
	case message.Sender.Bot:
		return FromBot, nil
	case g.listed(g.access.DeniedUsers, message.Sender.ID):
		return DeniedSender, nil
	}
	verdict, err := g.CheckPlace(message.Reply)
	if verdict == Admitted {
		verdict, err = g.checkSender(message.Sender.ID)
	}
	if verdict == Admitted && !g.Addressed(message) {
		return Overheard, nil
	}
	return verdict, err
}

// Refusal says why a stored message's sender may no longer talk in its chat, or "".
func (g *Gate) Refusal(message *chat.Envelope) (string, error) {
	verdict, err := g.Check(message)
	if verdict == Admitted || verdict == Overheard {
		return "", err
	}
	return string(verdict), err
}

// CheckPlace judges a chat, whoever speaks there.
func (g *Gate) CheckPlace(place chat.Target) (Verdict, error) {
	if !place.Group {
		return admitIf(g.access.DMPolicy == config.Open, DirectDisabled), nil
	}
	listed := slices.ContainsFunc(g.names(place), func(name string) bool {
		_, ok := g.access.Groups[name]
		return ok
	})
	switch g.access.GroupPolicy {
	case config.Open:
		return Admitted, nil
	case config.Allowlist:
		return admitIf(listed, UnlistedGroup), nil
	case config.Pairing:
		paired, err := g.paired(string(place.Chat), true)
		return admitIf(err == nil && (listed || paired), UnpairedGroup), err
	default:
		return GroupsDisabled, nil
	}
}

func (g *Gate) checkSender(id chat.UserID) (Verdict, error) {
	switch {
	case id == "":
		return UnlistedSender, nil
	case g.access.SenderPolicy == config.Open, g.Operator(id), g.listed(g.access.AllowedUsers, id):
		return Admitted, nil
	case g.access.SenderPolicy == config.Pairing:
		paired, err := g.paired(string(id), false)
		return admitIf(err == nil && paired, UnpairedSender), err
	default:
		return UnlistedSender, nil
	}
}

func admitIf(ok bool, otherwise Verdict) Verdict {
	if ok {
		return Admitted
	}
	return otherwise
}

// Addressed reports whether a message is meant for the bot.
func (g *Gate) Addressed(message *chat.Envelope) bool {
	if !message.Reply.Group || message.Mentioned {
		return true
	}
	required := g.Group(message.Reply).RequireMention
	return required != nil && !*required
}

// Operator reports whether a sender may act on anyone's turn.
func (g *Gate) Operator(id chat.UserID) bool { return g.listed(g.access.Operators, id) }

// Group returns a place's overrides: its topic's, then its group's, then those of "*".
func (g *Gate) Group(place chat.Target) (merged config.Group) {
	if !place.Group {
		return merged
	}
	for _, name := range append(g.names(place), "*") {
		group := g.access.Groups[name]
		merged = config.Group{
			RequireMention:    cmp.Or(merged.RequireMention, group.RequireMention),
			DispatchMode:      cmp.Or(merged.DispatchMode, group.DispatchMode),
			GroupHistoryLimit: cmp.Or(merged.GroupHistoryLimit, group.GroupHistoryLimit),
			Workspace:         cmp.Or(merged.Workspace, group.Workspace),
		}
	}
	return merged
}

// names lists the keys under which settings may know a group, most specific first.
func (g *Gate) names(place chat.Target) []string {
	if place.Chat == "*" {
		return nil
	}
	first, current := g.fold(string(place.Chat)), g.fold(string(g.current(place.Chat)))
	if place.Thread == "" {
		return []string{current, first}
	}
	topic := "/" + string(place.Thread)
	return []string{current + topic, first + topic, current, first}
}
