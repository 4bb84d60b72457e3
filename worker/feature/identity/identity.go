// Package identity derives a channel's resident identity and memory scope, and
// the briefing that each of its sessions is given once.
package identity

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"github.com/chanfleet/chanfleet/internal/config"
	"github.com/chanfleet/chanfleet/worker/chat"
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

// Brief puts the chat's notes between the instructions and the boundary note,
// which comes last so that it weighs most. It is "" if there is nothing to say.
func (r Resident) Brief(notes string) string {
	var blocks []string
	for _, block := range []string{r.instructions, notes, r.boundary} {
		if block != "" {
			blocks = append(blocks, block)
		}
	}
	return strings.Join(blocks, "\n\n")
}

// Digest changes when the briefing does, notes aside.
func (r Resident) Digest() string {
	sum := sha256.Sum256([]byte(r.Brief("")))
	return hex.EncodeToString(sum[:8])
}

// Stamp adds identity and memory scope to a lifecycle event.
func (r Resident) Stamp(event chat.Event) chat.Event {
	event.Identity, event.MemoryScope = r.Identity, r.MemoryScope
	return event
}
