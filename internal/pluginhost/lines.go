package pluginhost

import (
	"bytes"
	"io"
	"strings"
)

// MaxLine is the most that is shown of a line. Lines reads much more than that, so that
// a secret which straddles the cut is still recognised.
const MaxLine = 16 << 10

// Lines passes a process's output on in whole lines, but for blank ones.
type Lines struct {
	// Show returns the line as it has shown it.
	Show    func(line string) string
	pending []byte
	cause   string
}

func (l *Lines) Write(p []byte) (int, error) {
	for piece := range bytes.Lines(p) {
		text, whole := bytes.CutSuffix(piece, []byte("\n"))
		if l.pending = append(l.pending, text[:min(len(text), 16*MaxLine-len(l.pending))]...); whole {
			l.flush()
		}
	}
	return len(p), nil
}

func (l *Lines) flush() {
	if len(bytes.TrimSpace(l.pending)) > 0 {
		if shown := l.Show(string(l.pending)); !strings.HasPrefix(l.cause, "panic: ") && !strings.HasPrefix(l.cause, "fatal error: ") {
			l.cause = shown
		}
	}
	l.pending = nil
}

// Drain reads an output to its end, and returns the line most likely to explain the
// exit: a panic's, or else the last.
func (l *Lines) Drain(output io.Reader) (cause string) {
	_, _ = io.CopyBuffer(l, output, make([]byte, 4<<10)) // Any failure is the end of the output.
	l.flush()
	return l.cause
}
