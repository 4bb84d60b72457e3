// Package redact removes known secrets from text on its way out of a process.
package redact

import (
	"cmp"
	"encoding/json"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// Mask stands where a secret was.
const Mask = "[redacted]"

const (
	// minLength keeps a placeholder such as "x" from shredding every message.
	minLength = 6
	// minKeyLength does the same for the secret half of a token.
	minKeyLength = 16
	// maxPassing bounds the short-lived secrets; the oldest have long expired.
	maxPassing = 256
)

// Set is a growing set of secrets. The zero value is empty and ready, and all
// methods are safe for concurrent use.
type Set struct {
	mu      sync.RWMutex
	lasting []string
	passing []string
	forms   []string // every spelling of both, longest first
}

// Add registers secrets for good.
func (s *Set) Add(secrets ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, secret := range secrets {
		if !slices.Contains(s.lasting, secret) {
			s.lasting = append(s.lasting, secret)
		}
	}
	s.respell()
}

// Lasting lists what Add was given, for another process to mask too.
func (s *Set) Lasting() []string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.Clone(s.lasting)
}

// AddPassing registers a short-lived secret, such as an access token.
func (s *Set) AddPassing(secret string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if slices.Contains(s.passing, secret) {
		return
	}
	s.passing = append(s.passing[max(0, len(s.passing)+1-maxPassing):], secret)
	s.respell()
}

func (s *Set) respell() {
	s.forms = s.forms[:0]
	for _, secret := range slices.Concat(s.lasting, s.passing) {
		// A pasted secret may have white space around it, which adapters drop.
		if secret = strings.TrimSpace(secret); len(secret) >= minLength {
			s.forms = append(s.forms, spellings(secret)...)
		}
		// In a token such as Telegram's, the number before the colon is the bot's public ID.
		if id, key, _ := strings.Cut(secret, ":"); len(key) >= minKeyLength && strings.Trim(id, "0123456789") == "" {
			s.forms = append(s.forms, spellings(key)...)
		}
	}
	slices.SortFunc(s.forms, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	s.forms = slices.Compact(s.forms)
}

// spellings lists how a secret looks inside a URL, JSON or a quoted Go string.
func spellings(secret string) []string {
	inJSON, _ := json.Marshal(secret) //nolint:errchkjson // A string always encodes.
	quoted := strconv.Quote(secret)
	forms := []string{secret, string(inJSON[1 : len(inJSON)-1]), quoted[1 : len(quoted)-1]}
	for _, escaped := range []string{
		url.QueryEscape(secret),
		strings.ReplaceAll(url.QueryEscape(secret), "+", "%20"),
		url.PathEscape(secret),
		(&url.URL{Path: secret}).EscapedPath(),
		url.User(secret).String(),
	} {
		forms = append(forms, escaped, lowerEscapes(escaped))
	}
	return forms
}

func lowerEscapes(escaped string) string {
	pieces := strings.Split(escaped, "%")
	for i, piece := range pieces[1:] {
		pieces[i+1] = strings.ToLower(piece[:2]) + piece[2:]
	}
	return strings.Join(pieces, "%")
}

// String returns text with every secret masked.
func (s *Set) String(text string) string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, form := range s.forms {
		text = strings.ReplaceAll(text, form, Mask)
	}
	return text
}

// Bounded masks text and then cuts it to limit code points. In the other order,
// the cut could leave half of a secret unrecognised.
func (s *Set) Bounded(text string, limit int) string {
	text = strings.ToValidUTF8(s.String(text), "\uFFFD")
	count := 0
	for i := range text {
		if count == limit {
			return text[:i]
		}
		count++
	}
	return text
}
