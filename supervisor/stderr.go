package supervisor

import (
	"bytes"
	"io"
	"strings"
)

const (
	// maxLine is the most that is shown of a line. Much more than that is read,
	// so that a secret which straddles the cut is still recognised.
	maxLine     = 16 << 10
	maxLineRead = 16 * maxLine
)

// lineWriter passes a worker's output on in whole, redacted lines.
type lineWriter struct {
	config  *Config
	pending []byte
	// telling is the line most likely to explain an exit: a panic's, or else the last.
	telling string
}

func (w *lineWriter) Write(p []byte) (int, error) {
	for piece := range bytes.Lines(p) {
		text, whole := bytes.CutSuffix(piece, []byte("\n"))
		w.pending = append(w.pending, text[:min(len(text), maxLineRead-len(w.pending))]...)
		if whole {
			w.flush()
		}
	}
	return len(p), nil
}

func (w *lineWriter) flush() {
	if len(w.pending) == 0 {
		return
	}
	line := w.config.Secrets.Bounded(string(w.pending), maxLine)
	cut := len(w.pending) > maxLine
	w.pending = nil
	if !isPanic(w.telling) {
		w.telling = line
	}
	if w.config.LogFormat == LogJSON && (cut || line[0] != '{') {
		w.config.Log.Error("worker output", "line", line)
		return
	}
	_, _ = io.WriteString(w.config.Stderr, line+"\n") // A broken log must not stall the worker.
}

func isPanic(line string) bool {
	return strings.HasPrefix(line, "panic: ") || strings.HasPrefix(line, "fatal error: ")
}
