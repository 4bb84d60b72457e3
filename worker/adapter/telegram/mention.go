package telegram

import (
	"regexp"
	"strings"
	"sync"
	"unicode/utf16"

	"github.com/PaulSonOfLars/gotgbot/v2"

	"github.com/chanfleet/chanfleet/worker/render"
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
		case entity.Type == "pre":
			text.WriteString(span(done, from) + fenced(span(from, to), entity.Language, units[:from], units[to:]))
			done = to
		// A command, or an ID for one, is often copied from a message that showed it as code.
		case entity.Type == "code" && !commandPattern().MatchString(text.String()+span(done, min(len(units), done+40))):
			text.WriteString(span(done, from) + inline(span(from, to), units[:from], units[to:]))
			done = to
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

var commandPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\s*/[\w-]+(\s|$)`) })

// fenced writes a block of code as Markdown, on lines of its own.
func fenced(code, language string, before, after []uint16) string {
	block := strings.Replace(render.Code(code), "\n", language+"\n", 1)
	if len(before) > 0 && before[len(before)-1] != '\n' {
		block = "\n" + block
	}
	if len(after) > 0 && after[0] != '\n' {
		block += "\n"
	}
	return block
}

func inline(code string, before, after []uint16) string {
	if strings.Contains(code, "\n") {
		return fenced(code, "", before, after)
	}
	return render.Span(code)
}
