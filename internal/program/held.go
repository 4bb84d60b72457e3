package program

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/google/renameio/v2"
)

// held is one program, as it was when it was first opened.
type held struct {
	origin, copy string

	mu   sync.Mutex
	file *os.File // nil for as long as it is missing
	info fs.FileInfo
}

func hold(origin, copyPath string) *held {
	h := &held{origin: origin, copy: copyPath}
	_ = h.openLocked() // Each use tries again, and reports.
	return h
}

func (h *held) openLocked() error {
	if h.file != nil {
		return nil
	}
	file, err := os.Open(h.origin)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s is missing, and serve needs it in its own folder: %s", h.origin, Reinstall)
	} else if err != nil {
		return err
	}
	if h.info, err = file.Stat(); err != nil {
		return errors.Join(err, file.Close())
	}
	h.file = file
	return nil
}

func (h *held) isAt(path string) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	now, err := os.Stat(path)
	return err == nil && h.openLocked() == nil && Same(h.info, now) && now.Mode() == h.info.Mode()
}

func (h *held) path() (string, error) {
	if h.isAt(h.origin) {
		return h.origin, nil
	}
	return h.keep()
}

func (h *held) keep() (string, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if err := h.openLocked(); err != nil {
		return "", err
	}
	if _, err := os.Stat(h.copy); err == nil {
		return h.copy, nil
	}
	if err := h.copyLocked(); err != nil {
		return "", fmt.Errorf("keep the running version of %s: %w; check the free space there", h.origin, err)
	}
	return h.copy, nil
}

// copyLocked gives new content if the file was written in place, which Linux allows
// only while nothing runs it. The handshake then refuses a worker of another version.
func (h *held) copyLocked() error {
	now, err := h.file.Stat()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(h.copy), 0o700); err != nil {
		return err
	}
	draft, err := renameio.NewPendingFile(h.copy, renameio.WithStaticPermissions(0o700), renameio.WithTempDir(filepath.Dir(h.copy)))
	if err != nil {
		return err
	}
	defer draft.Cleanup() //nolint:errcheck // The folder is removed with its process.
	if _, err := io.Copy(draft, io.NewSectionReader(h.file, 0, now.Size())); err != nil {
		return err
	}
	return draft.CloseAtomicallyReplace()
}

func (h *held) close() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.file == nil {
		return nil
	}
	return h.file.Close()
}
