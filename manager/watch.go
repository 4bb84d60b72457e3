package manager

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/fsnotify/fsnotify"
)

const (
	// A save is over once its files have been quiet for settleTime. A writer that
	// never rests is read after patience.
	settleTime = 50 * time.Millisecond
	patience   = 200 * time.Millisecond
	maxLinks   = 40
)

// watcher reports saves of a set of files. It watches folders, because a save by
// rename makes a new file; and it watches every link on the way to a file, because
// Kubernetes updates a ConfigMap by swapping one.
type watcher struct {
	notify *fsnotify.Watcher
	files  func() []string
	// entries are the paths whose change can change what a file reads as.
	entries map[string]bool
}

func newWatcher(files func() []string) (*watcher, error) {
	notify, err := fsnotify.NewWatcher()
	return &watcher{notify: notify, files: files}, err
}

// run calls saved after each save until ctx ends, and also whenever it has begun
// to watch something, which may have been saved just before.
func (w *watcher) run(ctx context.Context, log *slog.Logger, saved func()) {
	defer w.notify.Close()
	for due := true; due; due = w.awaitSave(ctx) {
		// The way to a file, and which files count, can change with each reading.
		for entries := w.trace(); ctx.Err() == nil; entries = w.trace() {
			if err := w.watch(entries); err != nil {
				log.Warn("some saved settings will need `channel reload`", "error", err)
			}
			if saved(); slices.Equal(entries, w.trace()) {
				break
			}
		}
	}
}

// awaitSave reports false if ctx ends first.
func (w *watcher) awaitSave(ctx context.Context) bool {
	var settled, overdue <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return false
		case <-settled:
			return true
		case <-overdue:
			return true
		case <-w.notify.Errors: // Events may have been lost.
		case event := <-w.notify.Events:
			if !w.entries[filepath.Clean(event.Name)] {
				continue
			}
		}
		if settled = time.After(settleTime); overdue == nil {
			overdue = time.After(patience)
		}
	}
}

func (w *watcher) trace() (entries []string) {
	for _, file := range w.files() {
		entries = append(entries, trace(file)...)
	}
	return entries
}

func (w *watcher) watch(entries []string) (trouble error) {
	folders := map[string]bool{}
	w.entries = map[string]bool{}
	for _, entry := range entries {
		folder := filepath.Dir(entry)
		folders[folder], w.entries[folder], w.entries[entry] = true, true, true
	}
	for _, folder := range w.notify.WatchList() {
		if !folders[folder] {
			_ = w.notify.Remove(folder) // It may be gone already.
		}
	}
	for folder := range folders {
		if err := w.notify.Add(folder); err != nil && !errors.Is(err, fs.ErrNotExist) {
			trouble = &fs.PathError{Op: "watch", Path: folder, Err: err}
		}
	}
	return trouble
}

// trace walks an absolute path as the kernel does. It returns each link that it
// follows, and then the file itself or the first step that is missing.
func trace(path string) (entries []string) {
	at, rest := "/", strings.Split(path, "/")
	for len(rest) > 0 && len(entries) < maxLinks {
		next := filepath.Join(at, rest[0])
		rest = rest[1:]
		target, err := os.Readlink(next)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return append(entries, next)
		case err != nil: // Not a link.
			at = next
			continue
		case filepath.IsAbs(target):
			at = "/"
		}
		entries, rest = append(entries, next), append(strings.Split(target, "/"), rest...)
	}
	return append(entries, at)
}
