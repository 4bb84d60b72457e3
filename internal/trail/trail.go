// Package trail records each message's way through a worker, to answer "why did
// my bot not reply?". It holds no message text.
package trail

import (
	"bytes"
	"encoding/json"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/chanfleet/chanfleet/internal/redact"
)

// The files in a workspace's state folder, as JSON lines. When the current one
// is full, it is renamed to the older one.
const (
	FileName    = "trail.jsonl"
	OldFileName = "trail.1.jsonl"
)

const (
	maxFileSize = 8 << 20
	maxDetail   = 300
	usualLine   = 160
	// A batch is written when it is this old, or this large.
	flushDelay = 200 * time.Millisecond
	flushSize  = 256
)

// Step is what happened.
type Step string

// The steps, roughly in the order of a message's life.
const (
	Refused   Step = "refused"
	Command   Step = "command"
	Queued    Step = "queued"
	Parked    Step = "parked"
	Started   Step = "started"
	Tool      Step = "tool"
	Asked     Step = "asked"
	Allowed   Step = "allowed"
	Denied    Step = "denied"
	Cancelled Step = "cancelled"
	Failed    Step = "failed"
	Completed Step = "completed"
	Held      Step = "held"
	Delivered Step = "delivered"
)

// Entry is one line. Its strings come from chats and agents, so a terminal needs
// them escaped.
type Entry struct {
	Time    time.Time `json:"time"`
	Channel string    `json:"channel"`
	Chat    string    `json:"chat"`
	Sender  string    `json:"sender,omitempty"`
	Message string    `json:"message,omitempty"`
	Step    Step      `json:"step"`
	Detail  string    `json:"detail,omitempty"`
}

// Writer appends entries in batches; a crash loses the last moment's.
type Writer struct {
	dir     string
	secrets *redact.Set
	log     *slog.Logger

	mu      sync.Mutex
	pending []Entry
	timer   *time.Timer

	fileMu sync.Mutex // keeps batches in order
}

// NewWriter writes into the state folder dir.
func NewWriter(dir string, secrets *redact.Set, log *slog.Logger) *Writer {
	return &Writer{dir: dir, secrets: secrets, log: log}
}

// Add records an entry as of now. It never waits for the disk.
func (w *Writer) Add(entry Entry) {
	entry.Time = time.Now().UTC()
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.pending) == 0 {
		w.timer = time.AfterFunc(flushDelay, w.Flush)
	}
	if w.pending = append(w.pending, entry); len(w.pending) == flushSize {
		w.timer.Reset(0)
	}
}

// Flush writes what is pending.
func (w *Writer) Flush() {
	w.fileMu.Lock()
	defer w.fileMu.Unlock()
	w.mu.Lock()
	entries := w.pending
	w.pending = make([]Entry, 0, min(len(entries), flushSize))
	if w.timer != nil {
		w.timer.Stop()
	}
	w.mu.Unlock()
	if len(entries) == 0 {
		return
	}
	if err := w.write(entries); err != nil {
		w.log.Warn("the trail cannot be written", "error", err)
	}
}

func (w *Writer) write(entries []Entry) error {
	var lines bytes.Buffer
	lines.Grow(len(entries) * usualLine)
	encoder := json.NewEncoder(&lines)
	for i := range entries {
		entry := &entries[i]
		if entry.Detail != "" {
			entry.Detail = w.secrets.Bounded(entry.Detail, maxDetail)
		}
		if err := encoder.Encode(entry); err != nil {
			return err
		}
	}
	path := filepath.Join(w.dir, FileName)
	if info, err := os.Stat(path); err == nil && info.Size() >= maxFileSize {
		if err := os.Rename(path, filepath.Join(w.dir, OldFileName)); err != nil {
			return err
		}
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = lines.WriteTo(file)
	return errors.Join(err, file.Close())
}
