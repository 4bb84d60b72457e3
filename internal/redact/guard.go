package redact

import (
	"bytes"
	"io"
	"slices"
)

// Guard passes on the content of a file, which cannot be masked without damage,
// and fails with found on meeting a secret.
func (s *Set) Guard(content io.Reader, found error) io.Reader {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return Forbid(content, s.forms, found)
}

// Forbid passes content on, and fails with found on meeting one of the texts.
func Forbid(content io.Reader, texts []string, found error) io.Reader {
	g := &guard{content: content, found: found}
	for _, text := range texts {
		g.forms, g.longest = append(g.forms, []byte(text)), max(g.longest, len(text))
	}
	return g
}

type guard struct {
	content io.Reader
	forms   [][]byte
	longest int
	found   error
	window  []byte // the end of what came before, and then the latest read
}

func (g *guard) Read(p []byte) (int, error) {
	n, err := g.content.Read(p)
	overlap := g.window[max(0, len(g.window)-g.longest):]
	g.window = append(append(g.window[:0], overlap...), p[:n]...)
	if slices.ContainsFunc(g.forms, func(form []byte) bool { return bytes.Contains(g.window, form) }) {
		return 0, g.found
	}
	return n, err
}
