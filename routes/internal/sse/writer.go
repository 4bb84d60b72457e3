package sse

import (
	"net/http"
	"slices"
	"time"
)

// Writer fails a write that its reader does not take in time.
type Writer struct {
	http.ResponseWriter
	conn *http.ResponseController
}

// WithWriteDeadline wraps w for a response that may be too long for the connection's buffers.
func WithWriteDeadline(w http.ResponseWriter) Writer {
	return Writer{ResponseWriter: w, conn: http.NewResponseController(w)}
}

func (w Writer) Write(data []byte) (int, error) {
	defer w.deadline(time.Time{})
	total := 0
	for chunk := range slices.Chunk(data, writeChunk) {
		w.deadline(time.Now().Add(writeTimeout))
		n, err := w.ResponseWriter.Write(chunk)
		if total += n; err != nil {
			return total, err
		}
	}
	return total, nil
}

// FlushError sends what is buffered.
func (w Writer) FlushError() error {
	w.deadline(time.Now().Add(writeTimeout))
	// HTTP/2 resets a stream at its deadline, even while nothing is written.
	defer w.deadline(time.Time{})
	return w.conn.Flush()
}

// Unwrap serves http.ResponseController.
func (w Writer) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w Writer) deadline(at time.Time) {
	_ = w.conn.SetWriteDeadline(at) // Not every writer has a connection.
}
