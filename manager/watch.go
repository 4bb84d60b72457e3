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
	files  []string
	// entries are the paths whose change can change what a file reads as.
	entries map[string]bool
	// trouble is why some folder is not watched.
	trouble error
}

func newWatcher(files []string) (*watcher, error) {
	notify, err := fsnotify.NewWatcher()
	if err != nil {
		return nil, err
	}
	w := &watcher{notify: notify, files: files}
	w.arm()
	return w, nil
}

// run calls saved after each save, until ctx ends.
func (w *watcher) run(ctx context.Context, log *slog.Logger, saved func()) {
	defer w.notify.Close()
	var settled, overdue <-chan time.Time
	for {
		if w.trouble != nil {
			log.Warn("some saved settings will need `channel reload`, because their folder cannot be watched", "error", w.trouble)
			w.trouble = nil
		}
		due := false
		select {
		case <-ctx.Done():
			return
		case event := <-w.notify.Events:
			if !w.entries[filepath.Clean(event.Name)] {
				continue
			}
		case <-w.notify.Errors: // Events may have been lost.
		case <-settled:
			due = true
		case <-overdue:
			due = true
		}
		if due {
			settled, overdue = nil, nil
			w.arm()
			saved()
		} else if settled = time.After(settleTime); overdue == nil {
			overdue = time.After(patience)
		}
	}
}

// arm points the watches at the way that each file is reached now. That way may
// change while they are being set, so it is traced again until it holds still.
func (w *watcher) arm() {
	var armed []string
	for range maxLinks {
		var entries []string
		for _, file := range w.files {
			entries = append(entries, trace(file)...)
		}
		if slices.Equal(entries, armed) {
			return
		}
		w.watch(entries)
		armed = entries
	}
}

func (w *watcher) watch(entries []string) {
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
			w.trouble = &fs.PathError{Op: "watch", Path: folder, Err: err}
		}
	}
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
