// Package sse writes server-sent events to a bounded number of readers, and
// drops a reader that stops reading.
package sse

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"strconv"
	"time"

	"github.com/chanfleet/chanfleet/routes/api"
)

const (
	// MaxReaders is how many streams may be open at once.
	MaxReaders = 256

	keepAlive    = 15 * time.Second
	writeTimeout = 10 * time.Second
	// writeChunk is how much a reader must take within writeTimeout.
	writeChunk = 64 << 10
)

// Frame is one event. ID 0 leaves the reader's last event ID as it is.
type Frame struct {
	ID   int64
	Type string
	// Data is sent as JSON, which keeps it on one line.
	Data any
}

// Source waits for the next frames. Any error ends the stream, after the frames
// returned with it. It must return once its context ends.
type Source func(ctx context.Context) ([]Frame, error)

// Streams counts the open streams, and can end them all.
type Streams struct {
	slots chan struct{}
	open  context.Context
	close context.CancelFunc
}

// NewStreams returns Streams with none open.
func NewStreams() *Streams {
	open, closeAll := context.WithCancel(context.Background())
	return &Streams{slots: make(chan struct{}, MaxReaders), open: open, close: closeAll}
}

// Close ends every stream and refuses new ones.
func (s *Streams) Close() { s.close() }

// Closed reports whether Close was called.
func (s *Streams) Closed() bool { return s.open.Err() != nil }

// Hold runs a long request in one of the slots. Its context ends at Close.
func (s *Streams) Hold(ctx context.Context, run func(context.Context)) error {
	if s.Closed() {
		return api.Errorf(api.CodeDraining, "the daemon is shutting down; connect again when it is back")
	}
	select {
	case s.slots <- struct{}{}:
		defer func() { <-s.slots }()
	default:
		return api.Errorf(api.CodeTooManyStreams, "%d event streams are open already; close one and try again", MaxReaders)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.open, cancel)()
	run(ctx)
	return nil
}

// Serve streams frames until the source, the reader or the daemon is done. It
// returns an error only if it refused, and then it has written nothing.
func (s *Streams) Serve(w http.ResponseWriter, r *http.Request, next Source) error {
	return s.Hold(r.Context(), func(ctx context.Context) {
		w.Header().Set("Content-Type", "text/event-stream")
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Accel-Buffering", "no") // Else nginx holds events back.
		out := WithWriteDeadline(w)
		for text, more := []byte("retry: 3000\n\n"), true; ; text, more = wait(ctx, next) {
			if _, err := out.Write(text); err != nil || out.FlushError() != nil || !more {
				return
			}
		}
	})
}

// wait returns the text of the next frames, or a comment if none came in time.
func wait(ctx context.Context, next Source) (text []byte, more bool) {
	quiet, cancel := context.WithTimeout(ctx, keepAlive)
	defer cancel()
	frames, err := next(quiet)
	if len(frames) == 0 && quiet.Err() != nil && ctx.Err() == nil {
		return []byte(": keep-alive\n\n"), true
	}
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	for _, frame := range frames {
		start := out.Len()
		if frame.ID > 0 {
			out.WriteString("id: " + strconv.FormatInt(frame.ID, 10) + "\n")
		}
		out.WriteString("event: " + frame.Type + "\ndata: ")
		if err := encoder.Encode(frame.Data); err != nil {
			return out.Bytes()[:start], false
		}
		out.WriteByte('\n')
	}
	return out.Bytes(), err == nil && ctx.Err() == nil
}
