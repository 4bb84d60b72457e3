package render

import (
	"fmt"
	"strconv"
	"strings"
)

// escaper is a way to keep text from being read as syntax.
type escaper uint8

const (
	unescaped          escaper = iota
	entities                   // &amp; &lt; &gt;
	backslashes                // \*
	discordBackslashes         // \*, and there are no character references
	references                 // &#42;
)

// place is where text goes, as far as that changes what must be escaped.
type place struct {
	lineStart, inLink, inCell, inHeading bool
	// unpaired has the marks that nothing in the line could close.
	unpaired hazard
}

func (e escaper) escape(out []byte, s string, at place) []byte {
	if e == unescaped {
		if at.inCell {
			s = strings.ReplaceAll(s, "|", `\|`)
		}
		return append(out, s...)
	}
	done := 0
	for i := range len(s) {
		c := s[i]
		if c >= 'a' && c <= 'z' || c == ' ' || c >= 0x80 || !e.isSyntax(s, i, at) {
			continue
		}
		out = append(out, s[done:i]...)
		done = i + 1
		switch {
		case e == references:
			out = appendEntity(out, c)
		case c == '<' && e != discordBackslashes:
			out = append(out, "&lt;"...) // more widely understood than \<
		case e != entities:
			out = append(out, '\\', c)
		case c == '>':
			out = append(out, "&gt;"...)
		default:
			out = append(out, "&amp;"...)
		}
	}
	return append(out, s[done:]...)
}

// isSyntax reports whether s[i] could be read as markup. Clients that know few
// escapes show the needless ones, so it looks at the neighbours; what lies
// beyond s is taken to be the worst.
func (e escaper) isSyntax(s string, i int, at place) bool {
	c, before, after := s[i], s[:i], s[i+1:]
	if e == entities {
		return c == '&' || c == '<' || c == '>'
	}
	switch c {
	case '\\', '*', '`', '~', '|':
		return true
	case '_':
		return e == discordBackslashes && !at.inLink || !isAlnum(lastByte(before)) || !isAlnum(firstByte(after))
	case '<':
		return firstByte(after) != ' '
	case '&':
		return e != discordBackslashes && (after == "" || isReference(after))
	case '[':
		return at.inLink || at.lineStart && i == 0 && len(s) > 2 && s[2] == ']' // or it would be a checkbox
	case ']':
		return at.inLink || firstByte(after) == '(' || firstByte(after) == ':'
	case '$':
		return e == backslashes && !isDigit(firstByte(after)) && firstByte(after) != ' ' // mathematics
	case '#':
		return at.inHeading || at.lineStart && i == 0
	case '>', '-', '+', '=', '/':
		return at.lineStart && i == 0 && (c != '/' || e == backslashes && !at.inLink)
	case ':':
		return at.lineStart && i == 0 || strings.HasPrefix(after, "//") && (at.lineStart || !at.inLink)
	case '.', ')':
		return at.lineStart && i > 0 && i < 10 && strings.Trim(before, digits) == "" && !isAlnum(firstByte(after)) ||
			c == '.' && strings.HasSuffix(before, "www")
	}
	return false
}

// isReference reports whether an ampersand before s starts a character reference.
func isReference[T string | []byte](s T) bool {
	for i := range min(len(s), 34) {
		if !isAlnum(s[i]) && s[i] != '#' {
			return i > 0 && s[i] == ';'
		}
	}
	return false
}

func appendEntity(out []byte, c byte) []byte {
	return append(strconv.AppendInt(append(out, "&#"...), int64(c), 10), ';')
}

// backticks returns a run of at least n that is longer than any in text.
func backticks(text string, n int) string {
	for {
		_, rest, found := strings.Cut(text, "`")
		if !found {
			return strings.Repeat("`", n)
		}
		text = strings.TrimLeft(rest, "`")
		n = max(n, len(rest)-len(text)+2)
	}
}

func codeSpan(text string) string {
	first, last := firstByte(text), lastByte(text)
	if first == '`' || last == '`' || first == ' ' && last == ' ' && strings.Trim(text, " ") != "" {
		text = " " + text + " " // the reader takes one off each side
	}
	ticks := backticks(text, 1)
	return ticks + text + ticks
}

// safeURL returns dest with all that could end a link percent-encoded, or "" if
// it is not an http, https or mailto URL.
func safeURL(dest string) string {
	scheme, rest, _ := strings.Cut(dest, ":")
	switch strings.ToLower(scheme) {
	case "http", "https":
		if host, ok := strings.CutPrefix(rest, "//"); !ok || host == "" || strings.IndexByte(`/\?#: `, host[0]) >= 0 {
			return ""
		}
	case "mailto":
		if !strings.Contains(rest, "@") {
			return ""
		}
	default:
		return ""
	}
	url := make([]byte, 0, len(dest))
	for i, c := range []byte(dest) {
		if c <= ' ' || c == 0x7f || strings.IndexByte("\"<>\\`|", c) >= 0 || c == '@' && isBroadcast(dest[i+1:]) {
			url = fmt.Appendf(url, "%%%02X", c)
		} else {
			url = append(url, c)
		}
	}
	return string(url)
}

// inlineURL makes a safe URL fit between the parentheses of a Markdown link.
func inlineURL(url string) string {
	return strings.ReplaceAll(strings.ReplaceAll(url, "(", "%28"), ")", "%29")
}
