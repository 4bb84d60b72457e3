package render

import "strings"

// mayCloseMark reports whether a line has anything that Slack could take for the end of
// emphasis. If not, "~/bin" and "*.go" need no invisible character, which would be copied too.
func mayCloseMark(text string, runs []run) bool {
	for _, r := range runs {
		if r.style&^code != 0 {
			return true
		}
	}
	for i := 1; i < len(text); i++ {
		if strings.IndexByte("*_~", text[i]) >= 0 && text[i-1] != ' ' && !isAlnum(firstByte(text[i+1:])) &&
			strings.IndexByte(text[:i], text[i]) >= 0 {
			return true
		}
	}
	return false
}
