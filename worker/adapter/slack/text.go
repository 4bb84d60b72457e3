package slack

import (
	"cmp"
	"html"
	"strings"

	"github.com/chanfleet/chanfleet/worker/chat"
)

// spell returns a text as it was typed, less the mentions of the bot. Slack sends
// a typed "<" as an entity, so each one here opens a mention or a link.
func spell(source string, me chat.UserID) (text string, toUs bool) {
	var typed strings.Builder
	for {
		before, rest, _ := strings.Cut(source, "<")
		tag, after, closed := strings.Cut(rest, ">")
		if !closed {
			typed.WriteString(source)
			return strings.TrimSpace(html.UnescapeString(typed.String())), toUs
		}
		typed.WriteString(before)
		if target, label, _ := strings.Cut(tag, "|"); target == "@"+string(me) {
			after, toUs = strings.TrimLeft(after, " \u00a0"), true
		} else {
			typed.WriteString(spellTag(target, label))
		}
		source = after
	}
}

func spellTag(target, label string) string {
	switch {
	case strings.HasPrefix(target, "@"), strings.HasPrefix(target, "#"):
		return target[:1] + cmp.Or(label, target[1:])
	case strings.HasPrefix(target, "!"): // @here, a user group or a date
		return cmp.Or(label, "@"+target[1:])
	case label == "":
		return target
	case target == label, target == "http://"+label, target == "mailto:"+label, target == "tel:"+label:
		return label // Slack made the link, as it does of "main.py"
	}
	return label + " (" + target + ")"
}

// commandPrefix stands for "/", which Slack's apps keep for themselves.
const commandPrefix = "!"

// command reads "!help" as "/help".
func command(text string) string {
	if rest, ok := strings.CutPrefix(text, commandPrefix); ok && rest != "" && rest[0] >= 'a' && rest[0] <= 'z' {
		return "/" + rest
	}
	return text
}
