package telegram

import (
	"strings"
	"unicode/utf16"

	"github.com/PaulSonOfLars/gotgbot/v2"
)

// addressed is a text, and whom it is for.
type addressed struct {
	// text is without the bot's own name, and has hidden links spelled out.
	text string
	toUs bool
	// toOther is true if it begins with a command for another bot.
	toOther bool
}

// address goes by entities alone, whose offsets count UTF-16 units.
func address(units []uint16, entities []gotgbot.MessageEntity, me *gotgbot.User) (a addressed) {
	var text strings.Builder
	done := 0
	span := func(from, to int) string { return string(utf16.Decode(units[from:to])) }
	for _, entity := range entities {
		from, to := int(entity.Offset), int(entity.Offset+entity.Length)
		if from < done || to <= from || to > len(units) {
			continue
		}
		switch {
		case entity.Type == "mention" && strings.EqualFold(span(from, to), "@"+me.Username),
			entity.Type == "text_mention" && entity.User != nil && entity.User.Id == me.Id:
			text.WriteString(span(done, from))
			if to < len(units) && units[to] == ' ' && (from == 0 || units[from-1] == ' ') {
				to++
			}
			done, a.toUs = to, true
		case entity.Type == "bot_command":
			command, bot, named := strings.Cut(span(from, to), "@")
			if named && strings.EqualFold(bot, me.Username) {
				text.WriteString(span(done, from) + command)
				done, a.toUs = to, true
			} else if named && from == 0 {
				a.toOther = true
			}
		case entity.Type == "text_link":
			text.WriteString(span(done, to) + " (" + entity.Url + ")")
			done = to
		}
	}
	text.WriteString(span(done, len(units)))
	if a.text = text.String(); a.toUs {
		a.text = strings.TrimSpace(a.text)
	}
	return a
}
