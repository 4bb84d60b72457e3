// Package marker is the hidden last line of each comment that a bot posts on a forge.
// By it the bot finds its earlier attempts, and a webhook knows the bot's own comments.
package marker

import "strings"

const opening, closing = "<!-- chanfleet:", " -->"

// For returns the marker of the part with that key.
func For(key string) string { return opening + key + closing }

// Ends reports whether a comment ends in a marker. One that quotes it does not.
func Ends(comment string) bool {
	comment = strings.TrimSpace(comment)
	last := comment[strings.LastIndexByte(comment, '\n')+1:]
	return strings.HasPrefix(last, opening) && strings.HasSuffix(last, closing)
}
