package permission

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"

	"github.com/chanfleet/chanfleet/proto/agentpb"
	"github.com/chanfleet/chanfleet/worker/chat"
	"github.com/chanfleet/chanfleet/worker/flow/outbox"
	"github.com/chanfleet/chanfleet/worker/flow/prompttext"
	"github.com/chanfleet/chanfleet/worker/flow/turn"
	"github.com/chanfleet/chanfleet/worker/render"
)

// prompt shows exactly what would be allowed, and how to answer by button or text.
func prompt(t *turn.Turn, request *agentpb.Interaction) outbox.Message {
	id := request.GetId()
	buttons := []chat.Button{{Label: "Allow", Command: "/approve " + id}, {Label: "Deny", Command: "/deny " + id}}

	text := "**The agent asks permission**"
	title, detail := request.GetTitle(), cmp.Or(request.GetDetail(), request.GetTitle())
	if title != "" && !strings.Contains(title, detail) && !strings.HasPrefix(detail, title) {
		text += ": " + render.Escape(summary(title))
	}
	who := "Reply"
	if t.Origin == turn.FromWebhook {
		who = "An operator can reply"
	}
	answers := make([]string, len(buttons))
	for i, button := range buttons {
		answers[i] = render.Span(button.Command)
	}
	how := who + " " + strings.Join(answers, " or ")
	if t.Message.Reply.Group {
		how += ", with a mention of me"
	}
	message := t.Answer(text+"\n\n"+render.Code(reveal(detail)), buttons...)
	message.Footer = how + "."
	return message
}

// reveal spells out the characters that could hide or reorder part of a command.
func reveal(text string) string {
	var out strings.Builder
	for _, r := range text {
		if r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp) {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

func summary(title string) string {
	return cmp.Or(prompttext.Cut(strings.Join(strings.Fields(reveal(title)), " "), 120), "the request")
}
