package render

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/chanfleet/chanfleet/worker/chat"
)

const (
	digits        = "0123456789"
	alphanumerics = digits + "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
)

// clean returns s as valid UTF-8 with no NUL and only "\n" ending lines.
func clean(s string) string {
	if !utf8.ValidString(s) {
		s = strings.ToValidUTF8(s, "\ufffd")
	}
	s = strings.ReplaceAll(s, "\x00", "\ufffd")
	return strings.ReplaceAll(strings.ReplaceAll(s, "\r\n", "\n"), "\r", "\n")
}

func oneLine(s string) string {
	return strings.ReplaceAll(strings.ReplaceAll(s, "\n", " "), "\r", " ")
}

// measure returns the length of valid UTF-8 in a unit. An unknown unit counts
// bytes, which are never fewer.
func measure(text []byte, unit chat.Unit) int {
	if unit != chat.Runes && unit != chat.UTF16 {
		return len(text)
	}
	n := len(text)
	for _, c := range text {
		switch {
		case c < 0x80:
		case c < 0xc0:
			n-- // continues a code point
		case c >= 0xf0 && unit == chat.UTF16:
			n++ // starts one that takes a surrogate pair
		}
	}
	return n
}

func isBlank(s string) bool { return strings.TrimSpace(s) == "" }
func isDigit(c byte) bool   { return c >= '0' && c <= '9' }
func isAlnum(c byte) bool   { return isDigit(c) || c|0x20 >= 'a' && c|0x20 <= 'z' }
func isWord(r rune) bool    { return unicode.IsLetter(r) || unicode.IsDigit(r) }

// firstByte and lastByte return 0 for empty text.
func firstByte[T string | []byte](s T) byte {
	if len(s) == 0 {
		return 0
	}
	return s[0]
}

func lastByte[T string | []byte](s T) byte {
	if len(s) == 0 {
		return 0
	}
	return s[len(s)-1]
}
