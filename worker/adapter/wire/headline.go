package wire

import (
	"html"
	"strings"
)

// Headline is the first line of rendered Markdown that says anything, without its
// marks and in at most that many characters: a title for a card or a notification.
func Headline(markdown string, most int) string {
	for line := range strings.Lines(markdown) {
		if strings.HasPrefix(line, "```") {
			continue
		}
		line = strings.Map(func(r rune) rune {
			if strings.ContainsRune("\\*`~", r) {
				return -1
			}
			return r
		}, strings.TrimLeft(line, "#>-_ "))
		if title := []rune(strings.TrimSpace(html.UnescapeString(line))); len(title) > most {
			return string(title[:most-1]) + "…"
		} else if len(title) > 0 {
			return string(title)
		}
	}
	return "…"
}
