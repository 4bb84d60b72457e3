package command

import (
	"regexp"
	"strings"
	"sync"
)

// offered matches a slash and a word, with the character before them and what may make
// them a path. Markdown escapes can stand in between.
var offered = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(^|[^\w/.~:)<\]\\-])\\?/([a-z]+(?:\\?[-_][a-z]+)*)(\\?[/.]?\w|/)?`)
})

// Respell writes the commands in the bot's own Markdown with another prefix. Code
// stays as it is, but for a span that begins with a command.
func (t Table) Respell(markdown, prefix string) string {
	var out strings.Builder
	fence := ""
	for line := range strings.Lines(markdown) {
		trimmed := strings.TrimSpace(line)
		switch ticks := trimmed[:len(trimmed)-len(strings.TrimLeft(trimmed, "`"))]; {
		case fence != "":
			if ticks == trimmed && len(ticks) >= len(fence) {
				fence = ""
			}
		case len(ticks) >= 3 && !strings.Contains(trimmed[len(ticks):], "`"):
			fence = ticks
		default:
			line = t.respellLine(line, prefix)
		}
		out.WriteString(line)
	}
	return out.String()
}

func (t Table) respellLine(line, prefix string) string {
	var out strings.Builder
	done, counted, ticks := 0, 0, 0
	for _, at := range offered().FindAllStringSubmatchIndex(line, -1) {
		before, name := line[:at[3]], line[at[4]:at[5]]
		ticks, counted = ticks+strings.Count(before[counted:], "`"), len(before)
		insideCode := ticks%2 == 1 && !strings.HasSuffix(before, "`")
		if _, _, known := t.Find("/" + strings.ReplaceAll(name, `\`, "")); known && !insideCode && at[6] < 0 {
			out.WriteString(line[done:at[3]] + prefix)
			done = at[4]
		}
	}
	return out.String() + line[done:]
}
