package render

import (
	"iter"
	"strings"
	"unicode/utf8"
)

// maxSection bounds the text that is parsed at once. A syntax tree can take some
// hundred times the memory of its source.
const maxSection = 128 << 10

// sections cuts a long source at the ends of paragraphs or lines. A code fence that
// is open at a cut is opened again after it.
func sections(source string) iter.Seq[string] {
	return func(yield func(string) bool) {
		fence := ""
		for len(source) > maxSection {
			end := sectionEnd(source[:maxSection+1])
			section := fence + source[:end]
			source, fence = source[end:], openFence(section)
			if !yield(section) {
				return
			}
		}
		yield(fence + source)
	}
}

func sectionEnd(head string) int {
	for _, boundary := range []string{"\n\n", "\n", " "} {
		if i := strings.LastIndex(head[:maxSection], boundary); i > maxSection/2 {
			return i + len(boundary)
		}
	}
	end := maxSection
	for !utf8.RuneStart(head[end]) {
		end--
	}
	return end
}

// openFence returns the line that opened the code block in which text ends, or "".
func openFence(text string) (opening string) {
	const maxLine = 256 // A longer one would be repeated in every section.
	marks := ""
	for line := range strings.Lines(text) {
		body := strings.TrimSpace(line)
		if !strings.HasPrefix(body, "```") && !strings.HasPrefix(body, "~~~") || len(body) > maxLine {
			continue
		}
		info := strings.TrimLeft(body, body[:1])
		switch {
		case marks == "" && !strings.Contains(info, "`"):
			marks, opening = body[:len(body)-len(info)], body+"\n"
		case marks != "" && info == "" && strings.HasPrefix(body, marks):
			marks, opening = "", ""
		}
	}
	return opening
}
