package redact

import (
	"bytes"
	"io"
	"slices"
)

// Guard passes on the content of a file, which cannot be masked without damage,
// and fails with found on meeting a secret.
func (s *Set) Guard(content io.Reader, found error) io.Reader {
	g := &guard{content: content, found: found}
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, form := range s.forms {
		g.forms = append(g.forms, []byte(form))
	}
	if len(g.forms) == 0 {
		return content
	}
	return g
}

type guard struct {
	content io.Reader
	forms   [][]byte // longest first
	found   error
	window  []byte // the end of what came before, and then the latest read
}

func (g *guard) Read(p []byte) (int, error) {
	n, err := g.content.Read(p)
	overlap := g.window[max(0, len(g.window)-len(g.forms[0])):]
	g.window = append(append(g.window[:0], overlap...), p[:n]...)
	if slices.ContainsFunc(g.forms, func(form []byte) bool { return bytes.Contains(g.window, form) }) {
		return 0, g.found
	}
	return n, err
}
