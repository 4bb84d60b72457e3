// Package identity derives a channel's resident identity and memory scope, and
// the briefing that each of its sessions is given once.
package identity

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"log/slog"
	"strings"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/flow/prompttext"
	"github.com/chanfleet/chanfleet/worker/flow/turn"
)

// Resident is a channel's agent as people and sessions are told of it.
type Resident struct {
	Identity    chat.Identity
	MemoryScope chat.MemoryScope

	instructions, boundary string
}

// Derive fills in what the settings leave out.
func Derive(channel *config.Channel) Resident {
	identity := *cmp.Or(channel.Identity, &config.Identity{})
	scope := *cmp.Or(channel.MemoryScope, &config.MemoryScope{})
	r := Resident{
		Identity: chat.Identity{
			ID:          cmp.Or(identity.ID, "channel:"+channel.Name),
			DisplayName: cmp.Or(identity.DisplayName, channel.Name),
			Description: identity.Description,
		},
		MemoryScope:  chat.MemoryScope{Namespace: cmp.Or(scope.Namespace, "channel:"+channel.Name), Mode: chat.MetadataOnly},
		instructions: channel.Instructions,
	}
	if channel.Identity != nil || channel.MemoryScope != nil {
		r.boundary = r.boundaryNote()
	}
	return r
}

func (r Resident) boundaryNote() string {
	item := func(name, value string) string { return "- " + name + ": " + strings.Join(strings.Fields(value), " ") }
	lines := []string{"Channel identity:", item("id", r.Identity.ID), item("display name", r.Identity.DisplayName)}
	if r.Identity.Description != "" {
		lines = append(lines, item("description", r.Identity.Description))
	}
	return strings.Join(append(lines, "",
		"Memory scope:", item("namespace", r.MemoryScope.Namespace), item("mode", r.MemoryScope.Mode),
		"- Data from other channels must not be shared."), "\n")
}

// Stamp adds identity and memory scope to a lifecycle event.
func (r Resident) Stamp(event chat.Event) chat.Event {
	event.Identity, event.MemoryScope = r.Identity, r.MemoryScope
	return event
}

// Briefer briefs a session once, and again when the settings behind the briefing have
// changed. Recall returns a chat's notes. A turn goes ahead without notes that cannot
// be read, and the next repeats the whole briefing.
func (r Resident) Briefer(log *slog.Logger, recall func(chat.ID) (string, error)) func(*turn.Turn, string) turn.Brief {
	sum := sha256.Sum256([]byte(r.brief("")))
	digest := hex.EncodeToString(sum[:8])
	return func(t *turn.Turn, had string) turn.Brief {
		if had == digest {
			return turn.Brief{Digest: digest}
		}
		notes, err := recall(t.Message.Reply.Chat)
		if err != nil {
			log.Warn("the chat's notes could not be read", "error", err)
			return turn.Brief{Text: r.brief("")}
		}
		return turn.Brief{Text: r.brief(notes), Digest: digest}
	}
}

// brief puts the boundary note last, so that it weighs most.
func (r Resident) brief(notes string) string {
	return prompttext.Paragraphs(r.instructions, notes, r.boundary)
}
