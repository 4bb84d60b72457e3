package settings

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

// maxProblems bounds what one entry or file reports.
const maxProblems = 20

// Problem is one fault in a file, with its remedy.
type Problem struct {
	File string
	// Line counts from 1; 0 means the whole file.
	Line int
	// Key is a path such as channels.ops.allowedUsers[2], or empty.
	Key     string
	Message string
}

// Error returns "file:line: key: message" on one printable line.
func (p Problem) Error() string {
	text := p.File
	if p.Line > 0 {
		text += ":" + strconv.Itoa(p.Line)
	}
	if p.Key != "" {
		text += ": " + p.Key
	}
	var line strings.Builder
	for _, r := range text + ": " + p.Message {
		if unicode.IsPrint(r) {
			line.WriteRune(r)
		} else {
			fmt.Fprintf(&line, `\u%04x`, r)
		}
	}
	return line.String()
}

func choices(values []string) string {
	if len(values) == 1 {
		return strconv.Quote(values[0])
	}
	return `one of "` + strings.Join(values, `", "`) + `"`
}
