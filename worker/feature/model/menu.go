package model

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/chanfleet/chanfleet/internal/lang"
	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/flow/command"
	"github.com/chanfleet/chanfleet/worker/flow/prompttext"
	"github.com/chanfleet/chanfleet/worker/render"
)

const (
	// maxListed bounds a list, since some agents offer hundreds of models.
	maxListed  = 30
	maxButtons = 8
	maxLabel   = 30
	maxCommand = 64 // bytes, as chat.Button says
)

// menu is the models or the modes that a session offers.
type menu struct {
	command string
	options []*agentpb.Option
}

// shortID is an option's ID as a person would type it. Copilot's are URLs.
func shortID(o *agentpb.Option) string {
	if _, fragment, ok := strings.Cut(o.GetId(), "#"); ok && fragment != "" {
		return fragment
	}
	return o.GetId()
}

func label(o *agentpb.Option) string {
	if o.GetName() == o.GetId() {
		return shortID(o)
	}
	return cmp.Or(o.GetName(), shortID(o))
}

// digest stands for an ID that is too long for a button.
func digest(o *agentpb.Option) string {
	sum := sha256.Sum256([]byte(o.GetId()))
	return hex.EncodeToString(sum[:6])
}

// find returns the option that a person means, or nil. An ID counts before a name.
func (m menu) find(typed string) *agentpb.Option {
	for _, key := range []func(*agentpb.Option) string{(*agentpb.Option).GetId, shortID, label, digest} {
		if i := slices.IndexFunc(m.options, func(o *agentpb.Option) bool { return strings.EqualFold(key(o), typed) }); i >= 0 {
			return m.options[i]
		}
	}
	return nil
}

// search returns the options that contain a text, or all if none does.
func (m menu) search(typed string) []*agentpb.Option {
	found := slices.DeleteFunc(slices.Clone(m.options), func(o *agentpb.Option) bool {
		return !strings.Contains(strings.ToLower(shortID(o)+" "+label(o)), strings.ToLower(typed))
	})
	if len(found) == 0 {
		return m.options
	}
	return found
}

// choosing returns the command that chooses an option.
func (m menu) choosing(o *agentpb.Option) string {
	if typed := m.command + " " + shortID(o); len(typed) <= maxCommand && m.find(shortID(o)) == o {
		return typed
	}
	return m.command + " " + digest(o)
}

// show lists options, and always the current one.
func (m menu) show(l lang.Language, options []*agentpb.Option) command.Reply {
	var reply command.Reply
	var lines []string
	for i, o := range options {
		if i >= maxListed && !o.GetCurrent() {
			continue
		}
		line := "- " + render.Span(shortID(o))
		if !strings.EqualFold(label(o), shortID(o)) {
			line = "- " + render.Escape(label(o)) + ": " + render.Span(shortID(o))
		}
		if o.GetCurrent() {
			line = l.T("%s (current)", line)
		} else if len(reply.Buttons) < maxButtons {
			reply.Buttons = append(reply.Buttons, chat.Button{Label: prompttext.Cut(label(o), maxLabel), Command: m.choosing(o)})
		}
		lines = append(lines, line)
	}
	reply.Text = strings.Join(lines, "\n") + "\n\n" + l.T("Choose with %s.", render.Span(m.choosing(options[0])))
	if more := len(options) - len(lines); more > 0 {
		reply.Text += " " + l.T("There are %d more: add a part of a name to %s to search.", more, m.command)
	}
	return reply
}
