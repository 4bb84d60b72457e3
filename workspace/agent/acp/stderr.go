package acp

import (
	"bufio"
	"io"
	"log/slog"
	"strings"
	"sync"

	"github.com/chanfleet/chanfleet/internal/redact"
)

const (
	tailLines    = 8
	maxTailLine  = 400
	maxErrorLine = 16 << 10
)

// stderrTail reads an agent's standard error, and keeps the end of it.
type stderrTail struct {
	mu    sync.Mutex
	lines []string
}

func (w *stderrTail) read(stderr io.Reader, secrets *redact.Set, log *slog.Logger) {
	in := bufio.NewReaderSize(stderr, maxErrorLine)
	for continued := false; ; {
		piece, more, err := in.ReadLine()
		if err != nil {
			return
		}
		// Only a whole line can be masked: a piece may end in half a secret.
		if !more && !continued && len(piece) > 0 {
			line := secrets.Bounded(string(piece), maxTailLine)
			log.Debug("agent wrote to standard error", "line", line)
			w.mu.Lock()
			w.lines = append(w.lines[max(0, len(w.lines)+1-tailLines):], line)
			w.mu.Unlock()
		}
		continued = more
	}
}

func (w *stderrTail) tail() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return strings.Join(w.lines, "\n")
}
