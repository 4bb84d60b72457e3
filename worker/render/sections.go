package render

import (
	"iter"
	"strings"
	"unicode/utf8"
)

// maxSection bounds the text that is parsed at once. A syntax tree can take some
// hundred times the memory of its source.
const maxSection = 128 << 10

// maxCode is how much further a section may go inside one code block, which costs no tree.
const maxCode = 4 * maxSection

// sections cuts a long source at the ends of paragraphs or lines. A code fence that
// is open at a cut is opened again after it.
func sections(source string) iter.Seq[string] {
	return func(yield func(string) bool) {
		fence := ""
		for len(source) > maxSection {
			end := sectionEnd(source)
			if code := codeLeft(OpenFence(fence+source[:end]), source[end:]); code > 0 {
				if len(source) <= end+code+maxSection {
					break
				}
				end += code + sectionEnd(source[end+code:])
			}
			section := fence + source[:end]
			source, fence = source[end:], OpenFence(section)
			if !yield(section) {
				return
			}
		}
		yield(fence + source)
	}
}

// codeLeft is how far into rest the block with that opening line goes, or 0 if that is past maxCode.
func codeLeft(opening, rest string) int {
	if opening == "" {
		return 0
	}
	marks := strings.TrimSuffix(opening, strings.TrimLeft(opening, opening[:1]))
	return max(0, strings.Index(rest[:min(len(rest), maxCode)], "\n"+marks))
}

// sectionEnd takes a text that is longer than maxSection.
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

// OpenFence returns the line that opened the code block in which text ends, or "".
func OpenFence(text string) (opening string) {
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
