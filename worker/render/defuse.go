package render

import (
	"bytes"
	"strings"
)

// invisible is a zero-width space. It breaks up what a platform would act on,
// where no escape is known to.
const invisible = "\u200b"

// hazard is a set of things that a platform acts on when it finds them in text.
type hazard uint8

const (
	mentions     hazard = 1 << iota // @name
	broadcasts                      // @everyone, @here
	tags                            // <@id>, <at …>, <qqbot-…>
	quickActions                    // /close at the start of a line
	embeds                          // HTML and images, where even plain text is read as Markdown
	slackMarks                      // * _ ~, for which Slack has no escape
	slackTicks                      // `, likewise
	fences                          // ``` inside a block that cannot have a longer fence
)

// defuse breaks up the hazards in out[start:].
func defuse(out []byte, start int, h hazard) []byte {
	if h == 0 {
		return out
	}
	text := out[start:]
	var safe []byte
	done := 0
	for i, c := range text {
		if c >= 'a' && c <= 'z' || c == ' ' || c >= 0x80 {
			continue
		}
		if at, found := h.find(text, i); found {
			safe = append(append(safe, text[done:at]...), invisible...)
			done = at
		}
	}
	if safe == nil {
		return out
	}
	safe = append(safe, text[done:]...)
	return append(out[:start], safe...)
}

// find reports whether a hazard starts at text[i], and where to break it.
func (h hazard) find(text []byte, i int) (at int, found bool) {
	before, after := text[:i], text[i+1:]
	switch text[i] {
	case '@':
		found = h&mentions != 0 && !isAlnum(lastByte(before)) && firstByte(after) != ' ' ||
			h&broadcasts != 0 && isBroadcast(after)
	case '<':
		found = h&tags != 0 && isTag(after) || h&embeds != 0 && firstByte(after) != ' '
	case '!':
		found = h&embeds != 0 && firstByte(after) == '['
	case '&':
		found = h&embeds != 0 && isReference(after)
	case '/':
		return i, h&quickActions != 0 && isQuickAction(before, after)
	case '`':
		found = h&slackTicks != 0 || h&fences != 0 && firstByte(after) == '`'
	case '*', '_', '~':
		found = h&slackMarks != 0 && !isAlnum(lastByte(before)) && firstByte(after) != ' '
	}
	return i + 1, found
}

func isBroadcast[T string | []byte](name T) bool {
	return hasPrefixFold(name, "everyone") || hasPrefixFold(name, "here")
}

func isTag(name []byte) bool {
	return firstByte(name) == '@' || hasPrefixFold(name, "qqbot-") ||
		hasPrefixFold(name, "at") && !isAlnum(firstByte(name[2:]))
}

// isQuickAction reports whether a slash starts a line with one word after it,
// which leaves paths and comments in code as they are.
func isQuickAction(before, after []byte) bool {
	if before = bytes.TrimRight(before, " \t"); len(before) > 0 && lastByte(before) != '\n' {
		return false
	}
	rest := bytes.TrimLeft(after, alphanumerics+"_")
	return len(rest) < len(after) && firstByte(rest) <= ' '
}

func hasPrefixFold[T string | []byte](s T, prefix string) bool {
	return len(s) >= len(prefix) && strings.EqualFold(string(s[:len(prefix)]), prefix)
}
