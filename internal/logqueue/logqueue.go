// Package logqueue keeps a log that nobody reads from stopping the program that
// writes it.
package logqueue

import (
	"io"
	"sync"
	"time"
)

// Dropped is the message for a log that has lost lines.
const Dropped = "log lines were dropped, because nothing read them"

const (
	maxBacklog = 1 << 20
	// patience is how long a writer waits for a reader that may only be slow.
	patience = 250 * time.Millisecond
)

// Writer passes lines on in order. While its destination is stalled it keeps up to
// a megabyte of them, and drops the rest. It is safe for concurrent use.
type Writer struct {
	out     io.Writer
	dropped func(lines int)

	mu      sync.Mutex
	backlog []byte
	lost    int
	// drained is closed once the backlog is written. It is nil while there is none.
	drained chan struct{}
	stalled bool
}

// New returns a Writer. It calls dropped, which may log, once out has caught up.
func New(out io.Writer, dropped func(lines int)) *Writer { return &Writer{out: out, dropped: dropped} }

// Write takes whole lines. It returns once they are written, so that a crash loses
// none, unless the destination has stalled.
func (w *Writer) Write(p []byte) (int, error) {
	w.mu.Lock()
	if w.stalled && len(w.backlog)+len(p) > maxBacklog {
		w.lost++
	} else {
		w.backlog = append(w.backlog, p...)
	}
	if w.drained == nil {
		w.drained = make(chan struct{})
		go w.drain()
	}
	drained, stalled := w.drained, w.stalled
	w.mu.Unlock()
	if stalled {
		return len(p), nil
	}
	select {
	case <-drained:
	case <-time.After(patience):
		w.mu.Lock()
		w.stalled = w.stalled || w.drained == drained
		w.mu.Unlock()
	}
	return len(p), nil
}

func (w *Writer) drain() {
	w.mu.Lock()
	for len(w.backlog) > 0 {
		batch := w.backlog
		w.backlog = nil
		w.mu.Unlock()
		_, _ = w.out.Write(batch) // A broken log has nowhere to be reported.
		w.mu.Lock()
	}
	close(w.drained)
	lost := w.lost
	w.drained, w.stalled, w.lost = nil, false, 0
	w.mu.Unlock()
	if lost > 0 {
		w.dropped(lost)
	}
}
